package upgrade

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

// goalChange is what an upgrade changes of a declared pool's goal, and what a cancel puts back.
type goalChange struct {
	From goalState `json:"from"`
	To   goalState `json:"to"`
	// Ran is what most of the old machines run.
	Ran *model.Goal `json:"ran,omitempty"`
}

type goalState struct {
	Image    *model.Override[model.Image] `json:"image,omitempty"`
	Version  *model.Override[string]      `json:"version,omitempty"`
	Previous *model.Goal                  `json:"previous,omitempty"`
	Upgrade  string                       `json:"upgrade,omitempty"` // the job that set it
	Model    model.Image                  `json:"model,omitempty"`   // a scale set's
}

// goalFact is goalSent from before the first write of the goal, and goalWritten after the last.
const goalFact ops.Fact[string] = "upgrade/goal"

const (
	goalSent    = "sent"
	goalWritten = "written"
)

const (
	actionSetModel ops.Action = "set-image"
	// setModelTimeout is how long that write waits for another operation on the scale set.
	setModelTimeout = 15 * time.Minute
)

// set records the pool's new goal, before any machine is made to it. A nil change sets nothing.
// next is the rollout that follows, if any.
func (change *goalChange) set(ctx context.Context, job *ops.Job, pool model.PoolRef, next *rollout.Spec) error {
	if stage, _ := goalFact.Get(job, ""); change == nil || stage == goalWritten {
		return nil
	}
	ctx, unbind := context.WithCancel(ctx)
	defer unbind()
	cluster, err := job.TakePool(ctx, pool)
	if err != nil {
		return err
	}
	if err := change.checkPlan(ctx, job, cluster, pool, next); err != nil {
		return err
	}
	if err := goalFact.Set(job, "", goalSent); err != nil {
		return err
	}
	to := change.To
	to.Upgrade = job.ID()
	if err := writeGoal(ctx, job, cluster, pool, change.From, to); err != nil {
		return err
	}
	return goalFact.Set(job, "", goalWritten)
}

// checkPlan refuses to set the goal of a pool that has changed since the plan.
func (change *goalChange) checkPlan(ctx context.Context, job *ops.Job, cluster ops.Records, pool model.PoolRef, next *rollout.Spec) error {
	record, err := nodepool.ReadGoal(ctx, job, cluster, pool)
	if err != nil {
		return err
	}
	from, to, config := change.From, change.To, pool.Spec.Template
	baseline := nodepool.Baseline{Image: from.Image, Version: from.Version}
	if what := baseline.Redirected(pool, record, model.Goal{Image: to.Image.Over(config.Image), Version: to.Version.Over(config.Version)}); what != "" && record.Upgrade != job.ID() {
		return job.PoolChanged(pool, what)
	}
	if next == nil {
		return nil
	}
	return rollout.Check(ctx, job, *next)
}

// restore takes the goal back, unless a later upgrade has set its own, or others have finished the rollout,
// which may be nil. Once machines may have been made to it, it keeps what a rollback needs.
func (change *goalChange) restore(ctx context.Context, job *ops.Job, pool model.PoolRef, rolled *rollout.Spec) error {
	if change == nil || !goalFact.Has(job, "") && !ops.LostWrites.Has(job, "") {
		return nil
	}
	ctx, unbind := context.WithCancel(ctx)
	defer unbind()
	cluster, err := job.TakePool(ctx, pool)
	if err != nil {
		return err
	}
	record, err := nodepool.ReadGoal(ctx, job, cluster, pool)
	if err != nil {
		return err
	}
	if finished, err := finishedByOthers(ctx, job, cluster, rolled); finished || err != nil {
		return err
	}
	// Upgrade does not name this job after a restore that was cut short, or in a record from an older version.
	wroteLast := record.Job == job.ID()
	if wroteLast || record.Upgrade == job.ID() {
		state := change.From
		if !wroteLast || rollout.Replaced(job) > 0 {
			state.Previous = change.To.Previous
		}
		now := change.To
		if now.Model, err = change.modelNow(ctx, job, pool); err != nil {
			return err
		}
		if err := writeGoal(ctx, job, cluster, pool, now, state); err != nil {
			return err
		}
	}
	return goalFact.Clear(job, "")
}

// finishedByOthers reports whether every machine serves at the rollout's goal, though the job did not replace them all.
func finishedByOthers(ctx context.Context, job *ops.Job, cluster ops.Cluster, spec *rollout.Spec) (bool, error) {
	if spec == nil || rollout.Replaced(job) >= len(spec.Olds) {
		return false, nil
	}
	seen, err := ops.Retry(ctx, job, func(ctx context.Context) (*nodepool.Observation, error) {
		return nodepool.Observe(ctx, job.Env, cluster, spec.Pool, spec.Goal)
	})
	if err != nil {
		return false, err
	}
	short := func(m *model.Machine) bool { return m.InAzure() && len(m.Drift) > 0 }
	serves := func(m *model.Machine) bool { return m.Node.Ready() }
	return !slices.ContainsFunc(seen.Machines, short) && len(seen.Members()) >= spec.Desired && slices.ContainsFunc(seen.Machines, serves) &&
		!slices.ContainsFunc(spec.Olds, func(old model.MachineRef) bool { return seen.Remains(old) != nil }), nil
}

// modelNow is the image that a cancel takes the scale set's model to have. Where Azure refused
// the new one, it would refuse the write that puts the old one back too, and the cancel could never end.
// A third image is someone else's, and stays: from means that nothing is written.
func (change *goalChange) modelNow(ctx context.Context, job *ops.Job, pool model.PoolRef) (model.Image, error) {
	from, to := change.From.Model, change.To.Model
	if write, sent := job.Written(actionSetModel, pool.ScaleSet.Name()); from == to || sent && write.Unclear() { // it may yet arrive
		return to, nil
	}
	state, err := ops.Retry(ctx, job, func(ctx context.Context) (model.PoolState, error) { return job.Cloud.ReadPool(ctx, pool) })
	if err != nil {
		return "", fmt.Errorf("reading the scale set of pool %s: %w", pool, err)
	}
	if set := state.ScaleSet; set != nil && !set.Image.Is(to) && (!set.Image.Is(from) || model.Settled(set.State)) {
		return from, nil
	}
	return to, nil
}

func writeGoal(ctx context.Context, job *ops.Job, cluster ops.Records, pool model.PoolRef, from, to goalState) error {
	err := nodepool.EditGoal(ctx, job, cluster, pool.Name, "", func(record *model.GoalRecord) {
		record.Image, record.Version, record.Previous, record.Upgrade = to.Image, to.Version, to.Previous, to.Upgrade
	})
	if err != nil {
		return fmt.Errorf("recording the target image and version of pool %s: %w", pool, err)
	}
	if from.Model == to.Model {
		return nil
	}
	intent := ops.Intent{Action: actionSetModel, Target: pool.ScaleSet.Name(), Detail: "to " + to.Model.Short()}
	err = job.DoAndWait(ctx, intent, setModelTimeout, func(ctx context.Context) (model.Receipt, error) {
		return job.Cloud.ChangePool(ctx, pool, model.PoolChange{Image: to.Model})
	})
	if err != nil {
		return fmt.Errorf("setting the image of the scale set of pool %s: %w", pool, err)
	}
	return nil
}
