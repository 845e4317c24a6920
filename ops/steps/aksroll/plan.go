// Package aksroll upgrades the pools that AKS rolls itself: it preflights, sets
// the surge, starts the upgrade, follows each node, and puts the settings back.
package aksroll

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/grow"
	"github.com/fleettui/fleettui/ops/steps/remove"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

// The limits that AKS puts on a pool.
const (
	largestPool          = 1000
	shortestDrainMinutes = 5
	longestDrainMinutes  = 24 * 60
	defaultDrainMinutes  = 30
	rollbackAge          = 7 * 24 * time.Hour
)

// Request is what the user asks of an upgrade that AKS rolls.
type Request struct {
	Image, Version string
	Rollback       bool
	Rollout        rollout.Options
	Drain          drain.Options
	// Unreached says why the survey was made in Azure alone, though the cluster has a context.
	Unreached string
	// InCluster means that the roll is a step of a cluster's upgrade, and Ahead that the control plane has yet to reach Version.
	InCluster, Ahead bool
}

// Plan freezes the upgrade of one pool and describes it. A pool that is up to date has no Machines.
func Plan(ctx context.Context, survey *nodepool.Survey, plan *ops.Plan, request Request) (Spec, error) {
	p := &planner{Survey: survey, plan: plan, request: request, agent: survey.Agent()}
	p.spec = Spec{Pool: survey.Pool, ResumeFailed: request.Rollout.ResumeFailed, AzureOnly: survey.Cluster == nil, AnyImage: request.InCluster}
	switch {
	case request.Image != "":
		return p.spec, ops.Refuse(p.Subject(), "AKS rolls it and always takes its latest node image, so --image cannot be honoured", "leave out --image, or use --rollback")
	case request.Rollout.Recreate:
		return p.spec, ops.Refuse(p.Subject(), "AKS rolls it node by node, so --recreate cannot be honoured", "use --max-surge 0 --max-unavailable 100%")
	case p.agent == nil:
		return p.spec, ops.Refuse(p.Subject(), "AKS does not list it", "")
	}
	if p.spec.AzureOnly {
		plan.AzureOnly = append(plan.AzureOnly, p.Pool.Cluster)
	}
	p.spec.From, p.spec.Found = p.agent.Version, p.agent.Upgrade
	if err := survey.CheckIdle(ctx); err != nil {
		return p.spec, err
	}
	if err := p.chooseGoal(ctx); err != nil {
		return p.spec, err
	}
	survey.Against(p.spec.Goal)
	if !p.spec.lacksVersion(p.agent) && !slices.ContainsFunc(survey.Seen.Machines, func(m *model.Machine) bool { return m.InAzure() && p.spec.behind(m, p.agent) }) {
		p.planRestore()
		return p.spec, nil
	}
	plan.Locks = append(plan.Locks, p.spec.Pool)
	if p.agent.BlueGreen {
		return p.spec, ops.Refuse(p.Subject(), "its upgrade strategy is BlueGreen, which doubles the pool and keeps no surge bound",
			"upgrade it with az aks nodepool upgrade, or set its strategy to Rolling")
	}
	survey.WarnOfHiddenVMs(plan)
	plan.BlockOn(survey.CheckResume(p.spec.ResumeFailed))
	for _, step := range []func(context.Context) error{p.chooseSettings, p.checkRoom, p.askForced, p.describe} {
		if err := step(ctx); err != nil {
			return p.spec, err
		}
	}
	var err error
	if request.Rollout.InWindow {
		p.spec.Windows, err = rollout.PlanWindows(ctx, survey, plan, p.spec.Mode == ToVersion)
		plan.Notef("The window gates only the start of an upgrade that AKS rolls.")
	}
	return p.spec, err
}

type planner struct {
	*nodepool.Survey
	plan    *ops.Plan
	request Request
	agent   *model.AgentPool
	spec    Spec
}

