package deletejob

import (
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/option"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/remove"
)

// Request drains machines and removes them.
type Request struct {
	Machines []string
	Drain    drain.Options
}

// Kind implements ops.Request.
func (Request) Kind() ops.Kind { return "delete" }

// Definition describes the delete job.
func Definition() ops.Definition {
	return ops.Define(ops.Recipe[Request, spec]{
		Info: ops.Info{
			Summary: "Drain machines and remove them", Help: help, Example: "delete prod/apps-k2m9x", Key: "ctrl+d", KeyHelp: "Drain and delete machines, or sweep one orphan",
			Target: ops.OnMachines, Needs: model.Deletable, Access: remove.Access, Grants: ops.PoolGrants,
		},
		Bind: func(r *Request, _ []*model.Pool) ops.Params {
			return ops.Params{Names: option.WholeStrings(&r.Machines), Options: r.Drain.Bind(drain.Use{Main: true, Several: len(r.Machines) > 1})}
		},
		Plan: plan, Run: run, Observe: observe, Undo: undo,
		Accept: func(s spec, control ops.Control) error { return drain.Accept(control, s.machines()) },
	})
}
