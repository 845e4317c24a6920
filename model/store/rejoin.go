package store

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/join"
)

// poolDraft is a pool while its cluster is being joined.
type poolDraft struct {
	model.Pool
	index       int // among the cluster's pools
	isAgentPool bool
	used        model.ImagesInUse
}

// joining is one join of a cluster.
type joining struct {
	*clusterState
	pools map[join.PoolKey]*poolDraft
	sets  map[model.ID]*model.ScaleSet // as the rows spell their IDs
}

// rejoin makes the cluster afresh: it links the parts into rows, places each in
// a pool, settles the pools' goals, and only then judges the machines against them.
func (v *clusterState) rejoin(now time.Time) {
	j := joining{clusterState: v, pools: map[join.PoolKey]*poolDraft{}, sets: map[model.ID]*model.ScaleSet{}}
	v.rejoinAt = time.Time{}
	v.scopes = map[scopeKey]struct{}{everyScope: {}, clusterScope(v.ref): {}, nameScope(v.ref.Name): {}}
	j.addKnownPools()

	rows := j.gather().Link()
	defer func() {
		clear(rows)
		v.cloud.spareRows = rows
	}()
	// Outside Machines-mode pools the list only adds names, and is read too seldom to add rows, unless no VM can be seen.
	noVMs := v.aks != nil && len(v.cloud.vms.index[scopeKey(v.aks.NodeGroup().Key())]) == 0
	rows = slices.DeleteFunc(rows, func(r join.Row) bool {
		return r.VM == nil && r.Node == nil && r.Claim == nil && r.AKS.State == "" && (!noVMs || !r.AKS.VMHidden)
	})
	v.weighed = anyWeighed(rows)
	drafts := j.placeAll(rows)
	pools := j.settlePools()

	before := v.recall()
	order := make([]int, len(rows))
	unchanged := make([]*model.Machine, len(rows))
	for i := range rows {
		r := &rows[i]
		r.NIC = v.cloud.nicOf(r)
		j.finish(r, &v.drift[drafts[i].index], now)
		j.price(&r.Machine, &drafts[i].Pool)
		order[i], unchanged[i] = i, before.keep(r)
	}
	for i := range rows {
		if rows[i].Key == "" {
			rows[i].Key = before.newKey(&rows[i])
		}
	}
	slices.SortFunc(order, func(a, b int) int { return join.CompareMachines(&rows[a].Machine, &rows[b].Machine) })

	cluster := &model.Cluster{ClusterRef: v.ref, AKS: v.aks, Spec: v.spec, Machines: make([]*model.Machine, len(rows)), Pools: make([]*model.Pool, len(pools))}
	v.positions = slices.Grow(v.positions[:0], len(rows))[:len(rows)]
	if clear(v.byNode); v.byNode == nil {
		v.byNode = make(map[string]int, len(v.watch.nodes))
	}
	for at, i := range order {
		m, r, pool := unchanged[i], &rows[i], drafts[i]
		if m == nil {
			m = new(r.Machine) // in the order of their names, in which filters read them
		}
		cluster.Machines[at] = m
		v.positions[at] = position{r.Linkage, pool.index, len(pool.Machines)}
		if m.Node != nil {
			v.byNode[m.Node.Name] = at
		}
		pool.add(m, r.ScaleSetID())
	}
	for i, pool := range pools {
		desired, known := model.DesiredOf(pool.PoolRef, pool.state(), pool.Record)
		pool.Desired = desired
		if !known {
			pool.Desired = pool.Count
		}
		cluster.Pools[i] = new(pool.Pool)
	}
	v.cluster = cluster
}

// anyWeighed reports whether a match rests on more than a providerID, or would once a VM's Node is not Ready.
func anyWeighed(rows []join.Row) bool {
	inAzure, unnamed := false, false
	for i := range rows {
		r := &rows[i]
		if r.Weighed {
			return true
		}
		inAzure, unnamed = inAzure || r.InAzure(), unnamed || r.Node != nil && r.VMKey == "" && !join.IsVirtual(r.Node)
	}
	return inAzure && unnamed
}

func (j *joining) pool(at join.Place) *poolDraft {
	pool := j.pools[at.PoolKey]
	if pool == nil {
		pool = &poolDraft{Pool: model.Pool{PoolRef: model.PoolRef{Cluster: j.ref, Name: at.Name, Kind: at.Kind, Owner: at.Owner}}, isAgentPool: at.Agent}
		if j.cloud.prices == nil {
			pool.Cost.Lacks = 1 // so that an empty pool has no figure either
		}
		j.pools[at.PoolKey] = pool
	}
	return pool
}

