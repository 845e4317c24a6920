package drain

import (
	"context"
	"fmt"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// Mark sets marks of this job on a machine's Node, if it has one.
func (d *Drainer) Mark(ctx context.Context, machine model.MachineRef, marks ...model.Mark) error {
	action := ActionMark
	if slices.Contains(marks, model.MarkCordon) {
		action = d.cordonAction(machine)
	}
	return d.edit(ctx, action, machine, func(edit *model.NodeEdit) { edit.Mark(d.job.ID(), marks...) })
}

// Release gives up this job's hold on the marks, or with none given on all. Those that another job holds stay.
func (d *Drainer) Release(ctx context.Context, machine model.MachineRef, marks ...model.Mark) error {
	if len(marks) == 0 {
		marks = model.AllMarks
	}
	return d.edit(ctx, ActionUnmark, machine, func(edit *model.NodeEdit) { edit.Unmark(d.job.ID(), marks...) })
}

// Keep leaves the Node cordoned beyond the job's end, whatever becomes of the
// other jobs that rely on the cordon. A person's cordon stays theirs.
func (d *Drainer) Keep(ctx context.Context, machine model.MachineRef) error {
	return d.edit(ctx, d.cordonAction(machine), machine, func(edit *model.NodeEdit) {
		edit.Unmark(d.job.ID(), model.MarkDraining)
		edit.Keep(d.job.ID())
	})
}

// cordonAction keeps the log from telling of one cordon twice.
func (d *Drainer) cordonAction(machine model.MachineRef) ops.Action {
	if earlier, _ := d.job.Written(ActionCordon, machine.Node); earlier.Accepted() {
		return ActionMark
	}
	return ActionCordon
}

func (d *Drainer) edit(ctx context.Context, action ops.Action, machine model.MachineRef, edit func(*model.NodeEdit)) error {
	if machine.Node == "" {
		return nil
	}
	if err := d.job.EditNode(ctx, d.cluster, action, machine.Node, machine.NodeUID, edit); err != nil {
		return fmt.Errorf("could not %s Node %s: %w", action, machine.Node, err)
	}
	return nil
}

// ReleaseAll undoes every mark of the job on the machines.
func ReleaseAll(ctx context.Context, job *ops.Job, groups []Group) error {
	for _, group := range groups {
		scope := job.ScopeAmong(len(groups), group.Cluster.Name)
		if err := scope.UntilGone(ctx, model.PoolRef{Cluster: group.Cluster}, func(ctx context.Context) error { return releaseGroup(ctx, scope, group) }, nil); err != nil {
			return err
		}
	}
	job.Summary("this job's cordons are lifted, except where another job relies on them, and anyone else's stay")
	return nil
}

func releaseGroup(ctx context.Context, job *ops.Job, group Group) error {
	d, err := Join(ctx, job, group.Cluster, Options{})
	if err != nil {
		return err
	}
	for _, machine := range group.Machines {
		if err := d.Release(ctx, machine); err != nil {
			return err
		}
		job.DropSteps(machine.Name)
		job.Step(ops.Step{Target: machine.Name, State: ops.StepSkipped, Stage: "undone"})
	}
	return nil
}
