package rollout

import (
	"context"
	"fmt"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/grow"
	"github.com/fleettui/fleettui/ops/steps/rollout/pace"
)

const (
	// recordedFact is what the pool's goal record was last told.
	recordedFact ops.Fact[model.RolloutRecord] = "rollout/recorded"
	// closingFact is set before the job takes its entry out of the goal record.
	closingFact ops.Fact[bool] = "rollout/closing"
)

// recordSize tells the cluster what size the pool should have, before the first machine is added or removed.
func (r *runner) recordSize(ctx context.Context, v *poolState) error {
	if r.spec.Supply == pace.ByOwner || r.superseded {
		return nil
	}
	down := 0
	for _, old := range v.Olds {
		if old.Stage == pace.Waiting && !old.Available {
			down++
		}
	}
	record := model.RolloutRecord{
		Job: r.job.ID(), Desired: v.Desired,
		Fewest: max(min(v.Desired-v.Unavailable, v.seen.InAzure())-down, 0), Most: max(v.Desired+v.Surge, v.seen.InAzure()),
	}
	if known, recorded := recordedFact.Get(r.job, ""); recorded {
		if record.Fewest, record.Most = min(record.Fewest, known.Fewest), max(record.Most, known.Most); record == known {
			return nil
		}
	}
	return r.writeRecord(ctx, record)
}

func (r *runner) writeRecord(ctx context.Context, record model.RolloutRecord) error {
	err := nodepool.EditGoal(ctx, r.job, r.cluster, r.spec.Pool.Name, fmt.Sprintf("(desired count %d)", record.Desired), func(goal *model.GoalRecord) {
		next := record
		if goal.Rollout != nil {
			next.Settings = goal.Rollout.Settings
		}
		goal.Rollout = &next
	})
	if err != nil {
		return fmt.Errorf("recording the desired count of pool %s: %w", r.spec.Pool, err)
	}
	return recordedFact.Set(r.job, "", record)
}

// closeRecord takes the job's entry out of the goal record, once the pool is back at its
// count. A job that may yet be resumed keeps one, by which it can tell that none came after it.
func (r *runner) closeRecord(ctx context.Context, resumable bool) error {
	if _, recorded := recordedFact.Get(r.job, ""); !recorded && !ops.LostWrites.Has(r.job, "") || r.superseded && !r.onRecord {
		return nil
	}
	if desired := r.spec.Desired; resumable {
		return r.writeRecord(ctx, model.RolloutRecord{Job: r.job.ID(), Desired: desired, Fewest: desired, Most: desired})
	}
	if err := closingFact.Set(r.job, "", true); err != nil {
		return err
	}
	return nodepool.EditGoal(ctx, r.job, r.cluster, r.spec.Pool.Name, "(the rollout is over)", func(goal *model.GoalRecord) {
		switch record := goal.Rollout; {
		case record == nil || record.Job != r.job.ID():
		case record.Settings != nil:
			goal.Rollout = &model.RolloutRecord{Job: record.Job, Settings: record.Settings}
		default:
			goal.Rollout = nil
		}
	})
}

// isSuperseded reports whether another job has replaced or cleared this one's entry in the goal record.
func isSuperseded(job *ops.Job, goal *model.GoalRecord) bool {
	_, recorded := recordedFact.Get(job, "")
	closing, _ := closingFact.Get(job, "")
	return recorded && !closing && (goal.Rollout == nil || goal.Rollout.Job != job.ID())
}

// returnSurge puts back in service the working new machines that the job had begun to take back. The later job counts on them.
func (r *runner) returnSurge(ctx context.Context, seen *nodepool.Observation) error {
	for key, going := range r.retirements {
		if machine := seen.Find(going.Machine); !going.New || machine == nil || !machine.Node.Ready() {
			continue
		}
		kept, err := r.remover.CallOff(ctx, seen, going.Machine)
		if kept && err == nil {
			going.Stage = stageReturning
			err = r.record(key, going)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// withdrawRequests withdraws the requests that Azure has not accepted.
func (r *runner) withdrawRequests() error {
	for _, slot := range r.provisioner.Slots() {
		if slot.Stage != grow.Wanted && slot.Stage != grow.Cleaning && (slot.Stage != grow.Requested || r.spec.Supply != pace.ByName) {
			continue
		}
		if err := r.provisioner.Drop(slot.Key); err != nil {
			return err
		}
	}
	return nil
}
