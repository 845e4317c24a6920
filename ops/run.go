package ops

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/journal"
	"github.com/fleettui/fleettui/ops/mirror"
)

// shareEvery is how often a job looks for controls from other processes, and shows them its progress.
const shareEvery = 250 * time.Millisecond

var (
	errAttemptStopped = errors.New("the job was paused or cancelled")
	errRunEnded       = errors.New("the job has just ended")
)

// run is a job while this process has it. It makes one attempt after another: each is a call
// of the kind's Run or Undo, and a pause, a resume or a cancel ends it and starts the next.
type run struct {
	engine     *Engine
	ctx        context.Context
	definition Definition
	id         string
	plan       *Plan
	pools      []string // those whose size it changes
	runner     model.Runner
	lock       journal.Lock
	journal    *journal.Writer
	board      *board
	root       *Job
	wake       broadcast
	helpers    sync.WaitGroup            // goroutines that end with an attempt
	outage     atomic.Pointer[time.Time] // when a server last failed to answer
	closed     chan struct{}
	state      State         // the last that this run recorded
	result     *Result       // of the latest attempt, if it came to an end
	finalRead  time.Duration // the limit for each read of that result
	lapsing    int           // the next value of lapsedSkipsFact, or 0

	identity    string       // the operator's
	inCluster   bool         // this process is the job's own pod
	sharing     *sharing     // nil if the journal stays on this machine
	confinement *confinement // nil unless the journal has been read from a cluster

	mu          sync.Mutex
	paused      bool
	undoing     bool
	leaving     bool // it has been handed over
	ended       bool
	aborted     error
	stopAttempt context.CancelCauseFunc
	leases      map[leaseKey]*heldLease
}

// loop runs attempts until the job ends or the engine shuts down.
func (r *run) loop() journal.StateChange {
	for {
		woken := r.wake.next()
		ctx, stop := context.WithCancelCause(r.ctx)
		r.mu.Lock()
		paused, undoing, aborted := r.paused, r.undoing, r.aborted
		if aborted == nil && r.leaving {
			aborted = errAttemptStopped
		}
		r.stopAttempt = stop
		r.mu.Unlock()

		err := aborted
		r.result, r.lapsing = nil, 0
		if err == nil && paused {
			err = r.waitPaused(ctx, woken)
		} else if err == nil {
			err = r.attempt(ctx, undoing)
		}
		cause := context.Cause(ctx)
		stop(nil)
		r.helpers.Wait()
		r.observeAfterLoss(undoing)
		if end, over := r.outcome(err, cause, undoing); over {
			return end
		}
	}
}

// outcome says whether the job is over after an attempt, and how. From then on it takes no control.
func (r *run) outcome(err, cause error, undid bool) (end journal.StateChange, over bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case err == nil && undid:
		end.State = StateCancelled
	case err == nil:
		end.State = StateSucceeded
	case r.aborted != nil:
		end = journal.StateChange{State: StateFailed, Error: r.aborted.Error()}
	case (r.ctx.Err() != nil || r.leaving) && r.paused:
		end.State = StatePaused
	case r.ctx.Err() != nil || r.leaving:
		end.State = StateInterrupted
	case errors.Is(err, errAttemptStopped) || errors.Is(cause, errAttemptStopped) || r.undoing != undid:
		return end, false
	default:
		end = journal.StateChange{State: StateFailed, Error: err.Error()}
		end.Refused = IsRefusal(err) && !r.root.Touched()
	}
	r.ended = true
	return end, true
}

// waitPaused takes the place of an attempt while the job is paused.
func (r *run) waitPaused(ctx context.Context, woken <-chan struct{}) error {
	if err := r.enter(journal.StateChange{State: StatePaused}); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
	case <-woken:
	}
	return errAttemptStopped
}

func (r *run) attempt(ctx context.Context, undo bool) error {
	if err := r.enter(journal.StateChange{State: StateRunning}); err != nil {
		return err
	}
	r.board.edit(func() bool {
		r.board.began, r.board.baseline, r.board.longestGap = time.Now(), r.board.done, 0
		clear(r.board.obstacles)
		return true
	})
	defer r.board.edit(func() bool { clear(r.board.holds); return true })
	ctx = r.confined(model.WithWaitNotice(ctx, r.root.showWait))
	return Safely(func() error {
		if err := r.claim(ctx); err != nil {
			return err
		}
		if err := r.announce(ctx); err != nil {
			return r.observe(ctx, undo, err)
		}
		work := func(ctx context.Context) error { return r.definition.run(ctx, r.root, r.plan.spec, undo) }
		if clusters := r.plan.Clusters; len(clusters) == 1 && len(r.pools) == 0 {
			return r.observe(ctx, undo, r.root.UntilGone(ctx, model.PoolRef{Cluster: clusters[0]}, work, nil))
		}
		return r.observe(ctx, undo, work(ctx))
	})()
}

// enter records a change of state.
func (r *run) enter(change journal.StateChange) error {
	if change.State == r.state {
		return nil
	}
	r.state, change.Operator, change.Identity, change.InCluster = change.State, r.root.Operator, r.identity, r.inCluster
	if change.State != StateRunning {
		progress, _ := r.board.progress()
		progress.Left, progress.Holds = 0, nil
		if result := r.result; result != nil && (change.State.Final() || change.State == StateFailed) {
			progress.Done, progress.Total = len(result.Targets)-len(result.Undone()), len(result.Targets)
			change.Result, _ = json.Marshal(result) // it holds only strings and booleans
		}
		change.Progress, _ = json.Marshal(progress) // only a display depends on it
	}
	defer r.board.notify()
	if r.sharing != nil && !r.ended { // its end goes with the last write
		defer r.sharing.changed.signal()
		defer r.sharing.Hurry()
	}
	return r.journal.Commit(journal.Record{Change: &change})
}

