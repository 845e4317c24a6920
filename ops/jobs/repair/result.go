package repair

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

// observe counts a machine as repaired when it has been replaced. One that recovered or went by itself needed no repair.
func observe(ctx context.Context, job *ops.Job, s repairSpec) ops.Result {
	result := ops.Result{Verb: "replaced"}
	current, _ := roundFact.Get(job, "")
	var underWay []ops.TargetResult
	if current.Spec != nil {
		underWay = rollout.Observe(ctx, current.scope(job), *current.Spec, rollout.Expect{})
	}
	if s.Watch { // it has no frozen targets, and each round read the pool as it ended
		for _, name := range slices.Sorted(maps.Keys(replacedFact.All(job))) {
			if name != "" {
				result.Targets = append(result.Targets, ops.TargetResult{Name: name, Group: s.Pool.String()}.As(ops.Done, "replaced"))
			}
		}
		result.Targets = append(result.Targets, underWay...)
		return result
	}
	seen, err := nodepool.ObserveFinal(ctx, job, s.Pool, model.Goal{})
	for _, ref := range s.Targets {
		target := ops.TargetOf(ref, s.Pool.String())
		switch {
		case len(underWay) > 0 && underWay[0].Name == ref.Name:
			target = underWay[0]
		case err != nil:
			target = job.Unread(target, err)
		default:
			target = s.outcome(job, target, seen, seen.Remains(ref))
		}
		result.Targets = append(result.Targets, target)
	}
	return result
}

func (s repairSpec) outcome(job *ops.Job, target ops.TargetResult, seen *nodepool.Observation, left *model.Machine) ops.TargetResult {
	switch {
	case left == nil && replacedFact.Has(job, target.Name):
		return target.As(ops.Done, "replaced")
	case left == nil:
		return target.AsUnneeded("it has gone by itself")
	}
	ailing := s.Policy.examine(seen.Machines, time.Now()).ailing
	at := slices.IndexFunc(ailing, func(a ailment) bool { return a.machine == left })
	switch {
	case at < 0:
		return target.AsUnneeded("it is no longer due for repair")
	case ailing[at].due.After(time.Now()) && !job.Asked(ops.VerbSkip, target.Name):
		return target.As(ops.Held, "it is unhealthy again, and not yet due for repair: "+ailing[at].what)
	}
	return job.Undone(target, ailing[at].what, false)
}
