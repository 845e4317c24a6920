package journal

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
)

// Write is an intent with what became of it.
type Write struct {
	Intent
	Scope   string
	Time    time.Time
	Outcome *Outcome // nil if the job stopped before the answer
}

// Accepted reports whether the write is known to have been taken.
func (w Write) Accepted() bool { return w.Outcome != nil && w.Outcome.Fault == nil }

// Unclear reports whether only a fresh read can tell if the write took effect.
func (w Write) Unclear() bool {
	return w.Outcome == nil || w.Outcome.Fault != nil && w.Outcome.Fault.Unclear()
}

// MayHaveChanged reports whether the write may have changed anything. One that got past the
// checks of access may have, even if it failed: a create can leave a failed machine.
func (w Write) MayHaveChanged() bool {
	turnedAway := []model.FaultClass{model.FaultForbidden, model.FaultLogin, model.FaultThrottled, model.FaultLocked, model.FaultDenied, model.FaultReadOnly}
	return !w.Inert && (w.Outcome == nil || w.Outcome.Fault == nil || !slices.Contains(turnedAway, w.Outcome.Fault.Class))
}

type writeKey struct {
	scope  string
	action Action
	target string
}

type factKey struct{ scope, name string }

// History is what a journal's records add up to. It is not safe for concurrent use.
type History struct {
	Header     *Header
	Started    time.Time
	Last       StateChange
	Changed    time.Time // when Last was recorded
	Cancelling bool
	Controls   []Control
	Writes     []*Write // by Seq, from 1
	Log        []LogLine
	Turns

	readPlan PlanReader
	facts    map[factKey]map[string]json.RawMessage
	latest   map[writeKey]*Write
	open     map[int]*Write // those with no outcome, and no line in Log, by Seq
	position Position       // after the last whole line
	lines    int
}

// A PlanReader decodes the plan in a header, and returns the command line that it came from.
type PlanReader func(*Header) (command string, err error)

// NewHistory makes an empty History.
func NewHistory(readPlan PlanReader) *History {
	return &History{readPlan: readPlan, facts: map[factKey]map[string]json.RawMessage{}, latest: map[writeKey]*Write{}, open: map[int]*Write{}}
}

// Facts holds a scope's values of one fact, by key.
func (h *History) Facts(scope, name string) map[string]json.RawMessage {
	return h.facts[factKey{scope, name}]
}

// Latest is a scope's last write with that action and target. If there is none, its Seq is 0.
func (h *History) Latest(scope string, action Action, target string) Write {
	return *cmp.Or(h.latest[writeKey{scope, action, target}], &Write{})
}

// Update adds the records that the job's journal has gained. It starts over if the journal was replaced or cut short.
func (h *History) Update(store Store, id string) error {
	data, start, err := store.Read(id, h.position)
	if err != nil {
		return err
	}
	if start.Offset != h.position.Offset {
		*h = *NewHistory(h.readPlan)
	}
	h.position = start
	if err := h.read(data); err != nil {
		return fmt.Errorf("journal %s %w", store.Name(id), err)
	}
	return nil
}

// read stops before a last line with no end: its write was cut short, or is still under way.
func (h *History) read(data []byte) error {
	for line := range bytes.Lines(data[:bytes.LastIndexByte(data, '\n')+1]) {
		var record Record
		err := json.Unmarshal(line, &record)
		if record.Version > Version {
			return fmt.Errorf("has format version %d, and this fleettui reads up to %d; it was left untouched, so open it with a newer fleettui",
				record.Version, Version)
		}
		if err == nil {
			err = h.apply(record)
		}
		if err != nil {
			return fmt.Errorf("is corrupt at line %d (%w); it was left untouched, so mend that line or move the file away", h.lines+1, err)
		}
		h.position.Offset += int64(len(line))
		h.lines++
	}
	if h.Header == nil {
		return errors.New("is corrupt: it has no whole line; it was left untouched, so move it away to clear this message")
	}
	return nil
}

func (h *History) apply(record Record) (err error) {
	if (h.Header == nil) != (record.Header != nil) {
		return errors.New("the job's header must come first, and once")
	}
	var answered Intent
	var command string
	switch {
	case record.Header != nil:
		if record.Version < 1 || record.Header.ID == "" || record.Header.Plan == nil || string(record.Header.Plan) == "null" {
			return errors.New("the header lacks its version, ID or plan")
		}
		if command, err = h.readPlan(record.Header); err != nil {
			return err
		}
		h.Header, h.Started, h.Changed = record.Header, record.Time, record.Time
		h.Last.State = StateInterrupted
	case record.Intent != nil:
		if record.Intent.Seq != len(h.Writes)+1 {
			return fmt.Errorf("write %d follows write %d", record.Intent.Seq, len(h.Writes))
		}
		write := &Write{Intent: *record.Intent, Time: record.Time, Scope: record.Scope}
		h.Writes = append(h.Writes, write)
		h.latest[writeKey{record.Scope, write.Action, write.Target}], h.open[write.Seq] = write, write
	case record.Outcome != nil:
		if record.Outcome.Seq < 1 || record.Outcome.Seq > len(h.Writes) {
			return fmt.Errorf("it answers write %d, which is not there", record.Outcome.Seq)
		}
		write := h.Writes[record.Outcome.Seq-1]
		write.Outcome, answered = record.Outcome, write.Intent
		delete(h.open, write.Seq)
	case record.Fact != nil:
		h.applyFact(factKey{record.Scope, record.Fact.Name}, record.Fact)
	case record.Control != nil:
		h.Controls = append(h.Controls, *record.Control)
		h.Cancelling = h.Cancelling || record.Control.Verb == VerbCancel
	case record.Change != nil:
		if !record.Change.State.known() {
			return fmt.Errorf("%q is not a job state", record.Change.State)
		}
		h.Last, h.Changed = *record.Change, record.Time
	case record.Log == "":
		return errors.New("it is no known type of record")
	}
	h.noteTurn(record)
	if record.Change != nil || record.Import != nil { // their process has died
		h.Log = append(h.Log, h.Unanswered()...)
		clear(h.open)
	}
	// A PDB refuses evictions again and again while a drain waits. The pod's step shows that, so the log need not.
	if record.Outcome != nil && record.Outcome.Fault != nil && record.Outcome.Fault.Class == model.FaultBudget {
		return nil
	}
	if text := record.describe(answered, command); text != "" {
		h.Log = append(h.Log, LogLine{Seq: len(h.Log) + 1, Time: record.Time, Text: text})
	}
	return nil
}

// Unanswered continues Log with a line for each write that has no outcome so far.
func (h *History) Unanswered() (lines []LogLine) {
	for _, seq := range slices.Sorted(maps.Keys(h.open)) {
		write := h.open[seq]
		text := Record{Scope: write.Scope, Outcome: &Outcome{}}.describe(write.Intent, "") + " (may have been sent; no answer is recorded)"
		lines = append(lines, LogLine{Seq: len(h.Log) + len(lines) + 1, Time: write.Time, Text: text})
	}
	return lines
}

func (h *History) applyFact(key factKey, entry *FactEntry) {
	if entry.Value == nil {
		delete(h.facts[key], entry.Key)
		return
	}
	if h.facts[key] == nil {
		h.facts[key] = map[string]json.RawMessage{}
	}
	h.facts[key][entry.Key] = entry.Value
}
