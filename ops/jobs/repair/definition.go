// Package repair holds the repair job, which replaces a pool's unhealthy machines, once or until it is cancelled.
package repair

import (
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/option"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

// Request replaces a pool's unhealthy machines.
type Request struct {
	Pool         string
	UnhealthyFor *time.Duration
	Conditions   []string
	MaxUnhealthy string         // a number or a percentage
	AKSGrace     *time.Duration // the time left to AKS's own auto-repair
	Watch        bool
	Rollout      rollout.Options
	Drain        drain.Options
}

// Kind implements ops.Request.
func (Request) Kind() ops.Kind { return "repair" }

// Definition describes the repair job.
func Definition() ops.Definition {
	pool := func(s repairSpec) model.PoolRef { return s.Pool }
	return ops.Define(ops.Recipe[Request, repairSpec]{
		Info: ops.Info{
			Summary: "Replace a pool's unhealthy machines", Help: help, Example: "repair prod/apps --watch --detach", Key: "F",
			Target: ops.OnePool, Needs: model.Replaceable, Access: rollout.Access, Grants: ops.PoolGrants,
		},
		Bind: (*Request).bind, Plan: planRepair, Run: nodepool.Wrap(pool, runRepair), Undo: nodepool.Wrap(pool, undoRepair), Accept: acceptRepair, CheckBounds: checkBounds,
		Observe: observe,
	})
}

func (r *Request) bind([]*model.Pool) ops.Params {
	return ops.Params{Names: option.Text(&r.Pool), Options: slices.Concat(option.List{
		{Name: "unhealthy-for", Value: option.OptionalDuration(&r.UnhealthyFor), Default: model.Short(DefaultUnhealthyFor), Help: "the `time` for which a machine must have been unhealthy",
			Label: "Unhealthy for", Common: true, Hint: "Replace machines that have been unhealthy at least this long."},
		{Name: "condition", Value: option.Strings(&r.Conditions), Help: "a Node `condition` that counts as unhealthy, or NotReady; repeats, and replaces the default list",
			Label: "Conditions", Row: 1, Placeholder: "the usual ones", Hint: "The node conditions that count as unhealthy, in place of those that the plan lists."},
		{Name: "max-unhealthy", Value: option.IntOrPercent(&r.MaxUnhealthy), Default: DefaultMaxUnhealthy + ", and at least 1", Help: "refuse when more than this `number` or percentage of the pool is unhealthy",
			Label: "Most unhealthy", Row: 1, Placeholder: DefaultMaxUnhealthy, Hint: "Refuse when more of the pool than this is unhealthy: a number or a percentage."},
		{Name: "aks-grace", Value: option.OptionalDuration(&r.AKSGrace), Default: model.Short(DefaultAKSGrace), Help: "the `time` left to AKS's own node auto-repair first",
			Label: "Time left to AKS", Row: 1, Hint: "How long AKS's own auto-repair may try first."},
		{Name: "watch", Value: option.Bool(&r.Watch), Help: "keep repairing, and keep a declared pool at its count",
			Label: "Keep watching", Hint: "Go on repairing until the job is cancelled."},
	}, r.Rollout.Bind(), r.Drain.Bind(drain.Use{}))}
}
