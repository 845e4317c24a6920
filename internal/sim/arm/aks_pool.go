package arm

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/internal/sim/scenario"
)

const (
	stateScaling        = "Scaling"
	stateUpgrading      = "Upgrading"
	stateUpgradingImage = "UpgradingNodeImageVersion"
	stateCanceling      = "Canceling"

	maxAKSPause = 500 * time.Millisecond
)

// inPool adapts a handler for a path that many segments below an agent pool.
func inPool(depth int, handle func(*Cloud, *call, *pool) (reply, *failure)) handler {
	return func(c *Cloud, r *call) (reply, *failure) {
		id := parent(r.id, depth)
		if agent := find[*agentPool](c, id); agent != nil {
			return handle(c, r, agent.pool)
		}
		if find[resource](c, parent(id, 2)) == nil {
			id = parent(id, 2)
		}
		return reply{}, notFound(parseAddress(id))
	}
}

func (p *pool) rolledByAKS() bool { return p.Kind == scenario.AKSScaleSet || p.Kind == scenario.AKSVMs }

// members returns the VMs that make up the pool's count; those of one size, if it is given.
func (p *pool) members(sizeName string) []*virtualMachine {
	return slices.DeleteFunc(p.live(), func(vm *virtualMachine) bool { return vm.surge || !matchesIfSet(sizeName, vm.offer.size.name) })
}

// checkIdle reports why AKS would not start an operation on the pool.
func (p *pool) checkIdle() *failure {
	switch {
	case !p.rolledByAKS():
		return badRequest("BadRequest", "This operation is not supported on agent pool %s, of mode %s and type %s.", p.Name, p.agent.Properties.Mode, p.agent.Properties.Type)
	case p.agent.active != nil:
		return notAllowed("Operation is not allowed because there's an in progress %s operation (operation ID: %s) on agent pool %s. Please wait for it to finish before starting a new operation.",
			p.agent.active.action, p.agent.active.Name, p.Name)
	}
	return p.cluster.checkIdle()
}

// aksPause is how long an AKS operation takes before it does anything.
func (c *Cloud) aksPause() time.Duration { return min(c.scn.Azure.CreateLatency, maxAKSPause) }

func (c *Cloud) newPoolOperation(p *pool, action string) *operation {
	op := c.newOperation(p.agent)
	op.action = action
	p.agent.operations = append(p.agent.operations, op)
	return op
}

// run starts the pool's one operation. The work runs without the lock, and ends early if it is aborted.
func (c *Cloud) run(p *pool, action, state string, work func(context.Context) *failure) *operation {
	agent, op := p.agent, c.newPoolOperation(p, action)
	ctx, cancel := context.WithCancel(c.ctx)
	agent.active, agent.cancel = op, cancel
	agent.Properties.ProvisioningState, agent.Properties.Status.ProvisioningError = state, nil
	c.touch(agent)
	c.spawn(func() {
		defer cancel()
		var f *failure
		if sleep(ctx, c.aksPause()) {
			f = work(ctx)
		}
		if ctx.Err() != nil {
			sleep(c.ctx, c.aksPause())
			f = fail(http.StatusConflict, stateCanceled, "The operation was canceled by an abort request.")
		}
		c.update(func() {
			op.finish(f)
			agent.active, agent.Properties.ProvisioningState = nil, op.Status
			if op.Status == stateFailed {
				agent.Properties.Status.ProvisioningError = f
			}
			c.touch(agent)
		})
	})
	return op
}

// reconcile starts to bring the pool to its count and, if an upgrade is unfinished, to its versions.
func (c *Cloud) reconcile(p *pool, action, state string) *operation {
	rolling := p.agent.rolling
	return c.run(p, action, state, func(ctx context.Context) *failure {
		if f := c.resize(ctx, p); f != nil || !rolling {
			return f
		}
		return c.roll(ctx, p)
	})
}

func (c *Cloud) upgradeNodeImage(r *call, p *pool) (reply, *failure) {
	op, f := c.startImageUpgrade(p)
	if f != nil {
		return reply{}, f
	}
	r.track(op, p.Location)
	return r.serve(http.StatusAccepted, p.agent)
}

func (c *Cloud) startImageUpgrade(p *pool) (*operation, *failure) {
	if f := p.checkIdle(); f != nil {
		return nil, f
	}
	c.retarget(p, p.version, p.image.latest())
	return c.reconcile(p, "UpgradeNodeImageVersion", stateUpgradingImage), nil
}

// retarget sets the versions that the pool's nodes must come to, and remembers those they leave.
func (c *Cloud) retarget(p *pool, version, imageVersion string) {
	if !p.agent.rolling && (version != p.version || imageVersion != p.imageVersion) {
		p.agent.recent = []usedVersion{{p.version, aksImagePrefix + p.imageVersion, time.Now().UTC()}}
	}
	p.agent.rolling, p.version, p.imageVersion = true, version, imageVersion
	if p.set != nil {
		p.set.Tags = merged(p.set.Tags, map[string]string{"aks-managed-orchestrator": "Kubernetes:" + version})
		c.touch(p.set)
		c.remodel(p.set, p.size, p.profile(imageVersion, p.Spot))
	}
}

