// Package page has the two kinds of page that fill the console's main frame: a
// List of a View's rows, as a table or as a map, and a Text.
//
// Content is made off the UI loop, by Load. Draw formats only the rows in sight.
package page

import (
	"context"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/pending"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/describe"
	"github.com/fleettui/fleettui/ops/document"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/workload"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
)

// Console is all that a view may ask of the program around it.
type Console interface {
	World() World
	// Key is what the user presses for the named action, and Hint is that key with its label.
	Key(action string) string
	Hint(action string) draw.Line
}

// Host is a Console that a list's actions can also report to.
type Host interface {
	Console
	Tell(text string) tea.Cmd
	Warn(text string) tea.Cmd
	Refuse(err error) tea.Cmd
	// Reload remakes the open page's content.
	Reload() tea.Cmd
}

// World is all that a page is made from. Its parts never change, so work off the UI loop may read a copy.
type World struct {
	Fleet *Fleet
	Jobs  ops.Listing
	Now   time.Time
	// Inspect reads a node's pods and events. It blocks.
	Inspect   func(ctx context.Context, cluster model.ClusterRef, node string) (*drain.Inspection, error)
	History   History
	Workloads Workloads
	Documents Documents
}

// Documents reads an object or a resource on demand, and redacts it. It blocks. It is a document.Reader.
type Documents interface {
	Read(context.Context, document.Ref) (document.Document, error)
}

// Workloads reads pending pods and budgets on demand. Its methods block. It is a *workload.Reader.
type Workloads interface {
	Pending(ctx context.Context, fleet *model.Snapshot, clusters []*model.Cluster) workload.Answer[*pending.Group]
	Budgets(ctx context.Context, clusters []*model.Cluster) workload.Answer[*workload.Budget]
	PodsOn(ctx context.Context, cluster *model.Cluster, node string) workload.Answer[*workload.NodePod]
	Stage(ctx context.Context, fleet *model.Snapshot, job ops.Status) []ops.ClusterHealth
}

// History reads on demand what no feed brings. Its methods block. It is a *describe.Reader.
type History interface {
	Read(ctx context.Context, about describe.Target) *describe.History
	Changes(ctx context.Context, clusters []*model.Cluster) ([]*describe.Change, []model.Source)
}

// Work runs off the UI loop. The function that it returns runs on the loop, and may change the page.
type Work func(context.Context) (apply func())

// MostPolls is how many reads a page may start at once.
const MostPolls = 3

// Page is what fills the main frame: a table, the map or a text.
type Page interface {
	// Name is the page's breadcrumb in the header. No two open pages have the same.
	Name() string
	// Load returns the work that remakes the content. The page fills in its own part of the query.
	Load(Query) Work
	// Poll is called when the page opens and at each tick. It returns a read that is due, or nil.
	// After a read it is called again, up to MostPolls times.
	Poll(World) Work
	Ready() bool
	// Release drops the content, so that a hidden page keeps no old snapshot in memory.
	Release()
	// Draw formats the content. The page has the keyboard unless a job's pane has.
	Draw(c Console, width, height int, focused bool) (draw.Box, []draw.Line)
	// Hints names the actions for the footer, the most useful first.
	Hints() []string
	Move(draw.Motion)
	// Current is the row under the cursor, or what a text is about.
	Current() (Subject, bool)
	Filter() *Filter
}

// Filter is what the user typed after /, and why it does not parse, if it does not.
type Filter struct {
	Text string
	Err  error
}

func (f Filter) label() draw.Line {
	switch {
	case f.Text == "":
		return nil
	case f.Err != nil:
		return draw.Text(themes.Danger, " /"+draw.Brief(f.Text)+" ✗")
	}
	return draw.Text(themes.Marked, " /"+draw.Brief(f.Text))
}
