package mend

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/remove"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

func planJob(ctx context.Context, env *ops.Env, action model.VMAction, request Request, plan *ops.Plan) (spec, error) {
	s := spec{Action: action, Options: request.Options.withDefaults(), Drain: request.Drain}
	picks, err := nodepool.PickMachines(env, request.Machines)
	if err != nil {
		return s, err
	}
	drain.Title(plan, picks)
	plan.UsesAzure = true
	if err := env.NeedAzure(); err != nil {
		return s, err
	}
	for _, pick := range picks {
		plan.AddCluster(pick.Pool.Cluster)
		p, err := planPool(ctx, env, s, pick, plan)
		if err != nil && !plan.BlockOn(err) {
			return s, err
		}
		if len(p.Targets) > 0 {
			s.Pools, plan.Locks = append(s.Pools, p), append(plan.Locks, p.Pool)
		}
	}
	if len(plan.Targets) == 0 {
		return s, nil
	}
	plan.Summary = fmt.Sprintf("Drain and %s %s, and let pods back once each is Ready with a new boot ID.", action, model.Count(len(plan.Targets), "machine"))
	plan.Bound("to come back", fmt.Sprintf("%s, then Ready for %s", model.Short(s.Options.JoinTimeout), model.Short(*s.Options.MinReady)))
	if notice := notices[action]; notice > 0 {
		plan.Notef("Azure may hold each %s back for about %s, as a scheduled event. The node stays cordoned meanwhile.", action, model.Short(notice))
	}
	return s, nil
}

// planner plans one pool's part.
type planner struct {
	*nodepool.Survey
	spec spec
	plan *ops.Plan
}

func planPool(ctx context.Context, env *ops.Env, s spec, pick nodepool.Pick, plan *ops.Plan) (part, error) {
	result := part{Pool: pick.Pool.PoolRef}
	if err := env.CheckPool(result.Pool, plan.Kind); err != nil {
		return result, err
	}
	survey, err := nodepool.InspectMachines(ctx, env, result.Pool, model.Goal{})
	if err != nil {
		return result, err
	}
	p := planner{survey, s, plan}
	if err := p.checkAKS(ctx); err != nil {
		return result, err
	}
	var machines []*model.Machine
	for _, picked := range pick.Machines {
		if machine, err := p.read(ctx, picked); err == nil {
			machines = append(machines, machine)
		} else if !plan.BlockOn(err) {
			return result, err
		}
	}
	if len(machines) == 0 {
		return result, nil
	}
	slices.SortStableFunc(machines, func(a, b *model.Machine) int { return rank(a) - rank(b) })
	p.checkBound(machines)
	report, err := p.checkDrains(ctx, machines)
	if err != nil {
		return result, err
	}
	if result.Readiness, err = rollout.PlanReadiness(ctx, survey, plan); err != nil {
		return result, err
	}
	result.Baseline = nodepool.NewBaseline(p.Seen, nil)
	for _, m := range machines {
		t := target{MachineRef: m.Ref()}
		row := ops.Target{Name: m.Name, ID: string(m.ID), Group: p.Subject(), Action: string(s.Action) + " (it has no Node)"}
		if node := m.Node; node != nil {
			t.BootID, t.GPUs = node.BootID, node.Allocatable.GPUs
			row.Action, row.Details = "drain, "+string(s.Action)+", then uncordon", report.Details(node.Name)
			if node.Unschedulable {
				row.Action = "drain, then " + string(s.Action) + " (its cordon is someone else's, and stays)"
			}
			if job := node.MarkedBy(model.MarkCordon); job != "" && node.Unschedulable && len(node.Keepers()) == 0 {
				plan.Warn(m.Name, "job "+job+" has it cordoned too", "lift that afterwards with fleettui job cancel "+job)
			}
		}
		result.Targets, plan.Targets = append(result.Targets, t), append(plan.Targets, row)
	}
	p.describeLosses(machines)
	p.checkLocks(ctx, machines)
	return result, nil
}

// rank puts first the machines that serve nothing, since they cost nothing and free the bound.
func rank(m *model.Machine) int {
	if m.Node.Ready() {
		return 1
	}
	return 0
}

func (p planner) checkAKS(ctx context.Context) error {
	if !p.Pool.Kind.Has(model.MadeByAKS) {
		return nil
	}
	cluster, err := p.ReadAKS(ctx)
	if err != nil {
		return err
	}
	if err := checkCluster(cluster); err != nil {
		return err
	}
	problem := fmt.Sprintf("AKS has no %s for one node, and changing its VMs through Compute may void their support; replacing a node is the supported way", p.spec.Action)
	if p.spec.Options.OutsideAKS {
		p.plan.Warn(p.Subject(), problem, "")
	} else {
		p.plan.Block(p.Subject(), problem, "use fleettui replace, or pass --outside-aks")
	}
	return p.CheckIdle(ctx)
}

