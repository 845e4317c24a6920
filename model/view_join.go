package model

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

// poolDraft is a pool while its cluster is being joined.
type poolDraft struct {
	Pool
	index   int  // among the cluster's pools
	agented bool // it is one of AKS's agent pools
	used    inUse
}

// joining is one join of a cluster.
type joining struct {
	*view
	pools map[poolKey]*poolDraft
	sets  map[ID]*ScaleSet // as the rows spell their IDs
}

// rejoin makes the cluster afresh: it links the parts into rows, places each in
// a pool, settles the pools' goals, and only then judges the machines against them.
func (v *view) rejoin(now time.Time) {
	j := joining{view: v, pools: map[poolKey]*poolDraft{}, sets: map[ID]*ScaleSet{}}
	v.rejoinAt = time.Time{}
	v.homes = map[home]struct{}{everyHome: {}, clusterHome(v.ref): {}, nameHome(v.ref.Name): {}}
	j.addKnownPools()

	rows := j.gather().link()
	// Outside Machines-mode pools the list only adds names, and is read too seldom to add rows.
	rows = slices.DeleteFunc(rows, func(r row) bool { return r.VM == nil && r.Node == nil && r.Claim == nil && r.AKS.State == "" })
	v.weighed = anyWeighed(rows)
	drafts := j.placeAll(rows)
	pools := j.settlePools()

	before := v.recall()
	order := make([]int, len(rows))
	unchanged := make([]*Machine, len(rows))
	for i := range rows {
		r := &rows[i]
		r.NIC = v.cloud.nicOf(r)
		j.finish(r, &v.drift[drafts[i].index], now)
		order[i], unchanged[i] = i, before.keep(r)
	}
	for i := range rows {
		if rows[i].Key == "" {
			rows[i].Key = before.newKey(&rows[i])
		}
	}
	slices.SortFunc(order, func(a, b int) int { return compareMachines(&rows[a].Machine, &rows[b].Machine) })

	cluster := &Cluster{ClusterRef: v.ref, AKS: v.aks, Spec: v.spec, Machines: make([]*Machine, len(rows)), Pools: make([]*Pool, len(pools))}
	v.seats, v.byNode = make([]seat, len(rows)), make(map[string]int, len(v.watch.nodes))
	for at, i := range order {
		m, r, pool := unchanged[i], &rows[i], drafts[i]
		if m == nil {
			m = new(r.Machine) // in the order of their names, in which filters read them
		}
		cluster.Machines[at] = m
		v.seats[at] = seat{r.linkage, pool.index, len(pool.Machines)}
		if m.Node != nil {
			v.byNode[m.Node.Name] = at
		}
		pool.add(m, r.scaleSet())
	}
	for i, pool := range pools {
		desired, known := DesiredOf(pool.PoolRef, pool.state(), pool.Record)
		pool.Desired = desired
		if !known {
			pool.Desired = pool.Count
		}
		cluster.Pools[i] = new(pool.Pool)
	}
	v.cluster = cluster
}

// anyWeighed reports whether a match rests on more than a providerID, or would once a VM's Node is not Ready.
func anyWeighed(rows []row) bool {
	inAzure, unnamed := false, false
	for i := range rows {
		r := &rows[i]
		if r.weighed {
			return true
		}
		inAzure, unnamed = inAzure || r.InAzure(), unnamed || r.Node != nil && r.vmKey == "" && !isVirtual(r.Node)
	}
	return inAzure && unnamed
}

func (j *joining) pool(at place) *poolDraft {
	pool := j.pools[at.poolKey]
	if pool == nil {
		pool = &poolDraft{Pool: Pool{PoolRef: PoolRef{Cluster: j.ref, Name: at.name, Kind: at.kind, Owner: at.owner}}, agented: at.agent}
		j.pools[at.poolKey] = pool
	}
	return pool
}

