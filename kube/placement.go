package kube

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleettui/fleettui/model"
)

func trimPlacement(spec *corev1.PodSpec, withNames bool) *model.Placement {
	placement := &model.Placement{}
	if spec.Affinity != nil && spec.Affinity.NodeAffinity != nil {
		placement.AnyOf = trimTerms(spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution, withNames)
	}
	if selector := equalities(spec.NodeSelector); len(selector) > 0 {
		if len(placement.AnyOf) == 0 {
			placement.AnyOf = make([]model.Selector, 1)
		}
		for i, term := range placement.AnyOf {
			placement.AnyOf[i] = slices.Concat(selector, term)
		}
	}
	for _, t := range spec.Tolerations {
		placement.Tolerations = append(placement.Tolerations, model.Toleration{
			Key: t.Key, Exists: t.Operator == corev1.TolerationOpExists, Value: t.Value, Effect: string(t.Effect),
		})
	}
	return placement
}

// noNode is what an empty term selects, where an empty model.Selector would select all.
var noNode = model.Selector{{Key: corev1.LabelHostname, Operator: "In"}}

// trimTerms reads a term on the node's name as one on its hostname label, which the kubelet sets to the same.
func trimTerms(selector *corev1.NodeSelector, withNames bool) []model.Selector {
	if selector == nil {
		return nil
	}
	terms := make([]model.Selector, len(selector.NodeSelectorTerms))
	for i, term := range selector.NodeSelectorTerms {
		if len(term.MatchExpressions)+len(term.MatchFields) == 0 {
			terms[i] = noNode
		}
		for _, r := range term.MatchExpressions {
			terms[i] = append(terms[i], model.Requirement{Key: r.Key, Operator: string(r.Operator), Values: r.Values})
		}
		for _, r := range term.MatchFields {
			if withNames {
				terms[i] = append(terms[i], model.Requirement{Key: corev1.LabelHostname, Operator: string(r.Operator), Values: r.Values})
			}
		}
	}
	return terms
}

func equalities(labels map[string]string) model.Selector {
	if len(labels) == 0 {
		return nil
	}
	var selector model.Selector
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		selector = append(selector, model.Requirement{Key: key, Operator: "In", Values: []string{labels[key]}})
	}
	return selector
}
