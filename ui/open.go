package ui

import (
	"errors"
	"fmt"
	"slices"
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
		place := strings.TrimPrefix(args[0], "@")
		if cluster, clusterErr := a.fleet.FindCluster(place); clusterErr == nil {
			within.cluster = cluster.Name
		} else if pool, err := a.fleet.FindPool(place); err == nil {
			within = scope{pool.Cluster.Name, pool.Name}
		} else if named, _ := errors.AsType[*model.NameError](err); strings.Contains(place, "/") || len(named.Matches) > 0 {
			return a.refuse(err)
		} else {
			return a.refuse(clusterErr)
		}
		if args = args[1:]; name == viewOverview {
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

func orphanLines(o *model.Orphan, w world, width int) []draw.Line {
	lines := []draw.Line{verdictLooks[o.Verdict].with(string(o.Verdict)+": ").Add(themes.Text, o.Reason)}
	if o.Barred != "" {
		lines = append(lines, lookWarning.with(o.Barred))
	}
	if o.Unproven {
		lines = append(lines, draw.Text(themes.Muted, "No sweep takes it by itself. If you know it to be a leak, mark it in the list and sweep."))
	}
	var evidence []draw.Line
	for _, text := range o.Evidence {
		evidence = append(evidence, draw.Plain("· "+text))
	}
	var facts factList
	facts.add("Kind", o.Kind.Noun())
	facts.add("Cluster", o.Cluster)
	facts.add("Made by", o.Maker)
	facts.add("Since", ago(o.Since, w.now))
	facts.add("Subnet", o.Subnet.Name())
	facts.add("Addresses", model.List(o.Addresses, 8))
	facts.add("ID", string(o.ID))
	return slices.Concat(lines, section("Evidence", evidence), section("Resource", facts.lines(width)))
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

// showProblem opens what a problem is about.
func (a *app) showProblem(row subject) tea.Cmd {
	switch p := row.problem; {
	case p.Kind == model.ProblemSource:
		return a.open(a.newPage(viewSources, scope{cluster: p.Cluster}))
	case p.Kind == model.ProblemOrphans:
		return a.open(a.newPage(viewOrphans, scope{cluster: p.Cluster}))
	case p.Kind == model.ProblemSubnet || p.Kind == model.ProblemQuota:
		return a.open(a.newPage(viewCapacity, scope{}))
	case len(p.Machines) == 1:
		return a.open(a.newMachinePage(machineSubject(p.Machines[0])))
	case p.Pool != "" || len(p.Machines) > 0:
		machines := a.newPage(viewMachines, scope{p.Cluster, p.Pool})
		machines.faults = p.Kind == model.ProblemMachine
		return a.open(machines)
	}
	return a.describe(row)
}

// fix starts a problem's remedy. From another view it first shows the problems of the row's cluster.
func (a *app) fix() tea.Cmd {
	row, _ := a.page().current()
	if row.problem == nil {
		return a.open(a.newPage(viewProblems, scope{cluster: when(len(a.fleet.Clusters) > 1, row.cluster)}))
	}
	remedy := row.problem.Remedy
	start := func(args ...string) tea.Cmd { return a.perform(a.keymap.byName[string(remedy.Action)], args) }
	switch remedy.Action {
	case model.ActionReplace, model.ActionDelete:
		return start(remedy.Machines...)
	case model.ActionClearMarks:
		return start(append(slices.Clone(remedy.Machines), "--abandoned")...)
	case model.ActionRepair, model.ActionUpgrade:
		return start(remedy.Pool)
	case model.ActionSweep:
		return start(append(slices.Clone(remedy.Clusters), "--kinds="+strings.Join(remedy.Kinds, ","))...)
	case model.ActionRefresh, model.ActionCapacity:
		return start()
	}
	a.tell(fmt.Sprintf("No job mends this: %s.", remedy.Text))
	return a.showProblem(row)
}

func (a *app) refreshSources() tea.Cmd {
	a.tell("Reading the sources again…")
	return a.readAgain()
}

func (a *app) readAgain() tea.Cmd {
	refresh := a.options.Refresh
	if refresh == nil {
		return nil
	}
	return inBackground(func() result {
		refresh()
		return nil
	})
}

func (a *app) setTheme(args []string) tea.Cmd {
	if len(args) == 0 {
		return a.warn("Name the theme: " + strings.Join(themes.Names(), ", ") + ".")
	}
	theme, err := themes.Builtin(args[0])
	if err != nil {
		return a.refuse(err)
	}
	a.options.Theme = theme
	a.repaint()
	return nil
}
