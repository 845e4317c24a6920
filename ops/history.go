package ops

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/fleettui/fleettui/model"
)

// Write is an intent with what became of it.
type Write struct {
	Intent
	Time    time.Time
	Outcome *Outcome // nil if the job stopped before the answer

	scope string
}

// Accepted reports whether the write is known to have been taken.
func (w Write) Accepted() bool { return w.Outcome != nil && w.Outcome.Fault == nil }

// Unclear reports whether only a fresh read can tell if the write took effect.
func (w Write) Unclear() bool {
	return w.Outcome == nil || w.Outcome.Fault != nil && w.Outcome.Fault.Unclear()
}

type writeKey struct {
	scope  string
	action Action
	target string
}

type factKey struct{ scope, name string }

// history is what a journal's records add up to.
type history struct {
	header     *Header
	started    time.Time
	last       StateChange
	changed    time.Time
	cancelling bool
	controls   []Control
	facts      map[factKey]map[string]json.RawMessage
	writes     []*Write // by Seq, from 1
	latest     map[writeKey]*Write
	log        []LogLine

	size  int64 // of the whole lines read
	lines int
	file  os.FileInfo // that they were read from
}

func newHistory() *history {
	return &history{facts: map[factKey]map[string]json.RawMessage{}, latest: map[writeKey]*Write{}}
}

// readFile adds the lines that the journal has gained.
func (h *history) readFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if h.file, err = file.Stat(); err != nil {
		return err
	}
	if _, err := file.Seek(h.size, io.SeekStart); err != nil {
		return err
	}
	if err := h.read(file); err != nil {
		return fmt.Errorf("journal %s %w", path, err)
	}
	return nil
}

// outdated reports whether the journal was replaced or cut short since it was read.
func (h *history) outdated(path string) bool {
	if h.last.State.Final() {
		return false
	}
	now, err := os.Stat(path)
	return err == nil && (!os.SameFile(now, h.file) || now.Size() < h.size)
}

// read stops before a last line with no end: its write was cut short, or is still under way.
func (h *history) read(source io.Reader) error {
	reader := bufio.NewReader(source)
	for {
		line, err := reader.ReadBytes('\n')
		if errors.Is(err, io.EOF) && h.header != nil {
			return nil
		}
		if errors.Is(err, io.EOF) {
			return errors.New("is corrupt: it has no whole line; it was left untouched, so move it away to clear this message")
		}
		if err != nil {
			return fmt.Errorf("cannot be read: %w", err)
		}
		var record Record
		err = json.Unmarshal(line, &record)
		if record.Version > JournalVersion {
			return fmt.Errorf("has format version %d, and this fleettui reads up to %d; it was left untouched, so open it with a newer fleettui",
				record.Version, JournalVersion)
		}
		if err == nil {
			err = h.apply(record)
		}
		if err != nil {
			return fmt.Errorf("is corrupt at line %d (%w); it was left untouched, so mend that line or move the file away", h.lines+1, err)
		}
		h.size += int64(len(line))
		h.lines++
	}
}

func (h *history) apply(record Record) error {
	if (h.header == nil) != (record.Header != nil) {
		return errors.New("the job's header must come first, and once")
	}
	var answered Intent
	switch {
	case record.Header != nil:
		if record.Version < 1 || record.Header.ID == "" || record.Header.Plan == nil {
			return errors.New("the header lacks its version, ID or plan")
		}
		h.header, h.started, h.changed = record.Header, record.Time, record.Time
		h.header.Plan.spec = h.header.Spec
		h.last.State = StateInterrupted
	case record.Intent != nil:
		if record.Intent.Seq != len(h.writes)+1 {
			return fmt.Errorf("write %d follows write %d", record.Intent.Seq, len(h.writes))
		}
		write := &Write{Intent: *record.Intent, Time: record.Time, scope: record.Scope}
		h.writes = append(h.writes, write)
		h.latest[writeKey{record.Scope, write.Action, write.Target}] = write
	case record.Outcome != nil:
		if record.Outcome.Seq < 1 || record.Outcome.Seq > len(h.writes) {
			return fmt.Errorf("it answers write %d, which is not there", record.Outcome.Seq)
		}
		write := h.writes[record.Outcome.Seq-1]
		write.Outcome, answered = record.Outcome, write.Intent
	case record.Fact != nil:
		h.applyFact(factKey{record.Scope, record.Fact.Name}, record.Fact)
	case record.Control != nil:
		h.controls = append(h.controls, *record.Control)
		h.cancelling = h.cancelling || record.Control.Verb == VerbCancel
	case record.Change != nil:
		if !record.Change.State.known() {
			return fmt.Errorf("%q is not a job state", record.Change.State)
		}
		h.last, h.changed = *record.Change, record.Time
	case record.Log == "":
		return errors.New("it is no known type of record")
	}
	// A budget refuses again and again while a drain waits; the pod's step says so once.
	if record.Outcome != nil && record.Outcome.Fault != nil && record.Outcome.Fault.Class == model.FaultBudget {
		return nil
	}
	if text := record.describe(answered); text != "" {
		h.log = append(h.log, LogLine{Seq: len(h.log) + 1, Time: record.Time, Text: text})
	}
	return nil
}

func (h *history) applyFact(key factKey, entry *FactEntry) {
	if entry.Value == nil {
		delete(h.facts[key], entry.Key)
		return
	}
	if h.facts[key] == nil {
		h.facts[key] = map[string]json.RawMessage{}
	}
	h.facts[key][entry.Key] = entry.Value
}

// touched reports whether any write may have taken effect.
func (h *history) touched() bool {
	for _, write := range h.writes {
		if write.Accepted() || write.Unclear() {
			return true
		}
	}
	return false
}