func (p *planner) checkRoom(ctx context.Context) error {
	extra := p.agent.Count + p.spec.Surge - max(p.Seen.InAzure(), p.agent.Count)
	if extra <= 0 {
		return nil
	}
	// The grow.Spec serves only to size the surge. AKS makes that itself, on autoscaled pools too.
	growth, err := grow.NewSpec(ctx, p.Survey, &ops.Plan{}, p.spec.Goal, grow.Options{})
	if err != nil {
		return err
	}
	return rollout.CheckRoom(ctx, p.Env, p.plan, &growth, extra, 0)
}

func (p *planner) describe(ctx context.Context) error {
	p.spec.Count = p.agent.Count
	var machines []*model.Machine
	for _, machine := range p.Seen.Machines {
		if machine.Cordoned() && p.agent.State == model.StateSucceeded {
			p.spec.Cordoned = append(p.spec.Cordoned, machine.Name)
		}
		if !machine.InAzure() || !p.spec.behind(machine, p.agent) {
			p.spec.Others = append(p.spec.Others, machine.Name)
			continue
		}
		machines = append(machines, machine)
	}
	details := make([][]string, len(machines))
	if p.spec.AzureOnly {
		p.askUnchecked()
	} else if err := p.checkPods(ctx, machines, details); err != nil {
		return err
	}
	for i, machine := range machines {
		target := ops.Target{Name: machine.Name, ID: string(machine.ID), Action: "reimage", Details: slices.Concat(machine.Drift, details[i])}
		p.plan.Targets, p.spec.Machines = append(p.plan.Targets, target), append(p.spec.Machines, machine.Ref())
	}
	if len(machines) == 0 {
		p.plan.Targets = append(p.plan.Targets, ops.Target{Name: p.Pool.String(), Action: "set the version", Details: []string{"it has no machine to reimage"}})
		return nil
	}
	if p.request.InCluster {
		p.plan.Notef("Where AKS rolls a pool, fleettui only watches drains and PDBs. There is no canary, --min-ready, wait for displaced pods or skip; cancel aborts, and undoes nothing.")
	} else {
		p.plan.Notef("AKS rolls %s. fleettui enforces this plan's checks and sets the bounds, which AKS then keeps.", p.spec.Pool)
		p.plan.Notef("Where AKS rolls, fleettui only watches drains and PDBs. There is no canary, --min-ready, wait for displaced pods or skip. AKS cannot pause a pool; cancel aborts, and undoes nothing.")
	}
	if settings := p.spec.Settings; settings != nil && settings.Value != settings.Config {
		p.plan.Notef("A pool's own upgrade settings go back only after success, since a write to a failed pool would restart its upgrade.")
	}
	loss := reimaging(len(machines))
	p.plan.Lose(fmt.Sprintf("%s of %s %s", model.Count(loss.Count, loss.Noun), p.spec.Pool, loss.Effect), loss)
	return nil
}

func reimaging(machines int) ops.Loss {
	return ops.Loss{Count: machines, Noun: "machine", Effect: "will be reimaged, OS disks wiped"}
}

// checkPods checks what runs on the machines, and fills in the details of each.
func (p *planner) checkPods(ctx context.Context, machines []*model.Machine, details [][]string) error {
	ctx, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	if _, err := p.Cluster.Watch(ctx); err != nil {
		return fmt.Errorf("watching the pods and PDBs of %s: %w", p.spec.Pool.Cluster.Name, err)
	}
	check := drain.Check{Options: p.request.Drain, Advisory: true, Volumes: p.Volumes}
	report, err := drain.Preflight(ctx, p.Cluster, p.plan, nodepool.NodesOf(machines), check)
	if err != nil {
		return err
	}
	p.spec.DeleteLocalData = p.request.Drain.DeleteLocalData
	if err := remove.CheckLosses(ctx, p.Cluster, p.plan, machines, report, check); err != nil {
		return err
	}
	for i, machine := range machines {
		if machine.Node == nil {
			continue
		}
		details[i] = report.Details(machine.Node.Name)
		for _, block := range drain.Blocks(p.Cluster, machine.Node.Name) {
			if block.Lasting && !p.request.Drain.WaitBlocked && !p.agent.Spot && !*p.spec.Forced {
				p.plan.Block("PDB "+block.Budget, "it would hold AKS's drain until the upgrade fails", block.Remedy+"; --wait-blocked starts anyway")
			}
		}
	}
	return nil
}
