package aksroll

import (
	"context"
	"fmt"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// forced says how a cluster's forceUpgrade is in force, or "".
func forced(cluster *model.AKSCluster) string {
	if !time.Now().Before(cluster.ForceUpgradeUntil) {
		return ""
	}
	return "forceUpgrade is set until " + cluster.ForceUpgradeUntil.Format(time.RFC3339) + ", so AKS will ignore PDBs"
}

const unforce = "turn it off with az aks update --disable-force-upgrade"

// askForced wants consent to an upgrade in which AKS ignores budgets.
func (p *planner) askForced(ctx context.Context) error {
	cluster, err := p.ReadAKS(ctx)
	if err != nil {
		return err
	}
	problem, name := forced(cluster), p.Pool.Cluster.Name
	if p.spec.Forced = new(problem != ""); problem != "" {
		p.plan.Warn("cluster "+name, problem, unforce)
		p.plan.Consents = append(p.plan.Consents, ops.Consent{
			Prompt: "AKS will ignore the PDBs of cluster " + name + ", so every replica of a workload may stop at once.", Word: "force",
		})
	}
	return nil
}

// checkForced stops the job if forceUpgrade has been set since the plan. AKS looks at it only as an upgrade begins.
func (r *runner) checkForced(ctx context.Context) error {
	if r.spec.Forced == nil || *r.spec.Forced {
		return nil
	}
	ref := r.spec.Pool.Cluster
	cluster, err := ops.Retry(ctx, r.job, func(ctx context.Context) (*model.AKSCluster, error) { return r.job.Cloud.ReadCluster(ctx, ref.ID) })
	if err != nil {
		return fmt.Errorf("reading cluster %s: %w", ref.Name, err)
	}
	if problem := forced(cluster); problem != "" {
		return ops.Refuse("cluster "+ref.Name, "since the plan, "+problem, unforce+" and resume this job, or cancel it and plan again")
	}
	return nil
}

// askUnchecked wants consent to roll a pool whose cluster cannot be read.
func (p *planner) askUnchecked() {
	name, why, remedy := p.Pool.Cluster.Name, "it has no kubeconfig context", "add a context with az aks get-credentials"
	if p.request.Unreached != "" {
		why, remedy = p.request.Unreached, "run fleettui from a network that reaches it"
	}
	p.plan.Warn("cluster "+name, "not checked: its pods, PDBs, local volumes, the health of its Nodes and other operators' jobs, since "+why,
		"AKS still drains each node, as in az aks nodepool upgrade; for the checks, "+remedy)
	p.plan.Consents = append(p.plan.Consents, ops.Consent{
		Prompt: "The pods of cluster " + name + " were not checked. Any data on its nodes' own disks will be lost.", Word: "unchecked",
	})
}
