package ui

import (
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
)

// openView reads a view's arguments as k9s does: a place, perhaps after an @, then /filter or label=value.
func (a *app) openView(name string, args []string) tea.Cmd {
	var within scope
	if len(args) > 0 && !strings.HasPrefix(args[0], "/") && !strings.Contains(args[0], "=") {
		var err error
		if within, err = a.fleet.findScope(strings.TrimPrefix(args[0], "@")); err != nil {
			return a.refuse(err)
		}
		args = args[1:]
		if name == viewOverview {
			name = viewMachines
		}
	}
	opened := a.open(a.newPage(name, within))
	if len(args) == 0 {
		return opened
	}
	filter, plain := strings.CutPrefix(strings.Join(args, " "), "/")
	if !plain {
		filter = "-l " + filter
	}
	return tea.Batch(opened, a.setFilter(filter))
}

func onCurrent(do func(*app, subject) tea.Cmd) handler {
	return func(a *app, _ []string) tea.Cmd {
		if row, ok := a.page().current(); ok {
			return do(a, row)
		}
		return a.warn("There is no row under the cursor.")
	}
}

// drill goes one level in: from a cluster to its pools, to their machines, to one machine.
func (a *app) drill() tea.Cmd {
	if id := a.panes.focus; id != "" {
		return a.open(newJobPage(subject{name: id, job: &jobRow{ID: id}}))
	}
	p := a.list()
	if p == nil {
		return nil
	}
	row, ok := p.current()
	if !ok {
		return nil
	}
	switch _, isCluster := row.value.(*model.Cluster); {
	case isCluster:
		return a.open(a.newPage(viewPools, scope{cluster: row.cluster}))
	case row.pool != nil:
		return a.open(a.newPage(viewMachines, scope{row.cluster, row.pool.Name}))
	case row.problem != nil:
		return a.showProblem(row)
	}
	return a.describe(row)
}

func (a *app) describe(row subject) tea.Cmd {
	switch {
	case a.list() == nil:
		return nil
	case row.machine != nil:
		return a.open(a.newMachinePage(row))
	case row.job != nil && row.job.status != nil:
		return a.open(newJobPage(row))
	case row.orphan != nil:
		return a.open(newTextPage("orphan "+row.name, row, func(w world, width int) []draw.Line { return orphanLines(row.orphan, w, width) }, "sweep", "yaml", "copy-id", "copy-link"))
	}
	// Other rows are described by every one of their columns, kept up to date.
	p := a.list()
	build, key, within := p.view.build, p.sheet.shown.key(p.cursor), p.scope
	return a.open(newTextPage("about "+row.name, row, func(w world, width int) []draw.Line {
		s := build(query{world: w, scope: within, wide: true})
		for i := range s.all.count() {
			if s.all.key(i) == key {
				return rowFacts(s, i).lines(width)
			}
		}
		return []draw.Line{draw.Text(themes.Muted, row.name+" is no longer listed. Esc goes back.")}
	}, "yaml", "copy-id"))
}

func rowFacts(s *sheet, row int) factList {
	var facts factList
	for i, column := range s.columns {
		if text := s.all.text(row, i); text != noValue {
			facts.add(capitalized(column.name), text)
		}
	}
	facts.add("Resource", string(s.all.subject(row).id))
	return facts
}

func (a *app) showYAML(row subject) tea.Cmd {
	if row.value == nil {
		return a.warn("This page has no YAML.")
	}
	return a.open(newTextPage("yaml "+row.name, row, func(w world, _ int) []draw.Line {
		if row.machine != nil {
			if m := w.fleet.machine(row.cluster, row.machine.Key); m != nil {
				return yamlLines(m)
			}
		}
		return yamlLines(row.value)
	}, "copy-id"))
}
