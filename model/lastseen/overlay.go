package lastseen

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/join"
)

// Overlay adds cached machines to live snapshots. A machine leaves it for good once any source
// shows it, or once the source that listed it has answered in full. It is safe for concurrent use.
type Overlay struct {
	mu       sync.Mutex
	clusters []*overlaid
}

// overlaid is what is left of one cached cluster, and its last merge.
type overlaid struct {
	Cluster
	live     *model.Cluster
	answered answered
	merged   *model.Cluster
}

// answered says which sources have listed all that they have of a cluster.
type answered struct{ clusters, vms, instances, nodes bool }

// Set gives the clusters to show. The Overlay changes them.
func (o *Overlay) Set(clusters []Cluster) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.clusters = model.Map(clusters, func(c Cluster) *overlaid { return &overlaid{Cluster: c} })
}

// Over returns the snapshot with what is still cached, or the snapshot itself if nothing is.
func (o *Overlay) Over(live *model.Snapshot) *model.Snapshot {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.clusters) == 0 {
		return live
	}
	azure := answered{clusters: hasListed(live, model.FeedClusters), vms: hasListed(live, model.FeedVMs), instances: hasListed(live, model.FeedInstances)}
	shown := *live
	shown.Live, shown.Clusters = live, slices.Clone(live.Clusters)
	o.clusters = slices.DeleteFunc(o.clusters, func(c *overlaid) bool {
		at := slices.IndexFunc(live.Clusters, c.is)
		var counterpart *model.Cluster
		if at >= 0 {
			counterpart = live.Clusters[at]
		}
		merged := c.merge(counterpart, azure)
		switch {
		case merged == nil:
			return true
		case at >= 0:
			shown.Clusters[at] = merged
		case shown.Cluster(merged.Name) != nil:
			return true // another cluster has its name now
		default:
			shown.Clusters = append(shown.Clusters, merged)
		}
		shown.Cached = model.Sooner(shown.Cached, c.Seen)
		return false
	})
	if len(o.clusters) == 0 {
		return live
	}
	slices.SortFunc(shown.Clusters, func(a, b *model.Cluster) int { return strings.Compare(a.Name, b.Name) })
	shown.Details = append(slices.Clip(live.Details), model.Source{
		Context: "local", Feed: "cache", State: model.SourceCached, Updated: shown.Cached,
		Error: "some rows are from the console's last run, until their sources answer; no plan or problem rests on them",
	})
	return &shown
}

// is allows for a live cluster that has only the name which the config gives it, until Azure has answered.
func (c *overlaid) is(live *model.Cluster) bool {
	if live.ID == "" && live.Context == "" {
		return live.Name == c.Ref.Name
	}
	return live.ID.Is(c.Ref.ID) || live.Context != "" && live.Context == c.Ref.Context
}

// hasListed reports whether one of Azure's feeds has brought its every page, in every subscription that the login can see.
func hasListed(snapshot *model.Snapshot, feed model.Feed) bool {
	unfinished := func(s model.Source) bool {
		// A source stays partial for as long as one of its subscriptions cannot be seen. Only a whole pass gives it a time.
		return s.Feed == feed && s.State != model.SourceLive && (s.State != model.SourcePartial || s.Updated.IsZero())
	}
	return snapshot.NoAzure || slices.ContainsFunc(snapshot.Sources, func(s model.Source) bool { return s.Feed == feed }) &&
		!slices.ContainsFunc(snapshot.Sources, unfinished)
}

// merge returns the live cluster, which may be nil, with the machines that are still cached. It returns nil once none is.
func (c *overlaid) merge(live *model.Cluster, now answered) *model.Cluster {
	if live == nil && (now.clusters || c.Ref.ID == "") {
		return nil
	}
	now.nodes = live != nil && (live.Context == "" && now.clusters || live.Source(model.FeedNodes).State == model.SourceLive)
	if c.merged != nil && live == c.live && now == c.answered {
		return c.merged
	}
	c.live, c.answered = live, now
	if c.dropReplaced(); live != nil && len(c.Pools) == 0 {
		return nil
	}

	merged := *cmp.Or(live, &model.Cluster{ClusterRef: c.Ref, AKSUnknown: true})
	merged.Cached, merged.Pools, merged.Machines = c.Seen, slices.Clone(merged.Pools), slices.Clone(merged.Machines)
	if merged.AKS == nil && c.AKS != nil && !now.clusters {
		merged.ID, merged.AKSUnknown = c.Ref.ID, false
		merged.AKS = &model.AKSCluster{ID: c.Ref.ID, Name: c.AKS.Name, Location: c.AKS.Location, Version: c.AKS.Version, State: c.AKS.State}
	}
	for i := range c.Pools {
		cached := &c.Pools[i]
		pool := cached.restore(merged.ClusterRef)
		if at := slices.IndexFunc(merged.Pools, func(p *model.Pool) bool { return p.Name == cached.Name && p.Kind == cached.Kind }); at >= 0 {
			*pool = *merged.Pools[at]
			pool.Machines, merged.Pools[at] = slices.Clone(pool.Machines), pool
		} else {
			merged.Pools = append(merged.Pools, pool)
		}
		for j := range cached.Machines {
			m := cached.Machines[j].restore(pool.PoolRef)
			pool.Machines, merged.Machines = append(pool.Machines, m), append(merged.Machines, m)
			pool.Tally(m, 1)
		}
		slices.SortFunc(pool.Machines, join.CompareMachines)
	}
	slices.SortFunc(merged.Machines, join.CompareMachines)
	slices.SortStableFunc(merged.Pools, func(a, b *model.Pool) int { return strings.Compare(a.Name, b.Name) })
	c.merged = &merged
	return c.merged
}

// dropReplaced forgets the machines that a source has shown or denied, and the pools that this empties.
func (c *overlaid) dropReplaced() {
	shown := map[string]bool{}
	for _, m := range cmp.Or(c.live, &model.Cluster{}).Machines {
		shown[m.Key], shown[m.Name], shown[string(m.ID.Key())] = true, true, m.ID != ""
	}
	replaced := func(m Machine) bool {
		switch {
		case len(shown) > 0 && (shown[m.Key] || shown[m.Name] || shown[string(m.ID.Key())]):
			return true
		case !m.InAzure:
			return c.answered.nodes
		case !c.answered.clusters || !c.answered.vms && !c.answered.instances:
			return false
		case m.ID.Type() == model.TypeInstance:
			return c.answered.instances
		}
		return c.answered.vms
	}
	for i := range c.Pools {
		c.Pools[i].Machines = slices.DeleteFunc(c.Pools[i].Machines, replaced)
	}
	c.Pools = slices.DeleteFunc(c.Pools, func(p Pool) bool { return len(p.Machines) == 0 })
}
