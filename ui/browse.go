package ui

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/ops/present"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/page"
	"github.com/fleettui/fleettui/ui/views"
)

// openView reads a view's arguments as k9s does: a place, perhaps after an @, then /filter or label=value.
func (a *app) openView(v *page.View, args []string) tea.Cmd {
	var within page.Scope
	if len(args) > 0 && !strings.HasPrefix(args[0], "/") && !strings.Contains(args[0], "=") {
		var err error
		if within, err = a.fleet.FindScope(strings.TrimPrefix(args[0], "@")); err != nil {
			return a.Refuse(err)
		}
		args = args[1:]
		if v == views.Overview {
			v = views.Machines
		}
	}
	opened := a.open(v.Open(within))
	if len(args) == 0 {
		return opened
	}
	filter, plain := strings.CutPrefix(strings.Join(args, " "), "/")
	if !plain {
		filter = "-l " + filter
	}
	return tea.Batch(opened, a.setFilter(filter))
}

func onCurrent(do func(*app, page.Subject) tea.Cmd) handler {
	return func(a *app, _ []string) tea.Cmd {
		if row, ok := a.page().Current(); ok {
			return do(a, row)
		}
		return a.Warn("There is no row under the cursor.")
	}
}

func onList(do func(*page.List, page.Host) tea.Cmd) handler {
	return func(a *app, _ []string) tea.Cmd {
		if p := a.list(); p != nil {
			return do(p, a)
		}
		return a.Warn("That works in a table or on the map.")
	}
}

func (a *app) selected() page.Selection { return page.Selected(a.page()) }

// drill goes one level in: from a cluster to its pools, to their machines, to one machine.
func (a *app) drill() tea.Cmd {
	if id := a.panes.Focus; id != "" {
		return a.open(views.NewJobPage(page.Subject{Name: id, Job: &present.JobRow{ID: id}}))
	}
	if row, ok := a.page().Current(); ok && a.list() != nil {
		return a.open(a.list().Enter(row))
	}
	return nil
}

func (a *app) describe(row page.Subject) tea.Cmd {
	if a.list() == nil {
		return nil
	}
	return a.open(a.list().Describe(row))
}

func (a *app) showYAML(row page.Subject) tea.Cmd {
	if row.Value == nil {
		return a.Warn("This page has no YAML.")
	}
	return a.open(views.NewYAMLPage(row))
}

func (a *app) sortByColumn(args []string) tea.Cmd {
	if len(args) == 0 {
		return onList((*page.List).SortByNext)(a, nil)
	}
	return onList(func(p *page.List, h page.Host) tea.Cmd { return p.SortByName(h, args[0]) })(a, nil)
}

func (a *app) toggleColumn(args []string) tea.Cmd {
	if len(args) == 0 {
		return a.Warn("Name the column, as in :column label:team or :column tag:owner.")
	}
	if err := CheckColumns(args); err != nil {
		return a.Fail(err)
	}
	columns := slices.Clone(a.options.Columns)
	for _, name := range args {
		if at := slices.Index(columns, name); at >= 0 {
			columns = slices.Delete(columns, at, at+1)
		} else {
			columns = append(columns, name)
		}
	}
	a.options.Columns = columns
	if a.list() == nil || a.list().View != views.Machines {
		return a.openView(views.Machines, nil)
	}
	return a.Reload()
}

// fix starts a problem's remedy. From another view it first shows the problems of the row's cluster.
func (a *app) fix() tea.Cmd {
	row, _ := a.page().Current()
	if row.Problem == nil {
		return a.open(views.Problems.Open(page.Scope{Cluster: draw.When(len(a.fleet.Clusters) > 1, row.Cluster)}))
	}
	remedy := row.Problem.Remedy
	start := func(args ...string) tea.Cmd { return a.perform(a.keymap.byName[string(remedy.Action)], args) }
	switch remedy.Action {
	case diagnose.ActionReplace, diagnose.ActionDelete:
		return start(remedy.Machines...)
	case diagnose.ActionClearMarks:
		return start(append(slices.Clone(remedy.Machines), "--abandoned")...)
	case diagnose.ActionRepair, diagnose.ActionUpgrade:
		return start(remedy.Pool)
	case diagnose.ActionSweep:
		return start(append(slices.Clone(remedy.Clusters), "--kinds="+strings.Join(remedy.Kinds, ","))...)
	case diagnose.ActionRefresh, diagnose.ActionCapacity:
		return start()
	}
	a.Tell(fmt.Sprintf("No job mends this: %s.", remedy.Text))
	if about := views.Problems.Enter(row); about != nil {
		return a.open(about)
	}
	return a.describe(row)
}
