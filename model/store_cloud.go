package model

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"time"
)

// cloudState is what is known of Azure.
type cloudState struct {
	sources []Source
	passed  map[passScope]time.Time // the start of the last whole pass

	clusters  shelf[AKSCluster]
	vms       shelf[VM]
	scaleSets shelf[ScaleSet]
	nics      shelf[NIC]
	disks     shelf[Disk]
	ips       shelf[PublicIP]

	instanceNICs map[ID]instanceNICs // by the Key of the scale set
	byUUID       map[string]ID       // the VMs' Keys; nil until a Node with no ID asks, and after any VM changes

	pools       map[home]map[poolKey]*poolReads // by cluster
	gone        map[ID]*tombstone               // by Key
	orphanNodes map[ID]bool                     // the Nodes, as cluster/name, that a survey proved to have no VM

	// These say what has changed since the last snapshot.
	touched         map[home]struct{}
	clustersChanged bool
}

type passScope struct {
	feed         Feed
	subscription string // lower-cased; "" for all
}

// poolReads is what ARM has said of a pool.
type poolReads struct {
	machines     []keyed[AKSMachine]
	listed       time.Time
	latest       Image
	imageProblem string
	agent        *AgentPool // until the graph catches up
	agentRead    time.Time
}

func (c *cloudState) init() {
	c.passed, c.pools = map[passScope]time.Time{}, map[home]map[poolKey]*poolReads{}
	c.instanceNICs = map[ID]instanceNICs{}
	c.gone, c.touched = map[ID]*tombstone{}, map[home]struct{}{}
	c.clusters = newShelf(func(home) { c.clustersChanged = true }, false, func(k keyed[AKSCluster]) []home { return []home{home(k.key)} })
	touchVM := func(h home) {
		c.byUUID = nil
		c.touch(h)
	}
	c.vms = newShelf(touchVM, true, func(vm keyed[VM]) []home {
		homes := resourceHomes(vm.key, vm.value.Tags)
		if isInstance(vm.key) {
			return append(homes, home(vm.key.Parent()))
		} else if vm.value.ScaleSet != "" {
			return append(homes, home(vm.value.ScaleSet.Key()))
		}
		return homes
	})
	c.scaleSets = newShelf(c.touch, true, func(set keyed[ScaleSet]) []home {
		return append(resourceHomes(set.key, set.value.Tags), home(set.key))
	})
	c.nics = newShelf(c.touch, false, func(nic keyed[NIC]) []home {
		if nic.value.VM == "" {
			return []home{home(groupOf(nic.key))}
		}
		return []home{home(groupOf(nic.value.VM.Key()))}
	})
	c.disks = newShelf(c.touch, false, func(keyed[Disk]) []home { return nil })
	c.ips = newShelf(c.touch, false, func(keyed[PublicIP]) []home { return nil })
}

func resourceHomes(key ID, tags Tags) []home {
	homes := []home{home(groupOf(key))}
	if name := taggedCluster(tags); name != "" {
		homes = append(homes, nameHome(name))
	}
	return homes
}

func (c *cloudState) touch(h home) { c.touched[h] = struct{}{} }

// vmWithUUID is the Key of the VM that a system UUID names, or "".
func (c *cloudState) vmWithUUID(uuid string) ID {
	if c.byUUID == nil {
		c.byUUID = make(map[string]ID, len(c.vms.rows))
		for key, vm := range c.vms.rows {
			c.byUUID[canonicalUUID(vm.value.UID)] = key
		}
		delete(c.byUUID, "")
	}
	return c.byUUID[canonicalUUID(uuid)]
}

// doubtHome is watched by the clusters that have a Node whose VM is not known.
const doubtHome home = "?"

// setSource replaces the sources of the same feed that overlap it, since a feed's scope may change.
func (c *cloudState) setSource(source Source) {
	c.sources = slices.DeleteFunc(c.sources, func(old Source) bool {
		return old.Feed == source.Feed && (len(old.Subscriptions) == 0 || len(source.Subscriptions) == 0 ||
			slices.ContainsFunc(old.Subscriptions, func(id string) bool { return containsFold(source.Subscriptions, id) }))
	})
	c.sources = append(c.sources, source)
	slices.SortFunc(c.sources, compareSources)
	if source.Feed == FeedVMs || source.Feed == FeedInstances || source.Feed == FeedPools {
		c.touch(doubtHome)
	}
}

// live reports whether a feed is live for the subscription of an ID.
func (c *cloudState) live(feed Feed, id ID) bool {
	return slices.ContainsFunc(c.sources, func(s Source) bool { return s.Feed == feed && s.State == SourceLive && inScope(s.Subscriptions, id) })
}

// allLive reports whether a feed is read, and is live for every subscription.
func (c *cloudState) allLive(feed Feed) bool {
	return slices.ContainsFunc(c.sources, func(s Source) bool { return s.Feed == feed }) &&
		!slices.ContainsFunc(c.sources, func(s Source) bool { return s.Feed == feed && s.State != SourceLive })
}

