package actions

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/ops/present"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/page"
	"github.com/fleettui/fleettui/ui/views"
)

// openView reads a view's arguments as k9s does: a place, perhaps after an @, then /filter or label=value.
func openView(c Console, v *page.View, args []string) tea.Cmd {
	var within page.Scope
	if len(args) > 0 && !isFilter(args[0]) {
		var err error
		if within, err = c.World().Fleet.FindScope(strings.TrimPrefix(args[0], "@")); err != nil {
			return c.Refuse(err)
		}
		args = args[1:]
		if v == views.Fleet {
			v = views.Machines
		}
	}
	return tea.Batch(c.Open(v.Open(within)), filterBy(c, args))
}

func isFilter(arg string) bool { return strings.HasPrefix(arg, "/") || strings.Contains(arg, "=") }

// filterBy filters the open page by a view's last arguments, if there are any.
func filterBy(c Console, args []string) tea.Cmd {
	if len(args) == 0 {
		return nil
	}
	filter, plain := strings.CutPrefix(strings.Join(args, " "), "/")
	if !plain {
		filter = "-l " + filter
	}
	return SetFilter(c, filter)
}

func onCurrent(do func(Console, page.Subject) tea.Cmd) Handler {
	return func(c Console, _ []string) tea.Cmd {
		if row, ok := c.Page().Current(); ok {
			return do(c, row)
		}
		return c.Warn("There is no row under the cursor.")
	}
}

func onList(do func(*page.List, page.Host) tea.Cmd) Handler {
	return func(c Console, _ []string) tea.Cmd {
		if p := page.AsList(c.Page()); p != nil {
			return do(p, c)
		}
		return c.Warn("That works in a table or on the map.")
	}
}

func selected(c Console) page.Selection { return page.Selected(c.Page()) }

// drill goes one level in: from a cluster to its pools, to their machines, to one machine.
func drill(c Console) tea.Cmd {
	if id := c.Panes().Focus; id != "" {
		return c.Open(views.NewJobPage(page.Subject{Name: id, Job: &present.JobRow{ID: id}}))
	}
	if text, ok := c.Page().(*page.Text); ok && text.Enter != nil {
		if next := text.Enter(c.World()); next != nil {
			return c.Open(next)
		}
	}
	list := page.AsList(c.Page())
	if row, ok := c.Page().Current(); ok && list != nil {
		return c.Open(list.Enter(row))
	}
	return nil
}

func describe(c Console, row page.Subject) tea.Cmd {
	if list := page.AsList(c.Page()); list != nil {
		return c.Open(list.Describe(row))
	}
	return nil
}

func sortByColumn(c Console, args []string) tea.Cmd {
	if len(args) == 0 {
		return onList((*page.List).SortByNext)(c, nil)
	}
	return onList(func(p *page.List, h page.Host) tea.Cmd { return p.SortByName(h, args[0]) })(c, nil)
}

func toggleColumn(c Console, args []string) tea.Cmd {
	if len(args) == 0 {
		return c.Warn("Name the column, as in :column label:team or :column tag:owner.")
	}
	if _, err := table.Machines.With(args...); err != nil {
		return c.Fail(err)
	}
	columns := slices.Clone(c.Settings().Columns)
	for _, name := range args {
		if at := slices.Index(columns, name); at >= 0 {
			columns = slices.Delete(columns, at, at+1)
		} else {
			columns = append(columns, name)
		}
	}
	c.Settings().Columns = columns
	if list := page.AsList(c.Page()); list == nil || list.View != views.Machines {
		return openView(c, views.Machines, nil)
	}
	return c.Reload()
}

// fix starts a problem's remedy. From another view it first shows the problems of the row's cluster.
func fix(c Console) tea.Cmd {
	row, _ := c.Page().Current()
	if row.Problem == nil && row.Remedy == nil {
		return c.Open(views.Problems.Open(page.Scope{Cluster: draw.When(len(c.World().Fleet.Clusters) > 1, row.Cluster)}))
	}
	remedy := row.Remedy
	if remedy == nil {
		remedy = &row.Problem.Remedy
	}
	start := func(args ...string) tea.Cmd { return Perform(c, string(remedy.Action), args...) }
	switch remedy.Action {
	case diagnose.ActionClearMarks:
		return start(append(slices.Clone(remedy.Machines), "--abandoned")...)
	case diagnose.ActionRepair, diagnose.ActionCreate:
		return start(remedy.Pool)
	case diagnose.ActionUpgrade:
		args := model.Map(remedy.Clusters, func(name string) string { return name + "/" })
		if remedy.Pool != "" {
			args = append(args, remedy.Pool)
		}
		if remedy.Version != "" {
			args = append(args, "--kubernetes-version="+remedy.Version)
		}
		return start(args...)
	case diagnose.ActionSweep:
		args := append(slices.Clone(remedy.Clusters), "--kinds="+strings.Join(remedy.Kinds, ","))
		if remedy.Subnet != "" {
			args = append(args, "--subnet="+remedy.Subnet)
		}
		return start(args...)
	case diagnose.ActionRefresh, diagnose.ActionJobs:
		return start()
	case diagnose.ActionCapacity:
		return start("/kind=" + string(remedy.Room))
	case diagnose.ActionInspect:
	default:
		return start(remedy.Machines...)
	}
	told := c.Tell(fmt.Sprintf("No job mends this: %s.", remedy.Text))
	if row.Problem == nil {
		return told
	}
	if about := views.Problems.Enter(row); about != nil {
		return c.Open(about)
	}
	return describe(c, row)
}

func filter(c Console, args []string) tea.Cmd {
	if len(args) == 0 {
		return c.AskFilter()
	}
	return SetFilter(c, strings.Join(args, " "))
}

// SetFilter filters the open page.
func SetFilter(c Console, text string) tea.Cmd {
	c.Page().Filter().Text = text
	return c.Reload()
}
