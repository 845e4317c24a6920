package azure

import (
	"cmp"
	"context"

	aks "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"

	"github.com/fleettui/fleettui/azure/armerror"
	"github.com/fleettui/fleettui/model"
)

// machinesDriver serves aks-machines pools, whose machines we put one by one or in batches.
type machinesDriver struct{ aksDriver }

func (d machinesDriver) read(ctx context.Context, pool model.PoolRef) (model.PoolState, error) {
	machines, err := d.client.ListMachines(ctx, pool)
	return model.PoolState{Machines: machines}, err
}

func (d machinesDriver) retag(ctx context.Context, pool model.PoolRef, machine model.MachineRef, tags retagger) (model.Receipt, error) {
	if err := checkAKS(pool); err != nil {
		return model.Receipt{}, err
	}
	cluster, name := pool.Cluster.ID, cmp.Or(machine.AKSName, machine.Name)
	reply, err := d.client.machines(pool).Get(ctx, cluster.Group(), cluster.Name(), pool.Name, name, nil)
	if err != nil {
		return model.Receipt{}, armerror.Classify(err)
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
