package migrate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/grow"
	"github.com/fleettui/fleettui/ops/steps/remove"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

// side is one of the two pools, in the part that it plays in a move.
type side struct {
	pool    model.PoolRef
	weight  int
	watch   *nodepool.Watch // nil for a source that does not exist
	remover *remove.Remover
}

// mover grows one pool as it drains and shrinks another. All but its tasks run on one goroutine.
type mover struct {
	*migration
	undoing        bool
	source, target side
	order          grow.Spec
	provisioner    *grow.Provisioner
	readiness      *rollout.NodeCheck
	pods           *rollout.PodIndex
	tasks          *ops.Tasks
	alarm          *time.Timer
	alarmAt        time.Time

	// These mirror the journal.
	bounds      rollout.Bounds
	fact        ops.Fact[retirement]
	retirements map[string]retirement

	// These last for the attempt, so a resume tries again what was given up.
	arrivals   map[string]*arrival
	left       map[string]string // why each source machine was left alone
	noted      map[string]bool   // the slots whose failure has been counted
	steered    map[string]bool   // by Node UID
	failures   int
	halt       error     // why the move stops, once what failed is cleaned up
	progressed time.Time // from when the progress deadline counts
}

// runMover moves the pods from the old pool to the new, or back. When it fails, it takes its marks off.
func (m *migration) runMover(ctx context.Context, undoing bool) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	v, err := m.newMover(ctx, undoing)
	if err != nil {
		return err
	}
	err = v.loop(ctx)
	v.alarm.Stop()
	v.tasks.Close()
	v.provisioner.Close()
	m.job.Release(holdGrowth)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return errors.Join(err, v.finish(ctx, err == nil))
}

func (m *migration) newMover(ctx context.Context, undoing bool) (*mover, error) {
	v := &mover{
		migration: m, undoing: undoing, order: m.Order, fact: oldsFact, progressed: time.Now(), pods: rollout.NewPodIndex(m.job, m.cluster),
		source: side{pool: m.From, weight: m.Capacity.OldWeight}, target: side{pool: m.To, weight: m.Capacity.NewWeight},
		arrivals: map[string]*arrival{}, left: map[string]string{}, noted: map[string]bool{}, steered: map[string]bool{},
	}
	sides := []*side{&v.source, &v.target}
	if undoing {
		v.source, v.target, v.order, v.fact = v.target, v.source, m.OldOrder, newsFact
		if fresh, err := m.readAgent(ctx, m.To); err != nil {
			return nil, err
		} else if fresh == nil || !m.made(fresh) {
			sides = sides[1:]
		}
	}
	for _, s := range sides {
		var err error
		if s.watch, err = nodepool.NewWatch(ctx, m.job, m.cluster, s.pool, model.Goal{}); err != nil {
			return nil, err
		}
		s.remover = m.newRemover(s.pool)
		s.remover.OnRead = s.watch.Share
	}
	v.order.ResumeFailed = true // pass asks mayWrite first
	v.provisioner = grow.New(ctx, m.job.Scope(v.target.pool.Name), m.cluster, v.target.watch, v.order)
	for _, slot := range v.provisioner.Slots() {
		v.noted[slot.Key] = slot.Stage == grow.Failed
	}
	v.retirements, v.readiness = v.fact.All(m.job), rollout.NewNodeCheck(m.job, m.cluster, &v.order, m.UnreadyDaemonSets)
	v.tasks, v.alarm = ops.NewTasks(ctx, m.job), time.AfterFunc(0, m.job.Wake)
	return v, nil
}

func (m *migration) newRemover(pool model.PoolRef) *remove.Remover {
	drainer := m.drainer
	if pool.Name == m.To.Name { // the volumes of a machine that the job made were in no plan
		drainer = drain.New(m.job, m.cluster, m.Drain)
		drainer.Gentle, drainer.Show, drainer.Consent.NewMachine = true, m.showDrain, true
	}
	return remove.New(m.job, m.cluster, pool, drainer)
}

func (v *mover) loop(ctx context.Context) error {
	for {
		target, err := v.target.watch.Next(ctx)
		if err != nil {
			return err
		}
		source := &nodepool.Observation{}
		if v.source.watch != nil {
			if source, err = v.source.watch.Now(ctx); err != nil {
				return err
			}
			// Its remover shares the reads that matter, and more would spend the rate limit that its deletes need.
			v.source.watch.Relax(!v.undoing || !mayGain(source))
		}
		if done, err := v.pass(ctx, source, target); done || err != nil {
			return err
		}
	}
}

