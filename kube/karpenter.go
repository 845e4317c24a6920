package kube

import (
	"cmp"
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/gate"
	"github.com/fleettui/fleettui/kube/watch"
	"github.com/fleettui/fleettui/model"
)

const karpenterAPI = "/apis/karpenter.sh/v1"

var allNodeClaims = watch.Collection[nodeClaim]{Path: karpenterAPI + "/nodeclaims"}

// nodeClaim is the part of Karpenter's NodeClaim that is read.
type nodeClaim struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		NodeName   string             `json:"nodeName"`
		ProviderID string             `json:"providerID"`
		ImageID    string             `json:"imageID"`
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

func trimNodeClaim(object *nodeClaim) *model.NodeClaim {
	claim := &model.NodeClaim{
		Name:       object.Name,
		UID:        string(object.UID),
		Pool:       object.Labels["karpenter.sh/nodepool"],
		NodeName:   object.Status.NodeName,
		ProviderID: object.Status.ProviderID,
		AKSMachine: model.ID(object.Annotations["karpenter.azure.com/aks-machine-resource-id"]),
		Image:      model.Image(object.Status.ImageID),
		Created:    object.CreationTimestamp.Time,
		Deleting:   object.DeletionTimestamp != nil,
	}
	for _, condition := range object.Status.Conditions {
		switch holds := condition.Status == metav1.ConditionTrue; {
		case holds && condition.Type == "Ready":
			claim.Ready = true
		case holds && condition.Type == "Drifted":
			claim.Drift = cmp.Or(condition.Reason, condition.Type)
		}
	}
	return claim
}

// ListNodeClaims lists Karpenter's claims. A cluster without Karpenter has none.
func (c *Cluster) ListNodeClaims(ctx context.Context) ([]*model.NodeClaim, error) {
	claims, err := watch.List(ctx, c.api, allNodeClaims, trimNodeClaim)
	if !c.api.Serves(ctx, karpenterAPI, err) {
		return nil, nil
	}
	return claims, err
}

// DeleteNodeClaims has Karpenter delete the machines that passed the gate. Already gone is no error.
func (c *Cluster) DeleteNodeClaims(ctx context.Context, pass gate.Pass) error {
	if err := pass.Confirm(ctx); err != nil {
		return err
	}
	for _, machine := range pass.Machines() {
		if machine.Claim == nil {
			continue // Karpenter's own collector deletes such a VM
		}
		if err := c.remove(ctx, named(allNodeClaims.Path, machine.Claim.Name), machine.Claim.UID); err != nil {
			return err
		}
	}
	return nil
}

type nodePool struct {
	Spec struct {
		Disruption struct {
			Budgets []struct {
				Nodes    string          `json:"nodes"`
				Reasons  []string        `json:"reasons"`
				Schedule string          `json:"schedule"`
				Duration metav1.Duration `json:"duration"`
			} `json:"budgets"`
		} `json:"disruption"`
	} `json:"spec"`
}

// ReadNodePool reads a Karpenter NodePool.
func (c *Cluster) ReadNodePool(ctx context.Context, name string) (*model.NodePool, error) {
	object, err := get[nodePool](ctx, c, named(karpenterAPI+"/nodepools", name))
	if err != nil {
		return nil, err
	}
	pool := &model.NodePool{Name: name}
	for _, b := range object.Spec.Disruption.Budgets {
		pool.Budgets = append(pool.Budgets, model.DisruptionBudget{Nodes: b.Nodes, Reasons: b.Reasons, Schedule: b.Schedule, Duration: b.Duration.Duration})
	}
	return pool, nil
}
