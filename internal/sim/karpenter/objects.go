package karpenter

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
)

// DefaultBudget is the share of its nodes that Karpenter lets a NodePool disrupt at once.
const DefaultBudget = "10%"

// Budget is one of a NodePool's disruption budgets. Nothing here enforces it:
// like Karpenter, the stand-in honours every delete.
type Budget struct {
	Nodes    string   `json:"nodes"`
	Reasons  []string `json:"reasons,omitempty"`
	Schedule string   `json:"schedule,omitempty"`
	Duration string   `json:"duration,omitempty"`
}

type nodeClassRef struct {
	Group string `json:"group"`
	Kind  string `json:"kind"`
	Name  string `json:"name"`
}

type claimSpec struct {
	NodeClassRef nodeClassRef                     `json:"nodeClassRef"`
	Requirements []corev1.NodeSelectorRequirement `json:"requirements"`
}

var defaultClaimSpec = claimSpec{
	NodeClassRef: nodeClassRef{Group: "karpenter.azure.com", Kind: "AKSNodeClass", Name: "default"},
	Requirements: []corev1.NodeSelectorRequirement{{Key: corev1.LabelOSStable, Operator: corev1.NodeSelectorOpIn, Values: []string{"linux"}}},
}

type nodePool struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Template struct {
			Spec claimSpec `json:"spec"`
		} `json:"template"`
		Disruption struct {
			Budgets          []Budget `json:"budgets"`
			ConsolidateAfter string   `json:"consolidateAfter"`
		} `json:"disruption"`
	} `json:"spec"`
}

type nodeClaim struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              claimSpec `json:"spec"`
}

type claimStatus struct {
	NodeName   string             `json:"nodeName,omitempty"`
	ProviderID string             `json:"providerID,omitempty"`
	ImageID    string             `json:"imageID,omitempty"`
	Conditions []metav1.Condition `json:"conditions"`
}

func (p Pool) object() (*unstructured.Unstructured, error) {
	pool := &nodePool{ObjectMeta: metav1.ObjectMeta{Name: p.Name}}
	pool.Spec.Template.Spec = defaultClaimSpec
	pool.Spec.Disruption.Budgets = p.Budgets
	pool.Spec.Disruption.ConsolidateAfter = "Never"
	if len(p.Budgets) == 0 {
		pool.Spec.Disruption.Budgets = []Budget{{Nodes: DefaultBudget}}
	}
	return untyped("NodePool", pool)
}

func (c Claim) object() (*unstructured.Unstructured, error) {
	return untyped("NodeClaim", &nodeClaim{
		ObjectMeta: metav1.ObjectMeta{
			Name:       c.Name,
			Labels:     labels.Merge(c.Labels, labels.Set{PoolLabel: c.Pool}),
			Finalizers: []string{terminationFinalizer},
		},
		Spec: defaultClaimSpec,
	})
}

func (c Claim) status() claimStatus {
	status := claimStatus{NodeName: c.NodeName, ProviderID: c.ProviderID, ImageID: c.ImageID}
	add := func(kind string, value metav1.ConditionStatus, reason string) {
		status.Conditions = append(status.Conditions, metav1.Condition{Type: kind, Status: value, Reason: reason, LastTransitionTime: metav1.Now()})
	}
	add("Launched", metav1.ConditionTrue, "Launched")
	for _, kind := range []string{"Registered", "Initialized", "Ready"} {
		if c.NodeName == "" {
			add(kind, metav1.ConditionUnknown, "NodeNotFound")
		} else {
			add(kind, metav1.ConditionTrue, kind)
		}
	}
	if c.Drifted != "" {
		add("Drifted", metav1.ConditionTrue, c.Drifted)
	}
	return status
}

func untyped[T nodePool | nodeClaim](kind string, obj *T) (*unstructured.Unstructured, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	if err != nil {
		return nil, err
	}
	converted := &unstructured.Unstructured{Object: fields}
	converted.SetGroupVersionKind(groupVersion.WithKind(kind))
	converted.SetLabels(labels.Merge(converted.GetLabels(), labels.Set{simulatedLabel: "true"}))
	return converted, nil
}
