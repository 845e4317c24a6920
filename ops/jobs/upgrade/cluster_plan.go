package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/controlplane"
)

// chooseClusters gives the clusters of a whole-cluster upgrade, or none if the request is for pools.
func chooseClusters(ctx context.Context, env *ops.Env, snapshot *model.Snapshot, request Request) (clusters []*model.Cluster, err error) {
	if request.All {
		if request.Version != "" && (request.ControlPlaneOnly || slices.ContainsFunc(snapshot.Clusters, func(c *model.Cluster) bool { return beyondPools(ctx, env, c, request.Version) })) {
			return snapshot.Clusters, nil
		}
		return nil, nil
	}
	pools := 0
	for _, name := range request.Pools {
		switch _, cluster, err := snapshot.FindPoolOrCluster(name); {
		case err != nil:
			return nil, err
		case cluster == nil:
			pools++
		case request.Version == "" && !strings.HasSuffix(name, "/"):
			return nil, ops.Usagef("%s is a cluster; give the version to move it to with --kubernetes-version, or write %[1]s/ to roll its pools to their latest images", cluster.Name)
		case request.Version != "" && !slices.Contains(clusters, cluster):
			clusters = append(clusters, cluster)
		}
	}
	switch {
	case pools > 0 && request.ControlPlaneOnly:
		return nil, ops.Usagef("--control-plane-only takes clusters, and a name that a pool has too means the pool; write a cluster as NAME/")
	case pools > 0 && len(clusters) > 0:
		return nil, ops.Usagef("with --kubernetes-version, name pools or clusters, but not both; a cluster's upgrade takes its pools")
	}
	return clusters, nil
}

// clusterDraft is the plan for one cluster, before it joins the job's.
type clusterDraft struct {
	env     *ops.Env
	request Request
	cluster *model.Cluster

	aks   *model.AKSCluster // read directly
	hops  []controlplane.Hop
	plan  ops.Plan // what concerns the cluster as a whole
	steps []*draft // in the order in which they run

	leftOut    *ops.Refusal // why --all leaves it out
	notOffered bool
	unread     error
}

func (c *clusterDraft) ref() model.PoolRef { return model.PoolRef{Cluster: c.cluster.ClusterRef} }
func (c *clusterDraft) subject() string    { return c.ref().Subject() }

func planClusters(ctx context.Context, env *ops.Env, request Request, plan *ops.Plan, clusters []*model.Cluster, stages *staging) (spec, error) {
	s := spec{Soak: request.Soak, Approve: request.Approve, Version: request.Version}
	if request.Image != "" {
		return s, ops.Usagef("--image is for pools; a cluster's upgrade gives each pool its own target image")
	}
	switch plan.UsesAzure = true; {
	case request.All:
		plan.Title = "upgrade --all to Kubernetes " + request.Version
	case len(clusters) == 1:
		plan.Title = "upgrade " + clusters[0].Name + " to Kubernetes " + request.Version
	default:
		plan.Title = "upgrade " + model.Count(len(clusters), "cluster") + " to Kubernetes " + request.Version
	}
	if err := env.NeedAzure(); err != nil {
		return s, err
	}
	all := model.Map(clusters, func(cluster *model.Cluster) *clusterDraft {
		return &clusterDraft{env: env, request: request, cluster: cluster}
	})
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(plansAtOnce)
	for _, c := range all {
		group.Go(ops.Safely(func() error { return c.make(groupCtx) }))
	}
	if err := group.Wait(); err != nil {
		return s, err
	}
	var drafts []*draft
	for _, c := range all {
		plan.Merge(&c.plan)
		drafts = append(drafts, c.steps...)
	}
	if err := stages.arrange(plan, drafts); err != nil {
		return s, err
	}
	s.Parts = merge(plan, drafts)
	if request.All {
		s.Unknown = reportLeftOut(env.Fleet.Snapshot(), plan, all)
	}
	summariseClusters(plan, s, all)
	return s, nil
}

