package rollout

import (
	"context"
	"fmt"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// Survey is a pool as a plan has read it, directly.
type Survey struct {
	Pool    *model.Pool
	Cluster ops.Cluster
	Seen    *ops.Observation
	Record  *model.GoalRecord
}

// Look reads a pool, its Nodes and its goal record.
func Look(ctx context.Context, env *ops.Env, pool *model.Pool) (*Survey, error) {
	if err := env.NeedAzure(); err != nil {
		return nil, err
	}
	cluster, err := env.Cluster(pool.Cluster)
	if err != nil {
		return nil, ops.Refusing(err)
	}
	survey := &Survey{Pool: pool, Cluster: cluster}
	survey.Seen, err = ops.Patiently(ctx, func(ctx context.Context) (*ops.Observation, error) {
		return env.Observe(ctx, cluster, pool.PoolRef, pool.Goal)
	})
	if err != nil {
		return nil, err
	}
	survey.Record, err = ops.Patiently(ctx, func(ctx context.Context) (*model.GoalRecord, error) { return cluster.ReadGoal(ctx, pool.Name) })
	if err != nil {
		return nil, fmt.Errorf("reading the goal record of pool %s: %w", pool, err)
	}
	return survey, nil
}

// Against works out each machine's drift afresh, from another goal.
func (s *Survey) Against(goal model.Goal) {
	var nodes []*model.Node
	var claims []*model.NodeClaim
	for _, machine := range s.Seen.Machines {
		if machine.Node != nil {
			nodes = append(nodes, machine.Node)
		}
		if machine.Claim != nil {
			claims = append(claims, machine.Claim)
		}
	}
	s.Seen.Machines = model.JoinPool(s.Pool.PoolRef, s.Seen.State, nodes, claims, goal, time.Now())
}

// Unfinished is the record of a rollout that did not end, unless the pool has been resized since.
func (s *Survey) Unfinished() *model.RolloutRecord {
	record, count := s.Record.Rollout, s.Seen.InAzure()
	if record == nil || record.Most == 0 || count < record.Fewest || count > record.Most {
		return nil
	}
	return record
}

// CheckIdle refuses a pool that AKS is at work on, and names the operation.
func (s *Survey) CheckIdle(ctx context.Context, env *ops.Env) error {
	agent, subject := s.Seen.State.Agent, "pool "+s.Pool.String()
	switch {
	case agent == nil || !s.Pool.Kind.RolledByAKS():
		return nil
	case agent.Stopped:
		return ops.Refuse(subject, "it is stopped", "start it with az aks nodepool start")
	case model.Settled(agent.State):
		return nil
	}
	operation := agent.State
	if last, err := env.Cloud.LastOperation(ctx, s.Pool.PoolRef); err == nil && !last.Done && last.Status != "" {
		operation += " (" + last.Status + ")"
	}
	return ops.Refuse(subject, "AKS is busy with it: "+operation, "wait for that operation to end, or stop it with az aks nodepool operation-abort")
}

// Windows gives the maintenance windows for --in-window, and tells the plan of
// them: those in the config, else the cluster's own in AKS.
func (s *Survey) Windows(ctx context.Context, env *ops.Env, plan *ops.Plan, newVersion bool) (model.Windows, error) {
	ref := s.Pool.Cluster
	var windows model.Windows
	if cluster := env.Fleet.Snapshot().Cluster(ref.Name); cluster != nil && cluster.Spec != nil {
		windows = cluster.Spec.Windows
	}
	if len(windows) == 0 && ref.ID != "" {
		all, err := ops.Patiently(ctx, func(ctx context.Context) ([]model.Maintenance, error) { return env.Cloud.Maintenance(ctx, ref.ID) })
		if err != nil {
			return nil, fmt.Errorf("reading the maintenance configurations of %s: %w", ref.Name, err)
		}
		windows = model.AKSWindows(all, newVersion)
	}
	now := time.Now()
	switch next, opens := windows.Next(now); {
	case !opens:
		return nil, ops.Refuse("cluster "+ref.Name, "it has no maintenance window that will open",
			"add one with az aks maintenanceconfiguration add or under windows in the config, or leave out --in-window")
	case next.After(now):
		plan.Notef("The maintenance window of %s is closed; the job waits until %s, in %s.", ref.Name, next.UTC().Format(windowTime), model.Short(next.Sub(now)))
	default:
		plan.Notef("The maintenance window of %s is open.", ref.Name)
	}
	return windows, nil
}

const windowTime = "Mon 2 Jan 15:04 MST"

// Closed reports whether the windows keep new work from starting, and shows that in the job's pane.
func Closed(job *ops.Job, windows model.Windows) bool {
	now := time.Now()
	next, opens := windows.Next(now)
	switch {
	case len(windows) == 0 || opens && !next.After(now):
		job.Release("window")
		return false
	case opens:
		job.Hold("window", ops.Hold{Reason: "outside the maintenance window, which opens " + next.UTC().Format(windowTime), Until: next})
	default:
		job.Hold("window", ops.Hold{Reason: "outside the maintenance window, which does not open again"})
	}
	return true
}
