// Package lastseen lets the console show the fleet of its last run until the sources have answered.
//
// It works on snapshots after they have left the store, so no plan, job or command can see a cached machine.
package lastseen

import (
	"time"

	"github.com/fleettui/fleettui/model"
)

// Cluster is what the lists show of a cluster. It has no labels, annotations, tags or messages, which could hold a secret.
type Cluster struct {
	Ref   model.ClusterRef
	Seen  time.Time // when its oldest part was current
	AKS   *AKS
	Pools []Pool
}

// AKS is what the lists show of a managed cluster.
type AKS struct{ Name, Location, Version, State string }

// Pool is what the lists show of a pool.
type Pool struct {
	Name, Owner, Location string
	Kind                  model.PoolKind
	Image, Latest         model.Image
	Version               string
	Follows               bool
	Desired               int
	Machines              []Machine
}

// Machine is what the lists show of a machine.
type Machine struct {
	Key, Name, Size, Region, Zone, Version string

	ID      model.ID
	Phase   model.Phase
	Image   model.Image
	Created time.Time
	Drift   []string

	Spot, DriftUnknown, InAzure, HasNode, Ready, Cordoned bool
}

// Of takes from a snapshot what is worth showing at the next start.
func Of(snapshot *model.Snapshot) []Cluster {
	return model.Map(snapshot.Clusters, func(c *model.Cluster) Cluster {
		cluster := Cluster{Ref: c.ClusterRef, Seen: model.Sooner(snapshot.Taken, c.Cached), Pools: model.Map(c.Pools, poolOf)}
		for _, source := range snapshot.Sources {
			if source.Feed.Spec().ListsMachines && (source.Context == "" || source.Context == c.Context) {
				cluster.Seen = model.Sooner(cluster.Seen, source.Updated)
			}
		}
		if c.AKS != nil {
			cluster.AKS = &AKS{c.AKS.Name, c.AKS.Location, c.AKS.Version, c.AKS.State}
		}
		return cluster
	})
}

func poolOf(p *model.Pool) Pool {
	return Pool{
		Name: p.Name, Owner: p.Owner, Location: p.Location, Kind: p.Kind, Image: p.Goal.Image, Latest: p.Latest, Version: p.Goal.Version,
		Follows: p.Follows, Desired: p.Desired, Machines: model.Map(p.Machines, machineOf),
	}
}

func machineOf(m *model.Machine) Machine {
	return Machine{
		Key: m.Key, Name: m.Name, Size: m.Size, Region: m.Region, Zone: m.Zone, Version: m.Version, ID: m.ID, Phase: m.Phase, Image: m.Image,
		Created: m.Created, Drift: m.Drift, Spot: m.Spot, DriftUnknown: m.DriftUnknown,
		InAzure: m.InAzure(), HasNode: m.Node != nil, Ready: m.Node.Ready(), Cordoned: m.Cordoned(),
	}
}

var ready = []model.Condition{{Type: "Ready", Status: "True"}}

// restore gives the machine just enough of a VM and a Node for its columns.
func (m *Machine) restore(pool model.PoolRef) *model.Machine {
	machine := &model.Machine{
		Key: m.Key, Name: m.Name, Cluster: pool.Cluster.Name, Pool: pool.Name, Kind: pool.Kind, Phase: m.Phase, ID: m.ID, Size: m.Size, Region: m.Region,
		Zone: m.Zone, Spot: m.Spot, Image: m.Image, Version: m.Version, Created: m.Created, Drift: m.Drift, DriftUnknown: m.DriftUnknown, Cached: true,
	}
	if m.InAzure {
		machine.VM = &model.VM{Resource: model.Resource{ID: m.ID, Name: m.Name}}
	}
	if m.HasNode {
		machine.Node = &model.Node{Name: m.Name, Unschedulable: m.Cordoned}
		if m.Ready {
			machine.Node.Conditions = ready
		}
	}
	return machine
}

func (p *Pool) restore(cluster model.ClusterRef) *model.Pool {
	return &model.Pool{
		PoolRef: model.PoolRef{Cluster: cluster, Name: p.Name, Kind: p.Kind, Owner: p.Owner, Location: p.Location},
		Goal:    model.Goal{Image: p.Image, Version: p.Version}, Latest: p.Latest, Follows: p.Follows, Desired: p.Desired,
		CountPartial: true, ReadyPartial: true,
	}
}
