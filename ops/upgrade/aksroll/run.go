package aksroll

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/inspect"
	"github.com/fleettui/fleettui/ops/rollout"
)

// The writes of an upgrade, as its journal names them.
const (
	actionSettings ops.Action = "set-upgrade-settings"
	actionStart    ops.Action = "start-upgrade"
	actionResume   ops.Action = "resume-upgrade"
	actionRestore  ops.Action = "restore-upgrade-settings"
	actionAbort    ops.Action = "abort-upgrade"
)

const (
	// showsWithin is how long a write whose answer was lost may take to show in a read.
	showsWithin = 5 * time.Second
	// arriveWithin is how long after AKS is done the machines may take to show the goal.
	arriveWithin = 5 * time.Minute
	// busyPause keeps a pool that is busy for long within its one PUT a minute.
	busyPause = time.Minute
	mostSends = 5
)

// course is where an upgrade stands.
type course struct {
	Writes int `json:"writes"`
	// Pending is the write whose operation has not been seen to end.
	Pending ops.Action `json:"pending,omitempty"`
	// Rolled is when AKS ended the upgrade that the job started.
	Rolled time.Time `json:"rolled,omitzero"`
	// Halted is when the job stopped because that upgrade had failed, or fell short.
	Halted time.Time `json:"halted,omitzero"`
	// Spent means that the plan's consent to resume a failed upgrade has been used.
	Spent    bool `json:"spent,omitempty"`
	Recorded bool `json:"recorded,omitempty"`
}

const courseFact ops.Fact[course] = "aks/course"

// Accept vets a control for a job in which AKS rolls the pool.
func Accept(spec Spec, control ops.Control) error {
	subject := "pool " + spec.Pool.String()
	switch control.Verb {
	case ops.VerbPause:
		return ops.Refuse(subject, "AKS rolls it and offers no pause", "cancel the job to abort the upgrade; the nodes that are done stay done")
	case ops.VerbSkip:
		return ops.Refuse(subject, "AKS rolls it and skips no node", "mend or bypass the budget, or cancel the job to abort the upgrade")
	case ops.VerbSet:
		return ops.Refuse(subject, "AKS takes no new bounds while it rolls", "cancel the job, then upgrade again with --resume-failed-upgrade")
	}
	return nil
}

// Run has AKS upgrade the pool, and follows it to the end. It takes the pool's Lease and leaves it held.
func Run(ctx context.Context, job *ops.Job, spec Spec) error {
	return run(ctx, job, spec, (*runner).advance)
}

// Undo aborts the upgrade if AKS is still rolling it.
func Undo(ctx context.Context, job *ops.Job, spec Spec) error {
	if _, begun := courseFact.Get(job, ""); !begun {
		return nil
	}
	return run(ctx, job, spec, (*runner).abort)
}

type runner struct {
	job     *ops.Job
	spec    Spec
	cluster ops.Cluster
	watch   *ops.PoolWatch
	course  course
	pane    *pane

	polled   time.Time // the read for which the operation was last polled
	ended    time.Time // when the pending write's operation was seen to end
	fault    *model.Fault
	sends    map[ops.Action]int
	retryAt  time.Time
	aborted  bool
	disowned bool // the upgrade under way was found to be someone else's
}

func run(ctx context.Context, job *ops.Job, spec Spec, step func(*runner, context.Context, *ops.Observation) (bool, error)) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	cluster, err := job.TakePool(ctx, spec.Pool)
	if err != nil {
		return err
	}
	watch, err := job.WatchPool(ctx, cluster, spec.Pool, spec.Goal)
	if err != nil {
		return err
	}
	defer job.Release("busy")
	r := &runner{job: job, spec: spec, cluster: cluster, watch: watch, pane: newPane(job, cluster, &spec), sends: map[ops.Action]int{}}
	r.course, _ = courseFact.Get(job, "")
	for {
		seen, err := watch.Next(ctx)
		if err != nil {
			return err
		}
		if seen.State.Agent == nil {
			return fmt.Errorf("AKS no longer lists pool %s", spec.Pool)
		}
		r.pane.show(seen)
		watch.Relax(time.Since(r.retryAt) > time.Minute && seen.State.Agent.Upgrading())
		if done, err := step(r, ctx, seen); done || err != nil {
			return err
		}
	}
}

