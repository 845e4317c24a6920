// Package heal holds the jobs that bring a pool back to what it should be:
// repair replaces its unhealthy machines, and sync corrects the rest in place.
package heal

import (
	"fmt"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// Definitions lists the repair and sync jobs.
func Definitions() []ops.Definition {
	return []ops.Definition{
		ops.Define(ops.Recipe[ops.RepairRequest, repairSpec]{Plan: planRepair, Run: runRepair, Undo: undoRepair, Accept: acceptRepair}),
		ops.Define(ops.Recipe[ops.SyncRequest, syncSpec]{Plan: planSync, Run: runSync}),
	}
}

// pickPool finds the pool, titles the plan, and refuses what its kind does not allow.
func pickPool(env *ops.Env, plan *ops.Plan, name string) (*model.Pool, error) {
	pool, err := env.Fleet.Snapshot().FindPool(name)
	if err != nil {
		return nil, err
	}
	plan.Title, plan.UsesAzure = fmt.Sprintf("%s %s", plan.Kind, pool), true
	plan.AddCluster(pool.Cluster)
	if err := env.NeedAzure(); err != nil {
		return nil, err
	}
	return pool, ops.CheckKind(pool.PoolRef, plan.Kind)
}
