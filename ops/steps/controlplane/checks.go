package controlplane

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/aksroll"
)

// The types of upgrade insight that a flag, or an override in force, can answer.
const (
	IssueRemovedAPI = "APIBreakingChange"
	IssueBudget     = "PDBConstraint"
	IssueQuota      = "QuotaExceeded"
	IssueSubnet     = "SubnetIPExhausted"
)

// changed refuses a hop whose plan no longer holds.
func (r *runner) changed(what string) error { return r.job.PoolChanged(r.spec.Lock(), what) }

// checkPlan compares a direct read with what the user agreed to.
func (r *runner) checkPlan(cluster *model.AKSCluster) error {
	spec := r.spec
	if !r.ownFailure(cluster) || cluster.Stopped {
		if err := cmp.Or(checkSound(spec.subject(), cluster), CheckPools(spec.Cluster, cluster)); err != nil {
			return err
		}
	}
	switch {
	case !spec.Forced && time.Now().Before(cluster.ForceUpgradeUntil):
		return r.changed("someone else set forceUpgrade, until " + cluster.ForceUpgradeUntil.Format(time.RFC3339))
	case spec.WithPools == "" && cluster.AutoUpgrades():
		return r.changed("someone else set the auto-upgrade channel " + cluster.UpgradeChannel + ", under which AKS moves the pools too")
	}
	for _, pool := range cluster.Pools {
		at := slices.IndexFunc(spec.Pools, func(planned aksroll.Spec) bool { return strings.EqualFold(planned.Pool.Name, pool.Name) })
		switch {
		case spec.WithPools == "" || !pool.RolledByAKS() || pool.Stopped:
		case at < 0:
			return r.changed("AKS would roll pool " + pool.Name + " too")
		case spec.Pools[at].Found != pool.Upgrade:
			return r.changed("someone else changed the upgrade settings of pool " + pool.Name)
		}
	}
	return nil
}

// chooseVersion reads the offer afresh. It keeps the planned patch while AKS has it.
func (r *runner) chooseVersion(ctx context.Context, cluster *model.AKSCluster) (string, error) {
	if r.ownFailure(cluster) {
		return cluster.Version, nil // AKS shows the target of a failed upgrade, and offers only what comes after
	}
	offered, err := ops.Retry(ctx, r.job, readOffer(r.job.Cloud, cluster.ID))
	if err != nil {
		return "", fmt.Errorf("reading what %s can upgrade to: %w", r.spec.subject(), err)
	}
	matching := slices.DeleteFunc(slices.Clone(offered), func(u model.Upgrade) bool { return !model.VersionMatches(u.Version, r.spec.Goal()) })
	switch {
	case len(matching) == 0:
		return "", notOffered(r.spec.subject(), cluster.Version, r.spec.Goal(), offered)
	case slices.ContainsFunc(matching, func(u model.Upgrade) bool { return u.Version == r.spec.To }):
		return r.spec.To, nil
	}
	return matching[len(matching)-1].Version, nil
}

// checkSkew refuses a hop that would leave a pool or a Node too far behind.
func (r *runner) checkSkew(ctx context.Context, cluster *model.AKSCluster, version string) error {
	tooOld := func(have string) bool { return model.MinorsBetween(have, version) > model.MaxSkew }
	var behind []string
	for _, pool := range cluster.Pools {
		if pool.RolledByAKS() && r.spec.WithPools == "" && tooOld(pool.Version) {
			behind = append(behind, "pool "+pool.Name+" at "+pool.Version)
		}
	}
	if r.cluster != nil {
		nodes, err := ops.Retry(ctx, r.job, r.cluster.ListNodes)
		if err != nil {
			return fmt.Errorf("reading the Nodes of %s: %w", r.spec.Cluster.Name, err)
		}
		for _, node := range nodes {
			moves := r.spec.WithPools != "" && slices.ContainsFunc(cluster.Pools, func(pool model.AgentPool) bool {
				return pool.RolledByAKS() && strings.EqualFold(pool.Name, node.Labels[model.LabelAgentPool])
			})
			if tooOld(node.Version) && !moves && !node.VirtualKubelet() && !node.Hosted() {
				behind = append(behind, "Node "+node.Name+" at "+node.Version)
			}
		}
	}
	if len(behind) > 0 {
		return ops.Refuse(r.spec.subject(), fmt.Sprintf("Kubernetes %s would be more than %d minor versions ahead of %s", version, model.MaxSkew, model.List(behind, 3)),
			"upgrade or remove what is behind, then resume this job")
	}
	return nil
}

// checkInsights has AKS try the hop out. Insights are a preview, so a lasting failure to get them only goes in the log.
func (r *runner) checkInsights(ctx context.Context, version string) error {
	var issues []model.UpgradeIssue
	intent := ops.Intent{Action: actionInsights, Target: r.spec.Cluster.Name, Detail: "for Kubernetes " + version, Inert: true}
	_, err := r.job.DoIdempotent(ctx, intent, ops.Plain(func(ctx context.Context) (err error) {
		issues, err = r.job.Cloud.UpgradeInsights(ctx, r.spec.Cluster.ID, model.ClusterUpgrade{Version: version, WithPools: r.spec.PoolsFollow})
		return err
	}))
	if model.FaultOf(err) != nil && ctx.Err() == nil {
		r.job.Logf("AKS gave no upgrade insights for %s, so the job goes on without them: %v", r.spec.Cluster.Name, err)
		return nil
	}
	for _, issue := range issues {
		finding := ops.Finding{Subject: r.spec.subject(), Problem: "AKS's upgrade insights report " + issue.Type + ": " + strings.TrimSuffix(issue.Message, "."), Remedy: issue.Remedy}
		if issue.Pool != "" {
			finding.Subject = "pool " + r.spec.Cluster.Name + "/" + issue.Pool
		}
		if len(issue.Resources) > 0 {
			finding.Problem += " (" + model.List(issue.Resources, 5) + ")"
		}
		if issue.Blocking && !slices.Contains(r.spec.Accepted, issue.Type) {
			err = errors.Join(err, ops.Refuse(finding.Subject, finding.Problem, strings.TrimSuffix(cmp.Or(finding.Remedy, "mend that"), ".")+", then resume this job"))
		} else {
			r.job.Logf("warning: %s", finding)
		}
	}
	return err
}

// refusal gives AKS's own words, and a remedy where ours is better than that of the fault's class.
func (r *runner) refusal(fault model.Fault) error {
	remedy := cmp.Or(fault.Remedy, "mend that")
	switch text := strings.ToLower(fault.Code + " " + fault.Message); {
	case strings.Contains(text, "deprecated"):
		remedy = removedAPIRemedy + ". fleettui never sets forceUpgrade, which also bypasses PDBs"
	case strings.Contains(text, "notallagentpoolorchestratorversion"):
		remedy = "AKS wants the pools moved too: turn the auto-upgrade channel off with az aks update --auto-upgrade-channel none, or cancel this job and plan again"
	case strings.Contains(text, "nodepoolmcversionincompatible"):
		remedy = "upgrade that pool to the control plane's version first"
	case fault.Class == model.FaultForbidden:
		remedy = "have the role in examples/roles/" + ops.ClusterUpgradeRole.File + " assigned; `fleettui doctor` names what is missing"
	}
	fault.Remedy = ""
	return ops.Refuse(r.spec.subject(), "AKS refused the upgrade to "+r.state.Version+": "+strings.TrimSuffix(fault.Error(), "."), remedy)
}
