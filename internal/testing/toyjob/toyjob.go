// Package toyjob is a whole job in one file. Tests register it to show that a
// Definition is all that a command, a form, the prompt and `job set` need.
package toyjob

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/option"
)

// Request asks to wait beside a pool.
type Request struct {
	Pool string
	For  time.Duration
}

// Kind implements ops.Request.
func (Request) Kind() ops.Kind { return "idle" }

func (r *Request) options() option.List {
	return option.List{
		{Name: "for", Value: option.Duration(&r.For), Default: "1h", Settable: true, Help: "the `time` to wait",
			Label: "Wait for", Common: true, Hint: "How long the job does nothing."},
	}
}

// Definition describes the idle job. Its request is also its spec.
func Definition() ops.Definition {
	return ops.Define(ops.Recipe[Request, Request]{
		Info: ops.Info{
			Summary: "Do nothing to a pool", Example: "idle prod/apps --for 5m", Target: ops.OnePool,
			Access: []ops.Access{{Action: "idle", Role: "viewer", Permissions: ops.Allow("batch", "cronjobs", "list")}},
		},
		Bind: func(r *Request, _ []*model.Pool) ops.Params {
			return ops.Params{Names: option.Text(&r.Pool), Options: r.options()}
		},
		Plan: plan, Run: run, Observe: observe,
	})
}

func plan(_ context.Context, env *ops.Env, request Request, plan *ops.Plan) (Request, error) {
	pool, err := env.Fleet.Snapshot().FindPool(request.Pool)
	if err == nil {
		plan.AddCluster(pool.Cluster)
		plan.Targets = []ops.Target{{Name: pool.String(), Action: "wait"}}
	}
	return request, err
}

func run(ctx context.Context, job *ops.Job, spec Request) error {
	for began := time.Now(); ; {
		length := cmp.Or(ops.Adjusted(job, spec, (*Request).options).For, time.Hour)
		if time.Since(began) >= length {
			job.Summary(fmt.Sprintf("Waited for %s.", length))
			return nil
		}
		if err := ops.Sleep(ctx, time.Second); err != nil {
			return err
		}
	}
}

func observe(_ context.Context, job *ops.Job, spec Request) ops.Result {
	target := ops.TargetResult{Name: spec.Pool}
	switch _, err := job.Fleet.Snapshot().FindPool(spec.Pool); {
	case err != nil:
		target = job.Unread(target, err)
	case job.Cancelling():
		target = job.Undone(target, "the wait was cut short", true)
	default:
		target = target.As(ops.Done, "it is still there")
	}
	return ops.Result{Verb: "waited for", Targets: []ops.TargetResult{target}}
}
