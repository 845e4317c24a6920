package modeltest

import (
	"time"

	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/store"
)

// Store is a new store that has been told everything, by sources that are all live.
func (f *Fleet) Store() *store.Store {
	store := f.EmptyStore()
	f.TellAzure(store)
	f.TellKubernetes(store)
	// Azure's own date keeps the calendar, and so the day on which a test runs, out of the fleet's problems.
	ends := map[model.ID]time.Time{}
	for _, c := range f.Clusters {
		ends[c.AKS.ID.Key()] = f.Now.AddDate(2, 0, 0)
	}
	store.AddVersions(model.VersionFacts{SupportEnds: ends})
	return store
}

// EmptyStore is a new store that has only the fleet's config and kubeconfig.
func (f *Fleet) EmptyStore() *store.Store {
	var options store.Options
	var contexts []model.Context
	for _, c := range f.Clusters {
		if c.Spec.Name != "" {
			options.Specs = append(options.Specs, c.Spec)
		}
		if c.Context != "" {
			contexts = append(contexts, model.Context{Name: c.Context, Server: "https://" + c.AKS.Hosts[0] + ":443", Current: len(contexts) == 0})
		}
	}
	store := store.New(options)
	store.SetContexts(contexts)
	return store
}

// Pages is what each feed of Resource Graph would bring.
func (f *Fleet) Pages() map[model.Feed]model.Resources {
	var clusters, vms, sets, instances, nics model.Resources
	for _, c := range f.Clusters {
		clusters.Clusters, sets.ScaleSets = append(clusters.Clusters, c.AKS), append(sets.ScaleSets, c.Sets...)
		for _, m := range c.Machines {
			switch {
			case m.VM == nil:
			case m.VM.ScaleSet != "":
				instances.VMs = append(instances.VMs, m.VM)
			default:
				vms.VMs = append(vms.VMs, m.VM)
			}
			if m.NIC != nil {
				nics.NICs = append(nics.NICs, m.NIC)
			}
		}
	}
	return map[model.Feed]model.Resources{
		model.FeedClusters: clusters, model.FeedVMs: vms, model.FeedScaleSets: sets, model.FeedInstances: instances, model.FeedNICs: nics,
	}
}

// TellAzure gives the store one whole reading of Azure, begun at Now.
func (f *Fleet) TellAzure(store *store.Store) {
	store.SetIdentity("ops@example.com")
	for feed, page := range f.Pages() {
		pass := model.Pass{Feed: feed, Started: f.Now}
		store.AddPage(pass, page)
		store.EndPass(pass)
		store.SetSource(model.Source{Feed: feed, State: model.SourceLive, Updated: f.Now})
	}
	for _, c := range f.Clusters {
		for _, agent := range c.AKS.Pools {
			pool := model.PoolRef{Cluster: model.ClusterRef{Name: c.AKS.Name, ID: c.AKS.ID}, Name: agent.Name, Kind: model.KindAKSVMs}
			facts := model.PoolFacts{Read: f.Now, Latest: NewImage}
			if agent.Type == model.AgentScaleSet {
				pool.Kind = model.KindAKSScaleSet
			} else if agent.Mode == model.ModeMachines {
				pool.Kind, facts.Machines = model.KindAKSMachines, c.State(agent.Name).Machines
			}
			store.SetPoolFacts(pool, facts)
		}
	}
	store.SetCapacity(f.Capacity)
	store.SetOrphans(f.Orphans)
	store.SetAside(f.SetAside)
}

// TellKubernetes gives the store what the watches of every context would.
func (f *Fleet) TellKubernetes(store *store.Store) {
	for _, c := range f.Clusters {
		if c.Context == "" {
			continue
		}
		loads := map[string]model.Load{}
		for _, m := range c.Machines {
			if m.Node != nil {
				loads[m.Node.Name] = m.Load
			}
		}
		store.PutNodes(c.Context, c.Nodes()...)
		store.SetLoads(c.Context, loads)
		store.SetClaims(c.Context, c.Claims())
		store.SetBudgets(c.Context, c.Budgets)
		store.SetLeases(c.Context, c.Leases)
		for _, feed := range []model.Feed{model.FeedNodes, model.FeedPods, model.FeedBudgets, model.FeedRecords} {
			store.SetSource(model.Source{Feed: feed, Context: c.Context, State: model.SourceLive, Updated: f.Now})
		}
	}
}

// Nodes lists the cluster's Nodes.
func (c *Cluster) Nodes() []*model.Node {
	return partsOf(c, func(m *Machine) *model.Node { return m.Node })
}

// Claims lists the cluster's NodeClaims.
func (c *Cluster) Claims() []*model.NodeClaim {
	return partsOf(c, func(m *Machine) *model.NodeClaim { return m.Claim })
}

func partsOf[T any](c *Cluster, part func(*Machine) *T) []*T {
	var parts []*T
	for _, m := range c.Machines {
		if p := part(m); p != nil {
			parts = append(parts, p)
		}
	}
	return parts
}

// State is what a direct read of a pool would bring.
func (c *Cluster) State(pool string) model.PoolState {
	var state model.PoolState
	if i := slices.IndexFunc(c.AKS.Pools, func(a model.AgentPool) bool { return a.Name == pool }); i >= 0 {
		state.Agent = new(c.AKS.Pools[i])
	}
	for _, set := range c.Sets {
		if set.Name == pool || set.Tags.Owners().AgentPool == pool {
			state.ScaleSet = set
		}
	}
	for _, m := range c.Machines {
		switch {
		case m.Pool != pool:
		case m.AKS != nil:
			state.Machines = append(state.Machines, m.AKS)
		case m.VM != nil:
			state.VMs = append(state.VMs, m.VM)
		}
	}
	return state
}

// Churn tells the store of n changes, spread over the fleet as watches bring
// them. Of each 100, 79 are loads, 20 are cordons or uncordons, and one is a
// Node that leaves and registers again. Every machine must have a Node.
func (f *Fleet) Churn(store *store.Store, n int) {
	for range n {
		f.turn++
		c := f.Clusters[f.turn*7919%len(f.Clusters)]
		m := c.Machines[(f.turn/len(f.Clusters)+f.turn*31)%len(c.Machines)]
		switch kind := f.turn * 37 % 101; {
		case kind > 20:
			m.Load = loadOf(f.turn)
			store.SetLoads(c.Context, map[string]model.Load{m.Node.Name: m.Load})
			continue
		case kind == 0:
			store.DropNodes(c.Context, m.Node.Name)
		}
		m.Node = new(*m.Node)
		m.Node.Unschedulable = !m.Node.Unschedulable
		store.PutNodes(c.Context, m.Node)
	}
}
