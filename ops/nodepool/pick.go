package nodepool

import (
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// Pick is the chosen machines of one pool.
type Pick struct {
	Pool     *model.Pool
	Machines []*model.Machine
}

// PickMachines finds machines by name, drops repeats and groups them by pool.
func PickMachines(env *ops.Env, names []string) ([]Pick, error) {
	if len(names) == 0 {
		return nil, ops.Usagef("name at least one machine; `fleettui get machines` lists them")
	}
	snapshot := env.Fleet.Snapshot()
	var picks []Pick
	for _, name := range names {
		machine, pool, err := snapshot.FindMachine(name)
		if err != nil {
			return nil, err
		}
		at := slices.IndexFunc(picks, func(p Pick) bool { return p.Pool == pool })
		if at < 0 {
			at, picks = len(picks), append(picks, Pick{Pool: pool})
		}
		if !slices.Contains(picks[at].Machines, machine) {
			picks[at].Machines = append(picks[at].Machines, machine)
		}
	}
	return picks, nil
}

// CheckGone refuses to call a picked machine gone while a later VM has its name. Resource
// Graph, by which it was picked, lags, and the user may well have meant the later one.
func (o *Observation) CheckGone(picked *model.Machine) error {
	ref := picked.Ref()
	if slices.ContainsFunc(o.Machines, func(m *model.Machine) bool {
		return m.Name == picked.Name && m.InAzure() && m.Phase != model.PhaseDeleting && !ref.Is(m)
	}) {
		return ops.Refuse(picked.Name, "the VM that Resource Graph shows is gone, and another VM has its name now", "try again in a minute, when the graph has caught up")
	}
	return nil
}
