package repair

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

type repairSpec struct {
	Pool   model.PoolRef `json:"pool"`
	Policy policy        `json:"policy"`
	Watch  bool          `json:"watch,omitempty"`
	// Targets are all that a repair without Watch may replace.
	Targets []model.MachineRef `json:"targets,omitempty"`
	// Surge is all that it may adopt of what another job's unfinished rollout left.
	Surge   []model.MachineRef `json:"surge,omitempty"`
	Rollout rollout.Options    `json:"rollout"`
	Drain   drain.Options      `json:"drain"`
}

func checkOneAtATime(request Request) error {
	single := []string{"", "0", "1"}
	if !slices.Contains(single, request.Rollout.MaxSurge) || !slices.Contains(single, request.Rollout.MaxUnavailable) || request.Rollout.Recreate || request.Drain.MaxDraining > 1 {
		return ops.Usagef("repair replaces one machine at a time, so --max-surge, --max-unavailable and --max-draining take 1 at most, and --recreate does not apply; for more at once, use fleettui replace")
	}
	return nil
}

func planRepair(ctx context.Context, env *ops.Env, request Request, plan *ops.Plan) (s repairSpec, err error) {
	s = repairSpec{Watch: request.Watch, Rollout: request.Rollout, Drain: request.Drain}
	if s.Policy, err = newPolicy(request); err != nil {
		return s, err
	}
	if err := checkOneAtATime(request); err != nil {
		return s, err
	}
	pool, err := nodepool.Find(env, plan, request.Pool)
	if err != nil {
		return s, err
	}
	s.Pool, plan.Standing = pool.PoolRef, s.Watch
	survey, err := nodepool.Inspect(ctx, env, pool.PoolRef, pool.Goal)
	if err != nil {
		return s, err
	}
	// In an autoscaled pool, --max-unavailable 1 alone leaves the new machine to the autoscaler.
	if s.Rollout.MaxSurge == "" && (!survey.Autoscaled() || s.Rollout.MaxUnavailable != "1") {
		s.Rollout.MaxSurge = "1"
	}
	now := time.Now()
	health := s.Policy.examine(survey.Seen.Machines, now)
	due := s.sortOut(plan, health, drain.ReadHolders(ctx, env, survey.Cluster), now)
	s.describe(plan, survey, health)
	if err := s.Policy.epidemic(s.Pool, health); err != nil {
		return s, err
	}
	spec, err := rollout.Plan(ctx, plan, s.order(survey, due))
	if err != nil {
		return s, err
	}
	switch s.Targets, s.Surge = spec.Olds, spec.Adopted; {
	case s.Watch:
		// It takes the pool's Lease only while it changes something, so that other jobs can run beside it.
		plan.Locks, s.Targets, s.Surge = nil, nil, nil
		plan.Summary = fmt.Sprintf("Watch %s until cancelled, and replace its unhealthy machines one at a time.", pool)
	case len(due) > 0:
		plan.Summary = fmt.Sprintf("Replace %s of %s, one at a time. One that recovers meanwhile stays.", model.Count(len(due), "unhealthy machine"), pool)
	default:
		plan.Summary = fmt.Sprintf("No machine of %s is due for repair.", pool)
	}
	return s, nil
}

// sortOut returns the machines that are due, and lists the others as left alone.
func (s repairSpec) sortOut(plan *ops.Plan, health chart, holders *drain.Holders, now time.Time) (due []ailment) {
	leave := func(machine *model.Machine, why string) {
		plan.Left = append(plan.Left, ops.Target{Name: machine.Name, ID: string(machine.ID), Action: why})
	}
	for _, a := range health.ailing {
		switch holder := heldBy(holders, a.machine); {
		case a.due.After(now):
			leave(a.machine, fmt.Sprintf("%s; %s for %s more", a.what, a.waits, model.Short(a.due.Sub(now))))
		case holder != "":
			leave(a.machine, a.what+"; "+holder)
		default:
			due = append(due, a)
		}
	}
	for _, machine := range health.stopped {
		leave(machine, "it is stopped, which is taken to be deliberate")
	}
	for _, machine := range health.unknown {
		leave(machine, "it has no known Node, but "+diagnose.WhyUnmatched(machine))
	}
	for _, machine := range health.deleted {
		leave(machine, "job "+machine.Node.MarkedBy(model.MarkTerminating)+" deleted its VM; resuming that job, or fleettui delete, removes its Node")
	}
	return due
}

