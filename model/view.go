package model

import (
	"maps"
	"slices"
	"time"
)

// view keeps one cluster's part of the snapshot. A Node or a load that changes
// in place costs one machine; anything else joins the cluster again.
type view struct {
	cloud *cloudState
	watch *watchState
	ref   ClusterRef
	aks   *AKSCluster
	spec  *ClusterSpec
	names map[home]bool // the name and node resource group of every cluster, in view or not
	stale bool          // the layout has changed one of these

	cluster   *Cluster
	rejoinAt  time.Time // when time alone changes a phase
	redressAt time.Time // when a Lease runs out

	// These are from the last join.
	homes   map[home]struct{}
	owners  owners
	weighed bool           // some Node was, or could be, matched by more than its providerID
	seats   []seat         // beside cluster.Machines
	byNode  map[string]int // into cluster.Machines
	drift   []drifter      // beside cluster.Pools
}

// seat is how the last join linked a machine, and where it put it.
type seat struct {
	linkage
	pool   int // into cluster.Pools
	inPool int // into the pool's Machines
}

// refresh brings the cluster up to date by the cheapest of patch, dress and rejoin that will do.
func (v *view) refresh(now time.Time) *Cluster {
	w := v.watch
	rejoin := v.stale || w.rejoin || due(v.rejoinAt, now) || v.touched()
	if !rejoin && len(w.edited) > 0 {
		rejoin = !v.patch(now)
	}
	if rejoin {
		v.rejoin(now)
	}
	if rejoin || w.redress || due(v.redressAt, now) || v.cluster.AKSUnknown != v.aksUnknown() || slices.ContainsFunc(v.cluster.Pools, v.doubtsChanged) {
		v.dress(now)
	}
	v.stale, w.rejoin, w.redress = false, false, false
	if len(w.edited) > 0 {
		w.edited = map[string]struct{}{} // clearing would keep the size of the first list, and cost as much to range over
	}
	return v.cluster
}

// touched reports whether Azure has news in one of the cluster's homes.
func (v *view) touched() bool {
	few, many := v.homes, v.cloud.touched
	if len(many) < len(few) {
		few, many = many, few
	}
	for h := range few {
		if _, both := many[h]; both {
			return true
		}
	}
	return false
}

// patch applies the Nodes and loads that changed in place. It fails if one of
// them changes more than its own machine.
func (v *view) patch(now time.Time) bool {
	next := *v.cluster
	next.Machines, next.Pools = slices.Clone(next.Machines), slices.Clone(next.Pools)
	for name := range v.watch.edited {
		i, found := v.byNode[name]
		if !found {
			return false
		}
		old, at := next.Machines[i], v.seats[i]
		r := row{*old, at.linkage}
		if node := v.watch.nodes[name].value; node != old.Node {
			if old.Ambiguous || v.rematches(at, old.Node, node) {
				return false
			}
			before := v.owners.placeOf(&r)
			r.Node = node
			r.describe()
			if v.owners.placeOf(&r) != before || r.Image != old.Image || r.Version != old.Version {
				return false
			}
		}
		v.finish(&r, &v.drift[at.pool], now)

		pool := next.Pools[at.pool]
		if pool == v.cluster.Pools[at.pool] {
			pool = new(*pool)
			pool.Machines = slices.Clone(pool.Machines)
			next.Pools[at.pool] = pool
		}
		m := new(r.Machine)
		pool.tally(old, -1)
		pool.tally(m, 1)
		next.Machines[i], pool.Machines[at.inPool] = m, m
	}
	v.cluster = &next
	return true
}

// rematches reports whether a change to a Node could change which VM it or another is matched to.
func (v *view) rematches(at seat, old, node *Node) bool {
	if old.Ready() != node.Ready() {
		return v.weighed
	}
	return (at.weighed || at.vmKey == "") && (!maps.Equal(old.Labels, node.Labels) || isVirtual(old) != isVirtual(node))
}