// receive journals a control and acts on it.
func (r *run) receive(control Control) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended || r.leaving {
		return errRunEnded
	}
	if err := r.journal.Commit(journal.Record{Control: &control}); err != nil {
		return err
	}
	if r.sharing != nil {
		r.sharing.Hurry()
	}
	wasPaused, wasUndoing := r.paused, r.undoing
	switch control.Verb {
	case VerbHandover:
		// Work that cannot pause, such as an upgrade that AKS rolls, goes on with nobody following it.
		r.leaving, r.paused = true, r.paused || r.definition.accept(r.plan.spec, Control{Verb: VerbPause}) == nil
	case VerbPause:
		r.paused = true
	case VerbResume:
		r.paused = false
	case VerbCancel:
		r.paused, r.undoing = false, true
	}
	if r.stopAttempt != nil && (r.paused != wasPaused || r.undoing != wasUndoing || r.leaving) {
		r.stopAttempt(errAttemptStopped)
	}
	r.wake.signal()
	r.board.notify()
	return nil
}

// abort fails the job from outside its attempt.
func (r *run) abort(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.aborted = err
	if r.stopAttempt != nil {
		r.stopAttempt(err)
	}
}

// protect runs work that goes on beside the attempts. A panic in it fails the job, and not the process.
func (r *run) protect(work func()) {
	if err := Safely(func() error { work(); return nil })(); err != nil {
		r.abort(err)
	}
}

// share checks the journal, takes controls from other processes and shows them the progress, until ctx ends.
func (r *run) share(ctx context.Context) {
	shared, estimated := -1, false
	waits, current := waitLog{r.root, map[string]*openWait{}}, map[string]journal.Wait{}
	defer waits.update(nil)
	for Sleep(ctx, shareEvery) == nil {
		if err := r.journal.Check(); err != nil {
			r.abort(err)
			return
		}
		r.lock.Poll(r.receive)
		r.board.mu.Lock()
		unchanged := r.board.version == shared
		r.board.mu.Unlock()
		if !unchanged {
			current = r.board.waits(r.plan.Standing)
		}
		waits.update(current)
		if unchanged && !estimated { // an estimate changes, or lapses, with time alone
			continue
		}
		var progress Progress
		progress, shared = r.board.progress()
		estimated = progress.Left > 0
		if data, err := json.Marshal(progress); err == nil {
			r.lock.SetProgress(data)
		}
		if r.sharing != nil {
			r.sharing.showProgress(progress)
		}
	}
}

// work runs the job and gives up its Leases. It returns why its end could not be recorded, if so.
func (r *run) work() error {
	ctx, stopSharing := context.WithCancel(r.ctx)
	var sharing sync.WaitGroup
	sharing.Go(func() { r.share(ctx) })
	if r.sharing != nil {
		r.sharing.running.Store(true)
		r.startSharing()
		sharing.Go(func() { r.protect(func() { r.stayVisible(ctx) }) })
	}
	end := r.loop()
	stopSharing()
	sharing.Wait()

	r.mu.Lock()
	held := slices.Collect(maps.Keys(r.leases))
	r.mu.Unlock()
	// A job that is only stopping, and that nobody else can take over, keeps others out until its Lease lapses.
	lost, _ := errors.AsType[*journal.LostError](r.journal.Check())
	shared := r.sharing != nil && r.sharing.Current()
	goesOn := (end.State == StateInterrupted || end.State == StatePaused) && !shared && !r.leaving || lost != nil && lost.Shared
	var dropping sync.WaitGroup
	for _, key := range held {
		dropping.Go(func() { r.dropLease(key, !goesOn) })
	}
	dropping.Wait()
	err := r.enter(end)
	if err == nil {
		r.lock.SetProgress(nil)
		err = r.lapseSkips(end)
	}
	if r.finishSharing(lastWriteLimit) != nil {
		return r.journal.Check() // it has why the run was fenced out
	}
	if shared && end.State.Final() {
		r.pruneShared()
	}
	return err
}

// catchUp replaces the journal of a run that has been fenced out. It still has the lock.
func (r *run) catchUp() {
	ctx, cancel := context.WithTimeout(r.ctx, leavingLimit)
	defer cancel()
	if job, _ := r.engine.readShared(ctx, r.sharing.home, r.id); job != nil && job.data != nil && job.record.Header == r.sharing.Header() {
		_ = r.engine.replaceJournal(job, r.engine.caughtUp(job, r.status()), r.lock) // if not, the next command does it
	}
}

func (r *run) close() {
	r.lock.Close()
	close(r.closed)
}

// last is the newest change of state in the journal.
func (r *run) last() journal.StateChange {
	return journal.View(r.journal, func(h *journal.History) journal.StateChange { return h.Last })
}

func (r *run) status() Status {
	status := journal.View(r.journal, func(h *journal.History) Status { return newStatus(h, r.plan, true) })
	status.Journal, status.Owned, status.Local = r.engine.store.Name(status.ID), true, true
	if status.State == StateRunning {
		status.Progress, _ = r.board.progress()
	} else {
		status.Progress = decodeProgress(r.last().Progress)
	}
	return status
}

// failedStatus is the status of a run whose end could not be recorded.
func (r *run) failedStatus(err error) Status {
	status := r.status()
	status.State, status.Error, status.Changed = StateFailed, model.Clean(err.Error()), time.Now()
	status.Owned, status.Local, status.Progress.Left, status.Progress.Holds = false, false, 0, nil
	_, status.JournalLost = errors.AsType[*journal.LostError](err)
	_, status.Elsewhere = errors.AsType[*mirror.TakenOver](err)
	return status
}
