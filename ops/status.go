package ops

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/journal"
)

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
	Reserved    []model.ID `json:"-"` // resources that it is making or cleaning up, as ID.Key gives them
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
		Title: model.Clean(plan.Title), Operator: model.Clean(h.Header.Operator),
		Started: h.Started, Changed: h.Changed, Error: model.Clean(h.Last.Error), Refused: h.Last.Refused,
		Pools: h.Header.Pools, Plan: plan, Log: slices.Clip(h.Log),
	}
	if status.State.Final() {
		return status
	}
	status.Owned, status.Undoing = owned, h.Cancelling
	if status.State == StateRunning && !owned {
		status.State = StateInterrupted
	}
	for key := range h.Facts("", string(reservedFact)) {
		status.Reserved = append(status.Reserved, model.ID(key))
	}
	return status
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
