package grow

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
)

// site is what a plan has read of the place where new machines go.
type site struct {
	*nodepool.Survey
	plan *ops.Plan
	aks  *model.AKSCluster // nil unless AKS makes the machines
}

func readSite(ctx context.Context, survey *nodepool.Survey, plan *ops.Plan) (s *site, err error) {
	s = &site{Survey: survey, plan: plan}
	survey.WarnOfHiddenVMs(plan)
	if s.Pool.Kind.Has(model.MadeByAKS) {
		s.aks, err = survey.ReadAKS(ctx)
	}
	return s, err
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
	if s.Pool.Kind.Has(model.GrowsByBatch) {
		nodes, pods := s.aks.Subnets()
		template.Regions = []model.RegionSubnet{{Subnet: cmp.Or(template.SubnetIn(s.aks.Location), nodes), PodSubnet: pods}}
	}
	return template
}

// addresses says from which subnets a machine in the region takes addresses, and how many.
func (s *site) addresses(ctx context.Context, template model.Template, region string) ([]Addresses, error) {
	subnet, maxPods, podSubnet := template.SubnetIn(region), template.Build.MaxPods, model.ID("")
	if set := s.Seen.State.ScaleSet; set != nil {
		subnet = cmp.Or(set.Subnet, subnet)
	}
	if s.Pool.Kind.Has(model.GrowsByBatch) {
		podSubnet = template.Regions[0].PodSubnet
	} else if agent := s.Seen.State.Agent; agent != nil {
		subnet, maxPods, podSubnet = cmp.Or(subnet, agent.Subnet), cmp.Or(maxPods, agent.MaxPods), agent.PodSubnet
	}
	if subnet == "" && s.aks != nil {
		var err error
		subnet, err = ops.RetryBriefly(ctx, func(ctx context.Context) (model.ID, error) { return s.Env.Cloud.NodeSubnet(ctx, s.aks) })
		if err := tolerate(s.plan, "the cluster's subnet", err); err != nil {
			return nil, err
		}
	}
	switch {
	case subnet == "":
		return nil, nil
	case podSubnet != "":
		return []Addresses{{subnet, 1}, {podSubnet, model.PodAddressBlock}}, nil
	case s.aks != nil && s.aks.PodsUseNodeSubnet:
		return []Addresses{{subnet, 1 + cmp.Or(maxPods, model.DefaultFlatPods)}}, nil
	}
	return []Addresses{{subnet, 1}}, nil
}

// regionsOf lists where a pool's machines may be, the first choice first.
func regionsOf(survey *nodepool.Survey) []string {
	pool := survey.Pool
	if set := survey.Seen.State.ScaleSet; set != nil {
		return []string{regionName(set.Location)}
	}
	if !pool.Kind.Has(model.StandaloneVMs) || len(pool.Spec.Template.Regions) == 0 {
		return []string{regionName(pool.Location)}
	}
	var regions []string
	for _, region := range pool.Spec.Template.Regions {
		regions = append(regions, regionName(cmp.Or(region.Region, pool.Location)))
	}
	return regions
}

// regions checks the regions that the user asked for. With none, they are the pool's own.
func (s *site) regions(asked []string) ([]string, error) {
	known := regionsOf(s.Survey)
	if s.aks != nil {
		known = []string{regionName(s.aks.Location)}
	}
	if len(asked) == 0 {
		return known, nil
	}
	var regions []string
	for _, region := range asked {
		if region = regionName(region); !slices.Contains(known, region) {
			return nil, ops.Refuse(s.Subject(), fmt.Sprintf("it has no subnet in %s, only in %s", region, strings.Join(known, ", ")),
				"choose one of those; a pool of kind vms takes more under regions in the config")
		}
		regions = append(regions, region)
	}
	return regions, nil
}

// regionName spells "East US 2" as ARM does.
func regionName(region string) string { return strings.ToLower(strings.ReplaceAll(region, " ", "")) }
