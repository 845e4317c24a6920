package resize

import (
	"cmp"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/option"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/grow"
	"github.com/fleettui/fleettui/ops/steps/remove"
)

// CreateRequest adds machines to a pool.
type CreateRequest struct {
	Pool  string
	Count int
	Grow  grow.Options
}

// Kind implements ops.Request.
func (CreateRequest) Kind() ops.Kind { return "create" }

// ScaleRequest brings a pool to a count.
type ScaleRequest struct {
	Pool         string
	To           *int
	DeletePolicy string
	Grow         grow.Options
	Drain        drain.Options
}

// Kind implements ops.Request.
func (ScaleRequest) Kind() ops.Kind { return "scale" }

func poolOf(s spec) model.PoolRef { return s.Pool }

// CreateDefinition describes the create job.
func CreateDefinition() ops.Definition {
	return ops.Define(ops.Recipe[CreateRequest, spec]{
		Info: ops.Info{
			Summary: "Add machines to a pool", Help: createHelp, Example: "create prod/gpu --count 20 --zone 1 --zone 3 --partial", Key: "+", KeyLabel: "add",
			Target: ops.OnePool, Needs: model.Resizable, Access: slices.Concat(ops.PoolAccess, []ops.Access{grow.JoinAccess}), Grants: ops.PoolGrants,
		},
		Bind: (*CreateRequest).bind, Plan: planCreate, Suggest: suggestForCreate, Run: nodepool.Wrap(poolOf, run), Undo: nodepool.Wrap(poolOf, undo), Observe: observe,
	})
}

func (r *CreateRequest) bind(pools []*model.Pool) ops.Params {
	if len(pools) > 0 {
		r.Count = cmp.Or(r.Count, 1)
	}
	return ops.Params{Names: option.Text(&r.Pool), Title: "Add machines to " + r.Pool, Options: slices.Concat(option.List{
		{Name: "count", Value: option.Int(&r.Count), Required: true, Help: "the `number` of machines to add",
			Label: "How many", Common: true, Hint: "The number of machines to add. The plan says whether quota and addresses allow it."},
	}, r.Grow.Bind(pools, true))}
}

// ScaleDefinition describes the scale job.
func ScaleDefinition() ops.Definition {
	return ops.Define(ops.Recipe[ScaleRequest, spec]{
		Info: ops.Info{
			Summary: "Bring a pool to a count", Help: scaleHelp, Example: "scale prod/apps --to 30", Key: "=",
			Target: ops.OnePool, Needs: model.Resizable, Access: slices.Concat(remove.Access, []ops.Access{grow.JoinAccess}), Grants: ops.PoolGrants,
		},
		Bind: (*ScaleRequest).bind, Plan: planScale, Suggest: suggestForScale, Run: nodepool.Wrap(poolOf, runScale), Undo: nodepool.Wrap(poolOf, undo), Observe: observeScale,
		Accept: func(s spec, control ops.Control) error { return drain.Accept(control, s.Remove) },
	})
}

func (r *ScaleRequest) bind(pools []*model.Pool) ops.Params {
	if r.To == nil && len(pools) > 0 && pools[0].DesiredKnown() {
		r.To = new(pools[0].Desired)
	}
	return ops.Params{Names: option.Text(&r.Pool), Options: slices.Concat(option.List{
		{Name: "to", Value: option.OptionalInt(&r.To, 0), Required: true, Help: "the `number` of machines that the pool should have",
			Label: "To", Common: true, Hint: "The number of machines that the pool should have."},
		{Name: "delete-policy", Value: option.Text(&r.DeletePolicy), Default: string(policyOldest), Help: "the `order` in which healthy machines go: oldest, newest or random",
			Label: "Remove first", Suggest: []string{"oldest", "newest", "random"}, Hint: "Which healthy machines go when scaling in. Failed, unready and outdated ones always go first."},
	}, r.Grow.Bind(pools, false), r.Drain.Bind(drain.Use{}))}
}