// make plans the cluster. With --all, one that cannot be upgraded is left out, and one that cannot be read is unknown.
func (c *clusterDraft) make(ctx context.Context) error {
	err := c.findRoute(ctx)
	if refusal, refused := errors.AsType[*ops.Refusal](err); refused && c.request.All {
		c.leftOut = refusal
		return nil
	}
	if err == nil && c.request.All && c.cluster.Context == "" && c.doneInAzure() {
		return nil
	}
	var pools []*poolVersion
	if err == nil {
		pools, err = c.readPools(ctx)
	}
	if err != nil && c.request.All && ctx.Err() == nil {
		c.unread = err
		return nil
	}
	if err == nil {
		err = c.planSteps(ctx, pools)
	}
	if err != nil {
		if c.steps = nil; !c.plan.BlockOn(err) {
			return err
		}
	}
	if !c.request.All || c.plan.Refused() {
		c.plan.AddCluster(c.cluster.ClusterRef)
	}
	return nil
}

func (c *clusterDraft) findRoute(ctx context.Context) (err error) {
	target := c.request.Version
	switch cluster := c.cluster; {
	case cluster.AKS == nil && cluster.AKSUnknown:
		return &model.Fault{Class: model.FaultTransient, Message: "Azure's list of clusters is not live, so whether AKS runs " + cluster.Name + " is unknown"}
	case cluster.AKS == nil:
		return ops.Refuse(c.subject(), "it is self-managed, or not among the AKS clusters in view", "upgrade its control plane with its own tools, and then its pools by name")
	case c.request.All && cluster.Spec != nil && cluster.Spec.ReadOnly:
		return ops.Refuse(c.subject(), "the config makes it read-only", "")
	}
	c.aks, err = ops.RetryBriefly(ctx, func(ctx context.Context) (*model.AKSCluster, error) {
		return c.env.Cloud.ReadCluster(ctx, c.cluster.ID)
	})
	if err != nil {
		return fmt.Errorf("reading %s: %w", c.subject(), err)
	}
	if err := controlplane.CheckIdle(c.subject(), c.aks); err != nil {
		return err
	}
	if err := c.checkUnfinished(); err != nil {
		return err
	}
	if c.request.All && !c.request.ControlPlaneOnly && behind(c.aks.Version, target) && len(versioned(c.cluster)) == 0 {
		return &ops.Refusal{Finding: notWaitedFor(c.cluster, c.aks.Version, target)}
	}
	if !c.request.All && model.AtLeast(c.aks.Version, target) && !model.VersionMatches(c.aks.Version, target) {
		return ops.Refuse(c.subject(), fmt.Sprintf("Kubernetes %s is older than its %s, and a control plane cannot go back", target, c.aks.Version), "to move only pools to "+target+", name them")
	}
	c.hops, err = controlplane.Route(ctx, c.env.Cloud, c.aks, c.subject(), target)
	if c.notOffered = ops.IsRefusal(err); err != nil {
		return err
	}
	if why := c.withPools(); why != "" && c.request.ControlPlaneOnly {
		remedy := "leave out --control-plane-only"
		if c.aks.AutoUpgrades() {
			remedy += ", or turn the channel off with az aks update --auto-upgrade-channel none"
		}
		return ops.Refuse(c.subject(), "AKS will not move its control plane alone, since "+why, remedy)
	}
	return nil
}

// checkUnfinished refuses a cluster with a pool whose operation was cut short. Where no hop is left, and
// so no write to the cluster, the user may consent to finishing that pool's upgrade.
func (c *clusterDraft) checkUnfinished() error {
	pool, target := controlplane.UnfinishedPool(c.aks), c.request.Version
	switch {
	case pool == nil || behind(c.aks.Version, target) || !behind(pool.Version, target):
		return controlplane.CheckPools(c.cluster.ClusterRef, c.aks)
	case c.request.Rollout.ResumeFailed || c.request.ControlPlaneOnly:
		return nil
	}
	return ops.Refuse(c.subject(), "its pool "+pool.Name+" is "+pool.State+", and any write to that resumes the operation that was cut short", "add --resume-failed-upgrade to accept that")
}

