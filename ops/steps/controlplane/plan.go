package controlplane

import (
	"context"
	"fmt"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/maintenance"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/aksroll"
)

// Spec is what a plan decides about one hop. Journals hold it.
type Spec struct {
	Cluster model.ClusterRef `json:"cluster"`
	Hop
	// Pools are those that AKS rolls in the same operation, if the hop is WithPools.
	Pools []aksroll.Spec `json:"pools,omitempty"`
	// PoolsFollow means that the job goes on to roll pools, so their insights matter too.
	PoolsFollow bool `json:"poolsFollow,omitempty"`
	// Accepted lists the types of upgrade insight that the user's flags have answered.
	Accepted []string `json:"accepted,omitempty"`
	// Forced means that the plan showed a forceUpgrade in force.
	Forced  bool                `json:"forced,omitempty"`
	Windows maintenance.Windows `json:"windows,omitempty"`
}

// Lock stands for the cluster among a plan's Locks.
func (s Spec) Lock() model.PoolRef { return model.PoolRef{Cluster: s.Cluster} }

func (s Spec) subject() string { return s.Lock().Subject() }

// azureOnly reports whether the cluster has no context, and so no Lease and no API server to ask.
func (s Spec) azureOnly() bool { return s.Cluster.Context == "" }

// CheckIdle refuses a cluster that is stopped, busy or failed, or has a busy pool.
func CheckIdle(subject string, cluster *model.AKSCluster) error {
	if what := busy(cluster); what != "" && !cluster.Stopped {
		return ops.Refuse(subject, "AKS is busy with it: "+what, "wait for that operation to end, or stop it with az aks operation-abort")
	}
	return checkSound(subject, cluster)
}

// busy says what AKS is doing to the cluster or its pools, or "".
func busy(cluster *model.AKSCluster) string {
	if !model.Settled(cluster.State) {
		return cluster.State
	}
	for _, pool := range cluster.Pools {
		if pool.RolledByAKS() && !model.Settled(pool.State) {
			return "pool " + pool.Name + " is " + pool.State
		}
	}
	return ""
}

// checkSound refuses a settled cluster that is stopped, or whose own operation was cut short.
func checkSound(subject string, cluster *model.AKSCluster) error {
	switch {
	case cluster.Stopped:
		return ops.Refuse(subject, "it is stopped", "start it with az aks start")
	case cluster.State != model.StateSucceeded:
		return ops.Refuse(subject, "it is "+cluster.State+", and a write to it resumes the operation that was cut short",
			"resume the job that left it so, or mend the cause and reconcile it with az aks update")
	}
	return nil
}

// UnfinishedPool is a pool of a settled cluster whose operation was cut short, or nil.
func UnfinishedPool(cluster *model.AKSCluster) *model.AgentPool {
	for i, pool := range cluster.Pools {
		if pool.RolledByAKS() && pool.State != model.StateSucceeded {
			return &cluster.Pools[i]
		}
	}
	return nil
}

// CheckPools refuses a settled cluster in which a PUT would resume someone's unfinished operation on a pool.
func CheckPools(ref model.ClusterRef, cluster *model.AKSCluster) error {
	pool := UnfinishedPool(cluster)
	if pool == nil {
		return nil
	}
	return ops.Refuse(model.PoolRef{Cluster: ref}.Subject(),
		fmt.Sprintf("its pool %s is %s, and a write to the cluster resumes the operation that was cut short", pool.Name, pool.State),
		fmt.Sprintf("finish that first, with fleettui upgrade %s/%s --resume-failed-upgrade, or with az aks nodepool update if no machine is behind", ref.Name, pool.Name))
}

// WarnOfForce tells the plan of a forceUpgrade that is in force, and reports whether one is.
func WarnOfForce(plan *ops.Plan, subject string, cluster *model.AKSCluster) bool {
	forced := time.Now().Before(cluster.ForceUpgradeUntil)
	if forced {
		plan.Warn(subject, "forceUpgrade is set until "+cluster.ForceUpgradeUntil.Format(time.RFC3339)+", so AKS will not stop for deprecated APIs in use",
			"turn it off with az aks update --disable-force-upgrade")
	}
	return forced
}

// WarnOfDeprecatedAPIs names those that an API server has been asked for, and that the hops remove.
func WarnOfDeprecatedAPIs(ctx context.Context, plan *ops.Plan, subject string, server ops.APIServer, hops []Hop) {
	plan.Notef("The check for deprecated APIs is a hint: it asks one of several API servers what was requested since it started, and learns no caller, verb or time.")
	apis, err := ops.RetryBriefly(ctx, server.DeprecatedAPIs)
	if err != nil {
		plan.Warn(subject, "not checked: deprecated APIs in use: "+err.Error(), "AKS still checks them itself")
		return
	}
	from, to := hops[0].From, hops[len(hops)-1].To
	for _, api := range apis {
		if model.MinorsBetween(from, api.RemovedIn) > 0 && model.MinorsBetween(api.RemovedIn, to) >= 0 {
			plan.Warn(subject, fmt.Sprintf("the deprecated API %s has been requested, and Kubernetes %s removes it", api.Name, api.RemovedIn), removedAPIRemedy)
		}
	}
}

const removedAPIRemedy = "find its caller in the audit log and move it to a served version; AKS refuses the upgrade for 12 hours after a call other than a read"
