package nodepool

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/join"
	"github.com/fleettui/fleettui/ops"
)

// Find finds the one pool that a job is for, titles the plan, and refuses what the pool's kind does not allow.
func Find(env *ops.Env, plan *ops.Plan, name string) (*model.Pool, error) {
	pool, err := env.Fleet.Snapshot().FindPool(name)
	if err != nil {
		return nil, err
	}
	plan.Title, plan.UsesAzure = fmt.Sprintf("%s %s", plan.Kind, pool), true
	plan.AddCluster(pool.Cluster)
	if err := env.NeedAzure(); err != nil {
		return nil, err
	}
	return pool, env.CheckPool(pool.PoolRef, plan.Kind)
}

// Survey is a pool as ARM and the API server had it when it was read.
type Survey struct {
	Env     *ops.Env
	Pool    model.PoolRef
	Cluster ops.Cluster
	Seen    *Observation
	Record  *model.GoalRecord

	locks   map[model.ID][]model.Lock // by resource group, once read
	volumes func() ([]*model.Volume, error)
}

// Inspect reads a pool's machines, its Nodes and its goal record. The machines' drift is from goal.
func Inspect(ctx context.Context, env *ops.Env, pool model.PoolRef, goal model.Goal) (*Survey, error) {
	survey, err := InspectMachines(ctx, env, pool, goal)
	if err != nil {
		return nil, err
	}
	return survey, survey.ReadRecord(ctx)
}

// InspectMachines is Inspect without the goal record, for a job whose user may not be allowed to read that.
func InspectMachines(ctx context.Context, env *ops.Env, pool model.PoolRef, goal model.Goal) (*Survey, error) {
	if err := env.NeedAzure(); err != nil {
		return nil, err
	}
	cluster, err := env.Cluster(pool.Cluster)
	if err != nil {
		return nil, ops.Refusing(err)
	}
	seen, err := Observe(ctx, env, cluster, pool, goal)
	if err != nil {
		return nil, err
	}
	return &Survey{Env: env, Pool: pool, Cluster: cluster, Seen: seen}, nil
}

// ReadRecord fills in Record.
func (s *Survey) ReadRecord(ctx context.Context) (err error) {
	s.Record, err = ops.RetryBriefly(ctx, func(ctx context.Context) (*model.GoalRecord, error) { return s.Cluster.ReadGoal(ctx, s.Pool.Name) })
	if err != nil {
		return fmt.Errorf("reading fleettui's record of pool %s: %w", s.Pool, err)
	}
	return nil
}

// Volumes lists the cluster's PersistentVolumes, once for all the checks of a plan.
func (s *Survey) Volumes(ctx context.Context) ([]*model.Volume, error) {
	if s.volumes == nil {
		s.volumes = sync.OnceValues(func() ([]*model.Volume, error) { return ops.RetryBriefly(ctx, s.Cluster.ListVolumes) })
	}
	return s.volumes()
}

// Subject names the pool in a blocker or a warning.
func (s *Survey) Subject() string { return "pool " + s.Pool.String() }

// Declared is the count that the config or an earlier job gave the pool, if either did.
func (s *Survey) Declared() (count int, known bool) {
	return model.DesiredOf(s.Pool, model.PoolState{}, s.Record)
}

// RunsOtherThan reports whether a machine runs another version of Kubernetes.
func (s *Survey) RunsOtherThan(version string) bool {
	return slices.ContainsFunc(s.Seen.Machines, func(m *model.Machine) bool { return m.Version != "" && !model.VersionMatches(m.Version, version) })
}

// Against works out each machine's drift afresh, from another goal.
func (s *Survey) Against(goal model.Goal) {
	nodes := NodesOf(s.Seen.Machines)
	for _, machine := range s.Seen.Machines {
		for _, node := range machine.Unmatched {
			if !slices.Contains(nodes, node) {
				nodes = append(nodes, node)
			}
		}
	}
	s.Seen.Machines = join.Pool(s.Pool, s.Seen.State, nodes, s.Seen.claims, goal, time.Now())
}

// Unfinished is the record of a rollout that did not end, unless the pool has been resized since.
func (s *Survey) Unfinished() *model.RolloutRecord {
	record, count := s.Record.Rollout, s.Seen.InAzure()
	if record == nil || record.Most == 0 || count < record.Fewest || count > record.Most {
		return nil
	}
	return record
}
