package model

// Spending is what the fleet costs in an hour, and how much of that is of no use.
type Spending struct {
	Machines Total[Money]
	// Idle is the part of Machines that serves nothing. An orphaned VM is under Orphans instead.
	Idle      Total[Money]
	IdleCount int
	Orphans   Total[Money] // the proven ones
}

// Idle reports whether the machine is billed and serves nothing: it has failed, is stopped but not deallocated,
// has no Ready Node, or runs only the pods that every node runs.
func (m *Machine) Idle() bool {
	switch {
	case m.Meter.Kind == MeterFree:
		return false
	case m.Phase == PhaseRunning:
		return m.LoadKnown && m.Load.Pods == m.Load.Daemons
	}
	return m.Phase == PhaseStopped || m.Phase.Ailing()
}

// Spending reads every machine.
func (s *Snapshot) Spending() (spent Spending) {
	orphaned := map[ID]bool{}
	for _, orphan := range s.Orphans {
		if orphan.Verdict == VerdictOrphan {
			spent.Orphans = spent.Orphans.Add(s.Prices.PerHour(orphan.Meter))
			if orphan.Kind == OrphanVM {
				orphaned[orphan.ID.Key()] = true
			}
		}
	}
	for _, cluster := range s.Clusters {
		spent.Machines = spent.Machines.Plus(cluster.CostTotal())
		for _, m := range cluster.Machines {
			if m.Idle() && (len(orphaned) == 0 || !orphaned[m.ID.Key()]) {
				spent.Idle, spent.IdleCount = spent.Idle.Add(m.Cost), spent.IdleCount+1
			}
		}
	}
	return spent
}
