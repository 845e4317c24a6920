package kube

import (
	"context"

	policyv1 "k8s.io/api/policy/v1"

	"github.com/fleettui/fleettui/model"
)

var allBudgets = collection[policyv1.PodDisruptionBudget]{path: "/apis/policy/v1/poddisruptionbudgets"}

// ListBudgets lists the PodDisruptionBudgets of every namespace.
func (c *Cluster) ListBudgets(ctx context.Context) ([]*model.Budget, error) {
	return list(ctx, c, allBudgets, trimBudget)
}
