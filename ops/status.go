package ops

import (
	"maps"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
)

// State is where a job stands.
type State string

// The states. A failed or interrupted job can be resumed or cancelled.
const (
	StateRunning     State = "running"
	StatePaused      State = "paused"
	StateInterrupted State = "interrupted"
	StateSucceeded   State = "succeeded"
	StateFailed      State = "failed"
	StateCancelled   State = "cancelled"
)

// Final reports whether nothing more can happen to the job.
func (s State) Final() bool { return s == StateSucceeded || s == StateCancelled }

func (s State) known() bool {
	return s.Final() || s == StateRunning || s == StatePaused || s == StateInterrupted || s == StateFailed
}

// Status is a job at one moment.
type Status struct {
	ID       string    `json:"id"`
	Kind     Kind      `json:"kind"`
	State    State     `json:"state"`
	Title    string    `json:"title"`
	Operator string    `json:"operator"`
	Started  time.Time `json:"started"`
	Changed  time.Time `json:"changed"` // when it came to its state
	Error    string    `json:"error,omitempty"`
	Refused  bool      `json:"refused,omitempty"` // it failed before it changed anything
	Undoing  bool      `json:"undoing,omitempty"`
	Pools    []string  `json:"pools,omitempty"` // those whose size it changes
	Journal  string    `json:"journal"`
	Progress Progress  `json:"progress"`

	Owned bool `json:"-"` // some process is running it, or holding it paused
	Local bool `json:"-"` // and it is this one
	// JournalLost says that the journal is not what the job wrote, so Error has the way on.
	JournalLost bool       `json:"-"`
	Plan        *Plan      `json:"-"`
	Log         []LogLine  `json:"-"`
	Reserved    []model.ID `json:"-"` // resources that it is making or cleaning up, by Key
}

// Listing is every job of a state directory, newest first.
type Listing struct {
	Jobs []Status
	// Unreadable says of each journal that could not be loaded why not.
	Unreadable []error
}

// Find is the job with that ID.
func (l Listing) Find(id string) (Status, bool) {
	if at := slices.IndexFunc(l.Jobs, func(s Status) bool { return s.ID == id }); at >= 0 {
		return l.Jobs[at], true
	}
	return Status{}, false
}

func (h *history) status(path string, owned bool) Status {
	status := Status{
		ID: h.header.ID, Kind: h.header.Plan.Kind, State: h.last.State,
		Title: model.Clean(h.header.Plan.Title), Operator: model.Clean(h.header.Operator),
		Started: h.started, Changed: h.changed, Error: model.Clean(h.last.Error), Refused: h.last.Refused,
		Pools: h.header.Pools, Journal: path, Plan: h.header.Plan, Log: slices.Clip(h.log),
	}
	if h.last.Progress != nil {
		status.Progress = *h.last.Progress
	}
	if status.State.Final() {
		return status
	}
	status.Owned, status.Undoing = owned, h.cancelling
	if status.State == StateRunning && !owned {
		status.State = StateInterrupted
	}
	for key := range maps.Keys(h.facts[factKey{name: string(reservedFact)}]) {
		status.Reserved = append(status.Reserved, model.ID(key))
	}
	return status
}
