package ui

import (
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/page"
	"github.com/fleettui/fleettui/ui/views"
)

// action is one thing that the user can do. The table of them is the only
// source of key dispatch, prompt commands, the footer, the help and docs/keys.md.
type action struct {
	name    string // in the config, and at the prompt
	aliases []string
	keys    []string
	label   string // in the footer; the name if empty
	usage   string // of its arguments at the prompt
	help    string
	changes bool // it is off in read-only mode
	run     handler
	// suggest completes its arguments.
	suggest func(*app) []string
}

type handler func(a *app, args []string) tea.Cmd

type actionGroup struct {
	title   string
	actions []*action
}

func keys(keys ...string) []string { return keys }

// does adapts a handler that takes no arguments.
func does(do func(*app) tea.Cmd) handler {
	return func(a *app, _ []string) tea.Cmd { return do(a) }
}

func actionTable(jobs ops.Definitions) []actionGroup {
	return []actionGroup{
		{"Changes", changeActions(jobs)},
		{"Jobs", jobActions()},
		{"Views", viewActions()},
		{"Rows", rowActions()},
		{"Tables and the map", tableActions()},
		{"Moving", movingActions()},
		{"The console", consoleActions()},
	}
}

func changeActions(jobs ops.Definitions) (actions []*action) {
	for _, job := range jobs {
		actions = append(actions, changeAction(job))
	}
	return append(actions, &action{name: "fix", keys: keys("f"), help: "Start the remedy of a problem", run: does((*app).fix)})
}

func jobActions() []*action {
	control := func(name, key, help string, run func(*app, ops.Status) tea.Cmd) *action {
		return &action{name: name, keys: keys(key), usage: "[JOB]", help: help, changes: true, run: controlJob(name, run), suggest: jobIDs}
	}
	return []*action{
		{name: "next-pane", keys: keys("tab"), label: "next", help: "Move between the view and the job panes", run: does((*app).nextPane)},
		control("pause", "p", "Pause a job", sends(ops.VerbPause)),
		control("resume", "e", "Resume a paused, interrupted or failed job", sends(ops.VerbResume)),
		control("cancel", "C", "Cancel a job, and undo what can be undone", (*app).askCancel),
		control("approve", "a", "Let a job go on to its next stage", sends(ops.VerbApprove)),
		control("skip", "s", "Leave a blocked machine alone", (*app).askSkip),
		control("bypass", "B", "Delete one named pod despite its budget", (*app).askBypass),
		control("bounds", "b", "Change a bound of a running job", (*app).askBound),
		{name: "dismiss", keys: keys("X"), help: "Close the panes of jobs that are not running", run: does((*app).dismissPanes)},
	}
}

func viewActions() []*action {
	actions := make([]*action, len(views.All))
	for i, v := range views.All {
		actions[i] = &action{name: v.Name, aliases: v.Aliases, keys: strings.Fields(v.Key), label: v.Label, usage: "[CLUSTER[/POOL]] [/FILTER]", help: v.Help,
			run: func(a *app, args []string) tea.Cmd { return a.openView(v, args) }, suggest: scopeNames}
	}
	return actions
}

