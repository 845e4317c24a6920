package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/grow"
	"github.com/fleettui/fleettui/ops/steps/remove"
	"github.com/fleettui/fleettui/ops/steps/rollout/pace"
)

// Run brings the rollout to its end from whatever state it finds. It takes the
// pool's Lease and leaves it held. When it fails, it takes its marks off, and
// the error lists what it leaves; a later call goes on from there.
func Run(ctx context.Context, job *ops.Job, spec Spec) error { return run(ctx, job, spec, false) }

// Undo returns the pool to its desired count. Old machines that are not yet
// being deleted stay, and the replacements that are then not needed go.
func Undo(ctx context.Context, job *ops.Job, spec Spec) error {
	if _, begun := begunFact.Get(job, ""); !begun && !ops.LostWrites.Has(job, "") {
		return nil
	}
	spec.adoptOldSurge(retirementFact.All(job))
	return run(ctx, job, spec, true)
}

// adoptOldSurge makes an earlier rollout's surge this one's to take back. A machine
// that was being retired is adopted once it has returned, since the pool may need it.
func (s *Spec) adoptOldSurge(retirements map[string]retirement) {
	s.Olds = slices.DeleteFunc(slices.Clone(s.Olds), func(old model.MachineRef) bool {
		going, started := retirements[old.Name]
		surge := slices.Contains(s.OldSurge, old.Name) && (!started || going.New)
		if surge {
			s.Adopted = append(slices.Clip(s.Adopted), old)
		}
		return surge
	})
}

// Replaced counts the old machines that the job has removed.
func Replaced(job *ops.Job) int {
	count := 0
	for _, going := range retirementFact.All(job) {
		if !going.New && !going.goneWithoutJob() && (going.Stage == stageDone || going.Stage == stageRefilling) {
			count++
		}
	}
	return count
}

// Lost counts the old machines that went by themselves, or that someone else removed.
func Lost(job *ops.Job) (count int) {
	for _, going := range retirementFact.All(job) {
		if !going.New && going.goneWithoutJob() {
			count++
		}
	}
	return count
}

const (
	begunFact           ops.Fact[bool] = "rollout/begun"
	unknownMachinesFact ops.Fact[bool] = "rollout/unknown-machines"
	surgeInUseFact      ops.Fact[bool] = "rollout/surge-in-use"
)

// The causes for which a rollout stands still.
const (
	holdOvershoot = "overshoot"
	holdBounds    = "bounds"
	holdWindow    = "window"
	holdCancel    = "cancel"
)

// runner is one attempt at a rollout. All but its tasks run on one goroutine.
type runner struct {
	job     *ops.Job
	spec    Spec
	undoing bool
	// superseded means that the pool's size is a later job's, and a cancel leaves it as it is.
	superseded  bool
	onRecord    bool // the goal record had this job's entry when the attempt began
	cluster     ops.Cluster
	watch       *nodepool.Watch
	provisioner *grow.Provisioner // nil where the owner makes the machines
	drainer     *drain.Drainer
	remover     *remove.Remover
	tasks       *ops.Tasks

	// These mirror the journal.
	bounds      Bounds
	retirements map[string]retirement
	passed      map[string]bool
	skipped     map[string]bool

	// These last for the attempt, so a resume tries again what was given up.
	left       map[string]string // why each old machine was left alone
	outOfStock map[string]bool   // by zone
	yielding   map[string]bool   // the drains that are giving way to Karpenter
	noted      map[string]bool   // the slots whose failure has been counted
	failures   int
	stillborn  map[string]bool // the old machines that were last seen failed in Azure, with no Node
	halt       error           // why the job stops, once what failed is cleaned up
	progressed time.Time       // from when the progress deadline counts
	overshot   bool            // someone else has taken the pool past its bound

	others       map[string]bool
	marked       map[string]bool // by Node UID
	checks       map[string]readinessCheck
	pods         *PodIndex
	readiness    *NodeCheck
	nodePool     *model.NodePool
	nodePoolRead time.Time
	alarm        *time.Timer
	alarmAt      time.Time
}

