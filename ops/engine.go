package ops

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/journal"
	"github.com/fleettui/fleettui/ops/mirror"
)

var errReadOnly = Refuse("", "fleettui is in read-only mode", "start it without --readonly, and without readonly in the config")

// Engine plans and runs jobs, and watches and steers those of other processes
// that share its journal.Store. It is safe for concurrent use.
type Engine struct {
	env         *Env
	store       journal.Store
	definitions Definitions
	changed     broadcast
	running     sync.WaitGroup
	ctx         context.Context
	stop        context.CancelFunc

	mu         sync.Mutex
	runs       map[string]*run
	unrecorded map[string]Status // the jobs of ours whose end is not in their journal
	overtaken  map[string]Status // the same, once the cluster's journal has taken the place of ours

	team       team
	identityIn sync.Map // by context

	readMu sync.Mutex
	read   map[string]*storedJob // the journals of jobs that this process does not have
}

// NewEngine makes an engine. It does not touch the store until it is used.
func NewEngine(env Env, store journal.Store, definitions ...Definition) *Engine {
	e := &Engine{
		env: &env, store: store, definitions: definitions,
		runs: map[string]*run{}, unrecorded: map[string]Status{}, overtaken: map[string]Status{}, read: map[string]*storedJob{},
	}
	env.engine = e
	e.ctx, e.stop = context.WithCancel(context.Background())
	return e
}

// Definitions are the kinds of job that the engine has.
func (e *Engine) Definitions() Definitions { return e.definitions }

// Env is the engine's Env, for reads outside any job.
func (e *Engine) Env() *Env { return e.env }

// Changed is closed at the next change to a job that this process runs. Take it
// before reading. The jobs of other processes have to be polled.
func (e *Engine) Changed() <-chan struct{} { return e.changed.next() }

// Start runs a confirmed plan in the background, and returns the job's ID.
func (e *Engine) Start(plan *Plan) (string, error) {
	if plan.takeOver != nil {
		return e.startTakeOver(plan)
	}
	header, err := e.newHeader(plan)
	if err != nil {
		return "", err
	}
	// Lock first, so that nobody sees the new job as interrupted.
	lock, err := e.store.Lock(header.ID)
	if lock == nil {
		return "", cmp.Or(err, fmt.Errorf("job %s exists already; try again", header.ID))
	}
	var r *run
	if err = journal.Create(e.store, header); err == nil {
		r, err = e.open(header.ID, lock)
	}
	if err != nil {
		lock.Close()
		return "", err
	}
	return header.ID, e.launch(r)
}

// Submit journals a confirmed plan without running it, for another process to resume.
func (e *Engine) Submit(plan *Plan) (string, error) {
	if plan.takeOver != nil {
		return plan.takeOver.ID, e.adopt(plan)
	}
	header, err := e.newHeader(plan)
	if err != nil {
		return "", err
	}
	return header.ID, journal.Create(e.store, header)
}

func (e *Engine) newHeader(plan *Plan) (*journal.Header, error) {
	if err := e.CheckWritable(plan.Clusters); err != nil {
		return nil, err
	}
	switch {
	case plan.Refused():
		return nil, plan.Err()
	case plan.Empty() || plan.spec == nil:
		return nil, errors.New("the plan has nothing to do")
	}
	encoded, err := json.Marshal(plan)
	header := &journal.Header{ID: fmt.Sprintf("%s-%s", plan.Kind, Token(6)), Operator: e.env.Operator, Identity: plan.identity, Plan: encoded, Spec: plan.spec}
	for _, pool := range plan.Locks {
		header.Pools = append(header.Pools, pool.String())
	}
	return header, err
}

// launch runs a job that has been opened, or closes it if it cannot.
func (e *Engine) launch(r *run) error {
	id := r.id
	err := e.ctx.Err()
	if err == nil {
		err = r.enter(journal.StateChange{State: StateRunning})
	}
	if err != nil {
		r.close()
		return fmt.Errorf("job %s did not start: %w", id, err)
	}
	e.team.forget(id)
	e.mu.Lock()
	e.runs[id] = r
	delete(e.unrecorded, id)
	delete(e.overtaken, id)
	e.mu.Unlock()
	e.running.Go(func() {
		err := r.work()
		if _, taken := errors.AsType[*mirror.TakenOver](err); taken {
			r.catchUp()
		}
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
	ids := slices.Collect(maps.Keys(e.runs))
	e.mu.Unlock()
	e.stop()
	e.running.Wait()
	return slices.DeleteFunc(ids, func(id string) bool {
		status, err := e.status(id)
		return err != nil || status.State != StateInterrupted
	})
}

func (e *Engine) local(id string) *run {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.runs[id]
}

// open reads the journal of a job whose lock this process has.
func (e *Engine) open(id string, lock journal.Lock) (_ *run, err error) {
	r := &run{
		engine: e, ctx: e.ctx, lock: lock, board: newBoard(e.changed.signal), leases: map[leaseKey]*heldLease{},
		closed: make(chan struct{}), runner: model.Runner{ID: Token(12), Host: e.host(), Folder: e.store.Location()},
	}
	if r.journal, err = journal.NewWriter(e.store, id, mirroredLock{lock, r}, decodePlan(&r.plan)); err != nil {
		return nil, err
	}
	var imported map[string]bool
	status := journal.View(r.journal, func(h *journal.History) Status {
		if h.Header.Operator == e.env.Operator && h.Import == nil {
			r.identity = h.Header.Identity
		}
		if h.Import != nil {
			r.plan, imported = bound(r.plan, h), map[string]bool{}
			for value := range h.FactValues() {
				imported[string(value)] = true
			}
		}
		return newStatus(h, r.plan, true)
	})
	r.id, r.pools, r.undoing, r.board.done = status.ID, status.Pools, status.Undoing, decodeProgress(r.last().Progress).Done
	r.definition, _ = e.definitions.Find(r.plan.Kind) // Send refuses a kind that is not there
	r.root = &Job{Env: e.env, run: r}
	if imported != nil {
		if err := r.confine(status, imported); err != nil {
			return nil, err
		}
	}
	return r, r.prepareSharing()
}

// bound is the plan of an imported journal, with its clusters as this machine reaches them.
func bound(stored *Plan, h *journal.History) *Plan {
	plan := *stored
	cleanStrings(&plan)
	plan.Clusters = h.Import.Clusters
	return &plan
}
