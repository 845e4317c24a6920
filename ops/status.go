package ops

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/journal"
	"github.com/fleettui/fleettui/ops/mirror"
)

// Status is a job at one moment.
type Status struct {
	ID        string    `json:"id"`
	Kind      Kind      `json:"kind"`
	State     State     `json:"state"`
	Title     string    `json:"title"`
	Operator  string    `json:"operator"` // who ran it last
	StartedBy string    `json:"startedBy,omitempty"`
	Started   time.Time `json:"started"`
	Changed   time.Time `json:"changed"` // when it came to its state
	Error     string    `json:"error,omitempty"`
	Refused   bool      `json:"refused,omitempty"` // it failed before it changed anything
	Undoing   bool      `json:"undoing,omitempty"`
	Pools     []string  `json:"pools,omitempty"` // those whose size it changes
	Journal   string    `json:"journal"`
	Progress  Progress  `json:"progress"`
	Result    *Result   `json:"result"` // nil unless the job has come to an end and read the fleet

	Owned bool `json:"-"` // some process is running it, or holding it paused
	Local bool `json:"-"` // and it is this one
	// JournalLost says that the journal is not what the job wrote, so Error has the way on.
	JournalLost bool `json:"-"`
	// Remote says that this was read from a cluster, and Foreign that no journal of the job is here.
	// Only a TakeOver resumes or cancels a foreign job.
	Remote, Foreign bool `json:"-"`
	// Elsewhere says that another machine had the job when the journal here last caught up.
	Elsewhere bool `json:"-"`
	AwaitsPod bool `json:"-"` // a Kubernetes Job is to run it, and no pod does
	// Home is set if only a pointer to the journal was read, and is what that says of the journal's cluster.
	Home     *model.ClusterRef `json:"-"`
	Imported bool              `json:"-"` // the journal here has been read from a cluster, so its runs are held to fresh reads

	Transitions []journal.Transition `json:"-"`
	Controls    []Control            `json:"-"`
	Waits       []journal.Wait       `json:"-"`

	Plan     *Plan      `json:"-"`
	Log      []LogLine  `json:"-"`
	Reserved []model.ID `json:"-"` // resources that it is making or cleaning up, as ID.Key gives them
	// Unanswered continues Log with the writes that have no outcome yet. They are in flight, or their process died.
	Unanswered []LogLine `json:"-"`

	atApproval bool                  // an approval would count now
	confirmed  *journal.Confirmation // of the latest import
}

// Listing is every job of a state directory, newest first.
type Listing struct {
	Jobs []Status
	// Unreadable says of each journal that could not be loaded why not.
	Unreadable []error

	skipped []string // the jobs that Unfinished left out of Jobs
	engine  *Engine  // reads those
}

// Find is the job with that ID.
func (l Listing) Find(id string) (Status, bool) {
	if at := slices.IndexFunc(l.Jobs, func(s Status) bool { return s.ID == id }); at >= 0 {
		return l.Jobs[at], true
	}
	if slices.Contains(l.skipped, id) {
		status, err := l.engine.status(id)
		return status, err == nil
	}
	return Status{}, false
}

// decodePlan makes a journal.PlanReader that stores the plan in into.
func decodePlan(into **Plan) journal.PlanReader {
	return func(header *journal.Header) (string, error) {
		*into = &Plan{spec: header.Spec}
		err := json.Unmarshal(header.Plan, *into)
		return CommandLine((*into).Command), err
	}
}

// newStatus leaves Journal and Progress to the caller.
func newStatus(h *journal.History, plan *Plan, owned bool) Status {
	status := Status{
		ID: h.Header.ID, Kind: plan.Kind, State: h.Last.State,
		Title: model.Clean(plan.Title), Operator: operatorOf(h), StartedBy: journal.Who(h.Header.Operator, h.Header.Identity),
		Transitions: slices.Clip(h.Transitions), Controls: slices.Clip(h.Controls), Waits: slices.Clip(h.Waits),
		Started: h.Started, Changed: h.Changed, Error: model.Clean(h.Last.Error), Refused: h.Last.Refused,
		Pools: h.Header.Pools, Plan: plan, Log: slices.Clip(h.Log), Result: decodeResult(h.Last.Result),
	}
	if status.State.Final() {
		return status
	}
	status.Owned, status.Undoing = owned, h.Cancelling
	status.Unanswered, status.atApproval = h.Unanswered(), len(h.Facts("", string(approvalFact))) > 0
	if h.Import != nil {
		status.confirmed = h.Import.Confirmed
	}
	if status.State == StateRunning && !owned {
		status.State = StateInterrupted
	}
	for key := range h.Facts("", string(reservedFact)) {
		status.Reserved = append(status.Reserved, model.ID(key))
	}
	return status
}

