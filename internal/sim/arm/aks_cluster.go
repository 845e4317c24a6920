package arm

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/fleettui/fleettui/internal/sim/scenario"
)

// inCluster adapts a handler for a path that many segments below a managed cluster.
func inCluster(depth int, handle func(*Cloud, *call, *cluster) (reply, *failure)) handler {
	return func(c *Cloud, r *call) (reply, *failure) {
		id := parent(r.id, depth)
		if doc := find[*managedCluster](c, id); doc != nil && doc.cluster != nil {
			return handle(c, r, doc.cluster)
		}
		return reply{}, notFound(parseAddress(id))
	}
}

// checkIdle reports why AKS would start no operation on the cluster or its pools.
func (cl *cluster) checkIdle() *failure {
	switch state := cl.doc.Properties.ProvisioningState; {
	case cl.Stopped:
		return badRequest("OperationNotAllowed", "Operations are not allowed while the managed cluster is not in the Running power state.")
	case !slices.Contains([]string{stateSucceeded, stateFailed, stateCanceled}, state):
		return notAllowed("Operation is not allowed because there's an in progress operation on managed cluster %s, which is %s. Please wait for it to finish before starting a new operation.", cl.Name, state)
	}
	return nil
}

// rolledPools are those that a cluster's upgrade can move, System pools first.
func (cl *cluster) rolledPools() (pools []*pool) {
	for _, system := range []bool{true, false} {
		for _, p := range cl.pools {
			if p.rolledByAKS() && p.System == system {
				pools = append(pools, p)
			}
		}
	}
	return pools
}

// putCluster applies the versions, tags, channels and override of a PUT, and passes over the rest.
func (c *Cloud) putCluster(r *call, cl *cluster) (reply, *failure) {
	var body managedCluster
	if f := cmp.Or(r.decodeUpdate(&body, cl.doc.ClusterETag), checkLocation(&body.envelope, cl.Location)); f != nil {
		return reply{}, f
	}
	op, f := c.changeCluster(cl, &body)
	if f != nil {
		return reply{}, f
	}
	r.track(op, cl.Location)
	return r.serve(http.StatusOK, cl.doc)
}

func (c *Cloud) changeCluster(cl *cluster, body *managedCluster) (*operation, *failure) {
	f := cl.checkIdle()
	for _, p := range cl.rolledPools() {
		f = cmp.Or(f, p.checkIdle())
	}
	if f != nil {
		return nil, f
	}
	had, wants := &cl.doc.Properties, &body.Properties
	if wants.UpgradeSettings.OverrideSettings.Until.IsZero() {
		wants.UpgradeSettings = had.UpgradeSettings
	}
	target, f := cl.readTarget(wants.KubernetesVersion)
	if f != nil {
		return nil, f
	}
	moving, f := cl.readPoolVersions(wants.AgentPoolProfiles, target)
	if f != nil {
		return nil, f
	}
	override := wants.UpgradeSettings.OverrideSettings
	if used := cl.removedAPIs(target); len(used) > 0 && (!override.ForceUpgrade || time.Now().After(override.Until)) {
		f := badRequest("ValidationError", "Control Plane upgrade is blocked due to recent usage of a Kubernetes API deprecated in the specified version. "+
			"To bypass this error, set enable-force-upgrade in upgradeSettings.overrideSettings. Usage details: %s was used in the last 12 hours.", used[0])
		f.Subcode = "UpgradeBlockedOnDeprecatedAPIUsage"
		return nil, f
	}

	cl.doc.Tags, had.UpgradeSettings = body.Tags, wants.UpgradeSettings
	had.AutoUpgradeProfile = maps.Clone(had.AutoUpgradeProfile)
	maps.Copy(had.AutoUpgradeProfile, wants.AutoUpgradeProfile)
	// As in AKS, the current versions show the target from the start.
	had.KubernetesVersion, had.CurrentKubernetesVersion = cmp.Or(wants.KubernetesVersion, had.KubernetesVersion), target
	for _, p := range moving {
		c.retarget(p, target, p.image.latest())
		p.agent.Properties.OrchestratorVersion, p.agent.Properties.CurrentOrchestratorVersion = target, target
	}
	return c.reconcileCluster(cl), nil
}