// open takes the pool and compares it with the plan. A cancel is never refused.
func open(ctx context.Context, job *ops.Job, spec Spec, undoing bool) (*runner, *nodepool.Observation, error) {
	cluster, err := job.TakePool(ctx, spec.Pool)
	if err != nil {
		return nil, nil, err
	}
	watch, err := nodepool.NewWatch(ctx, job, cluster, spec.Pool, spec.Goal)
	if err != nil {
		return nil, nil, err
	}
	seen, err := watch.Next(ctx)
	if err != nil {
		return nil, nil, err
	}
	r := newRunner(ctx, job, spec, cluster, watch, undoing)
	what, resized, err := r.changed(ctx, seen)
	if what != "" && !undoing {
		err = job.PoolChanged(spec.Pool, what)
	}
	if err != nil {
		if r.close(); what != "" && begunFact.Has(job, "") {
			err = errors.Join(err, r.restoreLimits(ctx))
		}
		return nil, nil, err
	}
	r.superseded = resized
	return r, seen, nil
}

func run(ctx context.Context, job *ops.Job, spec Spec, undoing bool) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	r, seen, err := open(ctx, job, spec, undoing)
	if err != nil {
		return err
	}
	defer r.close()
	if err := errors.Join(begunFact.Set(job, "", true), r.adoptUnrecorded(seen), r.forgetUntakenDeletes(ctx, seen)); err != nil {
		return err
	}
	if r.superseded {
		err = r.returnSurge(ctx, seen)
	} else {
		err = r.clearEarlierMarks(ctx, seen)
	}
	if err == nil {
		seen, err = r.loop(ctx, seen)
	}
	r.close()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return r.finish(ctx, seen, err)
}

func newRunner(ctx context.Context, job *ops.Job, spec Spec, cluster ops.Cluster, watch *nodepool.Watch, undoing bool) *runner {
	r := &runner{
		job: job, spec: spec, undoing: undoing, cluster: cluster, watch: watch, tasks: ops.NewTasks(ctx, job),
		drainer: drain.New(job, cluster, spec.Drain), pods: NewPodIndex(job, cluster), alarm: time.AfterFunc(0, job.Wake),
		bounds: spec.Bounds, retirements: retirementFact.All(job), passed: passedFact.All(job), progressed: time.Now(),
		skipped: map[string]bool{}, left: map[string]string{}, outOfStock: map[string]bool{}, yielding: map[string]bool{}, noted: map[string]bool{},
		stillborn: map[string]bool{}, others: map[string]bool{}, marked: map[string]bool{}, checks: map[string]readinessCheck{},
	}
	r.drainer.Show = func(step ops.Step) { r.showDrain(step, spec.Olds) }
	r.drainer.Gentle = !spec.Bounds.Recreate
	r.readiness = NewNodeCheck(job, cluster, spec.Order, spec.UnreadyDaemonSets)
	r.remover = remove.New(job, cluster, spec.Pool, r.drainer)
	r.remover.OnRead, r.remover.AwaitMinimum = watch.Share, spec.Autoscaled
	for _, name := range spec.Others {
		r.others[name] = true
	}
	if spec.Order != nil {
		r.provisioner = grow.New(ctx, job, cluster, watch, *spec.Order)
		for _, slot := range r.provisioner.Slots() {
			r.noted[slot.Key] = slot.Stage == grow.Failed
		}
	}
	r.showStart()
	return r
}

func (r *runner) close() {
	r.alarm.Stop()
	r.tasks.Close()
	if r.provisioner != nil {
		r.provisioner.Close()
	}
	for _, cause := range []string{holdOvershoot, holdBounds, holdWindow, holdCancel} {
		r.job.Release(cause)
	}
}

// wakeAt makes sure of a pass at that time, or earlier.
func (r *runner) wakeAt(at time.Time) {
	if at.Before(r.alarmAt) || !r.alarmAt.After(time.Now()) {
		r.alarmAt = at
		r.alarm.Reset(time.Until(at))
	}
}

// loop returns the last observation, however it ends.
func (r *runner) loop(ctx context.Context, seen *nodepool.Observation) (*nodepool.Observation, error) {
	for {
		if done, err := r.pass(ctx, seen); done || err != nil {
			return seen, err
		}
		next, err := r.watch.Next(ctx)
		if err != nil {
			return seen, err
		}
		seen = next
	}
}

