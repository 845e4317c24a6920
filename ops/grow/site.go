package grow

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// defaultFlatPods is AKS's pod limit when pods take addresses from the node subnet.
const defaultFlatPods = 30

// site is what a plan has read of the place where new machines go.
type site struct {
	env       *ops.Env
	plan      *ops.Plan
	pool      model.PoolRef
	seen      *ops.Observation
	cluster   *model.AKSCluster // nil unless AKS makes the machines
	agent     *model.AgentPool
	operation string // what AKS is doing to the pool
}

func survey(ctx context.Context, env *ops.Env, plan *ops.Plan, pool model.PoolRef, seen *ops.Observation) (*site, error) {
	s := &site{env: env, plan: plan, pool: pool, seen: seen, agent: seen.State.Agent}
	if !pool.Kind.RolledByAKS() && pool.Kind != model.KindAKSMachines {
		return s, nil
	}
	var err error
	s.cluster, err = ops.Patiently(ctx, func(ctx context.Context) (*model.AKSCluster, error) {
		return env.Cloud.ReadCluster(ctx, pool.Cluster.ID)
	})
	if err != nil {
		return nil, fmt.Errorf("reading cluster %s: %w", pool.Cluster.Name, err)
	}
	if s.agent != nil && !model.Settled(s.agent.State) {
		s.operation = s.agent.State
		if last, err := env.Cloud.LastOperation(ctx, pool); err == nil && !last.Done && last.Status != "" {
			s.operation += " (" + last.Status + ")"
		}
	}
	return s, nil
}

// tolerate turns a check that the identity may not make into a warning. Azure
// makes the same check itself; any other failure leaves too much unknown.
func tolerate(plan *ops.Plan, what string, err error) error {
	if model.ClassOf(err) == model.FaultForbidden {
		plan.Warn(what, "not checked: "+err.Error(), "")
		return nil
	}
	if err != nil {
		return fmt.Errorf("reading %s: %w", what, err)
	}
	return nil
}

// withSubnets gives an aks-machines pool, which has no subnets of its own in AKS, the cluster's.
func (s *site) withSubnets(template model.Template) model.Template {
	if s.pool.Kind == model.KindAKSMachines {
		nodes, pods := s.cluster.Subnets()
		template.Regions = []model.RegionSubnet{{Subnet: cmp.Or(template.SubnetIn(s.cluster.Location), nodes), PodSubnet: pods}}
	}
	return template
}

// addresses says from which subnets a machine in the region takes addresses, and how many.
func (s *site) addresses(ctx context.Context, template model.Template, region string) ([]Addresses, error) {
	subnet, maxPods, podSubnet := template.SubnetIn(region), template.Build.MaxPods, model.ID("")
	if set := s.seen.State.ScaleSet; set != nil {
		subnet = cmp.Or(set.Subnet, subnet)
	}
	if s.pool.Kind == model.KindAKSMachines {
		podSubnet = template.Regions[0].PodSubnet
	} else if s.agent != nil {
		subnet, maxPods, podSubnet = cmp.Or(subnet, s.agent.Subnet), cmp.Or(maxPods, s.agent.MaxPods), s.agent.PodSubnet
	}
	if subnet == "" && s.cluster != nil {
		var err error
		subnet, err = ops.Patiently(ctx, func(ctx context.Context) (model.ID, error) { return s.env.Cloud.NodeSubnet(ctx, s.cluster) })
		if err := tolerate(s.plan, "the cluster's subnet", err); err != nil {
			return nil, err
		}
	}
	switch {
	case subnet == "":
		return nil, nil
	case podSubnet != "":
		const firstBlock = 16 // a node takes pod addresses in blocks
		return []Addresses{{subnet, 1}, {podSubnet, firstBlock}}, nil
	case s.cluster != nil && s.cluster.PodsUseNodeSubnet:
		return []Addresses{{subnet, 1 + cmp.Or(maxPods, defaultFlatPods)}}, nil
	}
	return []Addresses{{subnet, 1}}, nil
}

// regions lists where the machines may go.
func (s *site) regions(template model.Template, asked []string) ([]string, error) {
	var known []string
	if s.pool.Kind == model.KindVMs {
		for _, region := range template.Regions {
			known = append(known, regionName(region.Region))
		}
	} else {
		location := s.pool.Location
		if s.cluster != nil {
			location = s.cluster.Location
		} else if set := s.seen.State.ScaleSet; set != nil {
			location = set.Location
		}
		known = []string{regionName(location)}
	}
	if len(asked) == 0 {
		return known, nil
	}
	var regions []string
	for _, region := range asked {
		if region = regionName(region); !containsFold(known, region) {
			return nil, ops.Refuse("pool "+s.pool.String(), fmt.Sprintf("it has no subnet in %s, only in %s", region, strings.Join(known, ", ")),
				"choose one of those; a pool of kind vms takes more under regions in the config")
		}
		regions = append(regions, region)
	}
	return regions, nil
}

// regionName spells "East US 2" as ARM does.
func regionName(region string) string { return strings.ToLower(strings.ReplaceAll(region, " ", "")) }
