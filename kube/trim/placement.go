package trim

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/fleettui/fleettui/model"
)

// Placement reads where a pod may run. withNames keeps the terms that name a node.
func Placement(spec *corev1.PodSpec, withNames bool) *model.Placement {
	placement := &model.Placement{}
	if spec.Affinity != nil && spec.Affinity.NodeAffinity != nil {
		placement.AnyOf = Terms(spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution, withNames)
	}
	if len(spec.NodeSelector) > 0 {
		if len(placement.AnyOf) == 0 {
			placement.AnyOf = []labels.Selector{labels.Everything()}
		}
		required, _ := labels.SelectorFromValidatedSet(spec.NodeSelector).Requirements()
		for i, term := range placement.AnyOf {
			placement.AnyOf[i] = term.Add(required...)
		}
	}
	for _, t := range spec.Tolerations {
		placement.Tolerations = append(placement.Tolerations, model.Toleration{
			Key: t.Key, Exists: t.Operator == corev1.TolerationOpExists, Value: t.Value, Effect: string(t.Effect),
		})
	}
	return placement
}

var nodeOperators = map[corev1.NodeSelectorOperator]selection.Operator{
	corev1.NodeSelectorOpIn: selection.In, corev1.NodeSelectorOpNotIn: selection.NotIn,
	corev1.NodeSelectorOpExists: selection.Exists, corev1.NodeSelectorOpDoesNotExist: selection.DoesNotExist,
	corev1.NodeSelectorOpGt: selection.GreaterThan, corev1.NodeSelectorOpLt: selection.LessThan,
}

// Terms reads a term on the node's name as one on its hostname label, which the kubelet sets to the same.
// component-helpers' nodeaffinity does not serve here: it hides the requirements, which tell where a volume is pinned.
func Terms(selector *corev1.NodeSelector, withNames bool) []labels.Selector {
	if selector == nil {
		return nil
	}
	terms := make([]labels.Selector, len(selector.NodeSelectorTerms))
	for i, term := range selector.NodeSelectorTerms {
		terms[i] = labels.Everything()
		if len(term.MatchExpressions)+len(term.MatchFields) == 0 {
			terms[i] = labels.Nothing()
		}
		for _, r := range term.MatchExpressions {
			terms[i] = terms[i].Add(requirement(r.Key, r))
		}
		for _, r := range term.MatchFields {
			if withNames {
				terms[i] = terms[i].Add(requirement(corev1.LabelHostname, r))
			}
		}
	}
	return terms
}

// requirement keeps even one that fails validation: a node's name may be too long
// for a label's value, and a volume that names it is pinned there all the same.
func requirement(key string, r corev1.NodeSelectorRequirement) labels.Requirement {
	parsed, _ := labels.NewRequirement(key, nodeOperators[r.Operator], r.Values)
	return *parsed
}
