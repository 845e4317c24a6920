package diagnose

import (
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
)

// When a repair acts, unless it is told otherwise.
const (
	RepairAfter = 10 * time.Minute
	// RepairAfterAKS is AKS's 10 minutes to find a node NotReady, and the hour
	// that its rounds of reboot, reimage and redeploy may then take.
	RepairAfterAKS = 70 * time.Minute
	// RepairMostPercent is the share of a pool above which the cause is likely not the machines.
	RepairMostPercent = 40
)

// repairWouldAct reports whether a repair with no options would replace all these machines now.
func repairWouldAct(pool *model.Pool, machines []*model.Machine, now time.Time) bool {
	members, unhealthy := 0, 0
	for _, m := range pool.Machines {
		if m.Phase != model.PhaseDeleting && m.Phase != model.PhaseStopped {
			members++
		}
		if m.Phase.Ailing() {
			unhealthy++
		}
	}
	wait := RepairAfter
	if pool.Kind.Has(model.MadeByAKS) {
		wait = RepairAfterAKS
	}
	return 100*unhealthy <= RepairMostPercent*members && !slices.ContainsFunc(machines, func(m *model.Machine) bool {
		_, since := m.Ailment()
		return now.Sub(since) < wait || now.Sub(m.Created) < RepairAfter
	})
}
