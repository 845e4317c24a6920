package ops

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fleettui/fleettui/model"
)

// Makes says that the job adds machines to a pool, and removes those of them that fail or are not needed.
func (r *Review) Makes(pool model.PoolRef) {
	if c := r.ties.cluster(pool.Cluster.Name); c != nil && !r.progress {
		name := strings.ToLower(pool.Name)
		c.reach[name] = max(c.reach[name], reachMade)
	}
}

// Takes says that the job may drain and delete, or have AKS reimage, whatever machines a pool has when its turn comes.
// A pool with no name stands for all those of its cluster that AKS rolls.
func (r *Review) Takes(pool model.PoolRef) {
	c, name := r.ties.cluster(pool.Cluster.Name), strings.ToLower(pool.Name)
	switch {
	case c == nil: // its fields are refused
	case name == "":
		for _, rolled := range c.view.Pools {
			if rolled.Kind.Has(model.RolledByAKS) && rolled.Name != "" {
				r.Takes(model.PoolRef{Cluster: pool.Cluster, Name: rolled.Name})
			}
		}
	case !r.progress:
		c.reach[name] = reachAll
	case c.reach[name] != reachAll:
		r.Refuse("pool "+showText(pool.String()), "the job's spec does not take all of its machines")
	}
}

// checkOwnMachine refuses a fact about a machine that the job may not remove, before the job has changed anything.
// A fact need not say which cluster it means, and names repeat, so the checks before each drain and delete have the last word.
func (r *Review) checkOwnMachine(keys []string) {
	for _, key := range keys {
		name, allowed := "", false
		for _, c := range r.ties.clusters {
			for _, m := range c.machines[key] {
				name, allowed = m.Name, allowed || r.ties.mayRemove(c, m)
			}
		}
		if name != "" && !allowed {
			r.Refuse(name, notConfirmed)
		}
	}
}

// reached lists the pools in view of which the job may remove more than its spec names.
func (c *tiedCluster) reached(how reach) []*model.Pool {
	return slices.DeleteFunc(slices.Clone(c.view.Pools), func(pool *model.Pool) bool { return c.reach[strings.ToLower(pool.Name)] != how })
}

// readMade reads the pools to which the job adds machines, since Resource Graph may lack its latest.
func (t *ties) readMade(ctx context.Context) error {
	var reading errgroup.Group
	for _, c := range t.clusters {
		for _, pool := range c.reached(reachMade) {
			reading.Go(Safely(func() error {
				began := time.Now()
				state, err := RetryBriefly(ctx, func(ctx context.Context) (model.PoolState, error) { return t.env.Cloud.ReadPool(ctx, pool.PoolRef) })
				if err == nil {
					t.env.Fleet.Learn(pool.PoolRef, state, began)
				} else if model.ClassOf(err) != model.FaultNotFound {
					return fmt.Errorf("reading pool %s from Azure: %w", pool, err)
				}
				return nil
			}))
		}
	}
	return reading.Wait()
}

// listReach adds to the plan each machine that the job may remove and that its spec does not name, and returns their names.
func (r *Review) listReach() (listed []string) {
	for _, c := range r.ties.clusters {
		for _, name := range slices.Sorted(maps.Keys(c.reach)) {
			if c.reach[name] == reachAll {
				r.plan.Notef("It may take any machine of pool %s/%s, those that come later too.", c.view.Name, showText(name))
			}
		}
		for _, m := range c.view.Machines {
			if c.names(m) || !r.ties.mayRemove(c, m) {
				continue
			}
			action := "may be drained, and deleted or reimaged"
			if c.reach[strings.ToLower(m.Pool)] == reachMade {
				action = "may be drained and deleted"
				r.plan.Notef("A machine that may be drained and deleted is new enough to be this job's own, by the start that its journal gives. Check that its age fits.")
			}
			r.machine(m, treatment{action: action}, true)
			listed = append(listed, c.listedName(m.Name))
		}
	}
	return listed
}
