package actions

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/page"
	"github.com/fleettui/fleettui/ui/views"
)

// machinesMeant are the named machines, else the selected ones. A pool's row stands for its machines.
func machinesMeant(c Console, names []string) (meant []string, on page.Selection, err error) {
	var machines []*model.Machine
	for _, name := range names {
		m, _, err := c.World().Fleet.FindMachine(name)
		if err != nil {
			return nil, on, err
		}
		machines = append(machines, m)
	}
	if len(names) == 0 {
		on = selected(c)
	}
	for _, row := range on.Rows {
		if row.Machine != nil {
			machines = append(machines, row.Machine)
		} else if row.Pool != nil {
			machines = append(machines, row.Pool.Machines...)
		} else if row.Problem != nil {
			machines = append(machines, row.Problem.Machines...)
		}
	}
	if len(machines) == 0 {
		return nil, on, fmt.Errorf("put the cursor on a machine first; %s lists them", c.Key(views.Machines.Name))
	}
	if at := slices.IndexFunc(machines, func(m *model.Machine) bool { return m.Cached }); at >= 0 {
		return nil, on, onlyCached(machines[at].Name)
	}
	return c.World().Fleet.RequestNames(machines), on, nil
}

// onlyCached refuses a target that a plan, which never reads the cache, would say does not exist.
func onlyCached(name string) error {
	return fmt.Errorf("the row of %s is cached from the last run; try again once a source has shown it", name)
}

// inStageOrder is the rows in the order of marking. Those marked all at once follow, by their clusters' stages in the config.
func inStageOrder(c Console, on page.Selection) []page.Subject {
	ordered, rest := on.AsMarked()
	ranks := map[string]int{}
	for _, cluster := range c.World().Fleet.Clusters {
		ranks[cluster.Name] = upgrade.ConfiguredStage(cluster)
	}
	slices.SortStableFunc(rest, func(a, b page.Subject) int { return cmp.Compare(ranks[a.Cluster], ranks[b.Cluster]) })
	return slices.Concat(ordered, rest)
}

// upgradable splits pools into those that an upgrade can take and the rest. If it can take none, all stay, for the plan to refuse.
func upgradable(c Console, pools []*model.Pool) (taken []*model.Pool, left []ops.Target) {
	for _, pool := range pools {
		if why := upgrade.WhyLeftOut(c.World().Fleet.Cluster(pool.Cluster.Name), pool); why != "" {
			left = append(left, ops.Target{Name: pool.String(), Action: "leave", Details: []string{why}})
		} else {
			taken = append(taken, pool)
		}
	}
	if len(taken) == 0 {
		return pools, nil
	}
	return taken, left
}

// poolsMeant are the named pools, else those of the selected rows, else the one that the view is narrowed to.
// A job on one pool takes the fleet's only one.
func poolsMeant(c Console, job ops.Definition, names []string) (pools []*model.Pool, on page.Selection, err error) {
	if p := page.AsList(c.Page()); len(names) == 0 {
		on = selected(c)
		if len(on.Rows) == 0 && p != nil && p.Scope.Pool != "" {
			names = []string{p.Scope.String()}
		}
	}
	for _, name := range names {
		pool, err := c.World().Fleet.FindPool(name)
		if err != nil {
			return nil, on, err
		}
		pools = append(pools, pool)
	}
	for _, row := range inStageOrder(c, on) {
		pool := row.Pool
		if row.Machine != nil {
			pool = c.World().Fleet.PoolOf(row.Machine)
		} else if row.Problem != nil && row.Problem.Pool != "" {
			pool, _ = c.World().Fleet.FindPool(cmp.Or(row.Problem.Remedy.Pool, row.Cluster+"/"+row.Problem.Pool)) // one that has gone is left out
		}
		if pool != nil && !slices.ContainsFunc(pools, func(p *model.Pool) bool { return p.String() == pool.String() }) {
			pools = append(pools, pool)
		}
	}
	if all := c.World().Fleet.Pools(); job.Target == ops.OnePool && len(pools) == 0 && len(all) == 1 {
		pools = all
	}
	if fleet := c.World().Fleet; fleet.Live != nil {
		for _, pool := range pools {
			if _, err := fleet.Live.FindPool(pool.String()); err != nil {
				return nil, on, onlyCached(pool.String())
			}
		}
	}
	if len(pools) == 0 {
		err = fmt.Errorf("put the cursor on a pool or on one of its machines first; %s lists the pools%s", c.Key(views.Pools.Name),
			draw.When(job.AllFlag != "", fmt.Sprintf(", and :%s --%s takes them all", job.Kind, job.AllFlag)))
	}
	return pools, on, err
}
