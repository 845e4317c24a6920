package journal

import (
	"encoding/json"
	"fmt"
	"sync"
	"time"
)

// Create starts a journal.
func Create(store Store, header *Header) error {
	line, err := json.Marshal(Record{Version: Version, Time: time.Now().UTC(), Header: header})
	if err == nil {
		err = store.Create(header.ID, append(line, '\n'))
	}
	if err != nil {
		return unwritable(err)
	}
	return nil
}

// Writer appends to the journal of a job that this process has locked, and is safe for concurrent
// use. After its first failure it takes nothing more, so that no action goes unrecorded.
type Writer struct {
	lock Lock

	mu      sync.Mutex
	history *History
	written int
	broken  error

	syncMu sync.Mutex
	synced int
}

// NewWriter reads a locked job's journal, to add to it.
func NewWriter(store Store, id string, lock Lock, readPlan PlanReader) (*Writer, error) {
	history := NewHistory(readPlan)
	if err := history.Update(store, id); err != nil {
		return nil, err
	}
	// A torn last line goes, or the next record would be glued to it.
	if err := lock.Open(history.position.Offset); err != nil {
		return nil, unwritable(err)
	}
	return &Writer{lock: lock, history: history}, nil
}

// Check fails, for good, once a record would not be found by whoever reads the journal next.
func (w *Writer) Check() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.checkLocked()
}

func (w *Writer) checkLocked() error {
	if w.broken == nil {
		w.broken = w.lock.Check()
	}
	return w.broken
}

func unwritable(err error) error {
	return fmt.Errorf("the journal cannot be written, so the job takes no further action: %w; free some space or mend the folder's permissions, or choose another --state-dir", err)
}

// Append adds a record. It survives the death of the process, but not yet that of the machine.
func (w *Writer) Append(record Record) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.checkLocked(); err != nil {
		return err
	}
	record.Time = time.Now().UTC()
	if record.Intent != nil {
		record.Intent.Seq = len(w.history.Writes) + 1
	}
	line, err := json.Marshal(record)
	if err == nil {
		err = w.lock.Append(append(line, '\n'))
	}
	if err == nil {
		err = w.history.apply(record)
	}
	if err != nil {
		w.broken = unwritable(err)
	}
	w.written++
	return w.broken
}

// Commit appends a record and returns once it is on disk. Callers that arrive together share one sync.
func (w *Writer) Commit(record Record) error {
	if err := w.Append(record); err != nil {
		return err
	}
	mine := w.count()
	w.syncMu.Lock()
	defer w.syncMu.Unlock()
	if w.synced >= mine {
		return nil
	}
	covered := w.count()
	if err := w.lock.Sync(); err != nil {
		return w.Fail(unwritable(err))
	}
	w.synced = covered
	return nil
}

func (w *Writer) count() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.written
}

// Fail stops the Writer for good, and returns its first failure.
func (w *Writer) Fail(err error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.broken == nil {
		w.broken = err
	}
	return w.broken
}

// View reads the Writer's history, which does not change meanwhile.
func View[T any](w *Writer, read func(*History) T) T {
	w.mu.Lock()
	defer w.mu.Unlock()
	return read(w.history)
}
