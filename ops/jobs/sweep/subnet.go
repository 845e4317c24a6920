package sweep

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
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

// describeSubnets says what each subnet gets back, and how many nodes will then fit. For a sole subnet, the plan's summary says it.
func describeSubnets(ctx context.Context, env *ops.Env, p *ops.Plan, taken []finding) {
	var subnets []model.ID
	freed := map[model.ID]int{}
	for _, f := range taken {
		if f.Kind == model.OrphanNIC && len(f.Addresses) > 0 {
			subnets = model.AppendID(subnets, f.Subnet)
			freed[f.Subnet.Key()] += len(f.Addresses)
		}
	}
	rooms := readRooms(ctx, env, subnets)
	for _, subnet := range subnets {
		count, then := freed[subnet.Key()], "how many nodes will then fit is unknown"
		if at := slices.IndexFunc(rooms, func(r *diagnose.Room) bool { return r.Subnet.Is(subnet) }); at >= 0 {
			after := *rooms[at]
			after.Used = max(after.Used-count, 0)
			then = fmt.Sprintf("%s will then fit (%d now)", model.Count(after.Fits(), "more node"), rooms[at].Fits())
		}
		if len(subnets) == 1 {
			p.Summary += fmt.Sprintf(" In subnet %s, %s.", subnetName(subnet), then)
		} else {
			p.Work = append(p.Work, ops.Work{Where: subnetName(subnet), What: fmt.Sprintf("gets back %s; %s", model.Count(count, "address"), then)})
		}
	}
}

// readRooms reads the subnets' use directly. It only adds detail, so a subnet that fails or is slow is left out.
func readRooms(ctx context.Context, env *ops.Env, subnets []model.ID) []*diagnose.Room {
	ctx, cancel := context.WithTimeout(ctx, model.DetailWait)
	defer cancel()
	usages := make([]model.SubnetUsage, len(subnets))
	var reading sync.WaitGroup
	for i, subnet := range subnets {
		reading.Go(func() {
			if usage, err := env.Cloud.SubnetUsage(ctx, subnet); err == nil {
				usages[i], usages[i].ID = usage, subnet
			}
		})
	}
	reading.Wait()
	usages = slices.DeleteFunc(usages, func(usage model.SubnetUsage) bool { return usage.ID == "" })
	return diagnose.Rooms(&model.Snapshot{Clusters: env.Fleet.Snapshot().Clusters, Capacity: model.Capacity{Subnets: usages}})
}
