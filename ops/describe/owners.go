package describe

import (
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
)

// owner is the cluster, pool or machine that an Azure resource is, or is part of.
type owner struct{ kind, cluster, pool, name, machineKey string }

// owners places the resources that the Activity Log names.
type owners struct {
	byID     map[model.ID]owner // by Key
	clusters []*model.Cluster
}

func indexOwners(clusters []*model.Cluster) owners {
	index := owners{map[model.ID]owner{}, clusters}
	add := func(id model.ID, o owner) {
		if id != "" {
			index.byID[id.Key()] = o
		}
	}
	for _, cluster := range clusters {
		add(cluster.ID, owner{kind: "cluster", cluster: cluster.Name, name: cluster.Name})
		for _, pool := range cluster.Pools {
			asPool := owner{kind: "pool", cluster: cluster.Name, pool: pool.Name, name: pool.Name}
			add(pool.ScaleSet, asPool)
			if pool.Agent != nil && cluster.ID != "" {
				add(cluster.ID+"/agentPools/"+model.ID(pool.Agent.Name), asPool)
			}
			for _, m := range pool.Machines {
				asMachine := owner{"machine", cluster.Name, pool.Name, m.Name, m.Key}
				add(m.ID, asMachine)
				if m.AKS != nil {
					add(m.AKS.ID, asMachine)
				}
			}
		}
	}
	return index
}

// of finds the nearest known resource at or above an ID. What has been deleted is placed by where it was.
func (index owners) of(id model.ID) (owner, bool) {
	for below := model.ID(""); id.Type() != ""; below, id = id, id.Parent() {
		o, known := index.byID[id.Key()]
		switch {
		case !known:
			if o, known := index.deleted(id); known {
				return o, true
			}
			continue
		case below.Type() == model.TypeInstance:
			o.kind, o.name = "machine", id.Name()+"_"+below.Name()
		case strings.HasSuffix(below.Type(), "/machines"):
			o.kind, o.name = "machine", below.Name()
		case strings.HasSuffix(below.Type(), "/agentpools"):
			o.kind, o.pool, o.name = "pool", below.Name(), below.Name()
		}
		return o, true
	}
	return owner{}, false
}

// deleted places a VM or a scale set that is not in view. A node resource group holds only its
// cluster's. In any other group, only a VM that is named as a declared pool names its own counts.
func (index owners) deleted(id model.ID) (owner, bool) {
	kind := map[string]string{model.TypeVM: "machine", model.TypeScaleSet: "pool"}[id.Type()]
	if kind == "" {
		return owner{}, false
	}
	name := strings.ToLower(id.Name())
	for _, cluster := range index.clusters {
		inNodeGroup := cluster.AKS != nil && id.Within(cluster.AKS.NodeGroup())
		at := slices.IndexFunc(cluster.Pools, func(p *model.Pool) bool {
			prefix := strings.ToLower(p.Name) + "-"
			return inNodeGroup && strings.HasPrefix(name, "aks-"+prefix) || kind == "machine" && p.Spec != nil && id.Within(p.Group) && strings.HasPrefix(name, prefix)
		})
		o := owner{kind: kind, cluster: cluster.Name, name: id.Name()}
		if at >= 0 {
			o.pool = cluster.Pools[at].Name
		}
		if at >= 0 || inNodeGroup {
			return o, true
		}
	}
	return owner{}, false
}

// concerns reports whether what happened to the owner belongs in the target's timeline.
// What is done to a pool as a whole may have been done to any of its machines.
func (t Target) concerns(o owner) bool {
	switch {
	case t.Machine != nil:
		return o.machineKey == t.Machine.Key || o.kind == "pool" && o.pool == t.Machine.Pool
	case t.Pool != nil:
		return o.pool == t.Pool.Name
	}
	return true
}