// read returns the picked machine as it is now, with its own VM's instance view, or refuses it.
func (p planner) read(ctx context.Context, picked *model.Machine) (*model.Machine, error) {
	listed := target{MachineRef: picked.Ref()}.find(p.Seen)
	if listed == nil || listed.ID == "" {
		if err := p.Seen.CheckGone(picked); err != nil {
			return nil, err
		}
		return nil, ops.Refuse(picked.Name, "no VM is known for it, so there is nothing to "+string(p.spec.Action), "`fleettui describe` says why; replace or delete it")
	}
	vm, err := ops.RetryBriefly(ctx, func(ctx context.Context) (*model.VM, error) { return p.Env.Cloud.ReadVM(ctx, listed.ID) })
	if err != nil {
		return nil, fmt.Errorf("reading the VM of %s: %w", listed.Name, err)
	}
	machine := *listed
	machine.VM = vm
	if err := checkVM(p.spec.Action, p.Pool, &machine); err != nil {
		return nil, err
	}
	if !model.Settled(vm.State) {
		p.plan.Warn(machine.Name, fmt.Sprintf("Azure is at work on its VM (%s), and the %s waits until that ends", vm.State, p.spec.Action), "")
	}
	if !p.Pool.Kind.Has(model.MadeByAKS) || machine.Node == nil {
		return &machine, nil
	}
	events, err := ops.RetryBriefly(ctx, func(ctx context.Context) ([]model.Event, error) { return p.Cluster.NodeEvents(ctx, machine.Node.Name) })
	return &machine, checkAutoRepair(&machine, events, err)
}

// checkBound refuses a bound under which some machine's turn could never come.
func (p planner) checkBound(machines []*model.Machine) {
	size, share := len(p.Seen.Members()), p.spec.Options.MaxUnavailable
	bound := min(rollout.RoundDown(share, size), size)
	if bound == 0 {
		p.plan.Block(p.Subject(), fmt.Sprintf("--max-unavailable %s lets none of its %s go down", share, model.Count(size, "machine")), "use --max-unavailable 1")
		return
	}
	p.plan.Bound("max unavailable", fmt.Sprintf("%d of the %s of %s", bound, model.Count(size, "machine"), p.Pool))
	var down []string
	for _, m := range p.Seen.Machines {
		if m.Unavailable(p.Agent()) && !slices.ContainsFunc(machines, func(own *model.Machine) bool { return own.Ref().Is(m) }) {
			state := string(m.Phase)
			if m.Phase == model.PhaseRunning {
				state = "cordoned by job " + model.List(m.Node.MarkingJobs(), 1)
			}
			down = append(down, fmt.Sprintf("%s (%s)", m.Name, state))
		}
	}
	switch serving := machines[len(machines)-1].Node.Ready(); {
	case serving && len(down) >= bound:
		p.plan.Block(p.Subject(), fmt.Sprintf("--max-unavailable %d is used up by %s", bound, model.List(down, 3)),
			fmt.Sprintf("mend what is down first, or use --max-unavailable %d", len(down)+1))
	case serving && bound >= size && len(machines) == size:
		p.plan.Warn(p.Subject(), "all its machines are down at once", "")
	}
}

func (p planner) checkDrains(ctx context.Context, machines []*model.Machine) (*drain.Report, error) {
	holders, nodes := drain.ReadHolders(ctx, p.Env, p.Cluster), nodepool.NodesOf(machines)
	for _, node := range nodes {
		holders.RefuseIfHeld(p.plan, node)
	}
	check := drain.Check{Options: p.spec.Drain, Volumes: p.Volumes}
	report, err := drain.Preflight(ctx, p.Cluster, p.plan, nodes, check)
	if err != nil {
		return nil, err
	}
	if p.spec.Action.KeepsLocalData() {
		check.Volumes = func(context.Context) ([]*model.Volume, error) { return nil, nil } // none is lost
	}
	return report, remove.CheckLosses(ctx, p.Cluster, p.plan, machines, report, check)
}

func (p planner) describeLosses(machines []*model.Machine) {
	var losses, warnings ops.Findings
	for _, m := range machines {
		switch action := p.spec.Action; {
		case action.Wipes(m.VM):
			losses.Add(m.Name, "the OS disk is wiped, and the temporary disk may be", "")
			if p.Pool.Kind.Has(model.ScaleSetModel) {
				warnings.Add(m.Name, "it joins again only if the credential in its user data is still valid, which fleettui cannot check", "")
			}
			if m.VM.DetachesOS {
				warnings.Add(m.Name, "Azure keeps its old OS disk", "delete that afterwards; `fleettui get orphans` lists it")
			}
		case !action.KeepsLocalData():
			losses.Add(m.Name, "all that is on the temporary and local disks is lost", "")
		}
	}
	losses.Report(func(subject, loss, _ string) { p.plan.Irreversible = append(p.plan.Irreversible, subject+": "+loss) }, 5)
	warnings.Report(p.plan.Warn, 5)
}

// checkLocks spares a machine its drain where Azure would then refuse the action.
func (p planner) checkLocks(ctx context.Context, machines []*model.Machine) {
	byGroup := map[model.ID][]*model.Machine{}
	for _, m := range machines {
		group := model.GroupID(m.ID.Subscription(), m.ID.Group()).Key()
		byGroup[group] = append(byGroup[group], m)
	}
	for group, members := range byGroup {
		locks, err := ops.RetryBriefly(ctx, func(ctx context.Context) ([]model.Lock, error) { return p.Env.Cloud.Locks(ctx, group) })
		if err != nil {
			p.plan.Notef("The management locks of resource group %s could not be read: %v", group.Group(), err)
		}
		for _, lock := range locks {
			for _, m := range members {
				if strings.EqualFold(lock.Level, "ReadOnly") && m.ID.Within(lock.Scope) {
					p.plan.Block(m.Name, "its VM is under the ReadOnly lock "+lock.Name+", which forbids a "+string(p.spec.Action), "have its owner lift the lock")
				}
			}
		}
	}
}