func (r *runner) save() error { return courseFact.Set(r.job, "", r.course) }

func (r *runner) target() string { return r.spec.Pool.Name + "#" + strconv.Itoa(r.course.Writes) }

// advance takes the next step toward the goal.
func (r *runner) advance(ctx context.Context, seen *ops.Observation) (done bool, err error) {
	if r.course.Pending != "" {
		if err := r.bypass(ctx, seen); err != nil {
			return false, err
		}
		if over, err := r.follow(ctx, seen); !over || err != nil {
			return false, err
		}
		if err := r.conclude(seen); err != nil {
			return false, err
		}
	}
	if !r.free(seen) {
		return false, nil
	}
	agent := seen.State.Agent
	behind := slices.DeleteFunc(slices.Clone(seen.Machines), func(m *model.Machine) bool { return !m.InAzure() || !r.spec.behind(m) })
	switch {
	case agent.State != model.StateSucceeded && !r.consented():
		return false, ops.Refuse("pool "+r.spec.Pool.String(), inspect.CutShort(agent.State),
			"cancel this job, and upgrade again with --resume-failed-upgrade to accept that")
	case agent.State == model.StateSucceeded && len(behind) == 0:
		return r.restore(ctx, agent)
	case r.course.Rolled.IsZero() || r.resumed():
		return false, r.start(ctx, agent)
	case time.Since(r.course.Rolled) >= arriveWithin:
		r.course.Halted = time.Now()
		return false, errors.Join(fmt.Errorf("AKS reports that the upgrade of pool %s succeeded, yet %s, such as %s, did not reach the goal; resume the job to ask again",
			r.spec.Pool, model.Count(len(behind), "machine"), behind[0].Name), r.save())
	}
	return false, nil
}

// free reports whether a write may be sent on the strength of this read.
func (r *runner) free(seen *ops.Observation) bool {
	if state := seen.State.Agent.State; !model.Settled(state) {
		r.job.Hold("busy", ops.Hold{Reason: fmt.Sprintf("AKS is busy with pool %s (%s)", r.spec.Pool, state)})
		return false
	}
	if seen.Read.Before(r.retryAt) {
		return false
	}
	r.job.Release("busy")
	return true
}

// consented reports whether a write may resume a failed upgrade: the plan said
// so, or the user resumed the job after it had said what that would do.
func (r *runner) consented() bool { return r.spec.ResumeFailed && !r.course.Spent || r.resumed() }

func (r *runner) resumed() bool {
	return !r.course.Halted.IsZero() &&
		slices.ContainsFunc(r.job.Controls(ops.VerbResume), func(c ops.Control) bool { return !c.Time.Before(r.course.Halted) })
}

func (r *runner) start(ctx context.Context, agent *model.AgentPool) error {
	if rollout.Closed(r.job, r.spec.Windows) {
		return nil
	}
	change := model.PoolChange{ETag: agent.ETag}
	if settings := r.spec.Settings; settings != nil && agent.Upgrade != settings.Value {
		change.Upgrade = &settings.Value
	}
	failed := agent.State != model.StateSucceeded
	if r.spec.Mode != ToImage && (agent.Version != r.spec.Goal.Version || r.spec.Mode == Back && !agent.Image.Is(r.spec.Goal.Image)) {
		change.Version = r.spec.Goal.Version
		if r.spec.Mode == Back {
			change.Image = r.spec.Goal.Image
		}
	}
	// A resumed upgrade keeps its target, whatever has come out since.
	if r.spec.Mode != Back && (!failed || change.Version != "") {
		if err := r.checkLatest(ctx); err != nil {
			return err
		}
	}
	if err := r.recordSettings(ctx); err != nil {
		return err
	}
	put := func(ctx context.Context) (model.Receipt, error) {
		return r.job.Cloud.ChangePool(ctx, r.spec.Pool, change)
	}
	switch {
	case change.Version != "":
		return r.send(ctx, actionStart, "to Kubernetes "+change.Version, put)
	case failed:
		return r.send(ctx, actionResume, "", put)
	case change.Upgrade != nil:
		return r.send(ctx, actionSettings, fmt.Sprintf("(max surge %d, max unavailable %d)", r.spec.Surge, r.spec.Unavailable), put)
	}
	return r.send(ctx, actionStart, "to image "+r.spec.Goal.Image.Version(), func(ctx context.Context) (model.Receipt, error) {
		return r.job.Cloud.UpgradeImage(ctx, r.spec.Pool)
	})
}

