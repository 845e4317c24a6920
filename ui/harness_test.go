package ui

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	wiring "github.com/fleettui/fleettui/internal/app"
	"github.com/fleettui/fleettui/internal/config"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ui/actions"
	"github.com/fleettui/fleettui/ui/draw"
)

var update = flag.Bool("update", false, "rewrite the golden screens and docs/keys.md")

func TestMain(m *testing.M) {
	time.Local = time.UTC
	os.Exit(m.Run())
}

type fakeStore struct {
	mu       sync.Mutex
	snapshot *model.Snapshot
	changes  chan struct{}
}

func newFakeStore(snapshot *model.Snapshot) *fakeStore {
	s := &fakeStore{changes: make(chan struct{}, 1)}
	s.set(snapshot)
	return s
}

func (s *fakeStore) set(snapshot *model.Snapshot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.snapshot = snapshot
	select {
	case s.changes <- struct{}{}:
	default:
	}
}

func (s *fakeStore) Snapshot() *model.Snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.snapshot
}

func (s *fakeStore) Subscribe() (<-chan struct{}, func()) { return s.changes, func() {} }

// fakeEngine records what the console asks. Its plans target whatever the command names.
type fakeEngine struct {
	mu       sync.Mutex
	listing  ops.Listing
	changed  chan struct{}
	requests []ops.Request
	started  []*ops.Plan
	controls []string
	// shape, if set, finishes each plan.
	shape   func(context.Context, *ops.Plan) error
	sendErr error
	jobs    ops.Definitions // nil is testJobs
}

var testJobs = wiring.Jobs(config.Default())

func (e *fakeEngine) Definitions() ops.Definitions {
	if e.jobs == nil {
		return testJobs
	}
	return e.jobs
}

func (e *fakeEngine) args(request ops.Request) []string {
	if takeOver, ok := request.(ops.TakeOver); ok {
		return takeOver.Draft().Args()
	}
	job, _ := e.Definitions().Find(request.Kind())
	return job.Draft(request).Args()
}

func (e *fakeEngine) Plan(ctx context.Context, request ops.Request) (*ops.Plan, error) {
	e.mu.Lock()
	e.requests = append(e.requests, request)
	shape := e.shape
	e.mu.Unlock()
	plan := &ops.Plan{Kind: request.Kind(), Title: string(request.Kind()), Command: e.args(request)}
	for _, arg := range plan.Command[1:] {
		plan.Targets = append(plan.Targets, ops.Target{Name: arg, Action: string(plan.Kind)})
	}
	if shape != nil {
		return plan, shape(ctx, plan)
	}
	return plan, nil
}

func (e *fakeEngine) Start(plan *ops.Plan) (string, error) {
	id := string(plan.Kind) + "-new"
	e.edit(func(l *ops.Listing) {
		e.started = append(e.started, plan)
		l.Jobs = slices.Insert(l.Jobs, 0, ops.Status{ID: id, Kind: plan.Kind, Title: plan.Title, State: ops.StateRunning, Owned: true, Local: true, Plan: plan})
	})
	return id, nil
}

func (e *fakeEngine) Send(_ context.Context, id string, control ops.Control) error {
	if e.sendErr != nil {
		return e.sendErr
	}
	e.edit(func(l *ops.Listing) {
		e.controls = append(e.controls, strings.Join(strings.Fields(fmt.Sprintln(id, control.Verb, control.Target, control.Value)), " "))
		for i := range l.Jobs {
			if l.Jobs[i].ID == id && control.Verb == ops.VerbPause {
				l.Jobs[i].State = ops.StatePaused
			}
		}
	})
	return nil
}

func (e *fakeEngine) edit(change func(*ops.Listing)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.listing.Jobs = slices.Clone(e.listing.Jobs)
	if change(&e.listing); e.changed != nil {
		close(e.changed)
		e.changed = nil
	}
}

func (e *fakeEngine) Jobs() ops.Listing {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.listing
}

func (e *fakeEngine) Changed() <-chan struct{} {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.changed == nil {
		e.changed = make(chan struct{})
	}
	return e.changed
}

// console plays Bubble Tea's part under virtual time.
type console struct {
	*testing.T
	app      *app
	store    *fakeStore
	engine   *fakeEngine
	messages chan tea.Msg

	clipboard string
	bells     int
	quit      bool
}

// setup is what a story starts from.
type setup struct {
	Options
	fleet       *model.Snapshot
	jobs        ops.Listing
	definitions ops.Definitions
}

// story runs a console of 80x24 on the test fleet, as prepare leaves it.
func story(t *testing.T, prepare func(*setup), play func(c *console)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := setup{fleet: testFleet()}
		s.History, s.Workloads = &fakeHistory{}, &fakeWorkloads{}
		s.Inspect, s.Watch, s.Refresh = testInspection, func([]string) {}, func() {}
		s.Save = func(name string, _ []byte) (string, error) { return name, nil }
		s.Documents, s.Prepare = testDocuments, func(context.Context, actions.Program) (func() error, error) {
			return nil, errors.New("no program starts in this story")
		}
		if prepare != nil {
			prepare(&s)
		}
		c := &console{T: t, store: newFakeStore(s.fleet), engine: &fakeEngine{listing: s.jobs, jobs: s.definitions}, messages: make(chan tea.Msg, 1000)}
		s.Store, s.Engine = c.store, c.engine
		var err error
		if c.app, err = newApp(t.Context(), s.Options); err != nil {
			t.Fatal(err)
		}
		c.app.exec = func(command tea.ExecCommand, done tea.ExecCallback) tea.Cmd {
			return func() tea.Msg { return done(command.Run()) }
		}
		c.run(c.app.Init())
		c.resize(80, 24)
		play(c)
	})
}

