package grow

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/remove"
)

// Provisioner turns wishes into Ready machines. Use it from one goroutine.
type Provisioner struct {
	// Overtaken, if set, is asked before each request whether others have resized the pool, so that no more may be made.
	Overtaken func(*nodepool.Observation) bool

	job     *ops.Job
	cluster ops.Cluster
	watch   *nodepool.Watch
	order   Spec
	tasks   *ops.Tasks
	remover *remove.Remover
	join    atomic.Pointer[model.JoinInfo]

	slots     []*Slot
	byKey     map[string]*Slot
	leftovers map[string]leftover
	requests  int

	aside     []model.SetAside
	closed    map[string]*model.Fault // regions that this attempt has given up on
	probed    map[model.Offering]time.Time
	busyUntil time.Time
	frozen    time.Time // when the job was last seen to be so
	polled    time.Time // the read for which the owner's operation was last polled
	// failedPolls counts the polls of that operation that failed after the pool had settled.
	failedPolls int
	// failedLowerings counts the writes of a lower minimum that have failed in a row.
	failedLowerings int
}

// New makes a Provisioner, which takes up whatever the journal says an earlier one left. Close it before the attempt returns.
func New(ctx context.Context, job *ops.Job, cluster ops.Cluster, watch *nodepool.Watch, order Spec) *Provisioner {
	drainer := drain.New(job, cluster, drain.Options{})
	drainer.Consent.NewMachine = true
	drainer.Show = func(ops.Step) {} // the slot's own step says that it is being cleaned up
	m := &Provisioner{
		job: job, cluster: cluster, watch: watch, order: order, tasks: job.Tasks(ctx),
		remover: remove.New(job, cluster, order.Pool, drainer),
		byKey:   map[string]*Slot{}, leftovers: leftoverFact.All(job),
		closed: map[string]*model.Fault{}, probed: map[model.Offering]time.Time{},
	}
	m.remover.OnWrite, m.remover.KeepMinimum = watch.Refresh, order.RaiseMinimum
	for key, slot := range slotFact.All(job) {
		m.slots, m.byKey[key] = append(m.slots, &slot), &slot
		m.requests = max(m.requests, slot.Request)
	}
	slices.SortFunc(m.slots, func(a, b *Slot) int { return cmp.Compare(a.Index, b.Index) })
	return m
}

// Close stops the background work. Nothing is undone.
func (m *Provisioner) Close() { m.tasks.Close() }

// Want adds the wishes whose keys are new.
func (m *Provisioner) Want(wishes ...MachineRequest) error {
	for _, wish := range wishes {
		if m.byKey[wish.Key] != nil {
			continue
		}
		slot := &Slot{MachineRequest: wish, Index: len(m.slots), Stage: Wanted}
		m.slots, m.byKey[wish.Key] = append(m.slots, slot), slot
		if err := m.save(slot); err != nil {
			return err
		}
		m.job.Wake()
	}
	return nil
}

// Again gives a slot that has failed another try, and with it the hunt for stock its whole time again.
func (m *Provisioner) Again(key string) error {
	slot := m.byKey[key]
	if slot == nil || slot.Stage != Failed {
		return nil
	}
	*slot = Slot{MachineRequest: slot.MachineRequest, Index: slot.Index, Stage: Wanted, Past: slot.Past}
	return cmp.Or(huntFact.Clear(m.job, huntKey), m.save(slot))
}

// Drop gives up a slot that is not over, and has its machine cleaned up.
func (m *Provisioner) Drop(key string) error {
	slot := m.byKey[key]
	if slot == nil || slot.Over() || slot.Dropping {
		return nil
	}
	slot.Dropping = true
	if slot.Stage == Wanted {
		slot.Stage = Dropped
	}
	m.job.Wake()
	return m.save(slot)
}

// Slots lists the slots in the order of their wishes.
func (m *Provisioner) Slots() []Slot {
	slots := make([]Slot, len(m.slots))
	for i, slot := range m.slots {
		slots[i] = *slot
	}
	return slots
}

// Unseen counts the slots that may come to have a machine in Azure beyond those observed.
func (m *Provisioner) Unseen(seen *nodepool.Observation) int {
	machines, unseen := m.index(seen), 0
	for _, slot := range m.slots {
		if machine := machines[m.identityOf(slot)]; !slot.Over() && machine == nil {
			unseen++
		}
	}
	if m.order.Pool.Kind.Has(model.GrowsByCount) {
		// A machine that has landed and has no slot yet is already in the observation.
		unseen -= min(len(m.newcomers(seen)), len(m.unmatched()))
	}
	return unseen
}

// Settled reports whether every slot is over, with nothing left to clean up or to wait for.
func (m *Provisioner) Settled() bool {
	return !m.raising() && !m.minimumTooHigh() && len(m.leftovers) == 0 && !slices.ContainsFunc(m.slots, func(s *Slot) bool { return !s.Over() })
}

// Advance takes every step that the observation allows.
func (m *Provisioner) Advance(ctx context.Context, seen *nodepool.Observation) error {
	if m.job.Frozen() {
		m.frozen = time.Now()
	}
	counted := m.order.Pool.Kind.Has(model.GrowsByCount)
	if counted {
		if err := m.followRaise(ctx, seen); err != nil {
			return err
		}
		if err := m.lowerMinimum(ctx, seen); err != nil {
			return err
		}
	}
	machines := m.index(seen)
	if err := m.dropOvertaken(seen, machines); err != nil {
		return err
	}
	for _, slot := range m.slots {
		if err := m.follow(ctx, slot, machines[m.identityOf(slot)], seen); err != nil {
			return err
		}
	}
	var err error
	if counted {
		err = m.raise(ctx, seen)
	} else {
		err = m.request(ctx, seen, machines)
	}
	return errors.Join(err, m.clearLeftovers())
}

func (m *Provisioner) save(slots ...*Slot) error {
	for _, slot := range slots {
		if err := slotFact.Set(m.job, slot.Key, *slot); err != nil {
			return err
		}
	}
	return nil
}

func (m *Provisioner) inStage(stage Stage) []*Slot {
	return slices.DeleteFunc(slices.Clone(m.slots), func(s *Slot) bool { return s.Stage != stage })
}
