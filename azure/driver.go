package azure

import (
	"cmp"
	"context"
	"fmt"

	"github.com/fleettui/fleettui/azure/armerror"
	"github.com/fleettui/fleettui/gate"
	"github.com/fleettui/fleettui/model"
)

// driver reads and changes one kind of pool through its owner.
type driver interface {
	read(context.Context, model.PoolRef) (model.PoolState, error)
	change(context.Context, model.PoolRef, model.PoolChange) (model.Receipt, error)
	remove(context.Context, model.PoolRef, []model.MachineRef) (model.Receipt, error)
	retag(context.Context, model.PoolRef, model.MachineRef, retagger) (model.Receipt, error)
}

func (c *Client) driver(pool model.PoolRef) driver {
	switch pool.Kind {
	case model.KindAKSScaleSet, model.KindAKSVMs:
		return agentPoolDriver{aksDriver{client: c}}
	case model.KindAKSMachines:
		return machinesDriver{aksDriver{client: c}}
	case model.KindVMs:
		return vmsDriver{client: c}
	case model.KindScaleSet:
		return scaleSetDriver{client: c}
	case model.KindKarpenter, model.KindForeign:
	}
	return othersDriver{client: c}
}

// ReadPool lists the pool's machines in every state.
func (c *Client) ReadPool(ctx context.Context, pool model.PoolRef) (model.PoolState, error) {
	state, err := c.driver(pool).read(ctx, pool)
	if err != nil {
		return model.PoolState{}, err
	}
	c.addresses.fill(state.VMs...)
	return state, nil
}

// ChangePool reads the agent pool or scale set afresh and writes it back changed, with If-Match.
func (c *Client) ChangePool(ctx context.Context, pool model.PoolRef, change model.PoolChange) (model.Receipt, error) {
	return c.driver(pool).change(ctx, pool, change)
}

// RemoveMachines deletes the machines that passed the gate, through their owner.
func (c *Client) RemoveMachines(ctx context.Context, pass gate.Pass) (model.Receipt, error) {
	return c.removePassed(ctx, c.driver(pass.Pool()), pass)
}

// DeleteVM deletes the one VM, of no pool, that passed the gate.
func (c *Client) DeleteVM(ctx context.Context, pass gate.Pass) (model.Receipt, error) {
	return c.removePassed(ctx, vmsDriver{client: c}, pass)
}

func (c *Client) removePassed(ctx context.Context, d driver, pass gate.Pass) (model.Receipt, error) {
	machines := model.Map(pass.Machines(), (*model.Machine).Ref)
	if len(machines) == 0 {
		return model.Receipt{}, nil
	}
	return d.remove(model.WithWriteCheck(ctx, func() error { return pass.Confirm(ctx) }), pass.Pool(), machines)
}

// RetagMachine sets the whole of a machine's tags. It writes nothing where they are already right.
func (c *Client) RetagMachine(ctx context.Context, pool model.PoolRef, machine model.MachineRef, tags func(model.Tags) model.Tags) (model.Receipt, error) {
	return c.driver(pool).retag(ctx, pool, machine, tags)
}

// unsupported is embedded in a driver, and refuses each write that the driver does not implement.
type unsupported struct{}

func (unsupported) change(_ context.Context, pool model.PoolRef, _ model.PoolChange) (model.Receipt, error) {
	return model.Receipt{}, cannot(pool, "be given a count, version or image in Azure")
}

func (unsupported) remove(_ context.Context, pool model.PoolRef, _ []model.MachineRef) (model.Receipt, error) {
	return model.Receipt{}, cannot(pool, "have its machines deleted in Azure")
}

func (unsupported) retag(_ context.Context, pool model.PoolRef, _ model.MachineRef, _ retagger) (model.Receipt, error) {
	return model.Receipt{}, cannot(pool, "have its machines retagged")
}

func cannot(pool model.PoolRef, what string) error {
	return armerror.Invalid("the "+string(pool.Kind)+" pool "+pool.String()+" cannot "+what, "change it through "+cmp.Or(pool.Owner, "its owner"))
}

// checkGrows refuses a lower count, by which Azure would delete machines that never passed the gate.
func checkGrows(pool model.PoolRef, change model.PoolChange, count int) error {
	if change.Count == nil || *change.Count >= count {
		return nil
	}
	return armerror.Stale(fmt.Sprintf("pool %s has a count of %d, which is never lowered to %d but by deleting machines", pool, count, *change.Count))
}

// checkETag refuses a change that was decided on an older read.
func checkETag(pool model.PoolRef, decidedOn, current string) error {
	if decidedOn == "" || decidedOn == current {
		return nil
	}
	return armerror.Stale("pool " + pool.String() + " has changed since it was read")
}

// othersDriver reads what it can of the pools that other controllers own.
type othersDriver struct {
	unsupported
	client *Client
}

func (d othersDriver) read(ctx context.Context, pool model.PoolRef) (model.PoolState, error) {
	switch {
	case pool.ScaleSet != "":
		return d.client.readScaleSet(ctx, pool.ScaleSet)
	case pool.Group == "":
		return model.PoolState{}, nil
	}
	vms, err := d.client.readVMs(ctx, pool.Group, func(vm *model.VM) bool {
		// Only Karpenter's VMs name their pool. Those of other owners are told apart by their Nodes.
		return pool.Kind != model.KindKarpenter || vm.Tags.Get("karpenter.sh_nodepool") == pool.Name
	})
	return model.PoolState{VMs: vms}, err
}

// MachineTags reads the tags of each resource that RetagMachine would set.
func (c *Client) MachineTags(ctx context.Context, pool model.PoolRef, machine model.MachineRef) ([]model.Tags, error) {
	var all []model.Tags
	// Tags that come back as they were are not written.
	_, err := c.driver(pool).retag(ctx, pool, machine, func(have model.Tags) model.Tags {
		all = append(all, have)
		return have
	})
	return all, err
}
