package resize

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/grow"
)

// An owner's count may trail its list of machines, so a size that is wrong is read again a few times.
const (
	confirmReads = 3
	confirmWait  = 5 * time.Second
)

// to is the size that the plan gives the pool.
func (s spec) to() int { return s.From + s.Add - len(s.Remove) }

func (s spec) baseline() *nodepool.Baseline {
	return cmp.Or(s.Baseline, &nodepool.Baseline{Unnamed: s.From - len(s.Remove)})
}

// checkShrink stops a scale-in whose deletes would no longer end at the size that was asked for.
func (s spec) checkShrink(job *ops.Job, seen *nodepool.Observation) error {
	change := s.baseline().Compare(seen, s.Remove)
	end := s.to() + change.Net
	if members := len(seen.Members()); s.Pool.Kind.Has(model.GrowsByCount) && change.Net == 0 && members == seen.InAzure() && grow.Idle(s.Pool, seen) {
		// A count that has been lowered shows before its machines go.
		going := members - new(nodepool.Baseline).Compare(seen, s.Remove).Net
		end = min(end, grow.Size(s.Pool, seen)-going)
	}
	if end == s.to() {
		return nil
	}
	return job.PoolChanged(s.Pool, fmt.Sprintf("%s; it has %s, and this job would leave it with %d, not %d",
		change, model.Count(grow.Size(s.Pool, seen), "machine"), max(end, 0), s.to()))
}

// checkAdd is asked before the first machine is. A create adds its machines to whatever the pool has by then.
func (s spec) checkAdd(ctx context.Context, job *ops.Job, cluster ops.Records, seen *nodepool.Observation) error {
	size, change := grow.Size(s.Pool, seen), s.baseline().Compare(seen, nil)
	if s.exact && size != s.From {
		return job.PoolChanged(s.Pool, fmt.Sprintf("%s; it has %s, and the plan was to go from %d to %d", change, model.Count(size, "machine"), s.From, s.to()))
	}
	if agent := seen.State.Agent; agent != nil && agent.Autoscaled && s.Pool.Kind.Has(model.RolledByAKS) {
		if !s.Order.RaiseMinimum {
			return job.PoolChanged(s.Pool, "someone else turned its autoscaler on")
		}
		if size+s.Add > agent.Max {
			return job.PoolChanged(s.Pool, fmt.Sprintf("it has %s, and %d more would pass the autoscaler's maximum of %d", model.Count(size, "machine"), s.Add, agent.Max))
		}
	}
	if s.Pool.Spec == nil || s.Baseline == nil {
		return nil
	}
	record, err := nodepool.ReadGoal(ctx, job, cluster, s.Pool)
	if err != nil {
		return err
	}
	if what := s.Baseline.Redirected(s.Pool, record, model.Goal{Image: s.Order.Template.Image, Version: s.Order.Template.Version}); what != "" {
		return job.PoolChanged(s.Pool, what)
	}
	return nil
}

// overtaken reports whether the machines that a scale-out has yet to ask for would end at another size than it promised.
func (s spec) overtaken(provisioner *grow.Provisioner, seen *nodepool.Observation) bool {
	if !s.Pool.Kind.Has(model.GrowsByCount) {
		return s.baseline().Compare(seen, provisioner.Own(seen)).Net != len(provisioner.Lost(seen))
	}
	uncounted := slices.DeleteFunc(provisioner.Slots(), func(slot grow.Slot) bool {
		return slot.Stage != grow.Wanted && slot.Stage != grow.Failed && slot.Stage != grow.Dropped
	})
	return grow.Size(s.Pool, seen)+len(uncounted) != s.to()
}

// confirm ends a scale: the pool must have the size that was asked for, which is then its count. seen may be nil.
func (s spec) confirm(ctx context.Context, job *ops.Job, cluster ops.Cluster, seen *nodepool.Observation, own []model.MachineRef) (err error) {
	for reads := 0; seen == nil || grow.Size(s.Pool, seen) != s.to(); reads++ {
		switch {
		case reads == 0:
		case reads == confirmReads || !s.Pool.Kind.Has(model.GrowsByCount):
			return job.PoolChanged(s.Pool, fmt.Sprintf("%s; it has %s, not %d", s.baseline().Compare(seen, own), model.Count(grow.Size(s.Pool, seen), "machine"), s.to()))
		default:
			if err := ops.Sleep(ctx, confirmWait); err != nil {
				return err
			}
		}
		if seen, err = nodepool.ObserveWatched(ctx, job, cluster, s.Pool); err != nil {
			return err
		}
	}
	// An AKS machine whose VM has been deleted still counts in the pool's size.
	if change := s.baseline().Compare(seen, own); s.Baseline != nil && change.Net < 0 && s.Pool.Kind.Has(model.MachineResources) {
		return job.PoolChanged(s.Pool, fmt.Sprintf("%s; it has %s, not %d", change, model.Count(len(seen.Members()), "VM"), s.to()))
	}
	if s.Pool.Spec == nil {
		return nil
	}
	record, err := nodepool.ReadGoal(ctx, job, cluster, s.Pool)
	if err != nil {
		return err
	}
	if count, known := model.DesiredOf(s.Pool, model.PoolState{}, record); known && count == s.to() {
		return nil
	}
	return nodepool.RecordCount(ctx, job, cluster, s.Pool, s.to())
}
