package journal

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
)

// Version is the format that this build writes, and the newest that it reads.
const Version = 1

// Record is one line of a journal. Exactly one of the fields after Scope is set.
type Record struct {
	Version int       `json:"version,omitempty"` // on the first line only
	Time    time.Time `json:"time"`
	Scope   string    `json:"scope,omitempty"`

	Header  *Header      `json:"job,omitempty"`
	Intent  *Intent      `json:"intent,omitempty"`
	Outcome *Outcome     `json:"outcome,omitempty"`
	Fact    *FactEntry   `json:"fact,omitempty"`
	Control *Control     `json:"control,omitempty"`
	Change  *StateChange `json:"change,omitempty"`
	Log     string       `json:"log,omitempty"`
	Import  *Import      `json:"import,omitempty"` // only beside Log
}

// Header is the first record. Package ops defines the forms of Plan and Spec.
type Header struct {
	ID       string          `json:"id"`
	Operator string          `json:"operator"`
	Identity string          `json:"identity,omitempty"` // the operator's, in Kubernetes or Azure
	Plan     json.RawMessage `json:"plan"`
	Pools    []string        `json:"pools,omitempty"` // those whose size it changes, as cluster/pool
	Spec     json.RawMessage `json:"spec"`
}

// Action names a type of write, such as "evict" or "put-machines". Each job declares its own.
type Action string

// Intent is a write that is about to be sent.
type Intent struct {
	Seq    int    `json:"seq"` // set by Job.Do
	Action Action `json:"action"`
	Target string `json:"target"`
	Detail string `json:"detail,omitempty"` // for people; nothing is decided from it
	// Inert marks a write that leaves the fleet as it is, such as a trial run whose result Azure stores.
	Inert bool `json:"inert,omitempty"`
}

// Outcome is the answer to the intent with the same Seq.
type Outcome struct {
	Seq int `json:"seq"`
	model.Receipt
	Fault *model.Fault `json:"fault,omitempty"`
}

// FactEntry sets one value of a Fact, or clears it when Value is absent.
type FactEntry struct {
	Name  string          `json:"name"`
	Key   string          `json:"key"`
	Value json.RawMessage `json:"value,omitempty"`
}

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

// StateChange records that the job started, stopped or ended.
type StateChange struct {
	State     State           `json:"state"`
	Operator  string          `json:"operator,omitempty"`
	Identity  string          `json:"identity,omitempty"`
	InCluster bool            `json:"inCluster,omitempty"` // the runner is the job's own pod
	Error     string          `json:"error,omitempty"`
	Refused   bool            `json:"refused,omitempty"`
	Progress  json.RawMessage `json:"progress,omitempty"`
	Result    json.RawMessage `json:"result,omitempty"` // what the job found at its end
}

// Verb is what a control asks for.
type Verb string

// The verbs. The engine acts on the first four; the job reads the rest.
const (
	VerbPause    Verb = "pause"
	VerbResume   Verb = "resume"
	VerbCancel   Verb = "cancel"
	VerbHandover Verb = "handover" // stop, and let go of the job and its Leases
	VerbApprove  Verb = "approve"  // go on to the next stage
	VerbSkip     Verb = "skip"     // leave Target, a machine, alone
	VerbSet      Verb = "set"      // change the limit whose flag is Target to Value
	VerbBypass   Verb = "bypass"   // delete Target, a pod as namespace/name, despite its budget
)

// NeedsProcess reports whether a process must run the job for the verb. The others only have to reach its journal.
func (v Verb) NeedsProcess() bool { return v == VerbResume || v == VerbCancel }

// Control is a user's instruction to a job that has started.
type Control struct {
	Verb     Verb      `json:"verb"`
	Target   string    `json:"target,omitempty"`
	Value    string    `json:"value,omitempty"`
	Scope    string    `json:"scope,omitempty"`    // set by the engine when only that part of the job may act on it
	Operator string    `json:"operator,omitempty"` // set by the engine
	Identity string    `json:"identity,omitempty"` // set by the engine
	Time     time.Time `json:"time,omitzero"`      // set by the engine
	ID       string    `json:"id,omitempty"`       // set by the engine on one that goes through a cluster
}

// LogLine is a line of a job's log, already safe for a terminal.
type LogLine struct {
	Seq  int       `json:"seq"` // its place in the log, from 1
	Time time.Time `json:"time"`
	Text string    `json:"text"`
}

// actionWords has the log's words for the actions whose stored names would mislead.
var actionWords = map[Action]string{"mark": "annotate or taint", "unmark": "release", "record-goal": "record"}

// describe words a record for the log, or gives "" for one that only the job reads.
// answered is the intent of an outcome, and command the command line of a header.
func (r Record) describe(answered Intent, command string) string {
	var words []string
	switch {
	case r.Header != nil:
		words = []string{r.Header.Operator, "planned:", command}
	case r.Outcome != nil:
		words = []string{cmp.Or(actionWords[answered.Action], string(answered.Action)), answered.Target, answered.Detail}
		requestID := r.Outcome.RequestID
		if fault := r.Outcome.Fault; fault != nil {
			words, requestID = append(words, "failed:", fault.Error()), fault.RequestID
		}
		if requestID != "" {
			words = append(words, fmt.Sprintf("(request %s)", requestID))
		}
	case r.Control != nil:
		words = []string{r.Control.Operator, "asked:", string(r.Control.Verb), r.Control.Target, r.Control.Value}
		if r.Control.Scope != "" {
			words = append(words, "in", ScopeLabel(r.Control.Scope))
		}
		if r.Control.Identity != "" {
			words = append(words, "(as "+r.Control.Identity+")")
		}
	case r.Change != nil && r.Change.Error != "":
		words = []string{string(r.Change.State) + ":", r.Change.Error}
	case r.Change != nil:
		words = []string{string(r.Change.State)}
	case r.Log != "":
		words = []string{r.Log}
	default:
		return ""
	}
	if r.Scope != "" {
		words = append([]string{ScopeLabel(r.Scope) + ":"}, words...)
	}
	return strings.Join(strings.Fields(model.Clean(strings.Join(words, " "))), " ")
}

var scopeWords = strings.NewReplacer("/@", " control plane to ", "@", " to ")

// versionedScope matches a step of a cluster's upgrade: far/@1.33 for the control plane, and far/apps@1.33 for a pool.
var versionedScope = regexp.MustCompile(`/?@\d+\.\d+(\.\d+)?( |$)`)

// ScopeLabel is a scope's stored name as a person reads it.
func ScopeLabel(scope string) string {
	if !strings.Contains(scope, "@") {
		return scope
	}
	return versionedScope.ReplaceAllStringFunc(scope, scopeWords.Replace)
}
