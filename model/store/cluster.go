package store

import (
	"maps"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/join"
)

// clusterState keeps one cluster's part of the snapshot. A Node or a load that changes
// in place costs one machine; anything else joins the cluster again.
type clusterState struct {
	cloud *cloudState
	watch *watchState
	ref   model.ClusterRef
	aks   *model.AKSCluster
	spec  *model.ClusterSpec
	names map[scopeKey]bool // the name and node resource group of every cluster, in view or not
	stale bool              // the layout has changed one of these

	cluster    *model.Cluster
	rejoinAt   time.Time // when time alone changes a phase
	describeAt time.Time // when a Lease runs out

	// These are from the last join.
	scopes    map[scopeKey]struct{}
	owners    join.Owners
	weighed   bool           // some Node was, or could be, matched by more than its providerID
	positions []position     // beside cluster.Machines
	byNode    map[string]int // into cluster.Machines
	drift     []join.Drifter // beside cluster.Pools
}

// position is how the last join linked a machine, and where it put it.
type position struct {
	join.Linkage
	pool   int // into cluster.Pools
	inPool int // into the pool's Machines
}

// refresh brings the cluster up to date by the cheapest of patch, describe and rejoin that will do.
func (v *clusterState) refresh(now time.Time) *model.Cluster {
	w := v.watch
	rejoin := v.stale || w.rejoin || due(v.rejoinAt, now) || v.touched()
	if !rejoin && len(w.edited) > 0 {
		rejoin = !v.patch(now)
	}
	if rejoin {
		v.rejoin(now)
	}
	if rejoin || w.metadataChanged || due(v.describeAt, now) || v.cluster.AKSUnknown != v.aksUnknown() || slices.ContainsFunc(v.cluster.Pools, v.doubtsChanged) {
		v.describe(now)
	}
	v.stale, w.rejoin, w.metadataChanged = false, false, false
	if len(w.edited) > 0 {
		w.edited = map[string]struct{}{} // clearing would keep the size of the first list, and cost as much to range over
	}
	return v.cluster
}

// touched reports whether Azure has changed in one of the cluster's scopes.
func (v *clusterState) touched() bool {
	few, many := v.scopes, v.cloud.touched
	if len(many) < len(few) {
		few, many = many, few
	}
	for scope := range few {
		if _, both := many[scope]; both {
			return true
		}
	}
	return false
}

// patch applies the Nodes and loads that changed in place. It fails if one of
// them changes more than its own machine.
func (v *clusterState) patch(now time.Time) bool {
	next := *v.cluster
	next.Machines, next.Pools = slices.Clone(next.Machines), slices.Clone(next.Pools)
	for name := range v.watch.edited {
		i, found := v.byNode[name]
		if !found {
			return false
		}
		old, at := next.Machines[i], v.positions[i]
		r := join.Row{Machine: *old, Linkage: at.Linkage}
		if node := v.watch.nodes[name].Value; node != old.Node {
			if old.Ambiguous || v.rematches(at, old.Node, node) {
				return false
			}
			before := v.owners.PlaceOf(&r)
			r.Node = node
			r.Describe()
			if v.owners.PlaceOf(&r) != before || r.Image != old.Image || r.Version != old.Version {
				return false
			}
		}
		v.finish(&r, &v.drift[at.pool], now)
		v.price(&r.Machine, next.Pools[at.pool])

		pool := next.Pools[at.pool]
		if pool == v.cluster.Pools[at.pool] {
			pool = new(*pool)
			pool.Machines = slices.Clone(pool.Machines)
			next.Pools[at.pool] = pool
		}
		m := new(r.Machine)
		pool.Tally(old, -1)
		pool.Tally(m, 1)
		next.Machines[i], pool.Machines[at.inPool] = m, m
	}
	v.cluster = &next
	return true
}

// rematches reports whether a change to a Node could change which VM it or another is matched to.
func (v *clusterState) rematches(at position, old, node *model.Node) bool {
	if old.Ready() != node.Ready() {
		return v.weighed
	}
	return (at.Weighed || at.VMKey == "") && (!maps.Equal(old.Labels, node.Labels) || join.IsVirtual(old) != join.IsVirtual(node))
}

// finish gives a described and placed machine its phase, drift and load.
func (v *clusterState) finish(r *join.Row, drift *join.Drifter, now time.Time) {
	sure := join.Certainty{Nodes: v.watch.live(model.FeedNodes), Joined: v.watch.wasReady[r.Name]}
	r.Unlisted = false
	if r.Node != nil && !r.InAzure() && !r.Shadowed && !r.Node.Hosted() {
		r.Unlisted = r.VMKey != "" && !v.cloud.lastPass(r.VMKey).IsZero()
		v.scopes[unknownVMScope] = struct{}{}
		sure.VMGone = sure.Nodes && r.MayLackVM() && (r.Outlived || v.vmGone(r))
	}
	var changes time.Time
	r.Phase, changes = r.DecidePhase(sure, now)
	v.rejoinAt = model.Sooner(v.rejoinAt, changes)
	r.Drift, r.DriftUnknown = drift.Of(&r.Machine), v.driftUnknown(&r.Machine, drift)
	r.Health = v.cloud.health.byVM[r.VMKey].Since(r.Created)
	r.HealthUnknown = r.VMKey != "" && len(r.Health) == 0 && !v.cloud.health.hasRead(r.VMKey)
	r.Load, r.LoadKnown = model.Load{}, false
	if r.Node != nil {
		r.Load, r.LoadKnown = v.watch.loads[r.Node.Name], v.watch.live(model.FeedPods)
		if load, known := v.watch.early[r.Node.Name]; known {
			r.Load, r.LoadKnown = load, true
		}
	}
}

