package ops

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
)

var errReadOnly = Refuse("", "fleettui is in read-only mode", "start it without --readonly, and without readonly in the config")

// Engine plans and runs jobs, and watches and steers those of other processes
// that share its state directory. It is safe for concurrent use.
type Engine struct {
	env         *Env
	folder      folder
	definitions map[Kind]Definition
	changed     broadcast
	running     sync.WaitGroup
	ctx         context.Context
	stop        context.CancelFunc

	mu         sync.Mutex
	runs       map[string]*run
	unrecorded map[string]Status // the jobs of ours whose end is not in their journal

	readMu sync.Mutex
	read   map[string]*history // the journals of jobs that this process does not have
}

// NewEngine makes an engine. It touches no file until it is used.
func NewEngine(env Env, definitions ...Definition) *Engine {
	e := &Engine{
		env: &env, folder: folder(filepath.Join(env.StateDir, "jobs")), definitions: map[Kind]Definition{},
		runs: map[string]*run{}, unrecorded: map[string]Status{}, read: map[string]*history{},
	}
	env.engine = e
	e.ctx, e.stop = context.WithCancel(context.Background())
	for _, definition := range definitions {
		e.definitions[definition.kind] = definition
	}
	return e
}

// Env is the engine's world, for the reads that are no job.
func (e *Engine) Env() *Env { return e.env }

// Changed is closed at the next change to a job that this process runs. Take it
// before reading. The jobs of other processes have to be polled.
func (e *Engine) Changed() <-chan struct{} { return e.changed.next() }

// Start runs a confirmed plan in the background, and returns the job's ID.
func (e *Engine) Start(plan *Plan) (string, error) {
	header, err := e.newHeader(plan)
	if err != nil {
		return "", err
	}
	// Lock first, so that nobody sees the new job as interrupted.
	lock, err := e.folder.lock(header.ID)
	if err != nil {
		return "", err
	}
	var r *run
	if err = e.folder.create(header); err == nil {
		lock.addJournal(e.folder.journal(header.ID)) // nobody probes it while the lock file is held
		r, err = e.open(header.ID, lock)
	}
	if err != nil {
		lock.close()
		return "", err
	}
	return header.ID, e.launch(r)
}

// Submit journals a confirmed plan without running it, for another process to resume.
func (e *Engine) Submit(plan *Plan) (string, error) {
	header, err := e.newHeader(plan)
	if err != nil {
		return "", err
	}
	return header.ID, e.folder.create(header)
}

func (e *Engine) newHeader(plan *Plan) (*Header, error) {
	if err := e.CheckWritable(plan.Clusters); err != nil {
		return nil, err
	}
	switch {
	case plan.Refused():
		return nil, plan.Err()
	case plan.Empty() || plan.spec == nil:
		return nil, errors.New("the plan has nothing to do")
	}
	header := &Header{ID: fmt.Sprintf("%s-%s", plan.Kind, Token(6)), Operator: e.env.Operator, Plan: plan, Spec: plan.spec}
	for _, pool := range plan.Locks {
		header.Pools = append(header.Pools, pool.String())
	}
	return header, nil
}

// launch runs a job that has been opened, or closes it if it cannot.
func (e *Engine) launch(r *run) error {
	id := r.header.ID
	err := e.ctx.Err()
	if err == nil {
		err = r.enter(StateChange{State: StateRunning})
	}
	if err != nil {
		r.close()
		return fmt.Errorf("job %s did not start: %w", id, err)
	}
	e.mu.Lock()
	e.runs[id] = r
	delete(e.unrecorded, id)
	e.mu.Unlock()
	e.running.Go(func() {
		err := r.work()
		e.mu.Lock()
		r.close()
		delete(e.runs, id)
		if err != nil {
			e.unrecorded[id] = r.failedStatus(err)
		}
		e.mu.Unlock()
		e.changed.signal()
	})
	return nil
}

// Shutdown interrupts the jobs of this process, and returns once their journals
// are unlocked. It lists those that were running, for another process to resume.
func (e *Engine) Shutdown() []string {
	e.mu.Lock()
	var ids []string
	for id := range e.runs {
		ids = append(ids, id)
	}
	e.mu.Unlock()
	e.stop()
	e.running.Wait()
	var interrupted []string
	for _, id := range ids {
		if status, err := e.status(id); err == nil && status.State == StateInterrupted {
			interrupted = append(interrupted, id)
		}
	}
	return interrupted
}

func (e *Engine) local(id string) *run {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.runs[id]
}

// open reads the journal of a job whose lock this process has.
func (e *Engine) open(id string, lock *jobLock) (*run, error) {
	journal, err := openJournal(e.folder.journal(id))
	if err != nil {
		return nil, err
	}
	header := journal.history.header
	r := &run{
		engine: e, ctx: e.ctx, definition: e.definitions[header.Plan.Kind], header: header, lock: lock, journal: journal,
		board: newBoard(e.changed.signal), undoing: journal.history.cancelling, leases: map[leaseKey]*heldLease{},
		closed: make(chan struct{}), runner: e.newRunner(),
	}
	r.root = &Job{Env: e.env, run: r}
	if last := journal.history.last.Progress; last != nil {
		r.board.done = last.Done
	}
	return r, nil
}