// addKnownPools adds the pools that AKS and config name, which exist even when empty.
func (j *joining) addKnownPools() {
	sets, cloud := j.sets, j.cloud
	j.owners = join.Owners{Agents: map[string]join.Place{}, ScaleSet: func(id model.ID) *model.ScaleSet {
		set, known := sets[id]
		if !known {
			set = cloud.scaleSets.get(id.Key())
			sets[id] = set
		}
		return set
	}}
	if j.aks != nil {
		managed := j.aks.Tags.Owners().ClusterAPI != ""
		for i := range j.aks.Pools {
			at := join.AgentPlace(&j.aks.Pools[i])
			if managed && !at.Kind.Has(model.NodeClaims) {
				at.Kind, at.Owner = model.KindForeign, model.OwnerClusterAPI
			}
			j.owners.Agents[at.Name] = at
			if at.Name != join.ReservedAgentPool {
				j.pool(at)
			}
		}
	}
	if j.spec != nil {
		j.owners.Specs = j.spec.Pools
		for i := range j.spec.Pools {
			j.pool(j.owners.SpecPlace(&j.spec.Pools[i]))
		}
	}
}

// gather collects the cluster's parts, and notes the scopes in which a change concerns it.
func (j *joining) gather() join.Parts {
	c, w := j.cloud, j.watch
	found := join.Parts{Claims: w.claims, NICOf: c.nicOf, Spare: c.spareRows, Nodes: slices.AppendSeq(make([]join.Keyed[model.Node], 0, len(w.nodes)), maps.Values(w.nodes))}
	for key := range j.pools {
		for _, machine := range j.reads(key).machines {
			found.Listed = append(found.Listed, join.ListedMachine{Keyed: machine, AgentPool: key.Name})
		}
	}

	// Every VM in these scopes is the cluster's.
	own := map[scopeKey]bool{nameScope(j.ref.Name): true}
	var nodeGroup model.ID
	if j.aks != nil {
		nodeGroup = j.aks.NodeGroup().Key()
		own[scopeKey(nodeGroup)] = true
	}
	for _, spec := range j.owners.Specs {
		own[scopeKey(spec.ScaleSet.Key())] = spec.ScaleSet != ""
	}
	// Outside the node resource group a Node vouches for its VM, and for the VMs made with it.
	outside := map[model.ID]*indexEntry[model.VM]{}
	for _, node := range found.Nodes {
		if node.Key == "" && node.Value.SystemUUID != "" {
			if node.Key = c.vmWithUUID(node.Value.SystemUUID); node.Key == "" {
				j.scopes[unknownVMScope] = struct{}{}
			}
		}
		if node.Key == "" || inGroup(node.Key, nodeGroup) {
			continue
		}
		j.scopes[scopeKey(model.GroupOf(node.Key))] = struct{}{}
		if join.IsInstance(node.Key) {
			own[scopeKey(node.Key.Parent())] = true
		}
		if vm := c.vms.rows[node.Key]; vm != nil {
			outside[vm.Key] = vm
			for _, scope := range c.vms.scopes(vm.Keyed)[1:] {
				own[scope] = own[scope] || !j.names[scope]
			}
		}
	}
	for key := range c.scaleSets.index[nameScope(j.ref.Name)] {
		own[scopeKey(key)] = true
	}

	found.VMs = make([]join.Keyed[model.VM], 0, len(c.vms.index[scopeKey(nodeGroup)])+len(outside))
	for scope, whole := range own {
		if !whole {
			continue
		}
		j.scopes[scope] = struct{}{}
		for key, vm := range c.vms.index[scope] {
			switch {
			case scope == scopeKey(nodeGroup):
				found.VMs = append(found.VMs, vm.Keyed)
			case !inGroup(key, nodeGroup) && !j.inOtherCluster(key):
				outside[key] = vm
			}
		}
	}
	for key, vm := range outside {
		j.scopes[scopeKey(model.GroupOf(key))] = struct{}{}
		found.VMs = append(found.VMs, vm.Keyed)
	}
	return found
}

// inOtherCluster reports whether a VM is in the node resource group of some
// AKS cluster, which outranks a tag that names a cluster.
func (j *joining) inOtherCluster(vm model.ID) bool { return j.names[scopeKey(model.GroupOf(vm))] }

// placeAll describes the rows and returns the pool of each.
func (j *joining) placeAll(rows []join.Row) []*poolDraft {
	places := make([]join.Place, len(rows))
	for i := range rows {
		at := j.owners.PlaceOf(&rows[i])
		places[i] = at
		// One machine with Cluster API's marks makes the whole agent pool its own.
		if known := j.owners.Agents[at.Name]; at.Agent && at.Owner == model.OwnerClusterAPI && known != at {
			delete(j.pools, known.PoolKey)
			j.owners.Agents[at.Name] = at
		}
	}
	drafts := make([]*poolDraft, len(rows))
	for i, at := range places {
		if known := j.owners.Agents[at.Name]; at.Agent && known.Owner == model.OwnerClusterAPI {
			at = known
		}
		r, pool := &rows[i], j.pool(at)
		r.Cluster, r.Pool, r.Kind = j.ref.Name, at.Name, at.Kind
		r.Describe()
		pool.used.Add(r.Image, r.Version)
		drafts[i] = pool
	}
	return drafts
}

