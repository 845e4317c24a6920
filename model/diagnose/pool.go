package diagnose

import (
	"fmt"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
)

func poolProblems(cluster *model.Cluster, pool *model.Pool) []*Problem {
	var problems []*Problem
	inspect := Remedy{Action: ActionInspect, Text: "see the pool", Pool: pool.String()}
	add := func(key string, severity Severity, kind ProblemKind, what string, remedy Remedy) {
		problems = append(problems, &Problem{
			Key: pool.String() + "/" + key, Severity: severity, Kind: kind, Cluster: cluster.Name, Pool: pool.Name,
			Subject: pool.Name, What: what, Remedy: remedy,
		})
	}
	upgrade := inspect
	if pool.Allows(model.Replaceable) {
		upgrade = Remedy{Action: ActionUpgrade, Text: "upgrade", Pool: pool.String()}
	}

	switch agent := pool.Agent; {
	case agent != nil && (agent.State == model.StateFailed || agent.State == model.StateCanceled):
		remedy := inspect
		if pool.Outdated > 0 {
			remedy = upgrade
		}
		add("state", Critical, ProblemPool, "its last AKS operation ended "+agent.State+"; any change to the pool resumes it", remedy)
	case pool.Kind.Has(model.ScaleSetModel) && pool.Set != nil && pool.Set.State == model.StateFailed:
		add("state", Critical, ProblemPool, "the last operation on its scale set failed", inspect)
	}
	if misfit := configMisfit(cluster, pool); misfit != "" {
		add("config", Warning, ProblemPool, misfit, Remedy{Action: ActionInspect, Text: "mend the config", Pool: pool.String()})
	}
	if mismatch := pool.SizeMismatch(); mismatch != "" {
		add("size", Notice, ProblemPool, mismatch, Remedy{Action: ActionInspect, Text: "replace them, or list the size in the config", Pool: pool.String()})
	}
	if pool.ImageProblem != "" && pool.Follows {
		add("image", Notice, ProblemPool, "its latest image is not known: "+pool.ImageProblem, inspect)
	}
	if pool.Outdated > 0 && pool.Lease == nil && !pool.Agent.Upgrading() {
		add("", Notice, ProblemOutdated, fmt.Sprintf("%d of %d out of date: %s", pool.Outdated, pool.Count, pool.Drift()), upgrade)
	}
	return problems
}

// configMisfit says how the config's entry for a pool differs from what AKS has, or is "".
func configMisfit(cluster *model.Cluster, pool *model.Pool) string {
	switch {
	case cluster.AKS == nil || cluster.Spec == nil:
	case pool.Kind.Has(model.MadeByAKS) && pool.Spec != nil && pool.Agent == nil:
		return "config declares it, but AKS has no such pool; add one in Machines mode"
	case pool.Agent != nil && pool.Spec == nil &&
		slices.ContainsFunc(cluster.Spec.Pools, func(s model.PoolSpec) bool { return s.Name == pool.Name && s.Kind.Has(model.MadeByAKS) }):
		return "config declares it as aks-machines, but it is " + string(pool.Kind)
	}
	return ""
}

// manyMachines in one phase share a row, since they likely share a cause.
const manyMachines = 4

// reimageTime is how long a Node may be down in a healthy upgrade.
const reimageTime = 10 * time.Minute

// expects reports whether an ailment is a normal part of a change under way in the pool.
func expects(p *model.Pool, m *model.Machine, now time.Time) bool {
	if p.Lease == nil && !p.Agent.Upgrading() {
		return false
	}
	return m.Phase == model.PhaseNoNode || m.Phase == model.PhaseNoVM ||
		m.Phase == model.PhaseNotReady && now.Sub(m.Node.Condition("Ready").Since) < reimageTime
}

func machineProblems(s *model.Snapshot, pool *model.Pool) []*Problem {
	var byPhase map[model.Phase][]*model.Machine
	for _, m := range ailing(pool) {
		if m.Phase.Ailing() && !expects(pool, m, s.Taken) {
			if byPhase == nil {
				byPhase = map[model.Phase][]*model.Machine{}
			}
			byPhase[m.Phase] = append(byPhase[m.Phase], m)
		}
	}
	var problems []*Problem
	add := func(key string, machines ...*model.Machine) {
		what, since := machines[0].Ailment()
		p := &Problem{
			Key: key, Severity: Critical, Kind: ProblemMachine, Cluster: pool.Cluster.Name, Pool: pool.Name, Machines: machines,
			Subject: subjectOf(machines), What: what, Since: since, Remedy: machineRemedy(s, pool, machines),
		}
		if phase := machines[0].Phase; phase == model.PhaseNoNode || phase == model.PhaseNoVM {
			p.Severity = Warning
		}
		problems = append(problems, p)
	}
	for phase, machines := range byPhase {
		if len(machines) >= manyMachines {
			for cause, alike := range byCause(machines) {
				add(pool.String()+"/"+string(phase)+cause, alike...)
			}
			continue
		}
		for _, m := range machines {
			add(m.Key, m)
		}
	}
	return problems
}

func machineRemedy(s *model.Snapshot, pool *model.Pool, machines []*model.Machine) Remedy {
	remedy := Remedy{Action: ActionReplace, Text: "replace", Machines: s.RequestNames(machines), Pool: pool.String()}
	switch first := machines[0]; {
	case !pool.Allows(model.Deletable) && pool.Owner == model.OwnerUnknown:
		remedy.Action, remedy.Text = ActionInspect, "see the machine"
	case !pool.Allows(model.Deletable):
		remedy.Action, remedy.Text = ActionInspect, "mend it through "+pool.Owner
	case pool.Kind.Has(model.NodeClaims) && first.Claim == nil && first.InAzure():
		remedy.Action, remedy.Text = ActionInspect, "Karpenter deletes a VM that has no NodeClaim; if it stays, sweep it"
	case pool.Kind.Has(model.GrowsOnDemand): // its dead nodes use up the disruption budget that a replacement would wait for
		remedy.Action, remedy.Text = ActionDelete, "delete"
	case len(machines) >= manyMachines && pool.Allows(model.Replaceable) && repairWouldAct(pool, machines, s.Taken):
		remedy.Action, remedy.Text = ActionRepair, "repair the pool"
	case pool.Undeclared() || first.Phase == model.PhaseNoVM && !first.InAzure():
		remedy.Action, remedy.Text = ActionDelete, "delete"
	}
	// A new machine takes a write to the pool, which needs consent while its last operation is cut short.
	if agent := pool.Agent; (remedy.Action == ActionReplace || remedy.Action == ActionRepair) && pool.Kind.Has(model.RolledByAKS) &&
		agent != nil && (agent.State == model.StateFailed || agent.State == model.StateCanceled) {
		remedy.Text += ", with --resume-failed-upgrade"
	}
	return remedy
}