func operatorOf(h *journal.History) string {
	return cmp.Or(h.Runner.Who, journal.Who(h.Header.Operator, h.Header.Identity))
}

// decodeProgress reads the first of its arguments that is there and sound. Only a display depends on it.
func decodeProgress(encoded ...[]byte) Progress {
	for _, data := range encoded {
		var progress Progress
		if json.Unmarshal(data, &progress) == nil {
			return progress
		}
	}
	return Progress{}
}

const followEvery = 100 * time.Millisecond

// Jobs lists the jobs of the state directory. It reads only what their journals have gained.
func (e *Engine) Jobs() Listing { return e.list(false) }

// Unfinished is Jobs for a plan, which old journals must not slow. It may leave out the
// jobs that succeeded or were cancelled, though Find still finds them.
func (e *Engine) Unfinished() Listing { return e.list(true) }

func (e *Engine) list(skipEnded bool) Listing {
	var listing Listing
	ids, err := e.ids()
	if err != nil {
		listing.Unreadable = append(listing.Unreadable, fmt.Errorf("the jobs folder cannot be read: %w; mend its permissions or choose another --state-dir", err))
	}
	for _, id := range ids {
		if skipEnded && !journal.Ended(e.store, id).IsZero() {
			listing.skipped, listing.engine = append(listing.skipped, id), e
			continue
		}
		switch status, err := e.status(id); {
		case err == nil:
			listing.Jobs = append(listing.Jobs, status)
		case !errors.Is(err, fs.ErrNotExist):
			listing.Unreadable = append(listing.Unreadable, err)
		}
	}
	listing.sort()
	return listing
}

func (l Listing) sort() {
	slices.SortFunc(l.Jobs, func(a, b Status) int { return cmp.Or(b.Started.Compare(a.Started), cmp.Compare(a.ID, b.ID)) })
}

// ids lists the journals, and the jobs of this process, which may have lost theirs.
func (e *Engine) ids() ([]string, error) {
	ids, err := e.store.IDs()
	e.mu.Lock()
	defer e.mu.Unlock()
	ids = slices.AppendSeq(slices.AppendSeq(ids, maps.Keys(e.runs)), maps.Keys(e.unrecorded))
	slices.Sort(ids)
	return slices.Compact(ids), err
}

// ErrNoJob is in the chain of Status's error for an ID that matches none.
var ErrNoJob = errors.New("there is no job")

func matchesID(id, part string) bool { return part != "" && strings.Contains(id, part) }

// Status finds a job by its ID, or by a part of it that no other has. It also knows what has been read from the clusters.
func (e *Engine) Status(id string) (Status, error) {
	ids, err := e.ids()
	for _, shared := range e.team.ids() {
		if mirror.ValidID(shared) {
			ids = model.AppendNew(ids, shared)
		}
	}
	if slices.Contains(ids, id) {
		return e.teamStatus(id)
	}
	if err != nil {
		return Status{}, err
	}
	ids = slices.DeleteFunc(ids, func(known string) bool { return !matchesID(known, id) })
	switch len(ids) {
	case 0:
		return Status{}, &UsageError{fmt.Sprintf("there is no job %q in %s, nor in the clusters that were read; `fleettui get jobs --all` lists them", id, e.env.StateDir), ErrNoJob}
	case 1:
		return e.teamStatus(ids[0])
	}
	return Status{}, Usagef("%q matches several jobs: %s", id, strings.Join(ids, ", "))
}

func (e *Engine) status(id string) (Status, error) {
	e.mu.Lock()
	r, unrecorded := e.runs[id], e.unrecorded[id]
	e.mu.Unlock()
	if r != nil {
		return r.status(), nil
	}
	status, err := e.readStatus(id)
	// Another process may have taken the job further since this one failed to record its end.
	if unrecorded.ID != "" && (err != nil || !status.Owned && !status.Changed.After(unrecorded.Changed)) {
		return unrecorded, nil
	}
	return status, err
}