// settlePools gives each pool what does not depend on its machines' phases, and returns them by name.
func (j *joining) settlePools() []*poolDraft {
	pools := slices.SortedFunc(maps.Values(j.pools), func(a, b *poolDraft) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
	})
	j.drift = make([]join.Drifter, len(pools))
	for i, pool := range pools {
		key := join.PoolKey{Name: pool.Name, Kind: pool.Kind}
		reads := j.reads(key)
		pool.index, pool.Spec = i, j.owners.Declares(key)
		pool.Namesake = i > 0 && pools[i-1].Name == pool.Name || i+1 < len(pools) && pools[i+1].Name == pool.Name
		j.locate(pool, reads)
		if record := j.watch.records[pool.Name]; pool.Kind.Has(model.Declared) {
			pool.Record = record
		} else if _, replaced := record.OwnSettings(pool.Agent); replaced {
			pool.Record = &model.GoalRecord{Rollout: record.Rollout} // the rest is AKS's to say
		}
		pool.Goal = pool.used.Goal(pool.PoolRef, pool.state(), pool.Record, reads.latest)
		pool.Follows, pool.Min = model.Follows(pool.PoolRef, pool.Record), model.MinOf(pool.PoolRef, pool.state())
		pool.Latest, pool.ImageProblem, pool.ImageDenied = reads.latest, reads.imageProblem, reads.imageDenied
		j.drift[i] = join.Drifter{Kind: pool.Kind, Goal: pool.Goal}
		if pool.Follows {
			j.drift[i].Latest, j.drift[i].LatestUnknown = pool.Latest, pool.Latest == ""
		}
	}
	return pools
}

// locate finds the pool in Azure.
func (j *joining) locate(pool *poolDraft, reads *poolReads) {
	if j.aks != nil {
		pool.Location, pool.NodeOSChannel = j.aks.Location, j.aks.NodeOSChannel
		if pool.isAgentPool || pool.Kind.Has(model.NodeClaims) {
			pool.Group = j.aks.NodeGroup()
		}
		if i := slices.IndexFunc(j.aks.Pools, func(a model.AgentPool) bool { return a.Name == pool.Name }); i >= 0 && pool.isAgentPool {
			pool.Agent = cmp.Or(reads.agent, &j.aks.Pools[i])
			pool.addSubnet(pool.Agent.Subnet)
			for _, set := range j.cloud.scaleSets.index[scopeKey(pool.Group.Key())] {
				// While AKS swaps one scale set for another, the newer is the pool's.
				if set.Value.Tags.Owners().AgentPool == pool.Name && (pool.Set == nil || set.Value.Created.After(pool.Set.Created)) {
					pool.Set, pool.ScaleSet = set.Value, set.Value.ID
				}
			}
		}
	}
	if spec := pool.Spec; spec != nil {
		pool.Group = cmp.Or(spec.Group, pool.Group)
		if spec.ScaleSet != "" {
			pool.Set, pool.ScaleSet = j.owners.ScaleSet(spec.ScaleSet), spec.ScaleSet
			pool.Group = model.GroupID(spec.ScaleSet.Subscription(), spec.ScaleSet.Group())
		}
		for _, region := range spec.Template.Regions {
			pool.Location = cmp.Or(pool.Location, region.Region)
			pool.addSubnet(region.Subnet)
		}
	}
	if pool.Set != nil {
		pool.addSubnet(pool.Set.Subnet)
		if pool.Kind.Has(model.ScaleSetModel) {
			pool.Location = pool.Set.Location
		}
	}
}

func (p *poolDraft) state() model.PoolState { return model.PoolState{Agent: p.Agent, ScaleSet: p.Set} }

// add counts a machine in, and takes from it what nothing else has said of the pool.
func (p *poolDraft) add(m *model.Machine, set model.ID) {
	p.Machines = append(p.Machines, m)
	p.Tally(m, 1)
	p.Location = cmp.Or(p.Location, m.Region)
	if p.Group == "" && m.ID != "" {
		p.Group = model.GroupID(m.ID.Subscription(), m.ID.Group())
	}
	if !p.Kind.Has(model.NodeClaims) {
		p.ScaleSet = cmp.Or(p.ScaleSet, set)
	}
	if m.NIC != nil {
		p.addSubnet(m.NIC.Subnet)
	}
}

func (p *poolDraft) addSubnet(subnet model.ID) {
	if subnet != "" && !slices.Contains(p.Subnets, subnet) && !slices.ContainsFunc(p.Subnets, subnet.Is) {
		p.Subnets = append(p.Subnets, subnet)
	}
}
