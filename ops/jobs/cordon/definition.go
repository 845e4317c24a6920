package cordon

import (
	"context"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/option"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

// Request stops new pods landing on machines.
type Request struct {
	Machines []string
	Select   drain.Selection
}

// Kind implements ops.Request.
func (Request) Kind() ops.Kind { return "cordon" }

// UncordonRequest lets pods onto machines again, or clears the marks of jobs that are gone.
type UncordonRequest struct {
	Machines  []string
	Select    drain.Selection
	Abandoned bool
}

// Kind implements ops.Request.
func (UncordonRequest) Kind() ops.Kind { return "uncordon" }

// Definition describes the cordon job.
func Definition() ops.Definition {
	return ops.Define(ops.Recipe[Request, cordonSpec]{
		Info: ops.Info{
			Summary: "Stop new pods landing on machines", Example: "cordon prod/apps-k2m9x", Key: "c",
			Target: ops.OnMachines, NodesOnly: true, Access: []ops.Access{drain.MarkAccess},
		},
		Bind: func(r *Request, _ []*model.Pool) ops.Params {
			return ops.Params{Names: option.WholeStrings(&r.Machines), Options: r.Select.Bind()}
		},
		Plan: planCordon, Run: runCordon, Observe: observeCordon,
		Undo: func(ctx context.Context, job *ops.Job, s cordonSpec) error {
			return drain.ReleaseAll(ctx, job, s.Groups)
		},
	})
}

// UncordonDefinition describes the uncordon job.
func UncordonDefinition() ops.Definition {
	return ops.Define(ops.Recipe[UncordonRequest, uncordonSpec]{
		Info: ops.Info{
			Summary: "Let pods onto machines again", Help: uncordonHelp, Example: "uncordon --abandoned", Key: "u", KeyHelp: "Let pods land again, or undo abandoned cordons",
			Target: ops.OnMachines, AllFlag: "abandoned", NodesOnly: true, Access: []ops.Access{drain.MarkAccess},
		},
		Bind: (*UncordonRequest).bind, Plan: planUncordon, Run: runUncordon, Observe: observeUncordon,
	})
}

func (r *UncordonRequest) bind([]*model.Pool) ops.Params {
	params := ops.Params{Names: option.WholeStrings(&r.Machines), Options: option.List{
		{Name: "abandoned", Value: option.Bool(&r.Abandoned), Help: "clear the cordons, taints and annotations of jobs that are gone"},
	}}
	params.Options = append(params.Options, r.Select.Bind()...)
	if r.Abandoned {
		params.Title = "Clear the cordons, taints and annotations of jobs that are gone"
	}
	return params
}
