package chaos

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/journal"
)

var record = flag.Bool("record", false, "store a journal for each job that has none in the current format")

// TestStoredJournalsOpenAndResume holds journals of released formats, which are never rewritten.
// Each must load whole, and its plan alone must run to the end in the world that it was made in.
func TestStoredJournalsOpenAndResume(t *testing.T) {
	for _, tr := range trials {
		// The first and the last kind differ in who makes the machines, and so in what is journalled.
		for _, kind := range slices.Compact([]string{tr.kinds[0], tr.kinds[len(tr.kinds)-1]}) {
			tr.checkStored(t, kind)
		}
	}
}

func (tr trial) checkStored(t *testing.T, kind string) {
	world := tr.scenario(1, kind, &dice{rand: rand.New(rand.NewPCG(1, 0))})
	name := tr.name + "-" + kind + ".jsonl"
	current := filepath.Join("testdata", "journals", "v"+strconv.Itoa(journal.Version), name)
	if _, err := os.Stat(current); errors.Is(err, fs.ErrNotExist) && *record {
		rig.Run(t, world, func(t *testing.T, r *rig.Rig) { copyJournal(t, r.Succeed(tr.prepare(t, r)).Journal, current, false) })
	}
	stored, err := filepath.Glob(filepath.Join("testdata", "journals", "v*", name))
	if rig.Must(t, err); len(stored) == 0 {
		t.Errorf("%s is missing; run this test with -record", current)
	}
	for _, path := range stored {
		t.Run(path, func(t *testing.T) {
			rig.Run(t, world, func(t *testing.T, r *rig.Rig) {
				tr.prepare(t, r)
				jobs := filepath.Join(r.Options.StateDir, "jobs")
				copyJournal(t, path, filepath.Join(jobs, "whole.jsonl"), false)
				r.Expect(r.Status("whole"), ops.StateSucceeded)
				id := storedID(t, path)
				copyJournal(t, path, filepath.Join(jobs, id+".jsonl"), true)
				r.Expect(r.Resume(id), ops.StateSucceeded)
				tr.checkEnd(t, r)
			})
		})
	}
}

func storedID(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	rig.Must(t, err)
	var first journal.Record
	rig.Must(t, json.NewDecoder(bytes.NewReader(data)).Decode(&first))
	return first.Header.ID
}

func copyJournal(t *testing.T, from, to string, planOnly bool) {
	data, err := os.ReadFile(from)
	rig.Must(t, err)
	if planOnly {
		data = data[:bytes.IndexByte(data, '\n')+1]
	}
	rig.Must(t, os.MkdirAll(filepath.Dir(to), 0o755))
	rig.Must(t, os.WriteFile(to, data, 0o644))
}
