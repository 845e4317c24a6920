package ui

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/model/diagnose"
)

// fix starts a problem's remedy. From another view it first shows the problems of the row's cluster.
func (a *app) fix() tea.Cmd {
	row, _ := a.page().current()
	if row.problem == nil {
		return a.open(a.newPage(viewProblems, scope{cluster: when(len(a.fleet.Clusters) > 1, row.cluster)}))
	}
	remedy := row.problem.Remedy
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
	a.tell(fmt.Sprintf("No job mends this: %s.", remedy.Text))
	return a.showProblem(row)
}

// showProblem opens what a problem is about.
func (a *app) showProblem(row subject) tea.Cmd {
	switch p := row.problem; {
	case p.Kind == diagnose.ProblemSource:
		return a.open(a.newPage(viewSources, scope{cluster: p.Cluster}))
	case p.Kind == diagnose.ProblemOrphans:
		return a.open(a.newPage(viewOrphans, scope{cluster: p.Cluster}))
	case p.Kind == diagnose.ProblemSubnet || p.Kind == diagnose.ProblemQuota:
		return a.open(a.newPage(viewCapacity, scope{}))
	case len(p.Machines) == 1:
		return a.open(a.newMachinePage(machineSubject(p.Machines[0])))
	case p.Pool != "" || len(p.Machines) > 0:
		machines := a.newPage(viewMachines, scope{p.Cluster, p.Pool})
		machines.faults = p.Kind == diagnose.ProblemMachine
		return a.open(machines)
	}
	return a.describe(row)
}