// readTarget resolves the version that a PUT asks of the control plane.
func (cl *cluster) readTarget(asked string) (string, *failure) {
	current := cl.doc.Properties.CurrentKubernetesVersion
	if asked == "" || asked == current || asked == minorOf(current) {
		return current, nil
	}
	if offered := cl.upgrades(); !slices.Contains(offered, WithPatch(asked)) {
		return "", badRequest("OperationNotAllowed", "Upgrading Kubernetes version %s to %s is not allowed. Available upgrades: %v.", current, asked, offered)
	}
	return WithPatch(asked), nil
}

// readPoolVersions returns the pools that a PUT moves to the control plane's version.
func (cl *cluster) readPoolVersions(profiles []namedPool, target string) (moving []*pool, f *failure) {
	mixed := func(reason string) *failure {
		return badRequest("NotAllAgentPoolOrchestratorVersionSpecifiedAndUnchanged",
			"Using managed cluster api, all Agent pools' OrchestratorVersion must be all specified or all unspecified. If all specified, they must be stay unchanged or the same with control plane. %s", reason)
	}
	pools, given := cl.rolledPools(), 0
	var staying []*pool
	for _, p := range pools {
		asked := ""
		if at := slices.IndexFunc(profiles, func(profile namedPool) bool { return profile.Name == p.Name }); at >= 0 {
			asked = profiles[at].OrchestratorVersion
		}
		if asked != "" {
			given++
		}
		switch {
		case asked == "" || asked == p.version || asked == minorOf(p.version):
			staying = append(staying, p)
		case asked == target || asked == minorOf(target):
			moving = append(moving, p)
		default:
			return nil, mixed(fmt.Sprintf("Agent pool %s asks for %s.", p.Name, asked))
		}
	}
	if given != 0 && given != len(pools) {
		return nil, mixed("Some agent pools have no version.")
	}
	current := cl.doc.Properties.CurrentKubernetesVersion
	for _, p := range staying {
		switch {
		case target == current:
		case cl.doc.Properties.AutoUpgradeProfile["upgradeChannel"] != "none":
			return nil, mixed("A cluster with an auto-upgrade channel cannot upgrade its control plane alone.")
		case cl.Unsupported && minorNumber(target) > minorNumber(current)+1:
			return nil, badRequest("OperationNotAllowed", "An unsupported cluster can skip minor versions only in a full upgrade, with all its agent pools.")
		case minorNumber(target) > minorNumber(p.version)+maxMinorSkew:
			return nil, skewed(p.version, target)
		}
	}
	return moving, nil
}

// removedAPIs are those that block an upgrade to the version. Reads do not count.
func (cl *cluster) removedAPIs(target string) []scenario.DeprecatedAPI {
	return slices.DeleteFunc(slices.Clone(cl.DeprecatedAPIs), func(api scenario.DeprecatedAPI) bool {
		return api.OnlyRead || api.RemovedIn == "" || minorNumber(api.RemovedIn) <= minorNumber(cl.Version) || minorNumber(api.RemovedIn) > minorNumber(target)
	})
}

// reconcileCluster starts the cluster's one operation: the control plane, then each pool whose upgrade is unfinished.
func (c *Cloud) reconcileCluster(cl *cluster) *operation {
	doc, op := cl.doc, c.newOperation(cl.doc)
	op.action = "PutManagedCluster"
	ctx, cancel := context.WithCancel(c.ctx)
	cl.active, cl.cancel, cl.operations = op, cancel, append(cl.operations, op)
	target := doc.Properties.CurrentKubernetesVersion
	pools := slices.DeleteFunc(cl.rolledPools(), func(p *pool) bool { return !p.agent.rolling })
	if doc.Properties.ProvisioningState = stateUpgrading; target == cl.Version && len(pools) == 0 {
		doc.Properties.ProvisioningState = stateUpdating
	}
	for _, p := range pools {
		p.agent.Properties.ProvisioningState = stateUpgrading
		c.touch(p.agent)
	}
	c.touch(doc)
	c.spawn(func() {
		defer cancel()
		f := c.upgradeControlPlane(ctx, cl, target)
		for _, p := range pools {
			if f == nil {
				f = c.rollWithCluster(ctx, p)
			}
		}
		if ctx.Err() != nil {
			f = fail(http.StatusConflict, stateCanceled, "The operation was canceled by an abort request.")
		}
		c.update(func() {
			op.finish(f)
			cl.active, doc.Properties.ProvisioningState = nil, op.Status
			for _, p := range pools {
				if p.agent.rolling {
					p.agent.Properties.ProvisioningState = op.Status
					c.touch(p.agent)
				}
			}
			c.touch(doc)
		})
	})
	return op
}

