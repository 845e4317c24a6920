package model

import "strings"

// Upgrading reports whether AKS is rolling the pool, whoever asked it to.
func (a *AgentPool) Upgrading() bool { return a != nil && strings.HasPrefix(a.State, "Upgrading") }

// OwnerUpgrade is how far AKS has come with rolling a pool.
type OwnerUpgrade struct {
	State string // the pool's provisioning state
	Done  int    // machines that run what the pool is moving to
	Total int
	Surge int // machines beyond the pool's count
}

// OwnerUpgrade reports the upgrade that AKS is rolling, if there is one.
func (p *Pool) OwnerUpgrade() (OwnerUpgrade, bool) {
	if !p.Agent.Upgrading() {
		return OwnerUpgrade{}, false
	}
	behind := 0
	for _, machine := range p.Machines {
		if len(machine.Drift) > 0 {
			behind++
		}
	}
	total := p.Agent.Count
	return OwnerUpgrade{State: p.Agent.State, Done: max(total-behind, 0), Total: total, Surge: max(len(p.Machines)-total, 0)}, true
}
