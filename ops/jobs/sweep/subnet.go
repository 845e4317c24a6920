package sweep

import (
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/orphan"
	"github.com/fleettui/fleettui/ops"
)

func subnetName(id model.ID) string { return id.Parent().Name() + "/" + id.Name() }

// findSubnets resolves --subnet among the subnets of the sites' pools and unattached NICs. Networks may share a name, so it may find several.
func (s scope) findSubnets(env *ops.Env, name string) ([]model.ID, error) {
	if !slices.Equal(s.Kinds, []model.OrphanKind{model.OrphanNIC}) {
		return nil, ops.Usagef("--subnet sweeps only NICs; leave out --kinds")
	}
	var known []model.ID
	snapshot, resources := env.Fleet.Snapshot(), env.Fleet.Resources()
	nominees := newNominator(s, snapshot, resources.Clusters).sort(orphan.Candidates(resources))
	for _, site := range s.Sites {
		for _, pool := range snapshot.Cluster(site.Cluster.Name).Pools {
			known = append(known, pool.Subnets...)
		}
		for _, candidate := range nominees[site.Cluster.Name] {
			known = append(known, candidate.NIC.Subnet)
		}
	}
	var found []model.ID
	var names []string
	for _, id := range known {
		if id == "" {
			continue
		}
		if names = model.AppendNew(names, subnetName(id)); id.Is(model.ID(name)) || strings.EqualFold(name, subnetName(id)) || strings.EqualFold(name, id.Name()) {
			found = model.AppendID(found, id)
		}
	}
	if len(found) == 0 {
		slices.Sort(names)
		return nil, ops.Usagef("--subnet: no pool or unattached NIC of these clusters is in a subnet %q; they use %s", name, model.List(names, 10))
	}
	return found, nil
}

func (s scope) inSubnets(candidate orphan.Candidate) bool {
	return len(s.Subnets) == 0 || candidate.NIC != nil && slices.ContainsFunc(s.Subnets, candidate.NIC.Subnet.Is)
}
