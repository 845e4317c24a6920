package views

import (
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/icon"
	"github.com/fleettui/fleettui/ui/page"
)

// Machines lists the machines.
var Machines = &page.View{
	Name: "machines", Aliases: []string{"machine", "nodes", "node", "no", "vms"}, Key: "4", Help: "Machines",
	Title: "Machines", Build: buildMachines, Pods: page.PodsByMachine, Details: machineDetails,
	Hints: []string{"filter", "mark", "drain", "upgrade", "create", "sweep", "jobs", "describe", "cordon", "uncordon", "replace", "delete", "yaml", "wide", "command"},
	Empty: "There is no machine here.",
}

func machineSubject(m *model.Machine) page.Subject {
	return page.Subject{Name: m.Name, ID: m.ID, Cluster: m.Cluster, Machine: m, Value: m}
}

func buildMachines(q page.Query) *page.Sheet {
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
		Styled: map[string]func(*model.Machine, table.Cell) draw.Line{
			"phase": func(m *model.Machine, _ table.Cell) draw.Line { return phaseCell(m, q.Width >= draw.Roomy) },
		},
	}.Build(q)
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
