package ops

import (
	"encoding/json"
	"fmt"
	"os"
	"sync"
	"time"
)

// journal appends to the file of a job that this process has locked. After its
// first failure it takes nothing more, so that no action goes unrecorded.
type journal struct {
	file *os.File

	mu      sync.Mutex
	history *history
	written int
	broken  error

	syncMu sync.Mutex
	synced int
}

func openJournal(path string) (*journal, error) {
	past := newHistory()
	if err := past.readFile(path); err != nil {
		return nil, err
	}
	// A torn last line goes, or the next record would be glued to it.
	if err := os.Truncate(path, past.size); err != nil {
		return nil, unwritable(err)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, privateFile)
	if err != nil {
		return nil, unwritable(err)
	}
	return &journal{file: file, history: past}, nil
}

func unwritable(err error) error {
	return fmt.Errorf("the journal cannot be written, so the job takes no further action: %w; free some space or mend the folder's permissions, or choose another --state-dir", err)
}

// append adds a record. It survives the death of the process, but not yet that of the machine.
func (j *journal) append(record Record) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.broken != nil {
		return j.broken
	}
	record.Time = time.Now().UTC()
	if record.Intent != nil {
		record.Intent.Seq = len(j.history.writes) + 1
	}
	line, err := json.Marshal(record)
	if err == nil {
		_, err = j.file.Write(append(line, '\n'))
	}
	if err == nil {
		err = j.history.apply(record)
	}
	if err != nil {
		j.broken = unwritable(err)
	}
	j.written++
	return j.broken
}

// commit appends a record and returns once it is on disk. Callers that arrive together share one sync.
func (j *journal) commit(record Record) error {
	if err := j.append(record); err != nil {
		return err
	}
	mine := j.count()
	j.syncMu.Lock()
	defer j.syncMu.Unlock()
	if j.synced >= mine {
		return nil
	}
	covered := j.count()
	if err := j.file.Sync(); err != nil {
		return j.fail(unwritable(err))
	}
	j.synced = covered
	return nil
}

func (j *journal) count() int {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.written
}

func (j *journal) fail(err error) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.broken == nil {
		j.broken = err
	}
	return j.broken
}

// view reads the history under the journal's lock.
func view[T any](j *journal, read func(*history) T) T {
	j.mu.Lock()
	defer j.mu.Unlock()
	return read(j.history)
}