// storedJob is what has been read so far of a job that this process does not have.
type storedJob struct {
	history *journal.History
	plan    *Plan
	status  Status
}

func (e *Engine) readStatus(id string) (Status, error) {
	e.readMu.Lock()
	defer e.readMu.Unlock()
	job := e.read[id]
	if job == nil {
		job = &storedJob{}
		job.history, e.read[id] = journal.NewHistory(decodePlan(&job.plan)), job
	}
	if job.status.State.Final() {
		return job.status, nil
	}
	// The lock is probed before the read and after it: a job that ends in between
	// has written its end, and one that starts in between is not interrupted.
	owned := e.store.Locked(id)
	if err := job.history.Update(e.store, id); err != nil {
		delete(e.read, id)
		return Status{}, err
	}
	plan := job.plan
	if job.history.Import != nil {
		plan = bound(plan, job.history)
	}
	status := newStatus(job.history, plan, owned || e.store.Locked(id))
	status.ID, status.Journal = id, e.store.Name(id)
	var shared []byte
	if job.history.Last.State == StateRunning {
		shared = e.store.Progress(id)
	}
	status.Progress = decodeProgress(shared, job.history.Last.Progress)
	if !status.Owned {
		status.Progress.Left, status.Progress.Holds = 0, nil
	}
	if job.history.Import != nil {
		status.Imported = true
		distrust(&status)
	}
	if runner := model.Clean(job.history.Elsewhere); runner != "" && !status.Owned && status.State == StateInterrupted {
		status.State, status.Elsewhere = StateRunning, true
		status.Progress.Summary = runner + " was running it at the last look; `fleettui get jobs --all` reads how it stands"
	}
	job.status = status
	return status, nil
}

// Follow calls show as the job goes on, and returns its status once no process has it.
func (e *Engine) Follow(ctx context.Context, id string, show func(Status)) (Status, error) {
	status, err := e.Status(id)
	for err == nil {
		if status.Remote {
			return e.followShared(ctx, status, show)
		}
		show(status)
		if !status.Owned {
			break
		}
		if err = e.awaitNextLook(ctx, status.ID); err == nil {
			id = status.ID
			status, err = e.statusAfter(status)
		}
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("the journal of job %s was deleted or moved, so its process stops before its next write, and says what is left: %w", id, err)
		}
	}
	return status, err
}

// statusAfter ends with this process's own run, even if another process has since taken the job.
func (e *Engine) statusAfter(last Status) (Status, error) {
	status, err := e.status(last.ID)
	e.mu.Lock()
	defer e.mu.Unlock()
	if end, unrecorded := e.unrecorded[last.ID]; unrecorded && last.Local {
		return end, nil
	}
	if end, overtaken := e.overtaken[last.ID]; overtaken && last.Local {
		return end, nil
	}
	return status, err
}

// awaitNextLook waits between two looks at a job, but no longer than a job of this process lasts.
func (e *Engine) awaitNextLook(ctx context.Context, id string) error {
	var ended <-chan struct{}
	if r := e.local(id); r != nil {
		ended = r.closed
	}
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-ended:
	case <-time.After(followEvery):
	}
	return nil
}

// Prune deletes the journals of jobs that succeeded or were cancelled longer
// ago than maxAge, but keeps the newest keep of them. Any other journal stays.
func (e *Engine) Prune(maxAge time.Duration, keep int) error {
	// A change prunes before it starts, so the journals are read only if one may be due.
	ids, _ := e.ids() // with none listed, none is deleted
	if len(ids) <= keep || !slices.ContainsFunc(ids, func(id string) bool {
		if ended := journal.Ended(e.store, id); !ended.IsZero() {
			return time.Since(ended) > maxAge
		}
		status, _ := e.status(id)
		return status.State.Final()
	}) {
		return nil
	}
	var errs []error
	for _, job := range e.Jobs().Jobs {
		if !job.State.Final() {
			continue
		}
		if keep--; keep < 0 && time.Since(job.Changed) > maxAge {
			errs = append(errs, e.store.Remove(job.ID))
		}
	}
	return errors.Join(errs...)
}
