package doctor

import (
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
)

// unmatched warns of the machines that no job will delete, because it is not known whether they have Nodes.
func (c *checks) unmatched(cluster *model.Cluster) {
	for _, pool := range cluster.Pools {
		if machines := diagnose.UnmatchedIn(pool); len(machines) > 0 {
			c.add(Warning, "pool "+pool.String(),
				"no job will delete "+model.Count(len(machines), "machine")+" with no known Node: "+diagnose.WhyUnmatched(machines...), diagnose.UnmatchedRemedy)
		}
	}
}
