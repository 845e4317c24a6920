// Package syncjob holds the sync job, which brings a pool's labels, annotations,
// taints and tags to its machines in place.
package syncjob

import (
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
)

// Definitions lists the sync job.
func Definitions() []ops.Definition {
	run := nodepool.Wrap(func(s syncSpec) model.PoolRef { return s.Pool }, runSync)
	return []ops.Definition{ops.Define(ops.Recipe[Request, syncSpec]{Plan: planSync, Run: run})}
}
