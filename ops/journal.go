package ops

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/journal"
)

// The stored types that jobs and their callers use. Package journal describes them.
type (
	State   = journal.State
	Verb    = journal.Verb
	Control = journal.Control
	Action  = journal.Action
	Intent  = journal.Intent
	LogLine = journal.LogLine
)

// The states of a job, and the verbs of its controls.
const (
	StateRunning     = journal.StateRunning
	StatePaused      = journal.StatePaused
	StateInterrupted = journal.StateInterrupted
	StateSucceeded   = journal.StateSucceeded
	StateFailed      = journal.StateFailed
	StateCancelled   = journal.StateCancelled

	VerbPause    = journal.VerbPause
	VerbResume   = journal.VerbResume
	VerbCancel   = journal.VerbCancel
	VerbHandover = journal.VerbHandover
	VerbApprove  = journal.VerbApprove
	VerbSkip     = journal.VerbSkip
	VerbSet      = journal.VerbSet
	VerbBypass   = journal.VerbBypass
)

// Fact names a table of typed values that a job keeps in its journal, by key
// and within its scope. Declare one as a constant; the name and T's JSON form
// are a stored format. A value is on disk before any later write is sent.
type Fact[T any] string

// Set records a value, unless it is the one already there.
func (f Fact[T]) Set(job *Job, key string, value T) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return f.record(job, key, encoded)
}

// Clear removes a value.
func (f Fact[T]) Clear(job *Job, key string) error { return f.record(job, key, nil) }

// Get returns a value, and whether there is one.
func (f Fact[T]) Get(job *Job, key string) (value T, ok bool) {
	encoded := f.raw(job, key)
	if encoded == nil {
		return value, false
	}
	return f.decode(job, key, encoded), true
}

// Has reports whether there is a value.
func (f Fact[T]) Has(job *Job, key string) bool {
	_, ok := f.Get(job, key)
	return ok
}

// All returns every value, by key.
func (f Fact[T]) All(job *Job) map[string]T {
	table := journal.View(job.run.journal, func(h *journal.History) map[string]json.RawMessage {
		return maps.Clone(h.Facts(job.scope, string(f)))
	})
	values := make(map[string]T, len(table))
	for key, encoded := range table {
		values[key] = f.decode(job, key, encoded)
	}
	return values
}

func (f Fact[T]) raw(job *Job, key string) json.RawMessage {
	return journal.View(job.run.journal, func(h *journal.History) json.RawMessage { return h.Facts(job.scope, string(f))[key] })
}

func (f Fact[T]) record(job *Job, key string, encoded json.RawMessage) error {
	if bytes.Equal(f.raw(job, key), encoded) {
		return nil
	}
	return job.run.journal.Append(journal.Record{Scope: job.scope, Fact: &journal.FactEntry{Name: string(f), Key: key, Value: encoded}})
}

// decode stops the journal on a value that it cannot read, so that no write rests on a wrong one.
func (f Fact[T]) decode(job *Job, key string, encoded json.RawMessage) (value T) {
	if err := json.Unmarshal(encoded, &value); err != nil {
		_ = job.run.journal.Fail(fmt.Errorf("the journal is corrupt: its %s record for %s is unreadable: %w", string(f), key, err))
	} else if err := job.run.checkFact(encoded, &value); err != nil {
		job.run.abort(job.run.journal.Fail(fmt.Errorf("the journal's %s record goes beyond what was confirmed: %w", string(f), err)))
	}
	return value
}

// Written is the latest write of this scope with that action and target.
func (j *Job) Written(action Action, target string) (journal.Write, bool) {
	write := journal.View(j.run.journal, func(h *journal.History) journal.Write { return h.Latest(j.scope, action, target) })
	return write, write.Seq > 0
}

// Writes lists the writes of this scope and of those within it.
func (j *Job) Writes() []journal.Write {
	return journal.View(j.run.journal, func(h *journal.History) (writes []journal.Write) {
		for _, write := range h.Writes {
			if (&Job{scope: write.Scope}).within(j.scope) {
				writes = append(writes, *write)
			}
		}
		return writes
	})
}

// Touched reports whether this scope may have changed anything.
func (j *Job) Touched() bool {
	return LostWrites.Has(j, "") || slices.ContainsFunc(j.Writes(), journal.Write.MayHaveChanged)
}

// LostWrites is set, under the key "", if the pool's goal record shows a write of the scope that its journal lacks.
const LostWrites Fact[bool] = "lost-writes"

// PoolChanged is the refusal of a job whose plan no longer holds. what says what has changed.
func (j *Job) PoolChanged(pool model.PoolRef, what string) error {
	remedy := "run the command again for a new plan"
	if j.run.root.Touched() {
		remedy = fmt.Sprintf("end this job with fleettui job cancel %s, then plan again", j.ID())
	}
	return Refuse(pool.Subject(), "it has changed since the plan, which no longer holds: "+what, remedy)
}

const reservedFact Fact[bool] = "claim"

// SetReserved keeps sweeps away from resources, or lets them back. A reservation ends when the job succeeds or is undone.
func (j *Job) SetReserved(reserved bool, ids ...model.ID) error {
	var value json.RawMessage
	if reserved {
		value = json.RawMessage("true")
	}
	for _, id := range ids {
		if err := reservedFact.record(j.run.root, string(id.Key()), value); err != nil {
			return err
		}
	}
	return nil
}
