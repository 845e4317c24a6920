package views

import (
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/icon"
	"github.com/fleettui/fleettui/ui/page"
)

// Machines lists the machines.
var Machines = &page.View{
	Name: "machines", Aliases: []string{"machine", "nodes", "node", "no", "vms"}, Key: "4", Help: "Machines, those in trouble first",
	Title: "Machines", Build: buildMachines, Pods: page.PodsByMachine, Details: machineDetails,
	Legend: icon.MachineLegend(),
	Hints:  []string{"filter", "mark", "drain", "upgrade", "create", "sweep", "jobs", "describe", "pods", "k9s", "cordon", "uncordon", "replace", "delete", "yaml", "wide", "command"},
	Empty:  "There is no machine here.",
}

func machineSubject(m *model.Machine) page.Subject {
	return page.Subject{Name: m.Name, ID: m.ID, Cluster: m.Cluster, Machine: m, Value: m}
}

func buildMachines(q page.Query) *page.Sheet {
	flagged := map[*model.Machine]bool{} // those that a problem is about
	for _, p := range q.Fleet.Problems {
		if p.Kind == diagnose.ProblemMachine {
			for _, m := range p.Machines {
				flagged[m] = true
			}
		}
	}
	rows := machineRows(q)
	rows.Urgency = func(m *model.Machine) int { return machineUrgency(m, flagged[m]) }
	rows.Styled = map[string]func(*model.Machine, table.Cell) draw.Line{
		"phase": func(m *model.Machine, _ table.Cell) draw.Line {
			cell := phaseCell(m, q.Width >= draw.Roomy)
			if flagged[m] && m.Phase == model.PhaseRunning {
				return cell.Gap(1).Join(icon.Warning.Alone())
			}
			return cell
		},
	}
	return rows.Build(q)
}

// machineUrgency ranks the machines that are down, then the others that have a problem, then those that are changing or cordoned.
func machineUrgency(m *model.Machine, flagged bool) int {
	switch {
	case m.Phase == model.PhaseNotReady || m.Phase == model.PhaseFailed:
		return 4
	case m.Phase.Ailing():
		return 3
	case flagged:
		return 2
	case m.Phase == model.PhaseStopped || m.Phase == model.PhaseUnknown: // whole pools and clusters stay so for weeks
		return 0
	case m.Phase != model.PhaseRunning || m.Cordoned():
		return 1
	}
	return 0
}

func machineRows(q page.Query) page.RowSource[*model.Machine] {
	t, _ := table.Machines.With(q.Extra...) // they passed CheckColumns
	return page.RowSource[*model.Machine]{
		Table: t, Subject: machineSubject,
		List: func(q page.Query) []*model.Machine {
			if q.Scope == (page.Scope{}) {
				return q.Fleet.Machines()
			}
			var machines []*model.Machine
			if cluster := q.Fleet.Cluster(q.Scope.Cluster); cluster != nil {
				machines = slices.Clone(cluster.Machines)
			}
			return slices.DeleteFunc(machines, func(m *model.Machine) bool { return !q.Scope.Holds(m.Cluster, m.Pool) })
		},
		Faulty: func(m *model.Machine) bool { return m.Phase != model.PhaseRunning || m.Cordoned() },
	}
}

// phaseCell also shows a cordon and drift, since a narrow screen drops their columns.
func phaseCell(m *model.Machine, inFull bool) draw.Line {
	cell := icon.OfPhase(m.Phase).With(string(m.Phase))
	switch {
	case !m.Cordoned() || m.Phase == model.PhaseDraining || m.Phase == model.PhaseDeleting:
	case !inFull && m.Phase == model.PhaseRunning:
		cell = icon.Held.With("cordoned")
	case inFull:
		cell = cell.Add(themes.Warning, " cordoned")
	}
	if len(m.Drift) > 0 {
		cell = cell.Gap(1).Join(icon.Outdated.Alone())
	}
	if m.Cached {
		return cell.As(themes.Muted)
	}
	return cell
}
