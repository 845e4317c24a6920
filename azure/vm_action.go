package azure

import (
	"context"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"github.com/fleettui/fleettui/azure/armerror"
	"github.com/fleettui/fleettui/gate"
	"github.com/fleettui/fleettui/model"
)

// ActOnVM restarts, reimages or redeploys the one VM or instance that passed the gate for that action.
func (c *Client) ActOnVM(ctx context.Context, pass gate.Pass) (model.Receipt, error) {
	action, machine := pass.Action()
	if machine == nil {
		return model.Receipt{}, armerror.Invalid("no single machine has passed the gate for an action", "send one machine a call")
	}
	if !pass.Pool().Kind.Has(model.Restartable) {
		return model.Receipt{}, cannot(pass.Pool(), "have its machines "+action.Past())
	}
	// An action takes no If-Match, so a later VM with the same ID is told apart here.
	vm, err := c.ReadVM(ctx, machine.ID)
	switch fault := model.FaultOf(err); {
	case fault != nil && fault.Unclear():
		return model.Receipt{}, &model.Fault{Class: model.FaultConflict, Message: "nothing was sent, since the VM could not be read: " + fault.Error()}
	case err != nil:
		return model.Receipt{}, err
	case !sameVM(machine.Ref(), vm):
		return model.Receipt{}, armerror.Stale("another VM has taken the ID of " + machine.Name)
	}
	start := c.vmActions(machine.ID)[action]
	if start == nil {
		return model.Receipt{}, armerror.Invalid("there is no action "+quoted(string(action)), "look for a newer fleettui")
	}
	return write(model.WithWriteCheck(ctx, func() error { return pass.Confirm(ctx) }), start)
}

// vmActions uses an instance's own routes. Those of its scale set take every instance when they are given no ID.
func (c *Client) vmActions(id model.ID) map[model.VMAction]starter {
	group, name := id.Group(), id.Name()
	if id.Type() == model.TypeInstance {
		instances, set := sdk(c, armcompute.NewVirtualMachineScaleSetVMsClient, id.Subscription()), id.Parent().Name()
		return map[model.VMAction]starter{
			model.Restart:  func(ctx context.Context) (any, error) { return instances.BeginRestart(ctx, group, set, name, nil) },
			model.Reimage:  func(ctx context.Context) (any, error) { return instances.BeginReimage(ctx, group, set, name, nil) },
			model.Redeploy: func(ctx context.Context) (any, error) { return instances.BeginRedeploy(ctx, group, set, name, nil) },
		}
	}
	vms := c.vms(id)
	return map[model.VMAction]starter{
		model.Restart:  func(ctx context.Context) (any, error) { return vms.BeginRestart(ctx, group, name, nil) },
		model.Reimage:  func(ctx context.Context) (any, error) { return vms.BeginReimage(ctx, group, name, nil) },
		model.Redeploy: func(ctx context.Context) (any, error) { return vms.BeginRedeploy(ctx, group, name, nil) },
	}
}