func (c *console) run(command tea.Cmd) {
	if command != nil {
		go func() { c.messages <- command() }()
	}
}

func (c *console) deliver(msg tea.Msg) {
	switch msg := msg.(type) {
	case nil:
	case tea.BatchMsg:
		for _, command := range msg {
			c.run(command)
		}
	case tea.QuitMsg:
		c.quit = true
	case tea.RawMsg:
		c.bells++
	default:
		if reflect.TypeOf(msg) == reflect.TypeOf(tea.SetClipboard("")()) {
			c.clipboard = fmt.Sprint(msg)
		}
		_, command := c.app.Update(msg)
		c.run(command)
	}
}

// settle returns once no command can go on without time passing.
func (c *console) settle() {
	for synctest.Wait(); len(c.messages) > 0; synctest.Wait() {
		c.deliver(<-c.messages)
	}
}

func (c *console) wait(duration time.Duration) {
	for end := time.Now().Add(duration); time.Now().Before(end); c.settle() {
		time.Sleep(max(duration/20, 10*time.Millisecond))
	}
}

func (c *console) send(msg tea.Msg) {
	c.deliver(msg)
	c.settle()
}

func (c *console) resize(width, height int) { c.send(tea.WindowSizeMsg{Width: width, Height: height}) }

var namedKeys = map[string]rune{
	"enter": tea.KeyEnter, "esc": tea.KeyEscape, "tab": tea.KeyTab, "space": tea.KeySpace, "backspace": tea.KeyBackspace,
	"up": tea.KeyUp, "down": tea.KeyDown, "left": tea.KeyLeft, "right": tea.KeyRight,
}

// keyPresses reads a key's name, or else text to type.
func keyPresses(word string) []tea.KeyPressMsg {
	name, control := strings.CutPrefix(word, "ctrl+")
	code, named := namedKeys[name]
	switch {
	case control && named:
		return []tea.KeyPressMsg{{Code: code, Mod: tea.ModCtrl}}
	case control:
		return []tea.KeyPressMsg{{Code: rune(name[0]), Mod: tea.ModCtrl}}
	case named:
		return []tea.KeyPressMsg{{Code: code, Text: draw.When(code == tea.KeySpace, " ")}}
	}
	var presses []tea.KeyPressMsg
	for _, r := range word {
		presses = append(presses, tea.KeyPressMsg{Code: r, Text: string(r)})
	}
	return presses
}

// press gives the console time to answer each key.
func (c *console) press(words ...string) {
	for _, word := range words {
		for _, key := range keyPresses(word) {
			c.send(key)
		}
	}
}

// rush sends all the keys before any command has finished.
func (c *console) rush(words ...string) {
	for _, word := range words {
		for _, key := range keyPresses(word) {
			c.deliver(key)
		}
	}
	c.settle()
}

// toPlan accepts every field of a form, with enters to spare.
func (c *console) toPlan() { c.press(slices.Repeat([]string{"enter"}, 8)...) }

func (c *console) setFleet(snapshot *model.Snapshot) {
	c.store.set(snapshot)
	c.wait(250 * time.Millisecond)
}

func (c *console) editJobs(change func(*ops.Listing)) {
	c.engine.edit(change)
	c.wait(250 * time.Millisecond)
}

func (c *console) screen() string { return ansi.Strip(c.app.View().Content) }

func (c *console) sees(texts ...string) {
	c.Helper()
	for _, text := range texts {
		if !strings.Contains(c.screen(), text) {
			c.Fatalf("want %q on the screen:\n%s", text, c.screen())
		}
	}
}

func (c *console) misses(texts ...string) {
	c.Helper()
	for _, text := range texts {
		if strings.Contains(c.screen(), text) {
			c.Fatalf("want no %q on the screen:\n%s", text, c.screen())
		}
	}
}

func (c *console) cursorOn(name string) {
	c.Helper()
	if row, _ := c.app.Page().Current(); row.Name != name {
		c.Fatalf("the cursor is on %q, want %q:\n%s", row.Name, name, c.screen())
	}
}

// planned checks the last request, as the command that equals it.
func (c *console) planned(command string) {
	c.Helper()
	if len(c.engine.requests) == 0 {
		c.Fatalf("nothing was planned; want %q:\n%s", command, c.screen())
	}
	if got := strings.Join(c.engine.args(c.engine.requests[len(c.engine.requests)-1]), " "); got != command {
		c.Fatalf("planned %q\n   want %q", got, command)
	}
}

func (c *console) started(count int) {
	c.Helper()
	if len(c.engine.started) != count {
		c.Fatalf("%d jobs started, want %d:\n%s", len(c.engine.started), count, c.screen())
	}
}

func (c *console) sent(controls ...string) {
	c.Helper()
	if !slices.Equal(c.engine.controls, controls) {
		c.Fatalf("sent %q, want %q:\n%s", c.engine.controls, controls, c.screen())
	}
}

func matchFile(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(path); err != nil || strings.ReplaceAll(string(want), "\r\n", "\n") != got {
		t.Errorf("%s is out of date (%v); if the change is meant, run: go test ./ui -update\nit should read:\n%s", path, err, got)
	}
}
