package azure

import (
	"cmp"
	"context"
	"net/url"

	aks "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"

	"github.com/fleettui/fleettui/model"
)

// machinesDriver serves aks-machines pools, whose machines we put one by one or in batches.
type machinesDriver struct {
	refuser
	client *Client
}

func (d machinesDriver) read(ctx context.Context, pool model.PoolRef) (model.PoolState, error) {
	machines, err := d.client.listMachines(ctx, pool)
	return model.PoolState{Machines: machines}, err
}

func (d machinesDriver) remove(ctx context.Context, pool model.PoolRef, machines []model.MachineRef) (model.Receipt, error) {
	return d.client.deleteMachines(ctx, pool, machines)
}

func (d machinesDriver) retag(ctx context.Context, pool model.PoolRef, machine model.MachineRef, tags retagger) (model.Receipt, error) {
	if err := checkAKS(pool); err != nil {
		return model.Receipt{}, err
	}
	cluster, name := pool.Cluster.ID, cmp.Or(machine.AKSName, machine.Name)
	reply, err := d.client.machines(pool).Get(ctx, cluster.Group(), cluster.Name(), pool.Name, name, nil)
	if err != nil {
		return model.Receipt{}, classed(err)
	}
	p := value(reply.Properties)
	etag, changed := p.ETag, false
	p.Tags, changed = tags.apply(p.Tags)
	switch {
	case !changed && value(p.ProvisioningState) == model.StateUpdating:
		// A write whose reply was lost has set them, and they have yet to reach the VM.
		return model.Receipt{}, &model.Fault{Class: model.FaultBusy, Message: "AKS is still updating machine " + name, Remedy: "wait for that to end"}
	case !changed:
		return model.Receipt{}, nil
	}
	p.ETag, p.ProvisioningState, p.Status = nil, nil, nil
	return write(ctx, func(ctx context.Context) (any, error) {
		return d.client.machines(pool).BeginCreateOrUpdate(ctx, cluster.Group(), cluster.Name(), pool.Name, name,
			aks.Machine{Zones: reply.Zones, Properties: &p}, &aks.MachinesClientBeginCreateOrUpdateOptions{IfMatch: etag})
	})
}

func (c *Client) machines(pool model.PoolRef) *aks.MachinesClient {
	return sdk(c, aks.NewMachinesClient, pool.Cluster.ID.Subscription())
}

func (c *Client) listMachines(ctx context.Context, pool model.PoolRef) ([]*model.AKSMachine, error) {
	if err := checkAKS(pool); err != nil {
		return nil, err
	}
	if pool.Kind == model.KindAKSMachines {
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
