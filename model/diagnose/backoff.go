package diagnose

import (
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/cause"
)

func backoffProblems(s *model.Snapshot, cluster *model.Cluster, pool *model.Pool) []*Problem {
	c := cause.OfBackoff(cluster, pool, s.Taken)
	if c == nil {
		return nil
	}
	return []*Problem{{
		Key: pool.String() + "/backoff", Severity: Critical, Kind: ProblemPool, Cluster: cluster.Name, Pool: pool.Name,
		Subject: pool.Name, What: c.Text, Cause: c.Name, Since: c.Since, Remedy: BackoffRemedy(s, pool, c),
		Pools: []model.PoolRef{pool.PoolRef}, limit: limitOf(s, pool, c, nil),
	}}
}

// BackoffRemedy is the next step for a pool with a cause from cause.OfBackoff.
func BackoffRemedy(s *model.Snapshot, pool *model.Pool, c *cause.Cause) Remedy {
	remedy := Remedy{Action: ActionInspect, Text: "see the pool", Pool: pool.String()}
	switch c.Name {
	case cause.BackoffQuota:
		remedy.Action, remedy.Text, remedy.Room = ActionCapacity, capacityAdvice[ProblemQuota], RoomQuota
	case cause.BackoffStock:
		remedy.Text = "add a pool of another size or zone"
	case cause.BackoffSubnet:
		remedy.Action, remedy.Text, remedy.Room = ActionCapacity, capacityAdvice[ProblemSubnet], RoomSubnet
		if room := FullSubnet(subnetRooms(s), s.Cluster(pool.Cluster.Name), pool); room != nil && room.Leaked > 0 {
			return room.Sweep()
		}
	}
	return remedy
}
