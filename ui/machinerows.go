package ui

import (
	"fmt"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
)

func machineSubject(m *model.Machine) subject {
	return subject{name: m.Name, id: m.ID, cluster: m.Cluster, machine: m, value: m}
}

func buildMachines(q query) *sheet {
	t, _ := table.Machines.With(q.extra...) // they passed CheckColumns
	return rowSource[*model.Machine]{
		table: t, subject: machineSubject,
		list: func(q query) []*model.Machine {
			if q.scope == (scope{}) {
				return q.fleet.Machines()
			}
			var machines []*model.Machine
			if cluster := q.fleet.Cluster(q.scope.cluster); cluster != nil {
				machines = slices.Clone(cluster.Machines)
			}
			return slices.DeleteFunc(machines, func(m *model.Machine) bool { return !q.scope.holds(m.Cluster, m.Pool) })
		},
		faulty: func(m *model.Machine) bool { return m.Phase != model.PhaseRunning || m.Cordoned() },
		styled: map[string]func(*model.Machine, table.Cell) draw.Line{
			"phase": func(m *model.Machine, _ table.Cell) draw.Line { return phaseCell(m, q.width >= roomy) },
		},
	}.build(q)
}

// phaseCell also has the marks of two columns that a narrow screen drops.
func phaseCell(m *model.Machine, inFull bool) draw.Line {
	cell := lookOfPhase(m.Phase).with(string(m.Phase))
	switch {
	case !m.Cordoned() || m.Phase == model.PhaseDraining || m.Phase == model.PhaseDeleting:
	case !inFull && m.Phase == model.PhaseRunning:
		cell = lookHeld.with("cordoned")
	case inFull:
		cell = cell.Add(themes.Warning, " cordoned")
	}
	if len(m.Drift) > 0 {
		cell = cell.Gap(1).Join(lookOutdated.alone())
	}
	return cell
}

func previewMachine(_ *app, row subject) []draw.Line {
	m := row.machine
	load, known := busiest(m)
	facts := listed(m.Image.Version(), when(m.Zone != "", "zone "+m.Zone), when(known, fmt.Sprintf("%s, %.0f%% requested", model.Count(m.Load.Pods, "pod"), 100*load)))
	return []draw.Line{draw.Text(themes.Heading, m.Name).Gap(2).Join(phaseCell(m, true)).Gap(2).Add(themes.Muted, facts)}
}

// CheckColumns reports a column that the machines view cannot show.
func CheckColumns(names []string) error {
	_, err := table.Machines.With(names...)
	return err
}
