package syncjob

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

const (
	actionApply ops.Action = "apply-template"
	actionRetag ops.Action = "retag"

	// syncedFact holds the targets that are done, by name.
	syncedFact ops.Fact[bool] = "synced"

	// retagPatience is how long a retag waits for another operation on the machine.
	retagPatience = 2 * time.Minute
)

// runSync goes on past a machine that fails, and names the failures at the end.
func runSync(ctx context.Context, job *ops.Job, s syncSpec) error {
	cluster, err := job.Bind(ctx, s.Pool.Cluster)
	if err != nil {
		return err
	}
	for _, target := range s.Targets {
		job.Step(ops.Step{Target: target.Machine.Name, State: ops.StepPending})
	}
	failures := make([]error, len(s.Targets))
	var work errgroup.Group
	work.SetLimit(machinesAtOnce)
	for i, target := range s.Targets {
		work.Go(ops.Safely(func() error {
			name := target.Machine.Name
			switch err := target.sync(ctx, job, cluster, s.Pool); {
			case ctx.Err() != nil:
				return context.Cause(ctx)
			case err != nil:
				failures[i] = fmt.Errorf("%s: %w", name, err)
				job.Step(ops.Step{Target: name, State: ops.StepFailed, Detail: err.Error()})
			default:
				job.Step(ops.Step{Target: name, State: ops.StepDone, Stage: "synced"})
			}
			return nil
		}))
	}
	if err := work.Wait(); err != nil {
		return err
	}
	failures = slices.DeleteFunc(failures, func(err error) bool { return err == nil })
	job.Summary(fmt.Sprintf("%s: %d of %d updated.", s.Pool, len(s.Targets)-len(failures), len(s.Targets)))
	if len(failures) > 0 {
		return fmt.Errorf("%d of %d were not updated: %w", len(failures), len(s.Targets), errors.Join(failures[:min(len(failures), 3)]...))
	}
	return nil
}

func (t syncTarget) sync(ctx context.Context, job *ops.Job, cluster ops.Nodes, pool model.PoolRef) error {
	name := t.Machine.Name
	if syncedFact.Has(job, name) {
		return nil
	}
	job.Step(ops.Step{Target: name, State: ops.StepActive, Stage: "updating"})
	if t.Node {
		err := job.EditNode(ctx, cluster, actionApply, t.Machine.Node, t.Machine.NodeUID, func(edit *model.NodeEdit) { edit.ApplyTemplate(pool.Spec.Template) })
		if err != nil {
			return fmt.Errorf("updating its Node: %w", err)
		}
	}
	if t.Tags {
		if err := t.retag(ctx, job, pool); err != nil {
			return fmt.Errorf("updating its tags: %w", err)
		}
	}
	return syncedFact.Set(job, name, true)
}

// retag starts over from a fresh read when someone else's write comes between.
func (t syncTarget) retag(ctx context.Context, job *ops.Job, pool model.PoolRef) error {
	err := job.DoAndWait(ctx, ops.Intent{Action: actionRetag, Target: t.Machine.Name}, retagPatience, func(ctx context.Context) (model.Receipt, error) {
		return job.Cloud.RetagMachine(ctx, pool, t.Machine, func(have model.Tags) model.Tags { return model.ApplyTags(have, pool.Spec.Template.Tags) })
	})
	if model.ClassOf(err) == model.FaultNotFound {
		return nil
	}
	return err
}
