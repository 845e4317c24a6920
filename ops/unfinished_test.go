package ops

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/journal"
)

// readLog notes which journals are read in full.
type readLog struct {
	journal.FileStore
	read []string
}

func (l *readLog) Read(id string, from journal.Position) ([]byte, journal.Position, error) {
	l.read = append(l.read, id)
	return l.FileStore.Read(id, from)
}

func TestAPlanReadsNoJournalThatHasEnded(t *testing.T) {
	store := &readLog{FileStore: journal.NewFileStore(t.TempDir())}
	now := time.Now().UTC().Format(time.RFC3339Nano)
	change := func(state State, summary string) string {
		return fmt.Sprintf(`{"time":%q,"change":{"state":%q,"progress":{"summary":%q}}}`+"\n", now, state, summary)
	}
	for id, rest := range map[string]string{
		"succeeded": change(StateSucceeded, ""),
		"long":      change(StateCancelled, strings.Repeat("x", 100_000)),
		"failed":    change(StateFailed, `{"time":"","change":{"state":"succeeded"`),
		"torn":      change(StateRunning, "") + strings.TrimSpace(change(StateSucceeded, "")),
		"new":       "",
	} {
		header := fmt.Sprintf(`{"version":1,"time":%q,"job":{"id":%q,"plan":{"kind":"drain"},"spec":{}}}`+"\n", now, id)
		if err := store.Create(id, []byte(header+rest)); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.WriteFile(store.Name("newer"), []byte(`{"version":2,"job":{}}`+"\n"+change(StateSucceeded, "")), 0o600); err != nil {
		t.Fatal(err)
	}

	engine := NewEngine(Env{}, store)
	listing := engine.Unfinished()
	if err := engine.Prune(time.Hour, 1); err != nil {
		t.Fatal(err)
	}
	ids := model.Map(listing.Jobs, func(s Status) string { return s.ID })
	if !slices.Equal(ids, []string{"failed", "new", "torn"}) || len(listing.Unreadable) != 1 {
		t.Errorf("listed %v, with the errors %v", ids, listing.Unreadable)
	}
	if slices.Contains(store.read, "succeeded") || slices.Contains(store.read, "long") {
		t.Errorf("read %v", store.read)
	}
	if status, found := listing.Find("succeeded"); !found || status.State != StateSucceeded {
		t.Errorf("a job that was left out is found as %+v", status)
	}
}
