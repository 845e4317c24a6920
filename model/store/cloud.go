package store

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/join"
)

// cloudState is what is known of Azure.
type cloudState struct {
	prices *model.Prices

	sources []model.Source
	passed  map[passScope]time.Time // the start of the last whole pass

	clusters  index[model.AKSCluster]
	vms       index[model.VM]
	scaleSets index[model.ScaleSet]
	nics      index[model.NIC]
	disks     index[model.Disk]
	ips       index[model.PublicIP]

	health       healthState
	instanceNICs map[model.ID]instanceNICs // by the Key of the scale set
	agentPools   map[model.ID]agentPools   // by the Key of the cluster
	byUUID       map[string]model.ID       // the VMs' Keys; nil until a Node with no ID asks, and after any VM changes

	pools       map[scopeKey]map[join.PoolKey]*poolReads // by cluster
	gone        map[model.ID]*tombstone                  // by Key
	orphanNodes map[model.ID]bool                        // the Nodes, as cluster/name, that a survey proved to have no VM

	spareRows []join.Row // of the last join, for the next to fill

	// These say what has changed since the last snapshot.
	touched         map[scopeKey]struct{}
	clustersChanged bool
}

type passScope struct {
	feed         model.Feed
	subscription string // lower-cased; "" for all
}

// poolReads is what ARM has said of a pool.
type poolReads struct {
	machines     []join.Keyed[model.AKSMachine]
	listed       time.Time
	latest       model.Image
	imageProblem string
	imageDenied  bool
	agent        *model.AgentPool // until the graph catches up
	agentRead    time.Time
}

func (c *cloudState) init() {
	c.passed, c.pools = map[passScope]time.Time{}, map[scopeKey]map[join.PoolKey]*poolReads{}
	c.agentPools = map[model.ID]agentPools{}
	c.instanceNICs = map[model.ID]instanceNICs{}
	c.gone, c.touched = map[model.ID]*tombstone{}, map[scopeKey]struct{}{}
	c.clusters = newIndex(func(scopeKey) { c.clustersChanged = true }, false, func(k join.Keyed[model.AKSCluster]) []scopeKey { return []scopeKey{scopeKey(k.Key)} })
	touchVM := func(scope scopeKey) {
		c.byUUID = nil
		c.touch(scope)
	}
	c.vms = newIndex(touchVM, true, func(vm join.Keyed[model.VM]) []scopeKey {
		scopes := resourceScopes(vm.Key, vm.Value.Tags)
		if join.IsInstance(vm.Key) {
			return append(scopes, scopeKey(vm.Key.Parent()))
		} else if vm.Value.ScaleSet != "" {
			return append(scopes, scopeKey(vm.Value.ScaleSet.Key()))
		}
		return scopes
	})
	c.scaleSets = newIndex(c.touch, true, func(set join.Keyed[model.ScaleSet]) []scopeKey {
		return append(resourceScopes(set.Key, set.Value.Tags), scopeKey(set.Key))
	})
	c.nics = newIndex(c.touch, false, func(nic join.Keyed[model.NIC]) []scopeKey {
		if nic.Value.VM == "" {
			return []scopeKey{scopeKey(model.GroupOf(nic.Key))}
		}
		return []scopeKey{scopeKey(model.GroupOf(nic.Value.VM.Key()))}
	})
	c.disks = newIndex(c.touch, false, func(join.Keyed[model.Disk]) []scopeKey { return nil })
	c.ips = newIndex(c.touch, false, func(join.Keyed[model.PublicIP]) []scopeKey { return nil })
}

func resourceScopes(key model.ID, tags model.Tags) []scopeKey {
	scopes := []scopeKey{scopeKey(model.GroupOf(key))}
	if name := model.TaggedCluster(tags); name != "" {
		scopes = append(scopes, nameScope(name))
	}
	return scopes
}

func (c *cloudState) touch(scope scopeKey) { c.touched[scope] = struct{}{} }

// vmWithUUID is the Key of the VM that a system UUID names, or "".
func (c *cloudState) vmWithUUID(uuid string) model.ID {
	if c.byUUID == nil {
		c.byUUID = make(map[string]model.ID, len(c.vms.rows))
		for key, vm := range c.vms.rows {
			c.byUUID[join.CanonicalUUID(vm.Value.UID)] = key
		}
		delete(c.byUUID, "")
	}
	return c.byUUID[join.CanonicalUUID(uuid)]
}