func (c *Cloud) abort(r *call, p *pool) (reply, *failure) {
	agent, aborted := p.agent, p.agent.active
	if aborted == nil {
		return reply{}, notAllowed("Cancel operation is not allowed when the ProvisioningState is %s.", agent.Properties.ProvisioningState)
	}
	agent.Properties.ProvisioningState = stateCanceling
	agent.cancel()
	c.touch(agent)
	op := c.newOperation(agent)
	c.spawn(func() {
		if c.await(c.ctx, aborted.done) {
			c.update(func() { op.finish(nil) })
		}
	})
	return r.accepted(op, p.Location)
}

// machineName is the name under which AKS lists a VM of an ordinary pool.
func (vm *virtualMachine) machineName() string {
	if vm.InstanceID != "" {
		return vm.node
	}
	return vm.Name
}

// deleteMachines neither cordons nor drains, and passes over names that it does not know.
func (c *Cloud) deleteMachines(r *call, p *pool) (reply, *failure) {
	var body struct {
		MachineNames []string `json:"machineNames"`
	}
	if f := r.decode(&body); f != nil {
		return reply{}, f
	}
	listed := func(name string) bool {
		return slices.ContainsFunc(body.MachineNames, func(other string) bool { return strings.EqualFold(name, other) })
	}
	none := invalidParameter("Cannot find any valid machines to delete. Please check your input machine names.")
	if p.Kind == scenario.AKSMachines {
		doomed := slices.DeleteFunc(slices.Clone(p.agent.machines), func(m *machine) bool { return !listed(m.Name) })
		if len(doomed) == 0 {
			return reply{}, none
		}
		op := c.newPoolOperation(p, "DeleteMachines")
		each := joinAll(len(doomed), op.finish)
		for _, m := range doomed {
			c.destroyMachine(p, m, each)
		}
		return r.accepted(op, p.Location)
	}

	if f := p.checkIdle(); f != nil {
		return reply{}, f
	}
	doomed := slices.DeleteFunc(slices.Clone(p.vms), func(vm *virtualMachine) bool { return !listed(vm.machineName()) })
	if len(doomed) == 0 {
		return reply{}, none
	}
	left := len(doomed)
	for _, vm := range doomed {
		c.discount(vm)
		c.destroy(vm, func(*failure) {
			left--
			c.notice(p.agent)
		})
	}
	return r.accepted(c.run(p, "DeleteMachines", stateScaling, func(ctx context.Context) *failure {
		c.await(ctx, func() bool { return left == 0 })
		return nil
	}), p.Location)
}

// discount lowers an AKS pool's count for a member that is going and will not be replaced.
func (c *Cloud) discount(vm *virtualMachine) {
	if vm.pool == nil || !vm.pool.rolledByAKS() || vm.surge || vm.deleting() {
		return
	}
	agent := vm.pool.agent
	for i, w := range agent.wanted {
		if w.Size == vm.offer.size.name {
			agent.wanted[i].Count = max(w.Count-1, 0)
		}
	}
	c.touch(agent)
}

// enforceMinimum is the autoscaler's next scan of an idle pool. It adds nodes
// through Compute, so no AKS operation covers them or tells why they cannot be had.
func (c *Cloud) enforceMinimum(p *pool) {
	const scansPerMinute = 6
	c.spawn(func() {
		if !c.await(c.ctx, func() bool { return p.agent.active == nil }) || !sleep(c.ctx, c.minutes(1)/scansPerMinute) {
			return
		}
		c.update(func() {
			switch short := p.Min - p.agent.count(); {
			case !p.Autoscaled || short <= 0 || len(p.agent.wanted) == 0: // the pool may have been deleted meanwhile
			case p.agent.active != nil:
				c.enforceMinimum(p)
			case c.checkRoom(p, p.size, short) == nil:
				p.agent.wanted[0].Count += short
				c.touch(p.agent)
				c.addOrRemove(p, short, func(*failure) {})
			}
		})
	})
}

// poolOperation is an operation as a pool's own list shows it.
type poolOperation struct {
	operation
	ID              string  `json:"id"`
	ResourceID      string  `json:"resourceId"`
	OperationType   string  `json:"operationType"`
	PercentComplete float64 `json:"percentComplete"`
}

func (a *agentPool) describe(op *operation) poolOperation {
	return poolOperation{*op, a.ID + "/operations/" + op.Name, a.ID, op.action, op.percent}
}

func (c *Cloud) listPoolOperations(r *call, p *pool) (reply, *failure) {
	var list []poolOperation
	for _, op := range slices.Backward(p.agent.operations) {
		if !op.done() || r.params.Get("activeOnly") != "true" {
			list = append(list, p.agent.describe(op))
		}
	}
	return onePage(list)
}

func (c *Cloud) getPoolOperation(r *call, p *pool) (reply, *failure) {
	for _, op := range slices.Backward(p.agent.operations) {
		if r.name == "latest" || strings.EqualFold(r.name, op.Name) {
			return ok(p.agent.describe(op))
		}
	}
	return reply{}, fail(http.StatusNotFound, "NotFound", "The operation '%s' was not found.", r.name)
}
