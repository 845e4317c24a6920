package azure

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"

	aks "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"

	"github.com/fleettui/fleettui/model"
)

func (c *Client) machines(pool model.PoolRef) *aks.MachinesClient {
	return sdk(c, aks.NewMachinesClient, pool.Cluster.ID.Subscription())
}

func (c *Client) listMachines(ctx context.Context, pool model.PoolRef) ([]*model.AKSMachine, error) {
	if err := checkAKS(pool); err != nil {
		return nil, err
	}
	if pool.Kind.Has(model.MachineResources) {
		// Without it, a machine whose VM was evicted still reads as running.
		ctx = withQuery(ctx, url.Values{"$expand": {"instanceView"}})
	}
	var machines []*model.AKSMachine
	pager := c.machines(pool).NewListPager(pool.Cluster.ID.Group(), pool.Cluster.ID.Name(), pool.Name, nil)
	err := eachPage(ctx, pager, func(page aks.MachinesClientListResponse) {
		for _, machine := range present(page.Value) {
			machines = append(machines, machineOf(machine))
		}
	})
	if err != nil {
		return nil, err
	}
	return machines, nil
}

func machineOf(in *aks.Machine) *model.AKSMachine {
	p := value(in.Properties)
	kubernetes, status := value(p.Kubernetes), value(p.Status)
	machine := &model.AKSMachine{
		ID:       idOf(in.ID),
		Name:     text(in.Name),
		VM:       idOf(p.ResourceID),
		NodeName: text(kubernetes.NodeName),
		Size:     text(value(p.Hardware).VMSize),
		Zone:     text(first(in.Zones)),
		Spot:     isSpot(text(p.Priority)),
		Image:    model.Image(text(p.NodeImageVersion)),
		Version:  cmp.Or(text(kubernetes.CurrentOrchestratorVersion), text(kubernetes.OrchestratorVersion)),
		State:    text(p.ProvisioningState),
		VMGone:   value(status.VMState) == aks.VMStateDeleted,
		Created:  value(status.CreationTimestamp).UTC(),
		Tags:     tagsOf(p.Tags),
		ETag:     value(p.ETag),
	}
	if value(status.DriftAction) == aks.DriftActionRecreate {
		machine.Drift = cmp.Or(text(status.DriftReason), "AKS asks for it to be recreated")
	}
	if status.ProvisioningError != nil || machine.State == model.StateFailed {
		machine.Fault = problemOf(value(status.ProvisioningError)).fault(0)
	}
	return machine
}

func (c *Client) deleteMachines(ctx context.Context, pool model.PoolRef, machines []model.MachineRef) (model.Receipt, error) {
	names, err := c.machineNames(ctx, pool, machines)
	if err != nil || len(names) == 0 {
		return model.Receipt{}, err
	}
	receipt, err := write(ctx, func(ctx context.Context) (any, error) {
		return c.agentPools(pool).BeginDeleteMachines(ctx, pool.Cluster.ID.Group(), pool.Cluster.ID.Name(), pool.Name,
			aks.AgentPoolDeleteMachinesParameter{MachineNames: names}, nil)
	})
	if fault := model.FaultOf(err); fault != nil && strings.Contains(fault.Message, "Cannot find any valid machines") {
		return model.Receipt{RequestID: fault.RequestID}, nil
	}
	return receipt, err
}

// machineNames leaves out machines that are gone: what AKS does with a partly valid list is not documented.
func (c *Client) machineNames(ctx context.Context, pool model.PoolRef, machines []model.MachineRef) ([]*string, error) {
	if len(machines) == 1 && machines[0].AKSName != "" {
		return listOf(machines[0].AKSName), checkAKS(pool)
	}
	listed, err := c.listMachines(ctx, pool)
	var names []*string
	for _, have := range listed {
		if slices.ContainsFunc(machines, func(ref model.MachineRef) bool { return refersTo(ref, have) }) {
			names = append(names, &have.Name)
		}
	}
	return names, err
}

func refersTo(ref model.MachineRef, machine *model.AKSMachine) bool {
	switch {
	case ref.AKSName != "":
		return strings.EqualFold(ref.AKSName, machine.Name)
	case ref.ID != "":
		return ref.ID.Is(machine.VM)
	}
	return strings.EqualFold(ref.Name, machine.Name) || ref.Name != "" && strings.EqualFold(ref.Name, machine.NodeName)
}