func rowActions() []*action {
	return []*action{
		{name: "open", keys: keys("enter"), help: "Go into the row or the pane", run: does((*app).drill)},
		{name: "describe", keys: keys("d"), help: "Show all that is known of the row", run: onCurrent((*app).describe)},
		{name: "yaml", keys: keys("y"), label: "YAML", help: "Show the row as YAML", run: onCurrent((*app).showYAML)},
		{name: "mark", keys: keys("space"), help: "Mark or unmark the row", run: onList((*page.List).ToggleMark)},
		{name: "mark-range", keys: keys("ctrl+space", "ctrl+@"), help: "Mark from the last mark to here", run: onList((*page.List).MarkRange)},
		{name: "mark-all", keys: keys("*"), label: "mark all", help: "Mark all shown; of orphans, the proven", run: onList((*page.List).MarkAll)},
		{name: "unmark", keys: keys(`ctrl+\`), help: "Clear the marks", run: onList(func(p *page.List, _ page.Host) tea.Cmd {
			p.Unmark()
			return nil
		})},
		{name: "copy-id", keys: keys("i"), label: "copy ID", help: "Copy the IDs of the rows", run: does((*app).copyIDs)},
		{name: "copy-link", keys: keys("w"), label: "copy link", help: "Copy the row's Azure portal link", run: onCurrent((*app).copyLink)},
	}
}

func tableActions() []*action {
	sortBy := func(name, key, help string, columns ...string) *action {
		return &action{name: name, keys: keys(key), help: help, run: onList(func(p *page.List, h page.Host) tea.Cmd { return p.SortByAny(h, columns) })}
	}
	return []*action{
		{name: "filter", keys: keys("/"), usage: "[FILTER]", help: "Filter the rows", run: (*app).askFilter},
		{name: "faults", keys: keys("ctrl+z"), help: "Show only the rows with something wrong", run: onList((*page.List).ToggleFaults)},
		sortBy("sort-name", "N", "Sort by name; again reverses", "name", "id"),
		sortBy("sort-age", "A", "Sort by age", "age"),
		sortBy("sort-status", "S", "Sort by status", "phase", "state", "verdict", "severity", "outdated", "usage"),
		{name: "sort", keys: keys("O"), usage: "[COLUMN]", help: "Sort by the next column, or a named one", run: (*app).sortByColumn, suggest: fromList((*page.List).Fields)},
		{name: "reverse", keys: keys("I"), help: "Reverse the order", run: onList((*page.List).ReverseOrder)},
		{name: "wide", keys: keys("ctrl+w"), help: "Show every column; left and right scroll", run: onList((*page.List).ToggleWide)},
		{name: "column", usage: "label:KEY|tag:NAME", help: "Add or remove a column of machines", run: (*app).toggleColumn, suggest: fromList((*page.List).ExtraColumns)},
		{name: "save", keys: keys("ctrl+s"), usage: "[csv|json]", help: "Save the view, or a job's report", run: (*app).save, suggest: words("csv", "json")},
		{name: "map-color", keys: keys("m"), label: "colour", help: "Colour the map by phase, image or load", run: onList((*page.List).NextColoring)},
		{name: "map-group", keys: keys("z"), label: "group", help: "Group the map by pool or zone", run: onList((*page.List).NextGrouping)},
	}
}

func movingActions() []*action {
	move := func(name string, m draw.Motion, help string, keys ...string) *action {
		return &action{name: name, keys: keys, help: help, run: does(func(a *app) tea.Cmd {
			a.panes.Focus = ""
			a.page().Move(m)
			return nil
		})}
	}
	return []*action{
		move("down", draw.LineDown, "Down", "j", "down"),
		move("up", draw.LineUp, "Up", "k", "up"),
		move("left", draw.StepLeft, "Left: a cell, a column or a tab", "h", "left"),
		move("right", draw.StepRight, "Right", "l", "right"),
		move("top", draw.ToTop, "The first row", "g", "home"),
		move("bottom", draw.ToBottom, "The last row", "G", "end"),
		move("page-down", draw.PageDown, "A screen down", "ctrl+f", "pgdown"),
		move("page-up", draw.PageUp, "A screen up", "ctrl+b", "pgup"),
		{name: "back", keys: keys("esc", "q"), help: "Clear the filter, the marks, or go back", run: does((*app).back)},
		{name: "history-back", keys: keys("["), help: "Back in the history of views", run: does(func(a *app) tea.Cmd { return a.travel(-1) })},
		{name: "history-forward", keys: keys("]"), help: "Forward in it", run: does(func(a *app) tea.Cmd { return a.travel(1) })},
		{name: "last-view", keys: keys("-"), help: "Swap with the last view", run: does((*app).lastView)},
	}
}

func consoleActions() []*action {
	return []*action{
		{name: "command", keys: keys(":"), help: "Type a command; tab completes, up recalls", run: does((*app).askCommand)},
		{name: "help", keys: keys("?"), help: "The keys", run: does(func(a *app) tea.Cmd { return a.open(newHelpPage(a.keymap, 0)) })},
		{name: "aliases", aliases: keys("alias"), keys: keys("ctrl+a"), help: "The commands and their aliases",
			run: does(func(a *app) tea.Cmd { return a.open(newHelpPage(a.keymap, 1)) })},
		{name: "refresh", keys: keys("ctrl+r"), help: "Read the sources again now", run: does((*app).refreshSources)},
		{name: "theme", usage: "NAME", help: "Change the theme for this session", run: (*app).setTheme, suggest: themeNames},
		{name: "quit", aliases: keys("q", "q!", "exit"), keys: keys(interruptKey), help: "Quit, or pause or detach running jobs", run: does((*app).quit)},
	}
}
