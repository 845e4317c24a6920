package rollout

import (
	"context"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

// refusedFact holds the advisory marks that the cluster has refused, which the job then goes without.
const refusedFact ops.Fact[bool] = "rollout/refused-mark"

// withoutMark says what a rollout loses without each advisory mark.
var withoutMark = map[model.Mark]string{
	model.MarkSteer:  "the PreferNoSchedule taint on old nodes, so a pod may move more than once",
	model.MarkShield: "the annotation that keeps the autoscaler from removing this job's nodes",
}

// Advise sets advisory marks on Nodes. One that the cluster refuses is a warning, and is left out from then on.
// An edit holds both marks, so the taint, which policies deny far more often, is the first to be left out.
func Advise(ctx context.Context, job *ops.Job, cluster ops.Nodes, marks map[*model.Node][]model.Mark) error {
	for {
		noTaint, noShield := refusedFact.Has(job, string(model.MarkSteer)), refusedFact.Has(job, string(model.MarkShield))
		var edits []nodeEdit
		suspect := model.MarkShield
		for node, wanted := range marks {
			if !noTaint && slices.Contains(wanted, model.MarkSteer) {
				suspect = model.MarkSteer
			}
			edits = append(edits, nodeEdit{node, func(e *model.NodeEdit) {
				taints := slices.Clone(e.Taints)
				// The steer annotation stays without its taint: it tells old nodes from new ones.
				if e.Mark(job.ID(), wanted...); noTaint {
					e.Taints = taints
				}
			}})
		}
		if noShield {
			return nil
		}
		err := editNodes(ctx, job, cluster, drain.ActionMark, edits)
		if class := model.ClassOf(err); err == nil || class != model.FaultDenied && class != model.FaultForbidden && class != model.FaultInvalid {
			return err
		}
		job.Logf("warning: the job goes on without %s: %v", withoutMark[suspect], err)
		if err := refusedFact.Set(job, string(suspect), true); err != nil {
			return err
		}
	}
}