// vmGone reports whether a Node's VM is known not to exist. The graph omits
// rows at times, so for a Ready Node only a direct read counts.
func (v *clusterState) vmGone(r *join.Row) bool {
	c := v.cloud
	registered := r.Node.Created.Add(time.Second) // the API server drops the fraction
	if tomb := c.gone[r.VMKey]; tomb != nil && !r.Node.Created.After(tomb.at) || c.orphanNodes[model.ID(v.ref.Name+"/"+r.Node.Name)] {
		return true
	}
	reads := v.reads(join.PoolKey{Name: r.Pool, Kind: r.Kind})
	listLive := !slices.ContainsFunc(c.sources, func(s model.Source) bool { return s.Feed == model.FeedPools && s.Troubled() })
	if listLive && !r.Kind.Has(model.NodeClaims) && reads.listed.After(registered) && r.VMKey != "" {
		return true
	}
	if r.VMKey == "" || r.Node.Ready() {
		return false
	}
	// The graph is silent on what the login may not read, so it must have shown something in the group.
	group := model.GroupOf(r.VMKey)
	readable := len(c.vms.index[scopeKey(group)]) > 0 || len(c.scaleSets.index[scopeKey(group)]) > 0
	if r.Node.NeverReady() {
		registered = registered.Add(graphLag)
	}
	return readable && c.lastPass(r.VMKey).After(registered)
}

var noReads poolReads

// reads is what ARM has said of a pool, perhaps before the cluster's ID was known.
func (v *clusterState) reads(key join.PoolKey) *poolReads {
	if reads := v.cloud.pools[clusterScope(v.ref)][key]; reads != nil {
		return reads
	}
	if reads := v.cloud.pools[nameScope(v.ref.Name)][key]; reads != nil {
		return reads
	}
	return &noReads
}

// describe sets the parts of the cluster that no machine depends on.
func (v *clusterState) describe(now time.Time) {
	w, next := v.watch, *v.cluster
	next.Sources, next.Budgets, next.Leases, next.Autoscaler = w.sources, w.budgets, w.leases, w.autoscaler
	next.Resumable = w.resumable
	if next.Context != "" && next.Source(model.FeedNodes).State == "" {
		next.Sources = append([]model.Source{{Feed: model.FeedNodes, Context: next.Context, State: model.SourceSyncing}}, next.Sources...)
	}
	next.AKSUnknown = v.aksUnknown()
	v.describeAt = time.Time{}
	held := map[string]*model.Lease{}
	for i, lease := range w.leases {
		if lease.Live(now) {
			held[lease.Name] = &w.leases[i]
			v.describeAt = model.Sooner(v.describeAt, lease.Renewed.Add(lease.Duration))
		}
	}
	next.Pools = slices.Clone(next.Pools)
	for i, pool := range next.Pools {
		if lease := held[model.PoolLease(pool.Name)]; lease != pool.Lease || v.doubtsChanged(pool) {
			pool = new(*pool)
			pool.Lease = lease
			pool.CountUnknown, pool.ReadyUnknown = v.doubts(pool)
			pool.CountPartial, pool.ReadyPartial = v.partials(pool)
			next.Pools[i] = pool
		}
	}
	v.cluster = &next
}

func (v *clusterState) aksUnknown() bool { return v.aks == nil && !v.cloud.allLive(model.FeedClusters) }

// doubts reports whether the pool only seems to have no machine, or no Ready one, because a source is not live.
func (v *clusterState) doubts(pool *model.Pool) (count, ready bool) {
	count = pool.Count == 0 && (!v.cloud.live(model.FeedVMs, pool.Group) || !v.cloud.live(model.FeedInstances, pool.Group))
	return count, pool.Ready == 0 && !v.watch.live(model.FeedNodes)
}

func (v *clusterState) doubtsChanged(pool *model.Pool) bool {
	count, ready := v.doubts(pool)
	countPartial, readyPartial := v.partials(pool)
	return count != pool.CountUnknown || ready != pool.ReadyUnknown || countPartial != pool.CountPartial || readyPartial != pool.ReadyPartial
}

// partials reports whether the pool may have more machines, or more Ready ones, than those in view. Either side's whole list gives a count.
func (v *clusterState) partials(pool *model.Pool) (count, ready bool) {
	if v.watch.live(model.FeedNodes) {
		return false, false
	}
	return pool.Count > 0 && (!v.cloud.live(model.FeedVMs, pool.Group) || !v.cloud.live(model.FeedInstances, pool.Group)), pool.Ready > 0
}

// driftUnknown reports whether something that could show the machine to be out of date has not been read.
func (v *clusterState) driftUnknown(m *model.Machine, drift *join.Drifter) bool {
	if drift.Kind.Has(model.NodePoolRules) {
		return m.Claim == nil && !v.watch.live(model.FeedClaims)
	}
	return drift.LatestUnknown || m.Image == "" && drift.Goal.Image != "" && m.VMUnknown()
}
