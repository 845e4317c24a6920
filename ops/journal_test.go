package ops

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/ops/statefile"
)

// interrupted leaves a job that has made the first of three writes.
func (f fixture) interrupted() Status {
	engine := f.engine()
	id := f.start(engine, createRequest{Count: 3})
	f.after(stepTime + time.Second)
	engine.Shutdown()
	return f.expect(engine, id, StateInterrupted)
}

func TestTornLastLineIsTolerated(t *testing.T) {
	inBubble(t, func(f fixture) {
		job := f.interrupted()
		whole, err := os.ReadFile(job.Journal)
		f.must(err)
		f.must(os.WriteFile(job.Journal, append(whole, `{"time":"2000-01-01T00:00:00Z","intent":{"se`...), statefile.FileMode))
		engine := f.engine()
		f.send(engine, job.ID, VerbResume)
		f.finish(engine, job.ID, StateSucceeded)
		f.expect(f.engine(), job.ID, StateSucceeded)
		f.expectWrites("0", "1", "2")
	})
}

func TestUnreadableJournalIsReportedAndLeftUntouched(t *testing.T) {
	tests := map[string]func([]byte) []byte{
		"corrupt at line 2": func(b []byte) []byte { return bytes.Replace(b, []byte("\n"), []byte("\nnot json\n"), 1) },
		"format version 2":  func(b []byte) []byte { return bytes.Replace(b, []byte(`"version":1`), []byte(`"version":2`), 1) },
		"no whole line":     func([]byte) []byte { return []byte("junk") },
		"answers write 1":   func(b []byte) []byte { return bytes.Replace(b, []byte(`"intent":`), []byte(`"log":"x","lost":`), 1) },
	}
	for want, damage := range tests {
		inBubble(t, func(f fixture) {
			sound := f.interrupted()
			whole, err := os.ReadFile(sound.Journal)
			f.must(err)
			path, damaged := filepath.Join(filepath.Dir(sound.Journal), "create-broken.jsonl"), damage(whole)
			f.must(os.WriteFile(path, damaged, statefile.FileMode))

			engine := f.engine()
			listing := engine.Jobs()
			if len(listing.Jobs) != 1 || len(listing.Unreadable) != 1 || !strings.Contains(listing.Unreadable[0].Error(), want) {
				f.Fatalf("%s: listed %d jobs and %v", want, len(listing.Jobs), listing.Unreadable)
			}
			if err := engine.Send(f.Context(), "create-broken", Control{Verb: VerbResume}); err == nil || !strings.Contains(err.Error(), path) {
				f.Errorf("%s: resume gave %v", want, err)
			}
			f.must(engine.Prune(0, 0))
			if after, _ := os.ReadFile(path); !bytes.Equal(after, damaged) {
				f.Errorf("%s: the journal was changed", want)
			}
		})
	}
}

func TestFactsAndClaimsOutliveTheProcessWithinTheirScope(t *testing.T) {
	const colour Fact[string] = "colour"
	inBubble(t, func(f fixture) {
		first := f.engine(once(func(ctx context.Context, job *Job) error {
			f.must(colour.Set(job.Scope("a"), "kept", "red"))
			f.must(colour.Set(job.Scope("a"), "cleared", "blue"))
			f.must(colour.Clear(job.Scope("a"), "cleared"))
			f.must(job.Scope("a").SetReserved(true, "/NIC"))
			return Sleep(ctx, time.Hour)
		}))
		id := f.start(first, syncRequest{})
		f.after(time.Second)
		first.Shutdown()
		second := f.engine(once(func(_ context.Context, job *Job) error {
			if all := colour.All(job.Scope("a")); len(all) != 1 || all["kept"] != "red" || len(colour.All(job)) != 0 {
				f.Errorf("facts are %v in their scope, and %v outside it", all, colour.All(job))
			}
			return nil
		}))
		if claims := f.expect(second, id, StateInterrupted).Reserved; len(claims) != 1 || claims[0] != "/nic" {
			f.Errorf("an interrupted job claims %v", claims)
		}
		f.send(second, id, VerbResume)
		if claims := f.finish(second, id, StateSucceeded).Reserved; len(claims) > 0 {
			f.Errorf("a finished job claims %v", claims)
		}
	})
}

func TestStateIsReadableByItsOwnerOnly(t *testing.T) {
	inBubble(t, func(f fixture) {
		f.interrupted()
		_, err := statefile.JSON[int]("count.json").Update(f.dir, func(n *int) { *n++ })
		f.must(err)
		f.must(filepath.Walk(f.dir, func(path string, info os.FileInfo, err error) error {
			if err == nil && path != f.dir && runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
				f.Errorf("%s has mode %s", path, info.Mode())
			}
			return err
		}))
	})
}

func FuzzJournal(f *testing.F) {
	const header = `{"version":1,"job":{"id":"a","plan":{"kind":"drain"},"spec":{}}}` + "\n"
	f.Add(header + `{"intent":{"seq":1,"action":"evict"}}` + "\n" + `{"outcome":{"seq":1,"fault":{"class":"busy"}}}` + "\n" + `{"log":"to`)
	f.Add(header + `{"fact":{"name":"claim","key":"k","value":true}}` + "\n" + `{"change":{"state":"failed","error":"\u001b[2J"}}` + "\n")
	f.Add(header + header)
	f.Fuzz(func(t *testing.T, text string) {
		store := newMemoryStore()
		store.journals["a"] = []byte(text)
		engine := NewEngine(Env{}, store)
		status, err := engine.Status("a")
		if err != nil {
			return
		}
		lock, _ := store.Lock("a")
		if _, err := engine.open("a", lock); err != nil {
			t.Fatal(err)
		}
		if whole := strings.LastIndexByte(text, '\n') + 1; len(store.journals["a"]) != whole {
			t.Fatalf("kept %d bytes of %d in whole lines", len(store.journals["a"]), whole)
		}
		if !slices.Contains([]State{StatePaused, StateInterrupted, StateSucceeded, StateFailed, StateCancelled}, status.State) {
			t.Fatalf("a job that nobody runs is %q", status.State)
		}
		for _, line := range append(status.Log, LogLine{Text: status.Error + status.Title}) {
			if strings.ContainsAny(line.Text, "\x1b\n\r") {
				t.Fatalf("control characters in %q", line.Text)
			}
		}
	})
}
