package store

import (
	"reflect"
	"time"

	"github.com/fleettui/fleettui/model"
)

// agentPoolsLife is how long a direct read outranks the graph, should no later one succeed.
const agentPoolsLife = 30 * time.Minute

// agentPools is a direct read of a cluster's pools. Resource Graph's copy of them may stay
// old for good, since a change to a pool is no write to its cluster.
type agentPools struct {
	pools []model.AgentPool
	read  time.Time
}

// SetAgentPools implements CloudSink.
func (s *Store) SetAgentPools(cluster model.ID, pools []model.AgentPool, read time.Time) {
	s.post(func() {
		c, key := &s.cloud, cluster.Key()
		if c.agentPools[key].read.After(read) {
			return
		}
		c.agentPools[key] = agentPools{pools, read}
		if row := c.clusters.rows[key]; row != nil && !reflect.DeepEqual(row.Value.Pools, pools) {
			row.Value, c.clustersChanged = c.withAgentPools(row.Value, read), true
		}
		for _, reads := range c.pools[scopeKey(key)] {
			if reads.agent != nil && reads.agentRead.Before(read) {
				reads.agent = nil
				c.touch(scopeKey(key))
			}
		}
	})
}

// withAgentPools is a cluster of the graph, with the pools that AKS itself last gave.
func (c *cloudState) withAgentPools(cluster *model.AKSCluster, now time.Time) *model.AKSCluster {
	direct, found := c.agentPools[cluster.ID.Key()]
	if !found || now.Sub(direct.read) > agentPoolsLife {
		return cluster
	}
	fresh := *cluster
	fresh.Pools = direct.pools
	return &fresh
}

// SetMachines implements CloudSink.
func (s *Store) SetMachines(pool model.PoolRef, machines []*model.AKSMachine, read time.Time) {
	s.post(func() { s.cloud.setMachines(pool, machines, read) })
}
