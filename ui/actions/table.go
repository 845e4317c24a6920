package actions

import (
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ui/page"
	"github.com/fleettui/fleettui/ui/views"
)

func keys(keys ...string) []string { return keys }

// Groups are the actions on the fleet and its jobs, in the order of the help.
func Groups(jobs ops.Definitions) []Group {
	return []Group{
		{"Changes", changeActions(jobs)},
		{"Jobs", jobActions()},
		{"Views", viewActions()},
		{"Rows", rowActions()},
		{"Tables and the map", tableActions()},
	}
}

func changeActions(jobs ops.Definitions) (actions []*Action) {
	for _, job := range jobs {
		actions = append(actions, changeAction(job))
	}
	return append(actions, &Action{Name: "fix", Keys: keys("f"), Help: "Start the remedy of a problem", Run: does(fix)})
}

func jobActions() []*Action {
	control := func(name, key, help string, run func(Console, ops.Status) tea.Cmd) *Action {
		return &Action{Name: name, Keys: keys(key), Usage: "[JOB]", Help: help, Changes: true, Run: controlJob(name, run), Suggest: jobIDs}
	}
	return []*Action{
		{Name: "next-pane", Keys: keys("tab"), Label: "next", Help: "Move between the view and the job panes", Run: does(nextPane)},
		control("pause", "p", "Pause a job", sends(ops.VerbPause)),
		control("resume", "e", "Resume a paused, interrupted or failed job", sends(ops.VerbResume)),
		control("cancel", "C", "Cancel a job, and undo what can be undone", askCancel),
		control("approve", "a", "See how a stage did, and let the next start", askApproval),
		control("skip", "s", "Leave a blocked machine alone", askSkip),
		control("bypass", "B", "Delete one named pod despite its PDB", askBypass),
		control("bounds", "b", "Change a bound of a running job", askBound),
		control("handover", "L", "Pause a job and free its Lease, for anyone to resume", askHandover),
		{Name: "report", Keys: keys("ctrl+t"), Usage: "[JOB]", Help: "Save a job's incident report, in Markdown", Run: controlJob("report", saveIncidentReport), Suggest: jobIDs},
		{Name: "dismiss", Keys: keys("X"), Help: "Close the panes of jobs that are not running", Run: does(dismissPanes)},
	}
}

func viewActions() []*Action {
	actions := make([]*Action, len(views.All))
	for i, v := range views.All {
		actions[i] = &Action{Name: v.Name, Aliases: v.Aliases, Keys: strings.Fields(v.Key), Usage: "[CLUSTER[/POOL]] [/FILTER]", Help: v.Help,
			Run: func(c Console, args []string) tea.Cmd { return openView(c, v, args) }, Suggest: scopeNames}
	}
	return actions
}

func rowActions() []*Action {
	return []*Action{
		{Name: "open", Keys: keys("enter"), Help: "Go into the row or the pane", Run: does(drill)},
		{Name: "describe", Keys: keys("d"), Help: "Show all that is known of the row", Run: onCurrent(describe)},
		{Name: "why", Keys: keys("W"), Help: "Show a problem's cause", Run: does(why)},
		{Name: "yaml", Keys: keys("y"), Label: "YAML", Help: "Show the row's Kubernetes and Azure documents", Run: onCurrent(showYAML)},
		podsAction(),
		logsAction(),
		k9sAction(),
		{Name: "mark", Keys: keys("space"), Help: "Mark or unmark the row", Run: onList((*page.List).ToggleMark)},
		{Name: "mark-range", Keys: keys("ctrl+space", "ctrl+@"), Help: "Mark from the last mark to here", Run: onList((*page.List).MarkRange)},
		{Name: "mark-all", Keys: keys("*"), Label: "mark all", Help: "Mark all shown; of orphans, the proven", Run: onList((*page.List).MarkAll)},
		{Name: "unmark", Keys: keys(`ctrl+\`), Help: "Clear the marks", Run: onList(func(p *page.List, _ page.Host) tea.Cmd {
			p.Unmark()
			return nil
		})},
		connectAction(),
		{Name: "copy", Keys: keys("ctrl+y"), Help: "Copy the YAML in view", Run: does(copyDocument)},
		{Name: "copy-id", Keys: keys("i"), Label: "copy ID", Help: "Copy the IDs of the rows", Run: does(copyIDs)},
		{Name: "copy-link", Keys: keys("w"), Label: "copy link", Help: "Copy the row's Azure portal link", Run: onCurrent(copyLink)},
	}
}

func tableActions() []*Action {
	sortBy := func(name, key, help string, columns ...string) *Action {
		return &Action{Name: name, Keys: keys(key), Help: help, Run: onList(func(p *page.List, h page.Host) tea.Cmd { return p.SortByAny(h, columns) })}
	}
	return []*Action{
		{Name: "filter", Keys: keys("/"), Usage: "[FILTER]", Help: "Filter the rows", Run: filter},
		{Name: "faults", Keys: keys("ctrl+z"), Help: "Show only the rows with something wrong", Run: onList((*page.List).ToggleFaults)},
		sortBy("sort-name", "N", "Sort by name; again reverses", "name", "id"),
		sortBy("sort-age", "A", "Sort by age", "age"),
		sortBy("sort-status", "S", "Sort by status", "phase", "state", "verdict", "severity", "outdated", "usage"),
		{Name: "sort", Keys: keys("O"), Usage: "[COLUMN]", Help: "Sort by the next column, or a named one", Run: sortByColumn, Suggest: fromList((*page.List).Fields)},
		{Name: "reverse", Keys: keys("I"), Help: "Reverse the order", Run: onList((*page.List).ReverseOrder)},
		{Name: "wide", Keys: keys("ctrl+w"), Help: "Show every column; left and right scroll", Run: onList((*page.List).ToggleWide)},
		{Name: "column", Usage: "label:KEY|tag:NAME", Help: "Add or remove a column of machines", Run: toggleColumn, Suggest: fromList((*page.List).ExtraColumns)},
		{Name: "save", Keys: keys("ctrl+s"), Usage: "[csv|json]", Help: "Save the view, its YAML, or a job's report", Run: saveView, Suggest: words("csv", "json")},
		{Name: "map-color", Keys: keys("m"), Label: "colour", Help: "Colour the map by phase, image or load", Run: onList((*page.List).NextColoring)},
		{Name: "map-group", Keys: keys("z"), Label: "group", Help: "Group the map by pool or zone", Run: onList((*page.List).NextGrouping)},
	}
}