// heldBy says which live job has the machine in hand, or "".
func heldBy(holders *drain.Holders, machine *model.Machine) string {
	var scratch ops.Plan
	if machine.Node == nil || !holders.RefuseIfHeld(&scratch, machine.Node) {
		return ""
	}
	return scratch.Blockers[0].Problem
}

func (s repairSpec) describe(plan *ops.Plan, survey *nodepool.Survey, health chart) {
	plan.Bound("unhealthy", fmt.Sprintf("%s for %s; never joined; or lost its VM", strings.Join(s.Policy.Conditions, ", "), model.Short(s.Policy.UnhealthyFor)))
	if s.Pool.Kind.Has(model.MadeByAKS) {
		plan.Bound("left to AKS's auto-repair", "the first "+model.Short(s.Policy.AKSGrace)+" of NotReady")
	}
	plan.Bound("max unhealthy", strconv.Itoa(s.Policy.mostUnhealthy(health.members)))
	if slices.ContainsFunc(health.ailing, ailment.lacksNode) {
		plan.Notef("A machine with no Node is replaced only once the job has seen that last for %s.", model.Short(confirmAfter))
	}
	switch short := shortfall(s.Pool, survey.Seen, survey.Record); {
	case s.Watch && s.Pool.Spec != nil:
		plan.Notef("When %s has fewer machines than its count, new ones make up for them. It is never made smaller.", s.Pool)
	case short > 0:
		plan.Notef("%s is %s short of its count; --watch or fleettui scale makes up for that.", s.Pool, model.Count(short, "machine"))
	}
	if s.Watch {
		plan.Irreversible = append(plan.Irreversible, "Machines that become unhealthy later are deleted with no further confirmation")
	}
}

// shortfall is how many machines a declared pool lacks, beyond those that are there to be replaced.
func shortfall(pool model.PoolRef, seen *nodepool.Observation, record *model.GoalRecord) int {
	desired, _ := model.DesiredOf(pool, model.PoolState{}, record)
	for _, machine := range seen.Machines {
		if machine.InAzure() || machine.Phase == model.PhaseNoVM && !deletedByJob(machine) {
			desired--
		}
	}
	return max(desired, 0)
}

// order asks for a rollout that replaces those machines.
func (s repairSpec) order(survey *nodepool.Survey, ailing []ailment) rollout.Request {
	return rollout.Request{
		Survey: survey, Rollout: s.Rollout, Drain: s.Drain,
		Pick: func(machine *model.Machine) string {
			if at := slices.IndexFunc(ailing, func(a ailment) bool { return a.machine == machine }); at >= 0 {
				return ailing[at].what
			}
			return ""
		},
	}
}

func acceptRepair(s repairSpec, control ops.Control) error {
	spec := rollout.Spec{Pool: s.Pool, Olds: s.Targets}
	if s.Watch {
		spec.Olds = []model.MachineRef{{Name: control.Target}} // any machine may come to be one of its own
	}
	return rollout.Accept(control, spec)
}

func checkBounds(s repairSpec, sets []ops.Control) error {
	if bounds := rollout.NewBounds(s.Rollout, s.Drain).After(sets); rollout.RoundUp(bounds.Surge, 1)+rollout.RoundUp(bounds.Unavailable, 1) == 0 {
		return rollout.BothZero(s.Pool, bounds, 1)
	}
	return nil
}