// unknownVMScope is watched by the clusters that have a Node whose VM is not known.
const unknownVMScope scopeKey = "?"

// setSource replaces the sources of the same feed that overlap it, since a feed's scope may change.
func (c *cloudState) setSource(source model.Source) {
	c.sources = slices.DeleteFunc(c.sources, func(old model.Source) bool {
		return old.Feed == source.Feed && (len(old.Subscriptions) == 0 || len(source.Subscriptions) == 0 ||
			slices.ContainsFunc(old.Subscriptions, func(id string) bool { return model.ContainsFold(source.Subscriptions, id) }))
	})
	c.sources = append(c.sources, source)
	slices.SortFunc(c.sources, compareSources)
	if source.Feed == model.FeedVMs || source.Feed == model.FeedInstances || source.Feed == model.FeedPools {
		c.touch(unknownVMScope)
	}
}

// live reports whether a feed is live for the subscription of an ID.
func (c *cloudState) live(feed model.Feed, id model.ID) bool {
	return slices.ContainsFunc(c.sources, func(s model.Source) bool {
		return s.Feed == feed && s.State == model.SourceLive && inScope(s.Subscriptions, id) && s.Scope.HoldsGroupOf(id)
	})
}

// allLive reports whether a feed is read, and is live for every subscription.
func (c *cloudState) allLive(feed model.Feed) bool {
	return slices.ContainsFunc(c.sources, func(s model.Source) bool { return s.Feed == feed }) &&
		!slices.ContainsFunc(c.sources, func(s model.Source) bool { return s.Feed == feed && s.State != model.SourceLive })
}

// lastPass is the start of the last whole pass that would have brought the
// VM. It is zero unless the feed is live.
func (c *cloudState) lastPass(vm model.ID) time.Time {
	feed := feedOfVM(vm)
	if !c.live(feed, vm) {
		return time.Time{}
	}
	return cmp.Or(c.passed[passScope{feed, vm.Subscription()}], c.passed[passScope{feed: feed}])
}

func feedOfVM(key model.ID) model.Feed {
	if join.IsInstance(key) {
		return model.FeedInstances
	}
	return model.FeedVMs
}

// AddPage implements CloudSink.
func (s *Store) AddPage(pass model.Pass, page model.Resources) {
	s.post(func() {
		c := &s.cloud
		c.health.add(pass, page.Health)
		for _, cluster := range page.Clusters {
			cluster = c.withAgentPools(cluster, pass.Started)
			c.clusters.offer(pass, cluster.ID.Key(), cluster, nil)
			c.retireAgents(pass, cluster)
		}
		for _, vm := range page.VMs {
			offerUnlessGone(c, &c.vms, pass, vm, &vm.Resource, vm.UID, vmsAgree)
		}
		for _, set := range page.ScaleSets {
			offerUnlessGone(c, &c.scaleSets, pass, set, &set.Resource, "", scaleSetsAgree)
		}
		for _, nic := range page.NICs {
			offerUnlessGone(c, &c.nics, pass, nic, &nic.Resource, "", nil)
		}
		for _, disk := range page.Disks {
			offerUnlessGone(c, &c.disks, pass, disk, &disk.Resource, "", nil)
		}
		for _, ip := range page.PublicIPs {
			offerUnlessGone(c, &c.ips, pass, ip, &ip.Resource, "", nil)
		}
	})
}

func offerUnlessGone[T any](c *cloudState, to *index[T], pass model.Pass, value *T, resource *model.Resource, uid string, agrees func(a, b *T) bool) {
	key := resource.ID.Key()
	if tomb := c.gone[key]; tomb != nil {
		if tomb.hides(pass, resource.Created, uid) {
			return
		}
		delete(c.gone, key)
	}
	to.offer(pass, key, value, agrees)
}