// finish gives a described and placed machine its phase, drift and load.
func (v *view) finish(r *row, drift *drifter, now time.Time) {
	sure := certainty{nodes: v.watch.live(FeedNodes), joined: v.watch.fallen[r.Name]}
	r.Unlisted = false
	if r.Node != nil && !r.InAzure() && !r.shadowed {
		r.Unlisted = r.vmKey != "" && !v.cloud.lastPass(r.vmKey).IsZero()
		v.homes[doubtHome] = struct{}{}
		sure.vmGone = sure.nodes && r.mayLackVM() && (r.outlived || v.vmGone(r))
	}
	var changes time.Time
	r.Phase, changes = r.phase(sure, now)
	v.rejoinAt = sooner(v.rejoinAt, changes)
	r.Drift = drift.of(&r.Machine)
	r.Load, r.LoadKnown = Load{}, false
	if r.Node != nil {
		r.Load, r.LoadKnown = v.watch.loads[r.Node.Name], v.watch.live(FeedPods)
	}
}

// vmGone reports whether a Node's VM is known not to exist. The graph omits
// rows at times, so for a Ready Node only ARM's word will do.
func (v *view) vmGone(r *row) bool {
	c := v.cloud
	registered := r.Node.Created.Add(time.Second) // the API server drops the fraction
	if grave := c.gone[r.vmKey]; grave != nil && !r.Node.Created.After(grave.at) || c.orphanNodes[ID(v.ref.Name+"/"+r.Node.Name)] {
		return true
	}
	reads := v.reads(poolKey{r.Pool, r.Kind})
	listLive := !slices.ContainsFunc(c.sources, func(s Source) bool { return s.Feed == FeedPools && s.Troubled() })
	if listLive && r.Kind != KindKarpenter && reads.listed.After(registered) && r.vmKey != "" {
		return true
	}
	if r.vmKey == "" || r.Node.Ready() {
		return false
	}
	// The graph is silent on what the login may not read, so it must have shown something in the group.
	group := groupOf(r.vmKey)
	readable := len(c.vms.index[home(group)]) > 0 || len(c.scaleSets.index[home(group)]) > 0
	if r.Node.neverReady() {
		registered = registered.Add(graphLag)
	}
	return readable && c.lastPass(r.vmKey).After(registered)
}

var noReads poolReads

// reads is what ARM has said of a pool, perhaps before the cluster's ID was known.
func (v *view) reads(key poolKey) *poolReads {
	if reads := v.cloud.pools[clusterHome(v.ref)][key]; reads != nil {
		return reads
	}
	if reads := v.cloud.pools[nameHome(v.ref.Name)][key]; reads != nil {
		return reads
	}
	return &noReads
}

// dress sets the parts of the cluster that no machine depends on.
func (v *view) dress(now time.Time) {
	w, next := v.watch, *v.cluster
	next.Sources, next.Budgets, next.Leases = w.sources, w.budgets, w.leases
	if next.Context != "" && next.Source(FeedNodes).State == "" {
		next.Sources = append([]Source{{Feed: FeedNodes, Context: next.Context, State: SourceSyncing}}, next.Sources...)
	}
	next.AKSUnknown = v.aksUnknown()
	v.redressAt = time.Time{}
	held := map[string]*Lease{}
	for i, lease := range w.leases {
		if lease.Live(now) {
			held[lease.Name] = &w.leases[i]
			v.redressAt = sooner(v.redressAt, lease.Renewed.Add(lease.Duration))
		}
	}
	next.Pools = slices.Clone(next.Pools)
	for i, pool := range next.Pools {
		if lease := held[PoolLease(pool.Name)]; lease != pool.Lease || v.doubtsChanged(pool) {
			pool = new(*pool)
			pool.Lease = lease
			pool.CountUnknown, pool.ReadyUnknown = v.doubts(pool)
			next.Pools[i] = pool
		}
	}
	v.cluster = &next
}

func (v *view) aksUnknown() bool { return v.aks == nil && !v.cloud.allLive(FeedClusters) }

// doubts reports whether the pool only seems to have no machine, or no Ready one, because a source is not live.
func (v *view) doubts(pool *Pool) (count, ready bool) {
	count = pool.Count == 0 && (!v.cloud.live(FeedVMs, pool.Group) || !v.cloud.live(FeedInstances, pool.Group))
	return count, pool.Ready == 0 && !v.watch.live(FeedNodes)
}

func (v *view) doubtsChanged(pool *Pool) bool {
	count, ready := v.doubts(pool)
	return count != pool.CountUnknown || ready != pool.ReadyUnknown
}
