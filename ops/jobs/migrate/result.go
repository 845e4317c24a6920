package migrate

import (
	"context"
	"fmt"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

// observe reads both pools. Its targets are the new pool, each old machine and the old pool.
func observe(ctx context.Context, job *ops.Job, s spec) ops.Result {
	old, oldErr := readFinal(ctx, job, s.From)
	fresh, freshErr := readFinal(ctx, job, s.To)
	result := ops.Result{Verb: "done", Targets: []ops.TargetResult{s.observeNew(job, fresh, freshErr)}}
	retirements, emptied := oldsFact.All(job), true
	for _, ref := range s.Olds {
		target := ops.TargetOf(ref, s.From.String())
		going, started := retirements[ref.Name]
		var left *model.Machine
		if old != nil {
			left = old.Remains(ref)
		}
		switch {
		case oldErr != nil:
			target = job.Unread(target, oldErr)
		case left != nil && s.KeepOld && going.Stage == stageLast:
			target = s.observeKept(ctx, job, target, left)
		case left != nil:
			target = job.Undone(target, nodepool.StillThere(left), started || drain.Begun(job, ref))
		case going.Lost || !started:
			target = target.As(ops.Done, "it went by itself, or someone else removed it")
		case job.Cancelling() && old != nil:
			target = target.As(ops.Held, "it was deleted before the cancel")
		default:
			target = target.As(ops.Done, "drained and deleted")
		}
		result.Targets, emptied = append(result.Targets, target), emptied && target.Outcome == ops.Done
	}
	target := ops.TargetResult{Name: poolTarget(s.From), Group: s.From.Cluster.Name}
	switch {
	case oldErr != nil:
		target = job.Unread(target, oldErr)
	case old == nil && lastFact.Has(job, s.From.Name):
		target = target.As(ops.Done, "deleted")
	case old == nil:
		target = target.As(ops.Done, "someone else deleted it")
	case s.KeepOld && emptied && movedFact.Has(job, "") && !job.Cancelling():
		target = target.As(ops.Done, "kept, as --keep-old asks")
	default:
		target = job.Undone(target, "it has "+model.Count(len(old.Members()), "machine"), movedFact.Has(job, "") || len(retirements) > 0)
	}
	result.Targets = append(result.Targets, target)
	excusePools(job, result.Targets)
	return result
}

// excusePools leaves skipped machines as the job's only undone work when the two pools, which
// are the first and the last target, wait for nothing else. A resume then takes those machines.
func excusePools(job *ops.Job, targets []ops.TargetResult) {
	last := len(targets) - 1
	undone := ops.Result{Targets: targets[1:last]}.Undone()
	if len(undone) == 0 || job.Cancelling() || slices.ContainsFunc(undone, func(t ops.TargetResult) bool { return !job.Asked(ops.VerbSkip, t.Name) }) {
		return
	}
	for _, i := range []int{0, last} {
		if !targets[i].Unknown {
			targets[i] = targets[i].AsUnneeded("it waits for the machines that were skipped")
		}
	}
}

// readFinal gives nil for a pool that does not exist.
func readFinal(ctx context.Context, job *ops.Job, pool model.PoolRef) (*nodepool.Observation, error) {
	if err := job.NeedAzure(); err != nil {
		return nil, err
	}
	// Only the agent pool's own answer shows that it is gone: a read of its machines can miss a scale set too.
	if _, err := ops.FinalRead(ctx, job, func(ctx context.Context) (*model.AgentPool, error) { return job.Cloud.ReadAgentPool(ctx, pool) }); ops.ProvesGone(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return nodepool.ObserveFinal(ctx, job, pool, model.Goal{})
}

func (s *spec) observeNew(job *ops.Job, seen *nodepool.Observation, err error) ops.TargetResult {
	target := ops.TargetResult{Name: poolTarget(s.To), Group: s.To.Cluster.Name}
	write, _ := job.Written(actionCreatePool, s.To.Name)
	switch {
	case err != nil:
		return job.Unread(target, err)
	case seen == nil:
		return job.Undone(target, "it does not exist", write.Seq > 0 && write.MayHaveChanged())
	case seen.State.Agent.Tags.Get(model.TagMigration) != job.ID():
		return target.As(ops.NotStarted, "someone else has made a pool of that name")
	}
	ready, agent := 0, seen.State.Agent
	for _, machine := range seen.Machines {
		if machine.InAzure() && machine.Node.Ready() {
			ready++
		}
	}
	// Once the pool is complete, its size is its autoscaler's business, and its owner's.
	found := fmt.Sprintf("%d of %d × %s Ready", ready, s.New.Count, agent.Size)
	if !movedFact.Has(job, "") || ready < min(s.New.Count, len(seen.Members())) {
		return job.Undone(target, found, true)
	}
	if s.New.Autoscaled && !agent.Autoscaled {
		return job.Undone(target, found+", and its autoscaler is off", true)
	}
	return target.As(ops.Done, found)
}

// observeKept judges the last node of a System pool that stays.
func (s *spec) observeKept(ctx context.Context, job *ops.Job, target ops.TargetResult, machine *model.Machine) ops.TargetResult {
	if machine.Node == nil {
		return target.As(ops.Done, "kept, with no Node")
	}
	switch pods, err := drain.PodsLeft(ctx, job, s.From.Cluster, machine.Node, s.Drain, drain.Result{}); {
	case err != nil:
		return job.Unread(target, err)
	case len(pods) > 0 && machine.Node.Ready():
		return job.Undone(target, "it still runs "+drain.Some(pods), true)
	case !machine.Cordoned():
		return job.Undone(target, "it is not cordoned", true)
	}
	return target.As(ops.Done, "drained, and kept as its System pool's last node")
}
