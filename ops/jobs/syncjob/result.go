package syncjob

import (
	"context"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
)

// observe compares each target with the template again. A resume takes those that differ.
func observe(ctx context.Context, job *ops.Job, s syncSpec) ops.Result {
	seen, err := nodepool.ObserveFinal(ctx, job, s.Pool, model.Goal{})
	result := ops.Result{Verb: "updated"}
	for _, t := range s.Targets {
		target := ops.TargetOf(t.Machine, s.Pool.String())
		if err != nil {
			result.Targets = append(result.Targets, job.Unread(target, err))
			continue
		}
		synced := syncedFact.Has(job, t.Machine.Name)
		switch changes, exists := t.changesLeft(seen, s.Pool.Spec.Template); {
		case !exists:
			target = target.AsUnneeded("it is gone")
		case len(changes) > 0:
			target = job.Undone(target, "still to do: "+model.List(changes, 3), synced)
			_ = syncedFact.Clear(job, t.Machine.Name) // a journal that failed fails the job
		case !synced && t.Tags: // the pool's list does not show the tags of a machine's NIC and extensions
			target = job.Undone(target, "not all of its tags are known to be set", false)
		default:
			target = target.As(ops.Done, "it has what the config declares")
		}
		result.Targets = append(result.Targets, target)
	}
	return result
}

func (t syncTarget) changesLeft(seen *nodepool.Observation, template model.Template) (changes []string, exists bool) {
	if set := seen.State.ScaleSet; set != nil && t.Machine == (model.MachineRef{Name: t.Machine.Name}) {
		return changesToTags(set.Tags, template.Tags), true
	}
	machine := seen.Find(t.Machine)
	if machine == nil || machine.Phase == model.PhaseDeleting {
		return nil, false
	}
	if t.Node {
		changes = changesToNode(new(ops.Plan), machine.Node, template)
	}
	if t.Tags && machine.InAzure() {
		changes = append(changes, changesToTags(machine.Tags(), template.Tags)...)
	}
	return changes, true
}
