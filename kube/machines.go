package kube

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/kube/watch"
	"github.com/fleettui/fleettui/model"
)

// machineAPIs lists the versions of Cluster API's Machines, then of Gardener's, newest first.
var machineAPIs = [][]string{
	{"/apis/cluster.x-k8s.io/v1beta2", "/apis/cluster.x-k8s.io/v1beta1"},
	{"/apis/machine.sapcloud.io/v1alpha1"},
}

type managedMachine struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		ProviderID        string                      `json:"providerID"`
		InfrastructureRef corev1.LocalObjectReference `json:"infrastructureRef"`
	} `json:"spec"`
	Status struct {
		NodeRef corev1.LocalObjectReference `json:"nodeRef"`
	} `json:"status"`
}

// ListManagedMachines lists the Cluster API and Gardener Machines of a management cluster.
// It is not found if the cluster serves neither API.
func (c *Cluster) ListManagedMachines(ctx context.Context) ([]model.ManagedMachine, error) {
	var all []model.ManagedMachine
	found := false
	for _, versions := range machineAPIs {
		for _, api := range versions {
			machines, err := watch.List(ctx, c.api, watch.Collection[managedMachine]{Path: api + "/machines"}, func(m *managedMachine) model.ManagedMachine {
				return model.ManagedMachine{
					Name: m.Name, ProviderID: m.Spec.ProviderID, Infrastructure: m.Spec.InfrastructureRef.Name,
					NodeName: cmp.Or(m.Status.NodeRef.Name, m.Labels["node"]), // the label is Gardener's
				}
			})
			if !c.api.Serves(ctx, api, err) {
				continue
			}
			if err != nil {
				return nil, err
			}
			all, found = slices.Concat(all, machines), true
			break
		}
	}
	if !found {
		return nil, &model.Fault{
			Class:   model.FaultNotFound,
			Message: "the context " + c.context + " serves neither Cluster API's Machines nor Gardener's",
			Remedy:  "name the management cluster's context in the config",
		}
	}
	return all, nil
}
