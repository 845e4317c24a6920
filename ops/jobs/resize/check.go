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
			if err := job.Wait(ctx, confirmWait, "the pool's count does not show the change yet, and is read again"); err != nil {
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

// choice is what a scale-in's choice of machines rested on, by machine name.
type choice struct {
	Serving     []string `json:"serving,omitempty"`     // those that stay, and took pods
	Unprotected []string `json:"unprotected,omitempty"` // those that go, and that nobody had marked to stay
}

func newChoice(seen *nodepool.Observation, victims []*victim) (c choice) {
	going := map[*model.Machine]bool{}
	for _, v := range victims {
		if going[v.machine] = true; len(v.protections) == 0 {
			c.Unprotected = append(c.Unprotected, v.machine.Name)
		}
	}
	for _, machine := range seen.Machines {
		if !going[machine] && serves(machine.Node) {
			c.Serving = append(c.Serving, machine.Name)
		}
	}
	return c
}

// changed says why the plan would now choose otherwise, or "". Once the job has
// begun, a node that stays and no longer takes pods stops it only if it was the last.
func (c choice) changed(cluster ops.Cache, seen *nodepool.Observation, begun bool) string {
	var closed []string
	for _, machine := range seen.Machines {
		if machine.Phase == model.PhaseDeleting || machine.Node == nil {
			continue
		}
		if !serves(machine.Node) && slices.Contains(c.Serving, machine.Name) {
			closed = append(closed, machine.Name)
		}
		if !slices.Contains(c.Unprotected, machine.Name) {
			continue
		}
		if reasons := model.WhyProtected(machine.Node, cluster.CachedPodsOn(machine.Node.Name), time.Now(), nil); len(reasons) > 0 {
			return machine.Name + " is now to stay: " + reasons[0]
		}
		if machine.VM != nil && machine.VM.Protection != "" {
			return machine.Name + " now has the instance protection " + machine.VM.Protection
		}
	}
	if len(closed) > 0 && (!begun || len(closed) == len(c.Serving)) {
		return "the pods were to move to " + model.List(closed, 3) + ", which is now cordoned or not Ready"
	}
	return ""
}