// addKnownPools adds the pools that AKS and config name, which exist even when empty.
func (j *joining) addKnownPools() {
	sets, cloud := j.sets, j.cloud
	j.owners = owners{agents: map[string]place{}, scaleSet: func(id ID) *ScaleSet {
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
			at := agentPlace(&j.aks.Pools[i])
			if managed && at.kind != KindKarpenter {
				at.kind, at.owner = KindForeign, OwnerClusterAPI
			}
			j.owners.agents[at.name] = at
			if at.name != reservedAgentPool {
				j.pool(at)
			}
		}
	}
	if j.spec != nil {
		j.owners.specs = j.spec.Pools
		for i := range j.spec.Pools {
			spec := &j.spec.Pools[i]
			j.pool(cmp.Or(j.owners.agentIf(spec), specPlace(spec)))
		}
	}
}

// gather collects the cluster's parts, and notes the homes in which a change concerns it.
func (j *joining) gather() parts {
	c, w := j.cloud, j.watch
	found := parts{claims: w.claims, nicOf: c.nicOf, nodes: slices.AppendSeq(make([]keyed[Node], 0, len(w.nodes)), maps.Values(w.nodes))}
	for key := range j.pools {
		for _, machine := range j.reads(key).machines {
			found.listed = append(found.listed, listedMachine{machine, key.name})
		}
	}

	// Every VM in these homes is the cluster's.
	own := map[home]bool{nameHome(j.ref.Name): true}
	var nodeGroup ID
	if j.aks != nil {
		nodeGroup = j.aks.NodeGroup().Key()
		own[home(nodeGroup)] = true
	}
	for _, spec := range j.owners.specs {
		own[home(spec.ScaleSet.Key())] = spec.ScaleSet != ""
	}
	// Outside the node resource group a Node vouches for its VM, and for the VMs made with it.
	outside := map[ID]*shelved[VM]{}
	for _, node := range found.nodes {
		if node.key == "" && node.value.SystemUUID != "" {
			if node.key = c.vmWithUUID(node.value.SystemUUID); node.key == "" {
				j.homes[doubtHome] = struct{}{}
			}
		}
		if node.key == "" || inGroup(node.key, nodeGroup) {
			continue
		}
		j.homes[home(groupOf(node.key))] = struct{}{}
		if isInstance(node.key) {
			own[home(node.key.Parent())] = true
		}
		if vm := c.vms.rows[node.key]; vm != nil {
			outside[vm.key] = vm
			for _, h := range c.vms.homes(vm.keyed)[1:] {
				own[h] = own[h] || !j.names[h]
			}
		}
	}
	for key := range c.scaleSets.index[nameHome(j.ref.Name)] {
		own[home(key)] = true
	}

	found.vms = make([]keyed[VM], 0, len(c.vms.index[home(nodeGroup)])+len(outside))
	for h, whole := range own {
		if !whole {
			continue
		}
		j.homes[h] = struct{}{}
		for key, vm := range c.vms.index[h] {
			switch {
			case h == home(nodeGroup):
				found.vms = append(found.vms, vm.keyed)
			case !inGroup(key, nodeGroup) && !j.inOtherCluster(key):
				outside[key] = vm
			}
		}
	}
	for key, vm := range outside {
		j.homes[home(groupOf(key))] = struct{}{}
		found.vms = append(found.vms, vm.keyed)
	}
	return found
}

// inOtherCluster reports whether a VM is in the node resource group of some
// AKS cluster, which outranks a tag that names a cluster.
func (j *joining) inOtherCluster(vm ID) bool { return j.names[home(groupOf(vm))] }

// placeAll describes the rows and returns the pool of each.
func (j *joining) placeAll(rows []row) []*poolDraft {
	places := make([]place, len(rows))
	for i := range rows {
		at := j.owners.placeOf(&rows[i])
		places[i] = at
		// One machine with Cluster API's marks makes the whole agent pool its own.
		if known := j.owners.agents[at.name]; at.agent && at.owner == OwnerClusterAPI && known != at {
			delete(j.pools, known.poolKey)
			j.owners.agents[at.name] = at
		}
	}
	drafts := make([]*poolDraft, len(rows))
	for i, at := range places {
		if known := j.owners.agents[at.name]; at.agent && known.owner == OwnerClusterAPI {
			at = known
		}
		r, pool := &rows[i], j.pool(at)
		r.Cluster, r.Pool, r.Kind = j.ref.Name, at.name, at.kind
		r.describe()
		pool.used.add(r.Image, r.Version)
		drafts[i] = pool
	}
	return drafts
}