func (r *runner) checkLatest(ctx context.Context) error {
	profile, err := ops.Retry(ctx, r.job, func(ctx context.Context) (model.UpgradeProfile, error) {
		return r.job.Cloud.UpgradeProfile(ctx, r.spec.Pool)
	})
	if err != nil {
		return fmt.Errorf("reading the latest image of pool %s: %w", r.spec.Pool, err)
	}
	if !profile.LatestImage.Is(r.spec.Goal.Image) {
		return ops.Refuse("pool "+r.spec.Pool.String(),
			fmt.Sprintf("AKS's latest image has moved from %s to %s since the plan, and AKS takes no other", r.spec.Goal.Image.Short(), profile.LatestImage.Short()),
			"cancel this job and plan the upgrade again")
	}
	return nil
}

// recordSettings keeps the pool's own settings where a later job finds them, should this one not get to put them back.
func (r *runner) recordSettings(ctx context.Context) error {
	settings := r.spec.Settings
	if settings == nil || settings.Value == settings.Config || r.course.Recorded {
		return nil
	}
	if err := r.save(); err != nil { // from here on a cancel has something to undo
		return err
	}
	err := r.job.EditGoal(ctx, r.cluster, r.spec.Pool.Name, "(the pool's own upgrade settings)", func(goal *model.GoalRecord) {
		if goal.Rollout == nil {
			goal.Rollout = &model.RolloutRecord{Job: r.job.ID()}
		}
		goal.Rollout.Settings = settings
	})
	r.course.Recorded = err == nil
	return errors.Join(err, r.save())
}

// restore puts the pool's own settings back, unless someone has set others since. The pool must have Succeeded.
func (r *runner) restore(ctx context.Context, agent *model.AgentPool) (done bool, err error) {
	settings := r.spec.Settings
	if settings == nil || settings.Value == settings.Config {
		return true, nil
	}
	// AKS may answer an unset bound with its default, so only what this job's own write left is compared.
	if write, sent := r.job.Written(actionRestore, r.target()); agent.Upgrade == settings.Value && (!sent || !write.Accepted()) {
		return false, r.send(ctx, actionRestore, "", func(ctx context.Context) (model.Receipt, error) {
			return r.job.Cloud.ChangePool(ctx, r.spec.Pool, model.PoolChange{ETag: agent.ETag, Upgrade: &settings.Config})
		})
	}
	return true, r.job.EditGoal(ctx, r.cluster, r.spec.Pool.Name, "(the upgrade is over)", func(goal *model.GoalRecord) {
		if goal.Rollout != nil && goal.Rollout.Most > 0 {
			goal.Rollout.Settings = nil
		} else {
			goal.Rollout = nil
		}
	})
}

// send sends a write once. follow learns its fate from the journal, as it would after a crash.
func (r *runner) send(ctx context.Context, action ops.Action, detail string, write ops.WriteFunc) error {
	if r.job.Frozen() {
		return nil // the read will be out of date by the thaw
	}
	r.course.Writes++
	r.course.Pending, r.ended, r.fault = action, time.Time{}, nil
	if err := r.save(); err != nil {
		return err
	}
	_, err := r.job.DoChecked(ctx, ops.Intent{Action: action, Target: r.target(), Detail: detail}, write)
	r.retryAt = time.Now()
	r.watch.Refresh()
	if model.FaultOf(err) != nil || errors.Is(err, ops.ErrWaited) {
		return nil
	}
	return err
}

