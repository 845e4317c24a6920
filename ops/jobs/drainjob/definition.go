package drainjob

import (
	"context"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/option"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

// Request empties machines and leaves them cordoned.
type Request struct {
	Machines []string
	Select   drain.Selection
	Drain    drain.Options
}

// Kind implements ops.Request.
func (Request) Kind() ops.Kind { return "drain" }

// Definition describes the drain job.
func Definition() ops.Definition {
	return ops.Define(ops.Recipe[Request, spec]{
		Info: ops.Info{
			Summary: "Move the pods off machines, and leave them cordoned", Help: help, Example: "drain apps-k2m9x --delete-emptydir-data --timeout 10m",
			Key: "r", KeyHelp: "Evict the pods of machines",
			Target: ops.OnMachines, NodesOnly: true, Access: drain.Access,
		},
		Bind: func(r *Request, _ []*model.Pool) ops.Params {
			use := drain.Use{Stays: true, Main: true, Several: len(r.Machines) > 1 || !r.Select.Empty()}
			return ops.Params{Names: option.WholeStrings(&r.Machines), Options: append(r.Drain.Bind(use), r.Select.Bind()...)}
		},
		Plan: plan, Run: run, Observe: observe,
		Undo:   func(ctx context.Context, job *ops.Job, s spec) error { return drain.ReleaseAll(ctx, job, s.Groups) },
		Accept: func(s spec, control ops.Control) error { return drain.Accept(control, drain.MachinesOf(s.Groups)) },
	})
}