// EndPass implements CloudSink.
func (s *Store) EndPass(pass model.Pass) {
	s.post(func() {
		c := &s.cloud
		if pass.Feed == model.FeedHealth {
			c.endHealthPass(pass)
			return
		}
		// Each index drops only the rows that came from the pass's feed.
		for _, sweep := range []func(model.Pass){c.clusters.sweep, c.vms.sweep, c.scaleSets.sweep, c.nics.sweep, c.disks.sweep, c.ips.sweep} {
			sweep(pass)
		}
		if pass.Feed == model.FeedVMs || pass.Feed == model.FeedInstances {
			c.touch(unknownVMScope)
		}
		if len(pass.Subscriptions) == 0 {
			c.passed[passScope{feed: pass.Feed}] = pass.Started
		}
		for _, subscription := range pass.Subscriptions {
			c.passed[passScope{pass.Feed, strings.ToLower(subscription)}] = pass.Started
		}
		c.pruneTombstones(pass)
	})
}

// clusterScope is where the direct reads of a cluster's pools are kept.
func clusterScope(ref model.ClusterRef) scopeKey {
	if ref.ID != "" {
		return scopeKey(ref.ID.Key())
	}
	return nameScope(ref.Name)
}

func (c *cloudState) readsOf(pool model.PoolRef) *poolReads {
	scope, key := clusterScope(pool.Cluster), join.PoolKey{Name: pool.Name, Kind: pool.Kind}
	if c.pools[scope] == nil {
		c.pools[scope] = map[join.PoolKey]*poolReads{}
	}
	if c.pools[scope][key] == nil {
		c.pools[scope][key] = &poolReads{}
	}
	return c.pools[scope][key]
}

// SetPoolFacts implements CloudSink. Facts with no machines leave the last
// list in place, unless the pool is of kind aks-machines.
func (s *Store) SetPoolFacts(pool model.PoolRef, facts model.PoolFacts) {
	s.post(func() {
		c := &s.cloud
		reads := c.readsOf(pool)
		if reads.latest != facts.Latest || reads.imageProblem != facts.ImageProblem {
			reads.latest, reads.imageProblem, reads.imageDenied = facts.Latest, facts.ImageProblem, facts.ImageDenied
			c.touch(clusterScope(pool.Cluster))
		}
		if facts.Machines != nil || pool.Kind.Has(model.MachineResources) {
			c.setMachines(pool, facts.Machines, facts.Read)
		}
	})
}

// setMachines stores a pool's machines list, unless a later one is stored.
func (c *cloudState) setMachines(pool model.PoolRef, machines []*model.AKSMachine, read time.Time) {
	reads := c.readsOf(pool)
	if reads.listed.After(read) {
		return
	}
	old := make(map[string]join.Keyed[model.AKSMachine], len(reads.machines))
	for _, machine := range reads.machines {
		old[machine.Value.Name] = machine
	}
	list := make([]join.Keyed[model.AKSMachine], 0, len(machines))
	for _, machine := range machines {
		entry := old[machine.Name]
		if !reflect.DeepEqual(entry.Value, machine) {
			entry = join.Keyed[model.AKSMachine]{Key: machine.VM.Key(), Value: machine}
		}
		if len(c.gone) == 0 || !c.goneSince(machine.ID.Key(), read) && (machine.VMGone || !c.goneSince(entry.Key, read)) {
			list = append(list, entry)
			if tomb := c.gone[entry.Key]; tomb != nil && !tomb.deleted && !machine.VMGone && machine.State != "" {
				delete(c.gone, entry.Key) // an earlier list missed it
			}
		}
		delete(old, machine.Name)
	}
	// AKS has deleted what it no longer lists, though the graph will show the VM for a while.
	for _, machine := range old {
		if machine.Key != "" && machine.Value.State != "" {
			c.addTombstone(machine.Key, read, false)
		}
	}
	if !slices.Equal(reads.machines, list) {
		c.touch(clusterScope(pool.Cluster))
	}
	reads.machines, reads.listed = list, read
	c.touch(unknownVMScope)
}

// Resources is everything known of Azure, in view or not, by ID.
func (s *Store) Resources() model.Resources {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.applyQueue()
	c := &s.cloud
	return model.Resources{
		Clusters: c.clusters.all(), VMs: c.vms.all(), ScaleSets: c.scaleSets.all(),
		NICs: c.nics.all(), Disks: c.disks.all(), PublicIPs: c.ips.all(),
	}
}
