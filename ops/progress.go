package ops

import (
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
)

// Progress is what a job's pane shows. Its text is safe for a terminal.
type Progress struct {
	Done    int           `json:"done"`
	Total   int           `json:"total"`
	Left    time.Duration `json:"left,omitempty"` // an estimate; 0 if there is none yet
	Summary string        `json:"summary,omitempty"`
	Holds   []Hold        `json:"holds,omitempty"`
	Gauges  []Gauge       `json:"gauges,omitempty"`
	Steps   []Step        `json:"steps,omitempty"`  // each followed by its children
	Table   *Table        `json:"table,omitempty"`  // shown in the pane
	Report  *Table        `json:"report,omitempty"` // the result, for export

	// StageEnded is the stage, from 1, after which the job now waits. It is 0 while a stage is under way.
	StageEnded int `json:"stageEnded,omitempty"`
	// Unavailable lists the controls that would do nothing now, so that no display offers them.
	Unavailable []Verb `json:"unavailable,omitempty"`
}

// Hold is something that the job, or one scope of it, waits on.
type Hold struct {
	Reason   string    `json:"reason"`
	Until    time.Time `json:"until,omitzero"`
	Frozen   bool      `json:"frozen,omitempty"`   // it sends no write meanwhile
	Approval bool      `json:"approval,omitempty"` // an approve control ends it
}

// Gauge is the use of a bound, such as surge 3/4.
type Gauge struct {
	Name  string `json:"name"`
	Value int    `json:"value"`
	Limit int    `json:"limit"`
}

// StepState is how a step stands.
type StepState string

// The states of a step.
const (
	StepPending StepState = "pending"
	StepActive  StepState = "active"
	StepBlocked StepState = "blocked" // it may need the user
	StepDone    StepState = "done"
	StepFailed  StepState = "failed"
	StepSkipped StepState = "skipped"
)

// Over reports whether the step has ended, well or not.
func (s StepState) Over() bool { return s == StepDone || s == StepFailed || s == StepSkipped }

// Step is the state of one target.
type Step struct {
	Scope  string    `json:"scope,omitempty"`  // set by the job
	Parent string    `json:"parent,omitempty"` // the Target of a step that has no parent itself
	Target string    `json:"target"`
	Key    string    `json:"-"` // identifies a step whose Target changes
	State  StepState `json:"state"`
	Stage  string    `json:"stage,omitempty"`  // one word, such as draining
	Detail string    `json:"detail,omitempty"` // what it waits on, or why it ended as it did
	Since  time.Time `json:"since,omitzero"`   // set by the job when Stage or State changes
	Until  time.Time `json:"until,omitzero"`   // for a countdown
	// Offer is the control that would unblock it: skip or bypass, with this Target.
	Offer Verb `json:"offer,omitempty"`
	// Budget is the PodDisruptionBudget that a pod waits on, as namespace/name; several, comma-separated, if they overlap.
	Budget string `json:"budget,omitempty"`
}

// Table is rows of text under headings.
type Table struct {
	Columns []string   `json:"columns"`
	Rows    [][]string `json:"rows"`
}

// Frozen is why the job sends no write, or "".
func (p Progress) Frozen() string {
	if at := slices.IndexFunc(p.Holds, func(h Hold) bool { return h.Frozen }); at >= 0 {
		return p.Holds[at].Reason
	}
	return ""
}

// Blocked reports whether the job may need the user.
func (p Progress) Blocked() bool {
	return slices.ContainsFunc(p.Holds, func(h Hold) bool { return h.Frozen || h.Approval }) ||
		slices.ContainsFunc(p.Steps, func(s Step) bool { return s.State == StepBlocked })
}

func (t Table) cleaned() *Table {
	clean := &Table{Columns: t.Columns, Rows: make([][]string, len(t.Rows))}
	for i, row := range t.Rows {
		for _, cell := range row {
			clean.Rows[i] = append(clean.Rows[i], model.Clean(cell))
		}
	}
	return clean
}