// lastPass is the start of the last whole pass that would have brought the
// VM. It is zero unless the feed is live.
func (c *cloudState) lastPass(vm ID) time.Time {
	feed := feedOfVM(vm)
	if !c.live(feed, vm) {
		return time.Time{}
	}
	return cmp.Or(c.passed[passScope{feed, vm.Subscription()}], c.passed[passScope{feed: feed}])
}

func feedOfVM(key ID) Feed {
	if isInstance(key) {
		return FeedInstances
	}
	return FeedVMs
}

// AddPage implements CloudSink.
func (s *Store) AddPage(pass Pass, page Resources) {
	s.post(func() {
		c := &s.cloud
		for _, cluster := range page.Clusters {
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

func offerUnlessGone[T any](c *cloudState, to *shelf[T], pass Pass, value *T, resource *Resource, uid string, agrees func(a, b *T) bool) {
	key := resource.ID.Key()
	if grave := c.gone[key]; grave != nil {
		if grave.hides(pass, resource.Created, uid) {
			return
		}
		delete(c.gone, key)
	}
	to.offer(pass, key, value, agrees)
}

// EndPass implements CloudSink.
func (s *Store) EndPass(pass Pass) {
	s.post(func() {
		c := &s.cloud
		switch pass.Feed {
		case FeedClusters:
			c.clusters.sweep(pass)
		case FeedVMs, FeedInstances:
			c.vms.sweep(pass)
			c.touch(doubtHome)
		case FeedScaleSets:
			c.scaleSets.sweep(pass)
		case FeedNICs:
			c.nics.sweep(pass)
		case FeedDisks:
			c.disks.sweep(pass)
		case FeedPublicIPs:
			c.ips.sweep(pass)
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

// clusterHome is where the direct reads of a cluster's pools are kept.
func clusterHome(ref ClusterRef) home {
	if ref.ID != "" {
		return home(ref.ID.Key())
	}
	return nameHome(ref.Name)
}

func (c *cloudState) readsOf(pool PoolRef) *poolReads {
	h, key := clusterHome(pool.Cluster), poolKey{pool.Name, pool.Kind}
	if c.pools[h] == nil {
		c.pools[h] = map[poolKey]*poolReads{}
	}
	if c.pools[h][key] == nil {
		c.pools[h][key] = &poolReads{}
	}
	return c.pools[h][key]
}

// SetPoolFacts implements CloudSink. Facts with no machines leave the last
// list in place, unless the pool is of kind aks-machines.
func (s *Store) SetPoolFacts(pool PoolRef, facts PoolFacts) {
	s.post(func() {
		c := &s.cloud
		reads := c.readsOf(pool)
		if reads.latest != facts.Latest || reads.imageProblem != facts.ImageProblem {
			reads.latest, reads.imageProblem = facts.Latest, facts.ImageProblem
			c.touch(clusterHome(pool.Cluster))
		}
		if facts.Machines != nil || pool.Kind == KindAKSMachines {
			c.setMachines(pool, facts.Machines, facts.Read)
		}
	})
}

// setMachines stores a pool's machines list, unless a later one is stored.
func (c *cloudState) setMachines(pool PoolRef, machines []*AKSMachine, read time.Time) {
	reads := c.readsOf(pool)
	if reads.listed.After(read) {
		return
	}
	old := make(map[string]keyed[AKSMachine], len(reads.machines))
	for _, machine := range reads.machines {
		old[machine.value.Name] = machine
	}
	list := make([]keyed[AKSMachine], 0, len(machines))
	for _, machine := range machines {
		entry := old[machine.Name]
		if !reflect.DeepEqual(entry.value, machine) {
			entry = keyed[AKSMachine]{machine.VM.Key(), machine}
		}
		if len(c.gone) == 0 || !c.goneSince(machine.ID.Key(), read) && (machine.VMGone || !c.goneSince(entry.key, read)) {
			list = append(list, entry)
			if grave := c.gone[entry.key]; grave != nil && !grave.deleted && !machine.VMGone && machine.State != "" {
				delete(c.gone, entry.key) // an earlier list missed it
			}
		}
		delete(old, machine.Name)
	}
	// AKS has deleted what it no longer lists, though the graph will show the VM for a while.
	for _, machine := range old {
		if machine.key != "" && machine.value.State != "" {
			c.bury(machine.key, read, false)
		}
	}
	if !slices.Equal(reads.machines, list) {
		c.touch(clusterHome(pool.Cluster))
	}
	reads.machines, reads.listed = list, read
	c.touch(doubtHome)
}

// Resources is everything known of Azure, in view or not, by ID.
func (s *Store) Resources() Resources {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.applyQueue()
	c := &s.cloud
	return Resources{
		Clusters: c.clusters.all(), VMs: c.vms.all(), ScaleSets: c.scaleSets.all(),
		NICs: c.nics.all(), Disks: c.disks.all(), PublicIPs: c.ips.all(),
	}
}
