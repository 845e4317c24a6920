package ops

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"
)

// journal appends to the file of a job that this process has locked. After its
// first failure it takes nothing more, so that no action goes unrecorded.
type journal struct {
	file *os.File
	info os.FileInfo // of the file as it was opened

	mu      sync.Mutex
	history *history
	size    int64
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
	info, err := file.Stat()
	if err != nil {
		_ = file.Close()
		return nil, unwritable(err)
	}
	return &journal{file: file, info: info, history: past, size: past.size}, nil
}

// JournalLostError says that a running job's journal is no longer the file that the job has written.
type JournalLostError struct {
	Path   string
	What   string // happened to it
	Remedy string
	shared bool // another process may be running the job
}

func (e *JournalLostError) Error() string {
	return fmt.Sprintf("its journal %s was %s, so the job stopped before its next write; %s", e.Path, e.What, e.Remedy)
}

// check fails, for good, once a record would not be found by whoever reads the journal next.
func (j *journal) check() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.checkLocked()
}

func (j *journal) checkLocked() error {
	if j.broken != nil {
		return j.broken
	}
	const startOver = "what it did stays done, and its cordons, taints and extra machines stay too. " +
		"If the whole journal is still somewhere, resume the job with that --state-dir. " +
		"If not, look at `fleettui get machines`, run `fleettui uncordon --abandoned`, and give the command again"
	lost := &JournalLostError{Path: j.file.Name(), Remedy: startOver}
	switch info, err := os.Stat(lost.Path); {
	case err != nil:
		lost.What = fmt.Sprintf("deleted or moved (%v)", errors.Unwrap(err))
	case !os.SameFile(info, j.info):
		lost.What = "replaced"
	case info.Size() < j.size:
		lost.What = "cut short"
	case info.Size() > j.size:
		lost.What, lost.shared = "added to by another process", true
		lost.Remedy = "see how it stands with `fleettui job show`, and resume or cancel it if no other process is running it"
	default:
		return nil
	}
	j.broken = lost
	return lost
}

func unwritable(err error) error {
	return fmt.Errorf("the journal cannot be written, so the job takes no further action: %w; free some space or mend the folder's permissions, or choose another --state-dir", err)
}

// append adds a record. It survives the death of the process, but not yet that of the machine.
func (j *journal) append(record Record) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if err := j.checkLocked(); err != nil {
		return err
	}
	record.Time = time.Now().UTC()
	if record.Intent != nil {
		record.Intent.Seq = len(j.history.writes) + 1
	}
	line, err := json.Marshal(record)
	if err == nil {
		_, err = j.file.Write(append(line, '\n'))
		j.size += int64(len(line)) + 1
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

// readHistory reads the history under the journal's lock.
func readHistory[T any](j *journal, read func(*history) T) T {
	j.mu.Lock()
	defer j.mu.Unlock()
	return read(j.history)
}
