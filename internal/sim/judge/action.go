package judge

import (
	"fmt"

	"github.com/fleettui/fleettui/internal/sim/arm"
)

// checkAction is called at the instant at which a job's restart, reimage or redeploy of a machine is accepted.
func (j *Judge) checkAction(m *machine, actions arm.Actions, by *Job) {
	verb := actions.Last + "s"
	j.notef("  %s %s %s", by, verb, m.Node)
	if failed, again := m.actedOn[by]; again && failed == actions.Failed {
		j.failf(Harm, "%s %s %s a second time", by, verb, m.Node)
	}
	if m.actedOn == nil {
		m.actedOn = map[*Job]int{}
	}
	m.actedOn[by], m.lastActor, m.bootsAtAction = actions.Failed, by, m.Boots
	if actions.Last != "restart" {
		j.checkVolumes(m, by, verb)
	}
	j.checkDrained(m, by, verb)
}

// checkUncordon is called when a job lets pods back on a Node, which must not be about to go down by that job's doing.
func (j *Judge) checkUncordon(n *node, by *Job) {
	if m := j.machineOf(n.Name); m != nil && m.lastActor == by && m.Actions.Pending > 0 && m.bootsAtAction == m.Boots {
		j.failf(Harm, "%s uncordons %s while Azure has yet to %s it", by, n.Name, m.Actions.Last)
	}
}

// Rebooted wants each named machine that is still there to have booted since the plan.
func Rebooted(e ending) error {
	for _, vm := range e.Machines {
		for _, p := range e.judge.pools {
			if m := p.machines[keyOf(vm)]; m != nil && m.Boots == vm.Boots {
				return fmt.Errorf("%s has not booted again", vm.Node)
			}
		}
	}
	return nil
}
