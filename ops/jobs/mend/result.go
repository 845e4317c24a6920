package mend

import (
	"context"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
)

func observe(ctx context.Context, job *ops.Job, s spec) ops.Result {
	result := ops.Result{Verb: s.Action.Past()}
	for _, p := range s.Pools {
		scope := s.scope(job, p)
		seen, err := nodepool.ObserveFinal(ctx, scope, p.Pool, model.Goal{})
		for _, t := range p.Targets {
			if row := ops.TargetOf(t.MachineRef, p.Pool.String()); err != nil {
				result.Targets = append(result.Targets, scope.Unread(row, err))
			} else {
				result.Targets = append(result.Targets, outcome(scope, s.Action, t, t.find(seen), row))
			}
		}
	}
	return result
}

func outcome(job *ops.Job, action model.VMAction, t target, m *model.Machine, row ops.TargetResult) ops.TargetResult {
	state, begun := progressFact.Get(job, t.Name)
	write, committed := sent(job, action, t)
	switch {
	case m == nil && state.Released:
		return row.As(ops.Done, action.Past()+", and since removed by someone else")
	case m == nil:
		return job.Undone(row, errGone.Error(), true)
	case !committed:
		return job.Undone(row, "it was not "+action.Past()+cordonOf(m), begun)
	case !state.Over:
		return job.Undone(row, "Azure may yet "+string(action)+" it"+cordonOf(m), true)
	case !state.rebooted(m.Node):
		return job.Undone(row, "its Node has reported no new boot ID"+cordonOf(m), true)
	case !m.Node.Ready():
		// A resume waits for it again. A journal that failed stops the next write.
		state.Passed, state.Released = false, false
		_ = progressFact.Set(job, t.Name, state)
		return job.Undone(row, "it has booted again, and is NotReady"+cordonOf(m), true)
	case !state.Released && !job.Cancelling():
		return job.Undone(row, "it has booted again, and has not passed its checks"+cordonOf(m), true)
	}
	reason := action.Past() + ", and Ready with a new boot ID"
	if !write.Accepted() {
		reason = "Ready with a new boot ID; Azure's answer to the " + string(action) + " was lost"
	}
	return row.As(ops.Done, reason+cordonOf(m))
}

func cordonOf(m *model.Machine) string {
	if m.Cordoned() {
		return "; it is still cordoned"
	}
	return ""
}
