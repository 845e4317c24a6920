package kubeapi

import (
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Policy stands for a ValidatingAdmissionPolicy and its binding. Like one, it judges
// dry runs too, and no access review shows it. The clients of AdminConfig are exempt.
type Policy struct {
	Name, Message string
	// Denies is given the Node before and after for a change to one, and otherwise nil.
	Denies func(r Request, before, after *corev1.Node) bool
}

// The policies of AKS Automatic.
var (
	// ProtectSystemNamespaces denies every write in kube-system.
	ProtectSystemNamespaces = Policy{
		Name: "aks-managed-protect-system-namespaces", Message: "Modification of resources in managed system namespaces is not allowed",
		Denies: func(r Request, _, _ *corev1.Node) bool {
			return r.Namespace == metav1.NamespaceSystem && r.Subresource != "eviction"
		},
	}
	// RestrictNodeEdits is Deployment Safeguards' rule: people may cordon and annotate a Node, and not taint or label it.
	RestrictNodeEdits = Policy{
		Name: "aks-managed-restrict-node-edits", Message: "Tainting or labeling individual nodes is not recommended. Use the Azure CLI to taint or label node pools instead",
		Denies: func(_ Request, before, after *corev1.Node) bool {
			return before != nil && (!maps.Equal(before.Labels, after.Labels) || !equality.Semantic.DeepEqual(before.Spec.Taints, after.Spec.Taints))
		},
	}
)

// SetPolicies replaces the admission policies.
func (s *Server) SetPolicies(policies ...Policy) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.policies = policies
}

// checkPolicies is called for each write with no objects, and again for an update with both.
func (s *Server) checkPolicies(c *call, before, after object) error {
	if c.admin || !c.isWrite() {
		return nil
	}
	beforeNode, _ := before.(*corev1.Node)
	afterNode, _ := after.(*corev1.Node)
	for _, policy := range s.policies {
		if policy.Denies(c.Request, beforeNode, afterNode) {
			return apierrors.NewForbidden(c.res.groupResource(), c.Name,
				fmt.Errorf("ValidatingAdmissionPolicy '%s' with binding '%[1]s-binding' denied request: %s", policy.Name, policy.Message))
		}
	}
	return nil
}
