package upgrade

import (
	"context"
	"fmt"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// versioned lists the cluster's pools to which --all gives its version. Scripts run --all with a version
// for pools alone, so it moves a control plane only where one of these would otherwise be refused.
func versioned(cluster *model.Cluster) []*model.Pool {
	return slices.DeleteFunc(slices.Clone(cluster.Pools), func(pool *model.Pool) bool {
		return WhyLeftOut(cluster, pool) != "" || pool.Kind.Has(model.NodePoolRules)
	})
}

// beyondPools reports whether an upgrade of pools alone could not bring the cluster's pools to the version.
// A cluster that does not answer is left to the plan that follows, which reports it.
func beyondPools(ctx context.Context, env *ops.Env, cluster *model.Cluster, version string) bool {
	pools := versioned(cluster)
	ahead := func(pool *model.Pool) bool { return model.MinorsBetween(version, pool.OldestVersion()) > 0 }
	switch {
	case len(pools) == 0:
		return false
	case cluster.AKS == nil:
		server, err := env.Cluster(cluster.ClusterRef)
		if err != nil {
			return false
		}
		running, err := ops.RetryBriefly(ctx, server.Version)
		return err == nil && model.MinorsBetween(running, version) > 0 // a node may be a patch ahead
	case slices.ContainsFunc(pools, ahead):
		return true
	case model.AtLeast(cluster.AKS.Version, version):
		return false
	case env.NeedAzure() != nil:
		return true
	}
	// Resource Graph lags a control plane that has just been upgraded.
	now, err := ops.RetryBriefly(ctx, func(ctx context.Context) (*model.AKSCluster, error) { return env.Cloud.ReadCluster(ctx, cluster.ID) })
	return err != nil || !model.AtLeast(now.Version, version)
}

// notWaitedFor says why --all leaves a control plane that is behind.
func notWaitedFor(cluster *model.Cluster, have, want string) ops.Finding {
	return ops.Finding{
		Subject: model.PoolRef{Cluster: cluster.ClusterRef}.Subject(),
		Problem: "its control plane stays at Kubernetes " + have + ", since --all gives none of its pools a version",
		Remedy:  fmt.Sprintf("to move it, run fleettui upgrade %s/ --kubernetes-version %s", cluster.Name, want),
	}
}

// warnOfControlPlanes names those that an upgrade of all pools leaves behind the version.
func warnOfControlPlanes(snapshot *model.Snapshot, version string, plan *ops.Plan) {
	for _, cluster := range snapshot.Clusters {
		aks := cluster.AKS
		if version == "" || aks == nil || aks.Stopped || cluster.Spec != nil && cluster.Spec.ReadOnly {
			continue
		}
		if behind(aks.Version, version) && len(versioned(cluster)) == 0 {
			left := notWaitedFor(cluster, aks.Version, version)
			plan.Warn(left.Subject, left.Problem, left.Remedy)
		}
	}
}
