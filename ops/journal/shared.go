package journal

import (
	"encoding/json"
	"iter"
	"time"

	"github.com/fleettui/fleettui/model"
)

// Import marks the lines before it as read from a cluster, where others may have written anything.
// It comes with a Log, by which older versions take the line.
type Import struct {
	// Clusters are the plan's, under the plan's names, as this machine reaches them.
	Clusters []model.ClusterRef `json:"clusters"`
	// Runner is who was running the job then, if anyone was.
	Runner string `json:"runner,omitempty"`
	// Confirmed is nil on the machine that planned the job, and in its pod.
	Confirmed *Confirmation `json:"confirmed,omitempty"`
}

// Confirmation is what the plan of a take-over showed. Only that of a journal's latest Import counts, which this machine wrote.
type Confirmation struct {
	Time time.Time `json:"time"` // of the plan, by this machine's clock
	// Machines are those that it listed beyond the spec's, as cluster/name.
	Machines []string `json:"machines,omitempty"`
}

// Imported is a journal from a cluster, with the line that says so.
func Imported(data []byte, imported Record) []byte {
	imported.Time = time.Now().UTC()
	line, _ := json.Marshal(imported) // plain data always marshals
	return append(append(data[:len(data):len(data)], line...), '\n')
}

// Parse adds up a whole journal. Its error completes "the journal ...".
func Parse(data []byte, readPlan PlanReader) (*History, error) {
	h := NewHistory(readPlan)
	return h, h.read(data)
}

// Who names a person by the identity that Azure or Kubernetes knows, if that was read, and by user@host.
func Who(operator, identity string) string {
	if identity != "" {
		operator = identity + " (" + operator + ")"
	}
	return model.Clean(operator)
}

// Transition is a change of state, without the progress and the result.
type Transition struct {
	Time      time.Time
	State     State
	Who       string
	Error     string
	InCluster bool
	Imported  bool // the journal came from a cluster since the last
}

// WaitFact names the facts that hold a Wait. A later one with the same key replaces the earlier.
const WaitFact = "report/wait"

// Wait is a time for which the job, or one target, made no progress.
type Wait struct {
	Key    string    `json:"-"`
	Target string    `json:"target,omitempty"`
	Cause  string    `json:"cause"`
	From   time.Time `json:"from"`
	To     time.Time `json:"to,omitzero"` // zero while it lasts, and if the process died
}

// FactValues yields every value of every fact.
func (h *History) FactValues() iter.Seq[json.RawMessage] {
	return func(yield func(json.RawMessage) bool) {
		for _, table := range h.facts {
			for _, value := range table {
				if !yield(value) {
					return
				}
			}
		}
	}
}

// Turns is what a journal says of who has had the job, and what they were told.
type Turns struct {
	Transitions []Transition
	Waits       []Wait
	// Runner is the latest start or resume. It is zero if the job has never run.
	Runner Transition
	// Paused and HandedOver say which controls still stand.
	Paused, HandedOver bool

	// Import is the latest, and ImportedControls how many controls came before it.
	Import           *Import
	ImportedControls int
	// Elsewhere is the Import's Runner, until the state changes here.
	Elsewhere string

	justImported bool
}

// noteTurn adds a record that has been applied.
func (h *History) noteTurn(record Record) {
	switch change := record.Change; {
	case record.Import != nil:
		h.Import, h.ImportedControls, h.Elsewhere = record.Import, len(h.Controls), record.Import.Runner
		h.justImported = true
	case change != nil:
		turn := Transition{record.Time, change.State, Who(change.Operator, change.Identity), model.Clean(change.Error), change.InCluster, h.justImported}
		h.justImported = false
		if h.Transitions, h.Elsewhere = append(h.Transitions, turn), ""; change.State == StateRunning {
			h.Runner = turn
		}
	case record.Control != nil && record.Control.Verb.NeedsProcess():
		h.Paused, h.HandedOver = false, false
	case record.Control != nil:
		h.Paused = h.Paused || record.Control.Verb == VerbPause
		h.HandedOver = h.HandedOver || record.Control.Verb == VerbHandover
	case record.Fact != nil && record.Fact.Name == WaitFact:
		wait := Wait{Key: record.Fact.Key}
		if json.Unmarshal(record.Fact.Value, &wait) == nil { // only the report depends on it
			h.Waits = append(h.Waits, wait)
		}
	}
}