func (r *runner) pass(ctx context.Context, seen *nodepool.Observation) (done bool, err error) {
	r.bounds = r.spec.Bounds.Current(r.job)
	for _, control := range r.job.Controls(ops.VerbSkip) {
		r.skipped[control.Target] = true
	}
	if err := r.checkScaledIn(seen); err != nil {
		return false, err
	}
	if r.superseded {
		if err := r.withdrawRequests(); err != nil {
			return false, err
		}
	}
	if r.provisioner != nil && !r.overshot {
		if err := r.provisioner.Advance(ctx, seen); err != nil {
			return false, err
		}
	}
	if err := r.driveRetirements(); err != nil {
		return false, err
	}
	if r.undoing {
		r.spec.adoptOldSurge(r.retirements)
	}
	v, err := r.read(ctx, seen)
	if err != nil {
		return false, err
	}
	decision := pace.Decide(v.State)
	// Once Azure lists a new machine its Node shows the rest, and the remover makes its own reads.
	r.watch.Relax(v.unlisted+len(decision.Create) == 0 && !decision.Done)
	r.show(v, decision)
	r.showCancelWait(v, decision)
	if r.guard(v) || r.job.Frozen() {
		r.progressed = time.Now()
		return false, nil
	}
	if v.Closed || v.allowance.timed {
		r.progressed = time.Now()
	}
	stalled := time.Since(r.progressed) >= r.bounds.Deadline+r.bounds.MinReady
	switch {
	case r.halt != nil && (v.Clearing == 0 || stalled):
		return false, r.halt
	case r.halt != nil:
		return false, nil // the machine that failed is cleaned up first
	case decision.Done && (r.provisioner == nil || r.provisioner.Settled()):
		return true, nil
	case stalled && len(decision.Create)+len(decision.Retire)+len(decision.Trim)+len(decision.Strand) == 0:
		return false, fmt.Errorf("nothing has moved for %s, the progress deadline", model.Short(r.bounds.Deadline))
	}
	if err := r.checkSurgeInUse(v, decision); err != nil {
		return false, err
	}
	if err := r.recordSize(ctx, v); err != nil {
		return false, err
	}
	if err := r.mark(ctx, v); err != nil {
		return false, err
	}
	return false, r.act(v, decision)
}

// guard reports whether the rollout must stand still, and shows why.
func (r *runner) guard(v *poolState) bool {
	most := v.Desired + v.Surge
	r.overshot = r.spec.Supply != pace.ByOwner && !r.spec.Autoscaled && !r.undoing && len(v.outsiders) > 0 && v.seen.InAzure() > most
	if r.overshot {
		r.job.Hold(holdOvershoot, ops.Hold{Frozen: true, Reason: fmt.Sprintf(
			"pool %s has %d machines and its bound is %d: someone else added %s; the job goes on when the pool is back within the bound, or max-surge is set higher",
			r.spec.Pool, v.seen.InAzure(), most, model.List(v.outsiders, 3))})
	} else {
		r.job.Release(holdOvershoot)
	}
	if v.Surge+v.Unavailable == 0 && !r.undoing {
		r.job.Hold(holdBounds, ops.Hold{Reason: "max-surge and max-unavailable are both zero, so no replacement can start; set one higher"})
		r.progressed = time.Now()
	} else {
		r.job.Release(holdBounds)
	}
	return r.overshot
}

// finish takes the marks off however the loop ended, and says what is left.
func (r *runner) finish(ctx context.Context, seen *nodepool.Observation, cause error) error {
	if err := errors.Join(r.unmark(ctx, seen), r.restoreLimits(ctx)); err != nil {
		return errors.Join(cause, err)
	}
	if cause != nil {
		r.showStopped()
		return fmt.Errorf("%w; %s", cause, r.leftovers(seen))
	}
	var reasons []error
	if added := r.unknownMachines(seen); len(added) > 0 {
		// They may be this job's or an outsider's. The user is told once, and decides.
		if told, _ := unknownMachinesFact.Get(r.job, ""); !told {
			return errors.Join(unknownMachinesFact.Set(r.job, "", true), fmt.Errorf(
				"pool %s has %d machines, not %d, and the journal does not show that this job made %s; remove what is not wanted with fleettui delete, then cancel again",
				r.spec.Pool, len(seen.Members()), r.spec.Desired, model.List(added, 5)))
		}
	}
	for _, ref := range r.spec.Olds {
		if why := r.left[ref.Name]; why != "" && !r.skipped[ref.Name] {
			reasons = append(reasons, errors.New(why))
		}
	}
	if err := r.closeRecord(ctx, len(reasons) > 0); err != nil {
		return err
	}
	if len(reasons) > 0 {
		return fmt.Errorf("%w; %s", errors.Join(reasons...), r.leftovers(seen))
	}
	return nil
}