func (c *Cloud) upgradeControlPlane(ctx context.Context, cl *cluster, target string) *failure {
	if !sleep(ctx, c.aksPause()) || locked(c, func() bool { return target == cl.Version }) {
		return nil
	}
	if !sleep(ctx, cmp.Or(c.scn.Azure.ControlPlaneLatency, c.scn.Azure.CreateLatency)) {
		return preempted()
	}
	told := make(chan struct{})
	if f := locked(c, func() *failure {
		if cl.FailedUpgrades > 0 {
			cl.FailedUpgrades--
			return fail(http.StatusConflict, "ControlPlaneAddOnsNotReady", "Pods not in Running status: konnectivity-agent.")
		}
		cl.Version = target
		for _, p := range cl.pools {
			if p.Kind == scenario.Karpenter {
				p.version = target
			}
		}
		if !c.tell(cl, func(k Kubernetes) { k.Upgraded(c.ctx, "v"+target); close(told) }) {
			close(told)
		}
		return nil
	}); f != nil {
		return f
	}
	select {
	case <-told:
	case <-ctx.Done():
	}
	return nil
}

// rollWithCluster rolls a pool within its cluster's operation, and aborts it with that.
func (c *Cloud) rollWithCluster(ctx context.Context, p *pool) *failure {
	if ctx.Err() != nil {
		return preempted()
	}
	var op *operation
	c.update(func() {
		op = c.reconcile(p, "PutManagedCluster", stateUpgrading)
		context.AfterFunc(ctx, p.agent.cancel)
	})
	c.await(c.ctx, op.done)
	return locked(c, func() *failure { return op.Error })
}

func (c *Cloud) abortCluster(r *call, cl *cluster) (reply, *failure) {
	aborted := cl.active
	if aborted == nil {
		return reply{}, notAllowed("Cancel operation is not allowed when the ProvisioningState is %s.", cl.doc.Properties.ProvisioningState)
	}
	cl.doc.Properties.ProvisioningState = stateCanceling
	cl.cancel()
	c.touch(cl.doc)
	op := c.newOperation(cl.doc)
	c.spawn(func() {
		if c.await(c.ctx, aborted.done) {
			c.update(func() { op.finish(nil) })
		}
	})
	return r.accepted(op, cl.Location)
}

// UpgradeControlPlane starts an upgrade of a cluster's control plane alone, as someone else would.
func (c *Cloud) UpgradeControlPlane(clusterName, version string) error {
	return locked(c, func() error {
		cl := c.cluster(clusterName)
		var body managedCluster
		body.Tags, body.Properties.KubernetesVersion = cl.doc.Tags, version
		_, f := c.changeCluster(cl, &body)
		return f.asError()
	})
}

// SetUpgradeChannel sets a cluster's auto-upgrade channel, as az aks update does.
func (c *Cloud) SetUpgradeChannel(clusterName, channel string) {
	c.update(func() {
		doc := c.cluster(clusterName).doc
		doc.Properties.AutoUpgradeProfile["upgradeChannel"] = channel
		c.touch(doc)
	})
}

// ControlPlane is the truth about a managed cluster.
type ControlPlane struct {
	Version, State string // what its API server runs, and its provisioning state
	Reimages       int
	// Busy is how long AKS has spent on the operations of the cluster and its pools that have ended.
	Busy time.Duration
}

// ControlPlane returns the truth about one of the scenario's managed clusters.
func (c *Cloud) ControlPlane(clusterName string) ControlPlane {
	return locked(c, func() ControlPlane {
		cl := c.cluster(clusterName)
		truth, operations := ControlPlane{Version: cl.Version, State: cl.doc.Properties.ProvisioningState, Reimages: cl.reimages}, slices.Clone(cl.operations)
		for _, p := range cl.rolledPools() {
			operations = append(operations, slices.DeleteFunc(slices.Clone(p.agent.operations), func(op *operation) bool { return op.action == "PutManagedCluster" })...)
		}
		for _, op := range operations {
			if op.done() {
				truth.Busy += op.EndTime.Sub(op.StartTime)
			}
		}
		return truth
	})
}