// settlePools gives each pool what does not depend on its machines' phases, and returns them by name.
func (j *joining) settlePools() []*poolDraft {
	pools := slices.SortedFunc(maps.Values(j.pools), func(a, b *poolDraft) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
	})
	j.drift = make([]drifter, len(pools))
	for i, pool := range pools {
		key := poolKey{pool.Name, pool.Kind}
		reads := j.reads(key)
		pool.index, pool.Spec = i, j.owners.declares(key)
		pool.Namesake = i > 0 && pools[i-1].Name == pool.Name || i+1 < len(pools) && pools[i+1].Name == pool.Name
		j.locate(pool, reads)
		if pool.Kind.Declared() {
			pool.Record = j.watch.records[pool.Name]
		}
		pool.Goal = pool.used.goal(pool.PoolRef, pool.state(), pool.Record, reads.latest)
		pool.Follows, pool.Min = Follows(pool.PoolRef, pool.Record), MinOf(pool.PoolRef, pool.state())
		pool.Latest, pool.ImageProblem = reads.latest, reads.imageProblem
		j.drift[i] = drifter{kind: pool.Kind, goal: pool.Goal}
		if pool.Follows {
			j.drift[i].latest = pool.Latest
		}
	}
	return pools
}

// locate finds the pool in Azure.
func (j *joining) locate(pool *poolDraft, reads *poolReads) {
	if j.aks != nil {
		pool.Location = j.aks.Location
		if pool.agented || pool.Kind == KindKarpenter {
			pool.Group = j.aks.NodeGroup()
		}
		if i := slices.IndexFunc(j.aks.Pools, func(a AgentPool) bool { return a.Name == pool.Name }); i >= 0 && pool.agented {
			pool.Agent = cmp.Or(reads.agent, &j.aks.Pools[i])
			pool.addSubnet(pool.Agent.Subnet)
			for _, set := range j.cloud.scaleSets.index[home(pool.Group.Key())] {
				// While AKS swaps one scale set for another, the newer is the pool's.
				if set.value.Tags.Owners().AgentPool == pool.Name && (pool.Set == nil || set.value.Created.After(pool.Set.Created)) {
					pool.Set, pool.ScaleSet = set.value, set.value.ID
				}
			}
		}
	}
	if spec := pool.Spec; spec != nil {
		pool.Group = cmp.Or(spec.Group, pool.Group)
		if spec.ScaleSet != "" {
			pool.Set, pool.ScaleSet = j.owners.scaleSet(spec.ScaleSet), spec.ScaleSet
			pool.Group = GroupID(spec.ScaleSet.Subscription(), spec.ScaleSet.Group())
		}
		for _, region := range spec.Template.Regions {
			pool.Location = cmp.Or(pool.Location, region.Region)
			pool.addSubnet(region.Subnet)
		}
	}
	if pool.Set != nil {
		pool.addSubnet(pool.Set.Subnet)
		if pool.Kind == KindScaleSet {
			pool.Location = pool.Set.Location
		}
	}
}

func (p *poolDraft) state() PoolState { return PoolState{Agent: p.Agent, ScaleSet: p.Set} }

// add counts a machine in, and takes from it what nothing else has said of the pool.
func (p *poolDraft) add(m *Machine, set ID) {
	p.Machines = append(p.Machines, m)
	p.tally(m, 1)
	p.Location = cmp.Or(p.Location, m.Region)
	if p.Group == "" && m.ID != "" {
		p.Group = GroupID(m.ID.Subscription(), m.ID.Group())
	}
	if p.Kind != KindKarpenter {
		p.ScaleSet = cmp.Or(p.ScaleSet, set)
	}
	if m.NIC != nil {
		p.addSubnet(m.NIC.Subnet)
	}
}

func (p *poolDraft) addSubnet(subnet ID) {
	if subnet != "" && !slices.Contains(p.Subnets, subnet) && !slices.ContainsFunc(p.Subnets, subnet.Is) {
		p.Subnets = append(p.Subnets, subnet)
	}
}
