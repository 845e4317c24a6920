package kube

import (
	"cmp"
	"context"
	"strings"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/fleettui/fleettui/kube/watch"
	"github.com/fleettui/fleettui/model"
)

var allBudgets = watch.Collection[policyv1.PodDisruptionBudget]{Path: "/apis/policy/v1/poddisruptionbudgets"}

// ListBudgets lists the PodDisruptionBudgets of every namespace.
func (c *Cluster) ListBudgets(ctx context.Context) ([]*model.PDB, error) {
	return watch.List(ctx, c.api, allBudgets, trimBudget)
}

// operatorOf finds the owner that may act on a cordon. Kubernetes' own workloads never do.
func operatorOf(owners []metav1.OwnerReference) (operator *model.Owner) {
	for _, owner := range owners {
		group, _, _ := strings.Cut(owner.APIVersion, "/")
		workload := group == "apps" || group == "batch" || group == "v1" && (owner.Kind == "Pod" || owner.Kind == "ReplicationController")
		if !workload && (operator == nil || ptr.Deref(owner.Controller, false)) {
			operator = &model.Owner{Kind: owner.Kind, Name: owner.Name, UID: string(owner.UID)}
		}
	}
	return operator
}

func trimBudget(object *policyv1.PodDisruptionBudget) *model.PDB {
	spec, status := object.Spec, object.Status
	budget := &model.PDB{
		Namespace:   object.Namespace,
		Name:        object.Name,
		Operator:    operatorOf(object.OwnerReferences),
		AlwaysAllow: ptr.Deref(spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow,
		Allowed:     int(status.DisruptionsAllowed),
		Healthy:     int(status.CurrentHealthy),
		Desired:     int(status.DesiredHealthy),
		Expected:    int(status.ExpectedPods),
		Stale:       status.ObservedGeneration < object.Generation,
	}
	// The eviction API, too, takes an invalid selector to cover no pod.
	if selector, err := metav1.LabelSelectorAsSelector(spec.Selector); err == nil {
		budget.Selector = selector
	}
	if spec.MinAvailable != nil {
		budget.MinAvailable = spec.MinAvailable.String()
	}
	if spec.MaxUnavailable != nil {
		budget.MaxUnavailable = spec.MaxUnavailable.String()
	}
	if c := meta.FindStatusCondition(status.Conditions, policyv1.DisruptionAllowedCondition); c != nil && c.Reason == policyv1.SyncFailedReason {
		budget.Failure = cmp.Or(c.Message, c.Reason)
	}
	return budget
}
