package azure

import (
	"context"

	"github.com/fleettui/fleettui/azure/armerror"
	"github.com/fleettui/fleettui/model"
)

// vmsDriver serves pools of standalone VMs, which our tags hold together.
type vmsDriver struct {
	unsupported
	client *Client
}

func (d vmsDriver) read(ctx context.Context, pool model.PoolRef) (model.PoolState, error) {
	if pool.Group == "" {
		return model.PoolState{}, armerror.Invalid("pool "+pool.String()+" has no resource group", "declare the pool in config")
	}
	vms, err := d.client.readVMs(ctx, pool.Group, pool.Holds)
	return model.PoolState{VMs: vms}, err
}

func (d vmsDriver) remove(ctx context.Context, pool model.PoolRef, machines []model.MachineRef) (model.Receipt, error) {
	if len(machines) > 1 {
		return model.Receipt{}, armerror.Invalid("pool "+pool.String()+" deletes one VM at a time", "send one machine a call")
	}
	machine := machines[0]
	if err := checkID(machine.ID, model.TypeVM); err != nil {
		return model.Receipt{}, err
	}
	// A delete takes no If-Match, so a later VM of the same name is told apart here.
	if machine.UID != "" {
		switch vm, err := d.client.ReadVM(ctx, machine.ID); {
		case model.ClassOf(err) == model.FaultNotFound || err == nil && !sameVM(machine, vm):
			return model.Receipt{}, nil
		case err != nil:
			return model.Receipt{}, err
		}
	}
	return goneIsDone(write(ctx, func(ctx context.Context) (any, error) {
		return d.client.vms(machine.ID).BeginDelete(ctx, machine.ID.Group(), machine.ID.Name(), nil)
	}))
}

func sameVM(ref model.MachineRef, vm *model.VM) bool {
	return ref.ID.Is(vm.ID) && (ref.UID == "" || vm.UID == "" || ref.UID == vm.UID)
}

func (d vmsDriver) retag(ctx context.Context, _ model.PoolRef, machine model.MachineRef, tags retagger) (model.Receipt, error) {
	return d.client.retagVM(ctx, machine.ID, tags)
}