func (v *mover) pass(ctx context.Context, source, target *nodepool.Observation) (done bool, err error) {
	v.bounds = v.Bounds.Current(v.job)
	if err := v.guard(source, target); err != nil {
		return false, err
	}
	if err := v.provisioner.Advance(ctx, target); err != nil {
		return false, err
	}
	if err := v.driveRetirements(source); err != nil {
		return false, err
	}
	s, err := v.read(ctx, source, target)
	if err != nil {
		return false, err
	}
	d := decide(s.state)
	v.target.watch.Relax(s.unlisted+d.create == 0)
	v.show(s, d)
	if v.job.Frozen() || s.closed {
		v.progressed = time.Now()
	}
	stalled := time.Since(v.progressed) >= v.bounds.Deadline+v.bounds.MinReady
	switch {
	case v.job.Frozen():
		return false, nil
	case v.halt != nil && (s.clearing == 0 || stalled):
		return false, v.halt
	case v.halt != nil:
		return false, nil // the machine that failed is removed first
	case d.done && v.provisioner.Settled():
		return true, v.leftBehind(s)
	case stalled && d.create+len(d.Retire) == 0:
		return false, fmt.Errorf("nothing has moved for %s, the progress deadline", model.Short(v.bounds.Deadline))
	}
	if err := v.steer(ctx, s); err != nil {
		return false, err
	}
	return false, v.act(s, d)
}

// guard stops a move in pools that others have taken in hand.
func (v *mover) guard(source, target *nodepool.Observation) error {
	switch agent := target.State.Agent; {
	case agent.State == model.StateDeleting:
		return v.gone(v.target.pool)
	case v.undoing && v.owed() == 0: // it makes no machine
		return nil
	case !v.mayWrite(agent):
		return fmt.Errorf("pool %s cannot grow: %s; finish that operation first", v.target.pool, nodepool.CutShort(agent.State))
	case agent.Autoscaled:
		return fmt.Errorf("someone else turned the autoscaler of pool %s on", v.target.pool)
	case v.undoing:
		return nil
	}
	return v.checkNoStranger(source)
}

// steer keeps moved pods off the machines that are still to go. The taint is soft: cordoning them all would empty the load balancer.
func (v *mover) steer(ctx context.Context, s *reading) error {
	marks := map[*model.Node][]model.Mark{}
	for _, machine := range s.waiting {
		if node := machine.Node; node != nil && !s.closed && !v.steered[node.UID] {
			if v.steered[node.UID] = true; !node.HeldBy(v.job.ID(), model.MarkSteer) {
				marks[node] = []model.Mark{model.MarkSteer}
			}
		}
	}
	return rollout.Advise(ctx, v.job, v.cluster, marks)
}

// act journals what was decided. The Provisioner and the retirements' tasks then carry it out.
func (v *mover) act(s *reading, d decision) error {
	for range d.create {
		if err := v.provisioner.Want(grow.MachineRequest{Key: fmt.Sprint(len(v.provisioner.Slots()) + 1)}); err != nil {
			return err
		}
	}
	for i, chosen := range d.Retire {
		going := retirement{Machine: s.waiting[chosen.Name].Ref(), Stage: stageDraining, Uncovered: i >= d.covered}
		for _, old := range s.sources {
			if old.Name == chosen.Name {
				going.Pods, going.Tied = old.Pods, old.Tied
			}
		}
		if err := v.record(going); err != nil {
			return err
		}
	}
	return nil
}

func (v *mover) noteFailure(what string, ofCanary bool) {
	v.failures++
	v.job.Logf("failure %d, of %d allowed: %s", v.failures, v.bounds.MaxFailures, what)
	switch {
	case v.halt != nil:
	case ofCanary:
		v.halt = errors.New("the canary failed: " + what)
	case v.failures > v.bounds.MaxFailures:
		v.halt = fmt.Errorf("%s, which is more than --max-failures %d; the last: %s", model.Count(v.failures, "failure"), v.bounds.MaxFailures, what)
	}
}

// leftBehind is the error of a move that has come to its end with machines still in the source.
func (v *mover) leftBehind(s *reading) error {
	if len(s.kept) == 0 {
		return nil
	}
	reasons := make([]string, len(s.kept))
	for i, name := range s.kept {
		if reasons[i] = v.left[name]; reasons[i] == "" {
			reasons[i] = name + " was skipped on request"
		}
	}
	return fmt.Errorf("pool %s is kept for %s: %s", v.source.pool, model.Count(len(reasons), "machine"), model.List(reasons, 3))
}

// finish puts back in service each machine that is neither being deleted nor, after a complete move, the last of its pool.
func (v *mover) finish(ctx context.Context, complete bool) error {
	var going []model.MachineRef
	for name, r := range v.retirements {
		if r.Stage == stageDone {
			continue
		}
		if complete || v.source.remover == nil || v.source.remover.Committed(r.Machine) {
			going = append(going, r.Machine)
			continue
		}
		if err := v.fact.Clear(v.job, name); err != nil {
			return err
		}
		v.job.DropSteps(name)
		v.job.Step(ops.Step{Target: name, State: ops.StepPending, Stage: "waiting"})
	}
	return v.unmark(ctx, going...)
}
