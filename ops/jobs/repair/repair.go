// Package repair holds the repair job, which replaces a pool's unhealthy machines, once or until it is cancelled.
package repair

import (
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
)

// Definitions lists the repair job.
func Definitions() []ops.Definition {
	repaired := func(s repairSpec) model.PoolRef { return s.Pool }
	runRepair, undoRepair := nodepool.Wrap(repaired, runRepair), nodepool.Wrap(repaired, undoRepair)
	return []ops.Definition{
		ops.Define(ops.Recipe[Request, repairSpec]{Plan: planRepair, Run: runRepair, Undo: undoRepair, Accept: acceptRepair}),
	}
}