// doneInAzure reports whether AKS's word is enough to say that the cluster needs nothing.
func (c *clusterDraft) doneInAzure() bool {
	lags := func(pool model.AgentPool) bool {
		return !pool.RolledByAKS() || !model.AtLeast(pool.Version, c.request.Version)
	}
	unlisted := func(pool *model.Pool) bool { return !pool.Kind.Has(model.RolledByAKS) }
	return len(c.hops) == 0 && (c.request.ControlPlaneOnly || !slices.ContainsFunc(c.aks.Pools, lags) && !slices.ContainsFunc(c.cluster.Pools, unlisted))
}

// withPools says why some hop has to move the pools too, or "".
func (c *clusterDraft) withPools() (why string) {
	for _, hop := range c.hops {
		why = cmp.Or(why, hop.WithPools)
	}
	return why
}

// reportLeftOut names the clusters that --all leaves out, and returns those that it could not read.
func reportLeftOut(snapshot *model.Snapshot, plan *ops.Plan, all []*clusterDraft) (unknowns []unknown) {
	checkClusterList(snapshot, plan)
	report := plan.Warn
	if len(plan.Targets) == 0 {
		report = plan.Block
	}
	for _, c := range all {
		reason := ops.UpToDate
		switch {
		case c.unread != nil:
			u := unknown{Cluster: c.cluster.Name, Reason: c.unread.Error()}
			unknowns = append(unknowns, u)
			report(u.name(), "unknown, so it is not upgraded and does not count as done: "+u.Reason, "")
			continue
		case c.leftOut != nil && c.notOffered:
			report(c.subject(), c.leftOut.Problem, c.leftOut.Remedy)
			reason = c.leftOut.Problem
		case c.leftOut != nil:
			plan.Warn(c.subject(), "left out: "+c.leftOut.Problem, c.leftOut.Remedy)
			reason = c.leftOut.Problem
		case len(c.steps) > 0 || c.plan.Refused():
			continue
		}
		plan.Left = append(plan.Left, ops.Target{Name: c.cluster.Name, Action: "leave", Details: []string{reason}})
	}
	return unknowns
}

func summariseClusters(plan *ops.Plan, s spec, all []*clusterDraft) {
	if len(s.Parts) == 0 {
		switch {
		case plan.Refused():
		case len(all) == 1 && all[0].leftOut == nil:
			plan.Summary = fmt.Sprintf("%s is at Kubernetes %s.", all[0].cluster.Name, all[0].aks.Version)
		default:
			plan.Summary = fmt.Sprintf("Every cluster that fleettui can upgrade is at Kubernetes %s or later.", s.Version)
		}
		return
	}
	all = slices.DeleteFunc(slices.Clone(all), func(c *clusterDraft) bool { return len(c.steps) == 0 })
	hops := 0
	for _, c := range all {
		hops += len(c.hops)
	}
	work := model.Count(hops, "control plane hop") + " and " + model.Count(s.countMachines(), "machine roll")
	stages := s.Parts[len(s.Parts)-1].Stage + 1
	switch {
	case len(all) == 1 && hops == 0:
		plan.Summary = fmt.Sprintf("Take the pools of %s to Kubernetes %s: %s.", all[0].cluster.Name, all[0].finalVersion(), model.Count(s.countMachines(), "machine roll"))
	case len(all) == 1:
		plan.Summary = fmt.Sprintf("Take %s from Kubernetes %s to %s: %s.", all[0].cluster.Name, all[0].aks.Version, all[0].finalVersion(), work)
	default:
		plan.Summary = fmt.Sprintf("Take %d clusters to Kubernetes %s in %s: %s.", len(all), s.Version, model.Count(stages, "stage"), work)
		plan.Notef("The clusters of a stage go side by side, and the steps of a cluster one after another. After a failure no further step starts.")
	}
	boundStages(plan, s, stages)
}

// finalVersion is the target, with the patch that the control plane will have.
func (c *clusterDraft) finalVersion() string {
	if len(c.hops) > 0 {
		return c.hops[len(c.hops)-1].To
	}
	if model.VersionMatches(c.aks.Version, c.request.Version) {
		return c.aks.Version
	}
	return c.request.Version
}
