// Package heal holds the jobs that bring a pool back to what it should be:
// repair replaces its unhealthy machines, and sync corrects the rest in place.
package heal

import (
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// Definitions lists the repair and sync jobs.
func Definitions() []ops.Definition {
	repaired := func(s repairSpec) model.PoolRef { return s.Pool }
	runRepair, undoRepair := ops.OnPool(repaired, runRepair), ops.OnPool(repaired, undoRepair)
	runSync := ops.OnPool(func(s syncSpec) model.PoolRef { return s.Pool }, runSync)
	return []ops.Definition{
		ops.Define(ops.Recipe[ops.RepairRequest, repairSpec]{Plan: planRepair, Run: runRepair, Undo: undoRepair, Accept: acceptRepair}),
		ops.Define(ops.Recipe[ops.SyncRequest, syncSpec]{Plan: planSync, Run: runSync}),
	}
}
