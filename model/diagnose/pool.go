package diagnose

import (
	"fmt"
	"slices"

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
	if _, replaced := pool.Record.OwnSettings(pool.Agent); replaced && pool.Lease == nil && !pool.Agent.Upgrading() {
		add("settings", Warning, ProblemPool, "it has the upgrade settings of a job that stopped, and not its own; an upgrade puts those back", upgrade)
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
