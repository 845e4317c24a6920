package grow

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/remove"
)

// shortestCleanUpDrain is the least time that pods get to leave a new machine which is taken back.
const shortestCleanUpDrain = 5 * time.Minute

// Provisioner turns requests into Ready machines. Use it from one goroutine.
type Provisioner struct {
	// Overtaken, if set, is asked before each request whether others have resized the pool, so that no more may be made.
	Overtaken func(*nodepool.Observation) bool

	job      *ops.Job
	cluster  ops.Cluster
	watch    *nodepool.Watch
	spec     Spec
	tasks    *ops.Tasks
	drainer  *drain.Drainer
	remover  *remove.Remover
	supplier supplier

	slots    []*Slot
	byKey    map[string]*Slot
	requests int

	aside     []model.SetAside
	closed    map[string]*model.Fault // regions that this attempt has given up on
	probed    map[model.Offering]time.Time
	limits    *model.RaisedLimits // as in the goal record
	busyUntil time.Time
	starved   bool      // a wanted slot has no offering for now
	frozen    time.Time // when the job was last seen to be so
	passBegan time.Time // when Advance was last called, with Nodes that were current then
}

// New makes a Provisioner, which takes up whatever the journal says an earlier one left. Close it before the attempt returns.
func New(ctx context.Context, job *ops.Job, cluster ops.Cluster, watch *nodepool.Watch, spec Spec) *Provisioner {
	drainer := drain.New(job, cluster, drain.Options{Timeout: max(spec.JoinTimeout, shortestCleanUpDrain)})
	drainer.Consent.NewMachine = true
	drainer.Show = func(step ops.Step) { // the slot's own step says that it is being cleaned up, and not what blocks that
		if cause := "clean " + step.Target; step.State == ops.StepBlocked {
			job.Hold(cause, ops.Hold{Reason: "the removal of new machine " + step.Target + " waits: " + step.Detail})
		} else {
			job.Release(cause)
		}
	}
	p := &Provisioner{
		job: job, cluster: cluster, watch: watch, spec: spec, tasks: ops.NewTasks(ctx, job),
		drainer: drainer, remover: remove.New(job, cluster, spec.Pool, drainer),
		byKey:  map[string]*Slot{},
		closed: map[string]*model.Fault{}, probed: map[model.Offering]time.Time{},
	}
	p.supplier = newSupplier(p)
	p.remover.OnWrite, p.remover.KeepMinimum = watch.Refresh, spec.RaiseMinimum
	for key, slot := range slotFact.All(job) {
		slot.inherited = slot.Stage == Cleaning
		p.slots, p.byKey[key] = append(p.slots, &slot), &slot
		p.requests = max(p.requests, slot.Request)
	}
	slices.SortFunc(p.slots, func(a, b *Slot) int { return cmp.Compare(a.Index, b.Index) })
	return p
}

// Close stops the background work. Nothing is undone.
func (p *Provisioner) Close() {
	p.tasks.Close()
	p.job.Release(holdRequests)
}

// Want adds the requests whose keys are new.
func (p *Provisioner) Want(requests ...MachineRequest) error {
	for _, request := range requests {
		if p.byKey[request.Key] != nil {
			continue
		}
		slot := &Slot{MachineRequest: request, Index: len(p.slots), Stage: Wanted}
		p.slots, p.byKey[request.Key] = append(p.slots, slot), slot
		if err := p.save(slot); err != nil {
			return err
		}
		p.job.Wake()
	}
	return nil
}

// Again gives a slot that has failed another try, and --keep-trying its whole time again.
func (p *Provisioner) Again(key string) error {
	slot := p.byKey[key]
	if slot == nil || slot.Stage != Failed {
		return nil
	}
	slot.reset()
	return cmp.Or(keepTryingFact.Clear(p.job, keepTryingKey), p.save(slot))
}

// Drop gives up a slot that is not over, and has its machine cleaned up.
func (p *Provisioner) Drop(key string) error {
	slot := p.byKey[key]
	if slot == nil || slot.Over() || slot.Dropping {
		return nil
	}
	slot.Dropping = true
	if slot.Stage == Wanted {
		slot.Stage = Dropped
	}
	p.job.Wake()
	return p.save(slot)
}

// Slots lists the slots in the order of their requests.
func (p *Provisioner) Slots() []Slot {
	slots := make([]Slot, len(p.slots))
	for i, slot := range p.slots {
		slots[i] = *slot
	}
	return slots
}

// Unseen counts the slots that may come to have a machine in Azure beyond those observed.
func (p *Provisioner) Unseen(seen *nodepool.Observation) int {
	machineOf, unseen := p.supplier.locate(seen), 0
	for _, slot := range p.slots {
		if !slot.Over() && machineOf(slot) == nil {
			unseen++
		}
	}
	return unseen - len(p.supplier.unassigned(seen))
}

// Settled reports whether every slot is over, with nothing left to clean up or to wait for.
func (p *Provisioner) Settled() bool {
	return p.supplier.settled() && !slices.ContainsFunc(p.slots, func(s *Slot) bool { return !s.Over() })
}

// Advance takes every step that the observation allows.
func (p *Provisioner) Advance(ctx context.Context, seen *nodepool.Observation) error {
	if p.passBegan = time.Now(); p.job.Frozen() {
		p.frozen = p.passBegan
	}
	if err := p.supplier.observe(ctx, seen); err != nil {
		return err
	}
	machineOf := p.supplier.locate(seen)
	for _, slot := range p.slots {
		if err := p.supplier.follow(ctx, slot, machineOf(slot), seen); err != nil {
			return err
		}
	}
	defer p.showWait()
	return p.supplier.request(ctx, seen)
}

// dropOvertaken gives up the slots, for which Azure has no machine, once Overtaken says so.
func (p *Provisioner) dropOvertaken(seen *nodepool.Observation, unasked []*Slot) error {
	if p.Overtaken == nil || len(unasked) == 0 || !p.Overtaken(seen) {
		return nil
	}
	for _, slot := range unasked {
		if err := p.Drop(slot.Key); err != nil {
			return err
		}
	}
	return nil
}

// mayRequest is false while the pool is busy or the job is frozen.
func (p *Provisioner) mayRequest() bool { return !time.Now().Before(p.busyUntil) && !p.job.Frozen() }

func (p *Provisioner) countStarted(slot *Slot) {
	if p.job.Metrics != nil {
		p.job.Metrics.CreateStarted(p.spec.Pool, slot.Offering)
	}
}

func (p *Provisioner) save(slots ...*Slot) error {
	for _, slot := range slots {
		if err := slotFact.Set(p.job, slot.Key, *slot); err != nil {
			return err
		}
	}
	return nil
}

func (p *Provisioner) inStage(stage Stage) []*Slot {
	return slices.DeleteFunc(slices.Clone(p.slots), func(s *Slot) bool { return s.Stage != stage })
}
