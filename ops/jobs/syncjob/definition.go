// Package syncjob holds the sync job, which brings a pool's labels, annotations,
// taints and tags to its machines in place.
package syncjob

import (
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/option"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

// Request brings a pool's labels, annotations, taints and tags to its machines.
type Request struct {
	Pool string
}

// Kind implements ops.Request.
func (Request) Kind() ops.Kind { return "sync" }

// Definition describes the sync job.
func Definition() ops.Definition {
	return ops.Define(ops.Recipe[Request, syncSpec]{
		Info: ops.Info{
			Summary: "Bring a pool's labels, annotations, taints and tags to its machines in place", Help: help, Example: "sync prod/apps",
			Key: "T", KeyHelp: "Update a pool's labels, taints and tags in place",
			Target: ops.OnePool, Needs: model.Declared, Access: slices.Concat([]ops.Access{drain.MarkAccess}, ops.PoolAccess), Grants: ops.PoolGrants,
		},
		Bind: func(r *Request, _ []*model.Pool) ops.Params { return ops.Params{Names: option.Text(&r.Pool)} },
		Plan: planSync, Run: nodepool.Wrap(func(s syncSpec) model.PoolRef { return s.Pool }, runSync), Observe: observe,
	})
}
