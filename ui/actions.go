package ui

import (
	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/ops"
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

func actionTable() []actionGroup {
	return []actionGroup{
		{"Changes", changeActions()},
		{"Jobs", jobActions()},
		{"Views", viewActions()},
		{"Rows", rowActions()},
		{"Tables and the map", tableActions()},
		{"Moving", movingActions()},
		{"The console", consoleActions()},
	}
}

func changeActions() []*action {
	machines := func(name, key, help string, ask machineForm) *action {
		return &action{name: name, keys: keys(key), usage: "[MACHINE...]", help: help, changes: true, run: changeMachines(ask), suggest: machineNames}
	}
	pool := func(name, key, label, help string, ask poolForm) *action {
		return &action{name: name, keys: keys(key), label: label, usage: "[POOL]", help: help, changes: true, run: changePool(ask), suggest: poolNames}
	}
	return []*action{
		machines("cordon", "c", "Stop new pods landing on machines", cordonForm),
		{name: "uncordon", keys: keys("u"), usage: "[MACHINE...|--abandoned]", help: "Let pods land again, or clear abandoned marks",
			changes: true, run: (*app).uncordon, suggest: also("--abandoned", machineNames)},
		machines("drain", "r", "Evict the pods of machines", drainForm),
		machines("replace", "R", "Swap machines for new ones", replaceForm),
		{name: "delete", keys: keys("ctrl+d"), usage: "[MACHINE...]", help: "Drain and delete machines, or sweep one orphan",
			changes: true, run: (*app).delete, suggest: machineNames},
		pool("create", "+", "add", "Add machines to a pool", createForm),
		pool("scale", "=", "", "Bring a pool to a count", scaleForm),
		{name: "upgrade", keys: keys("U"), usage: "[POOL...|--all]", help: "Roll pools or clusters to a new image or version",
			changes: true, run: (*app).upgrade, suggest: also("--all", poolNames)},
		pool("repair", "F", "", "Replace a pool's unhealthy machines", repairForm),
		pool("sync", "T", "", "Update a pool's labels, taints and tags in place", syncForm),
		{name: "sweep", keys: keys("x"), usage: "[CLUSTER...]", help: "Delete orphans, from any view", changes: true, run: (*app).sweep, suggest: clusterNames},
		{name: "fix", keys: keys("f"), help: "Start the remedy of a problem", run: does((*app).fix)},
	}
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
	view := func(name, key, help string, aliases ...string) *action {
		return &action{name: name, aliases: aliases, keys: keys(key), usage: "[CLUSTER[/POOL]] [/FILTER]", help: help, suggest: scopeNames,
			run: func(a *app, args []string) tea.Cmd { return a.openView(name, args) }}
	}
	overview := view(viewOverview, "1", "The clusters, under the worst problems", "fleet", "clusters", "ctx")
	overview.label = "fleet"
	return []*action{
		overview,
		view(viewProblems, "2", "What is wrong, worst first", "pr"),
		view(viewPools, "3", "Pools", "pool", "np"),
		view(viewMachines, "4", "Machines", "machine", "nodes", "node", "no", "vms"),
		view(viewOrphans, "5", "What belongs to no machine", "orphan", "nics"),
		view(viewImages, "6", "Each pool's image against the latest", "image", "img"),
		view(viewCapacity, "7", "Addresses, quota and sizes out of stock", "quota", "subnets"),
		view(viewMap, "8", "One cell for each machine"),
		view(viewSources, "9", "The state and age of each source", "src"),
		view(viewJobs, "J", "Jobs: ours, and other operators'", "job"),
	}
}

func rowActions() []*action {
	return []*action{
		{name: "open", keys: keys("enter"), help: "Go into the row or the pane", run: does((*app).drill)},
		{name: "describe", keys: keys("d"), help: "Show all that is known of the row", run: onCurrent((*app).describe)},
		{name: "yaml", keys: keys("y"), label: "YAML", help: "Show the row as YAML", run: onCurrent((*app).showYAML)},
		{name: "mark", keys: keys("space"), help: "Mark or unmark the row", run: onList((*app).toggleMark)},
		{name: "mark-range", keys: keys("ctrl+space", "ctrl+@"), help: "Mark from the last mark to here", run: onList((*app).markRange)},
		{name: "mark-all", keys: keys("*"), label: "mark all", help: "Mark all shown; of orphans, the proven", run: onList((*app).markAll)},
		{name: "unmark", keys: keys(`ctrl+\`), help: "Clear the marks", run: onList((*app).clearMarks)},
		{name: "copy-id", keys: keys("i"), label: "copy ID", help: "Copy the IDs of the rows", run: does((*app).copyIDs)},
		{name: "copy-link", keys: keys("w"), label: "copy link", help: "Copy the row's Azure portal link", run: onCurrent((*app).copyLink)},
	}
}

func tableActions() []*action {
	sortBy := func(name, key, help string, columns ...string) *action {
		return &action{name: name, keys: keys(key), help: help, run: onList(func(a *app, p *listPage) tea.Cmd { return a.sortByAny(p, columns) })}
	}
	return []*action{
		{name: "filter", keys: keys("/"), usage: "[FILTER]", help: "Filter the rows", run: (*app).askFilter},
		{name: "faults", keys: keys("ctrl+z"), help: "Show only the rows with something wrong", run: onList((*app).toggleFaults)},
		sortBy("sort-name", "N", "Sort by name; again reverses", "name", "id"),
		sortBy("sort-age", "A", "Sort by age", "age"),
		sortBy("sort-status", "S", "Sort by status", "phase", "state", "verdict", "severity", "outdated", "usage"),
		{name: "sort", keys: keys("O"), usage: "[COLUMN]", help: "Sort by the next column, or a named one", run: (*app).sortByColumn, suggest: fieldNames},
		{name: "reverse", keys: keys("I"), help: "Reverse the order", run: onList((*app).reverseOrder)},
		{name: "wide", keys: keys("ctrl+w"), help: "Show every column; left and right scroll", run: onList((*app).toggleWide)},
		{name: "column", usage: "label:KEY|tag:NAME", help: "Add or remove a column of machines", run: (*app).toggleColumn, suggest: extraColumnNames},
		{name: "save", keys: keys("ctrl+s"), usage: "[csv|json]", help: "Save the view, or a job's report", run: (*app).save, suggest: words("csv", "json")},
		{name: "map-color", keys: keys("m"), label: "colour", help: "Colour the map by phase, image or load", run: onMap((*grid).nextColoring)},
		{name: "map-group", keys: keys("z"), label: "group", help: "Group the map by pool or zone", run: onMap((*grid).nextGrouping)},
	}
}

func movingActions() []*action {
	move := func(name string, m motion, help string, keys ...string) *action {
		return &action{name: name, keys: keys, help: help, run: does(func(a *app) tea.Cmd {
			a.panes.focus = ""
			a.page().move(m)
			return nil
		})}
	}
	return []*action{
		move("down", lineDown, "Down", "j", "down"),
		move("up", lineUp, "Up", "k", "up"),
		move("left", stepLeft, "Left: a cell, a column or a tab", "h", "left"),
		move("right", stepRight, "Right", "l", "right"),
		move("top", toTop, "The first row", "g", "home"),
		move("bottom", toBottom, "The last row", "G", "end"),
		move("page-down", pageDown, "A screen down", "ctrl+f", "pgdown"),
		move("page-up", pageUp, "A screen up", "ctrl+b", "pgup"),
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
