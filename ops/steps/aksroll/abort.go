package aksroll

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
)

// oursFor applies when the request to start got no answer: for this long, an upgrade to the job's goal counts as the job's own.
const oursFor = 24 * time.Hour

// abort stops what the job started, and puts the settings back if that restarts nothing.
func (r *runner) abort(ctx context.Context, seen *nodepool.Observation) (done bool, err error) {
	over := true
	switch r.state.Pending {
	case "":
	case actionStart, actionResume:
		if over, err = r.stop(ctx, seen); over && err == nil {
			r.state.Pending = ""
			err = r.save()
		}
	default:
		if over, err = r.follow(ctx, seen); over && err == nil {
			err = r.conclude(seen)
		}
	}
	if !over || err != nil {
		return false, err
	}
	agent := seen.State.Agent
	if agent.State == model.StateSucceeded {
		if !r.mayWrite(seen) {
			return false, nil
		}
		return r.restore(ctx, agent)
	}
	text := fmt.Sprintf("%s is %s: %s", r.spec.Pool, agent.State, r.leftovers(seen))
	r.job.Logf("%s", text)
	if !r.spec.Quiet {
		r.job.Summary(text)
	}
	return true, nil
}

// stop aborts the job's own upgrade and no later one, and reports whether it is over.
func (r *runner) stop(ctx context.Context, seen *nodepool.Observation) (over bool, err error) {
	if r.aborted || !seen.State.Agent.Upgrading() {
		return r.follow(ctx, seen)
	}
	if ours, err := r.ours(ctx, seen.State.Agent); !ours || err != nil {
		r.watch.Refresh()
		stale := !r.foreign // the job's own may have ended since this read
		r.foreign = true
		return !stale, err
	}
	_, err = r.job.DoIdempotent(ctx, ops.Intent{Action: actionAbort, Target: r.spec.Pool.Name}, func(ctx context.Context) (model.Receipt, error) {
		return r.job.Cloud.Abort(ctx, r.spec.Pool)
	})
	if fault := model.FaultOf(err); err != nil && (fault == nil || fault.Status != http.StatusConflict) { // a conflict: it is already over
		return false, fmt.Errorf("aborting the upgrade of pool %s: %w", r.spec.Pool, err)
	}
	r.aborted = true
	r.watch.Refresh()
	return false, nil
}

// ours reports whether the upgrade under way is the one that the pending write began.
func (r *runner) ours(ctx context.Context, agent *model.AgentPool) (bool, error) {
	write, sent := r.job.Written(r.state.Pending, r.target())
	if !sent || !write.Accepted() && !write.Unclear() {
		return false, nil
	}
	if write.Accepted() && write.Outcome.Operation != "" {
		state, err := r.job.Poll(ctx, write.Outcome.Operation)
		if model.FaultOf(err) == nil {
			return err == nil && !state.Done, err
		}
	}
	return time.Since(write.Time) < oursFor && !r.spec.Goal.Image.Before(agent.Image), nil
}