// follow reports whether the pending write is over, by a read that began after its end.
func (r *runner) follow(ctx context.Context, seen *ops.Observation) (bool, error) {
	write, sent := r.job.Written(r.course.Pending, r.target())
	switch {
	case !sent || !write.Accepted() && !write.Unclear():
		return true, nil
	case write.Unclear() && !model.Settled(seen.State.Agent.State):
		return false, nil
	case write.Unclear():
		return seen.Read.Sub(write.Time) >= showsWithin, nil
	case !r.ended.IsZero():
		return !seen.Read.Before(r.ended) && model.Settled(seen.State.Agent.State), nil
	case !seen.Read.After(r.polled):
		return false, nil
	}
	r.polled = seen.Read
	state, err := ops.Retry(ctx, r.job, func(ctx context.Context) (model.OperationState, error) {
		return r.job.Cloud.Poll(ctx, write.Outcome.Operation)
	})
	if err != nil && model.FaultOf(err) == nil {
		return false, err
	}
	if err != nil || state.Done { // without the operation, the pool's own state tells all but the cause
		r.ended, r.fault = time.Now(), state.Fault
		r.watch.Refresh()
	}
	return false, nil
}

// conclude takes the result of the pending write.
func (r *runner) conclude(seen *ops.Observation) error {
	action, state := r.course.Pending, seen.State.Agent.State
	write, sent := r.job.Written(action, r.target())
	r.course.Pending = ""
	var err error
	switch {
	case !sent:
	case state != model.StateSucceeded && (write.Accepted() || write.Unclear()):
		r.course.Spent, r.course.Halted = true, time.Now()
		err = r.failure(seen)
	case write.Accepted():
		r.course.Spent, r.course.Halted, r.course.Rolled = true, time.Time{}, time.Time{}
		if action == actionStart {
			r.course.Rolled = time.Now()
		}
	case write.Unclear():
		if r.sends[action]++; r.sends[action] >= mostSends {
			err = fmt.Errorf("%s on pool %s went unanswered %d times", action, r.spec.Pool, mostSends)
		}
	case write.Outcome.Fault.Class == model.FaultThrottled || write.Outcome.Fault.Class == model.FaultLogin:
		// The wait is over, and the write is decided afresh.
	case write.Outcome.Fault.Class == model.FaultBusy:
		r.retryAt = time.Now().Add(busyPause)
		r.job.Hold("busy", ops.Hold{Reason: fmt.Sprintf("AKS is busy: %v", write.Outcome.Fault), Until: r.retryAt})
	case write.Outcome.Fault.Class == model.FaultConflict && r.sends[action] < mostSends:
		r.sends[action]++
		r.retryAt = time.Now().Add(showsWithin)
	default:
		err = fmt.Errorf("AKS refused %s on pool %s: %w", action, r.spec.Pool, write.Outcome.Fault)
	}
	return errors.Join(err, r.save())
}

func (r *runner) failure(seen *ops.Observation) error {
	text := fmt.Sprintf("the upgrade of pool %s ended as %s", r.spec.Pool, seen.State.Agent.State)
	if r.fault != nil {
		text += ": " + r.fault.Error()
	}
	if r.pane.lastBlock != "" {
		text += "; it last waited on " + r.pane.lastBlock
	}
	return fmt.Errorf("%s; %s; resuming this job has AKS resume the upgrade", text, r.leftovers(seen))
}

func (r *runner) leftovers(seen *ops.Observation) string {
	text := fmt.Sprintf("%d of %s upgraded", r.pane.done, model.Count(len(r.spec.Machines), "machine"))
	var cordoned []string
	for _, machine := range seen.Machines {
		if machine.Cordoned() && !slices.Contains(r.spec.Cordoned, machine.Name) {
			cordoned = append(cordoned, machine.Name)
		}
	}
	if len(cordoned) > 0 {
		text += "; left cordoned by AKS: " + model.List(cordoned, 5)
	}
	if settings := r.spec.Settings; settings != nil && settings.Value != settings.Config && seen.State.Agent.Upgrade == settings.Value {
		text += "; the pool keeps this job's surge settings, since any write to it would resume the upgrade"
	}
	return text
}
