// Package ui is the root of the console. It routes keys to package actions, and
// snapshots and listings of jobs to the open page, the dialog and the panes.
//
// One goroutine, Bubble Tea's, owns all state. It reads no file and no network,
// and its work is bounded by the size of the screen: whatever grows with the
// fleet runs in a command, whose result comes back as a message.
package ui

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/model/usercommand"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/option"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/actions"
	"github.com/fleettui/fleettui/ui/page"
)

// Store is the live fleet. It is a *model.Store.
type Store interface {
	Snapshot() *model.Snapshot
	// Subscribe's channel holds a value at first, and again after each change.
	Subscribe() (changes <-chan struct{}, cancel func())
}

// Engine plans, starts and steers jobs. It is an *ops.Engine.
type Engine interface {
	actions.Engine
	Plan(context.Context, ops.Request) (*ops.Plan, error)
	Suggest(ctx context.Context, request ops.Request, name string) (option.Suggestions, error)
	Start(*ops.Plan) (string, error)
	Jobs() ops.Listing
	Changed() <-chan struct{}
}

// Options are the console's world and settings. Store, Engine and the functions are required.
// The functions are called off the UI loop, and may block.
type Options struct {
	Store  Store
	Engine Engine
	// Inspect reads a node's pods, drain verdicts and events.
	Inspect func(ctx context.Context, cluster model.ClusterRef, node string) (*drain.Inspection, error)
	// History reads what explains a machine, a pool or a cluster.
	History page.History
	// Workloads reads pending pods and budgets.
	Workloads page.Workloads
	// Documents reads a row's objects and resources, as their sources hold them.
	Documents page.Documents
	// Prepare checks that a program may and can start. What it returns runs the program in the terminal.
	Prepare func(context.Context, actions.Program) (run func() error, err error)
	// Watch is told the names of the clusters whose pods are in view, when they change.
	Watch func(clusters []string)
	// CountPods, if set, is told of the machines on screen whose cluster's pods are still being listed.
	CountPods func(context.Context, []*model.Machine)
	// Refresh asks the sources to read again now.
	Refresh func()
	// Connect reaches an AKS cluster that has no context. admin is the consent to fetch its admin key.
	Connect func(cluster model.ID, admin bool)
	// Save writes a new file with about that name, and says where.
	Save func(name string, data []byte) (path string, err error)

	ReadOnly  bool
	Ephemeral bool   // jobs cannot outlive the process, so none can be detached
	Cloud     string // public (the default), usgovernment or china; for portal links

	Theme   themes.Theme
	ASCII   bool // even if the locale allows more
	NoMouse bool
	Keys    map[string][]string // by action; they replace its default keys
	Columns []string            // label:KEY or tag:NAME, added to the machines view

	Commands   []usercommand.Command
	Kubeconfig string // the file, if the user named one
}

// Exit says what should become of the jobs that still run when the console ends.
type Exit int

// The ways to end.
const (
	ExitQuit   Exit = iota // none runs
	ExitDetach             // they should go on in the background
)

// GCPercent is the GOGC for which the console's targets hold. It trades a little CPU while
// a large cluster loads for a peak of memory a fifth lower than Go's default gives.
const GCPercent = 50

// A key waits for the next frame, so frames come often. An idle screen draws none.
const framesPerSecond = 120

// Run shows the console until the user quits or ctx ends. It handles no signal
// itself, and restores the terminal even after a panic.
func Run(ctx context.Context, options Options, settings ...tea.ProgramOption) (Exit, error) {
	work, stop := context.WithCancel(ctx)
	defer stop()
	options.ASCII = options.ASCII || asciiOnly(os.Getenv)
	a, err := newApp(work, options)
	if err != nil {
		return ExitQuit, err
	}
	settings = append(settings, tea.WithContext(ctx), tea.WithoutSignalHandler(), tea.WithFPS(framesPerSecond))
	_, err = tea.NewProgram(a, settings...).Run()
	if err = cmp.Or(a.crash, err); err != nil && ctx.Err() == nil {
		return ExitDetach, fmt.Errorf("the console stopped: %w", err)
	}
	return a.exit, nil
}

// asciiOnly reports whether the terminal or its locale rules UTF-8 out. With no
// locale at all, as in most containers, today's terminals still speak UTF-8.
func asciiOnly(getenv func(string) string) bool {
	if term := getenv("TERM"); term == "dumb" || strings.HasPrefix(term, "vt1") || strings.HasPrefix(term, "vt2") {
		return true
	}
	locale := strings.ToLower(cmp.Or(getenv("LC_ALL"), getenv("LC_CTYPE"), getenv("LANG")))
	return runtime.GOOS != "windows" && locale != "" && !strings.Contains(locale, "utf-8") && !strings.Contains(locale, "utf8")
}

// CheckColumns reports a column that the machines view cannot show.
func CheckColumns(names []string) error {
	_, err := table.Machines.With(names...)
	return err
}
