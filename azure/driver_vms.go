package azure

import (
	"context"
	"slices"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"github.com/fleettui/fleettui/model"
)

// vmsDriver serves pools of standalone VMs, which our tags hold together.
type vmsDriver struct {
	refuser
	client *Client
}

func (d vmsDriver) read(ctx context.Context, pool model.PoolRef) (model.PoolState, error) {
	if pool.Group == "" {
		return model.PoolState{}, invalid("pool "+pool.String()+" has no resource group", "declare the pool in config")
	}
	vms, err := d.client.readVMs(ctx, pool.Group, pool.Holds)
	return model.PoolState{VMs: vms}, err
}

// readVMs lists a group's VMs that are members, with their power state and fault.
func (c *Client) readVMs(ctx context.Context, group model.ID, member func(*model.VM) bool) ([]*model.VM, error) {
	vms, err := c.listVMs(ctx, group, nil)
	if err != nil {
		return nil, err
	}
	vms = slices.DeleteFunc(vms, func(vm *model.VM) bool { return !member(vm) })
	return vms, c.addStatuses(ctx, vms)
}

func (d vmsDriver) remove(ctx context.Context, pool model.PoolRef, machines []model.MachineRef) (model.Receipt, error) {
	if len(machines) > 1 {
		return model.Receipt{}, invalid("pool "+pool.String()+" deletes one VM at a time", "send one machine a call")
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
	return d.client.Delete(ctx, machine.ID, "")
}

func sameVM(ref model.MachineRef, vm *model.VM) bool {
	return ref.ID.Is(vm.ID) && (ref.UID == "" || vm.UID == "" || ref.UID == vm.UID)
}

func (d vmsDriver) retag(ctx context.Context, _ model.PoolRef, machine model.MachineRef, tags retagger) (model.Receipt, error) {
	return d.client.retagVM(ctx, machine.ID, tags)
}

// retagVM does the VM itself last, so that its tags are right only once its parts' are.
func (c *Client) retagVM(ctx context.Context, id model.ID, tags retagger) (model.Receipt, error) {
	if err := checkID(id, model.TypeVM); err != nil {
		return model.Receipt{}, err
	}
	if err := c.retagExtensions(ctx, id, tags); err != nil {
		return model.Receipt{}, err
	}
	reply, err := c.vms(id).Get(ctx, id.Group(), id.Name(), nil)
	if err != nil {
		return model.Receipt{}, classed(err)
	}
	for _, nic := range vmOf(&reply.VirtualMachine).NICs {
		if err := c.retagNIC(ctx, nic, tags); err != nil {
			return model.Receipt{}, err
		}
	}
	wanted, changed := tags.apply(reply.Tags)
	if !changed {
		return model.Receipt{}, nil
	}
	return write(ctx, func(ctx context.Context) (any, error) {
		return c.vms(id).BeginUpdate(ctx, id.Group(), id.Name(), armcompute.VirtualMachineUpdate{Tags: wanted},
			&armcompute.VirtualMachinesClientBeginUpdateOptions{IfMatch: reply.Etag})
	})
}

func (c *Client) retagExtensions(ctx context.Context, vm model.ID, tags retagger) error {
	extensions := sdk(c, armcompute.NewVirtualMachineExtensionsClient, vm.Subscription())
	listed, err := extensions.List(ctx, vm.Group(), vm.Name(), nil)
	if err != nil {
		return classed(err)
	}
	for _, extension := range present(listed.Value) {
		wanted, changed := tags.apply(extension.Tags)
		if !changed {
			continue
		}
		receipt, err := write(ctx, func(ctx context.Context) (any, error) {
			return extensions.BeginUpdate(ctx, vm.Group(), vm.Name(), value(extension.Name), armcompute.VirtualMachineExtensionUpdate{Tags: wanted}, nil)
		})
		if err == nil {
			err = c.finish(ctx, receipt)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Client) retagNIC(ctx context.Context, id model.ID, tags retagger) error {
	interfaces := sdk(c, armnetwork.NewInterfacesClient, id.Subscription())
	reply, err := interfaces.Get(ctx, id.Group(), id.Name(), nil)
	if err != nil {
		return classed(err)
	}
	if wanted, changed := tags.apply(reply.Tags); changed {
		_, err = write(ctx, func(ctx context.Context) (any, error) {
			return interfaces.UpdateTags(ctx, id.Group(), id.Name(), armnetwork.TagsObject{Tags: wanted}, nil)
		})
	}
	return err
}
