// Package journal keeps the durable record of each job: one line of JSON for every
// intent, outcome, fact, control and change of state.
//
// A History adds the records up, a Writer appends to them, and a Store holds the bytes.
// FileStore is the Store in the state directory. The JSON is a stored format.
package journal

import (
	"context"
	"fmt"
)

// Store holds journals, and connects the process that runs a job with those that watch and steer it.
// It is safe for concurrent use. A job with no journal is fs.ErrNotExist.
type Store interface {
	// Location identifies the store in the Leases of its jobs.
	Location() string
	// Name says where a job's journal is, for people.
	Name(id string) string
	IDs() ([]string, error)
	// Create stores a journal's first line durably, whole or not at all.
	Create(id string, line []byte) error
	// Read returns the journal from a position on, and that position. If the journal has been
	// replaced or cut short since, it returns all of it, and a position with offset 0.
	Read(id string, from Position) ([]byte, Position, error)
	Remove(id string) error

	// Lock takes a job for this process, even before Create. It returns nil if another has the job.
	Lock(id string) (Lock, error)
	// Locked reports whether any process has the job.
	Locked(id string) bool
	// Released reports whether a run of the job, on this machine and with its store at location, has
	// provably ended. The caller has the job locked in this store.
	Released(location, id string) bool

	// Post leaves a control for the process that has the job. It returns true once that has
	// taken it. If the process lets go of the job or ctx ends first, it withdraws the control.
	Post(ctx context.Context, id string, control Control) (bool, error)
	// Progress is what the job last gave to Lock.SetProgress, or nil.
	Progress(id string) []byte
}

// Position is a place in a journal. Its zero value is the start.
type Position struct {
	Offset int64
	Token  any // the Store's own, to tell this journal from one that replaces it
}

// Lock is one process's sole right to a job, until Close. A Writer makes the first four calls.
type Lock interface {
	// Open readies the journal for Append, and drops whatever follows its first size bytes.
	Open(size int64) error
	// Append adds a line, which survives the death of the process.
	Append(line []byte) error
	// Sync makes the lines so far survive the loss of the machine. It may run beside Append and Check.
	Sync() error
	// Check returns a *LostError if the next reader would not find exactly the lines written so far.
	Check() error

	// Poll hands the posted controls to receive, oldest first, and keeps those that it fails.
	// The running job calls it several times a second.
	Poll(receive func(Control) error)
	// SetProgress shows the job's progress to other processes, or with nil removes it.
	// Only a display depends on it, so it reports no error.
	SetProgress(progress []byte)
	Close()
}

// LostError says that a running job's journal is no longer what the job has written.
type LostError struct {
	Name   string
	What   string // happened to it
	Remedy string
	Shared bool // another process may be running the job
}

func (e *LostError) Error() string {
	return fmt.Sprintf("its journal %s was %s, so the job stopped before its next write; %s", e.Name, e.What, e.Remedy)
}
