// Package drainjob holds the drain job, which empties nodes and leaves them cordoned.
package drainjob

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

type spec struct {
	Groups  []drain.Group `json:"groups"`
	Options drain.Options `json:"options"`
}

// drainedFact holds the result of each drain that is over, by Node UID.
const drainedFact ops.Fact[drain.Result] = "drained"

func plan(ctx context.Context, env *ops.Env, request Request, plan *ops.Plan) (spec, error) {
	s := spec{Options: request.Drain}
	picks, err := request.Select.Pick(ctx, env, plan, request.Machines)
	if err != nil || len(picks) == 0 {
		return s, err
	}
	moving := 0
	for _, picked := range picks {
		var holders *drain.Holders
		var reading errgroup.Group
		reading.Go(ops.Safely(func() error { holders = drain.ReadHolders(ctx, env, picked.Cluster); return nil }))
		report, err := drain.Preflight(ctx, picked.Cluster, plan, picked.Nodes, drain.Check{Options: request.Drain, Stays: true})
		if err := cmp.Or(err, reading.Wait()); err != nil {
			return s, err
		}
		for _, node := range picked.Nodes {
			holders.RefuseIfHeld(plan, node)
			target := ops.Target{Name: node.Name, ID: node.UID, Action: "cordon and drain", Details: report.Details(node.Name)}
			if node.Unschedulable {
				target.Action = "drain (already cordoned)"
			}
			if len(picks) > 1 {
				target.Group = picked.Ref.Name
			}
			plan.Targets = append(plan.Targets, target)
		}
		plan.Work = append(plan.Work, workByPool(env.Fleet.Snapshot(), picked)...)
		moving += report.Moving()
		s.Groups = append(s.Groups, picked.Freeze(picked.Nodes))
	}
	drain.BoundBatch(plan, request.Drain, len(plan.Targets))
	plan.Summary = fmt.Sprintf("Move %s off %s, to be left cordoned.", model.Count(moving, "pod"), model.Count(len(plan.Targets), "node"))
	return s, nil
}

// workByPool names the nodes of each pool. One that is not in view yet stands under its cluster.
func workByPool(fleet *model.Snapshot, picked *drain.Picked) []ops.Work {
	poolOf := map[string]string{}
	if cluster := fleet.Cluster(picked.Ref.Name); cluster != nil {
		for _, machine := range cluster.Machines {
			poolOf[machine.Name] = machine.Cluster + "/" + machine.Pool
		}
	}
	var pools []string
	nodes := map[string][]string{}
	for _, node := range picked.Nodes {
		pool := cmp.Or(poolOf[node.Name], picked.Ref.Name)
		pools, nodes[pool] = model.AppendNew(pools, pool), append(nodes[pool], node.Name)
	}
	return model.Map(pools, func(pool string) ops.Work {
		return ops.Work{Where: pool, What: fmt.Sprintf("drain %d: %s", len(nodes[pool]), model.List(nodes[pool], 3))}
	})
}

func run(ctx context.Context, job *ops.Job, s spec) error {
	var tasks []*drain.Task
	for _, group := range s.Groups {
		scope := job.ScopeAmong(len(s.Groups), group.Cluster.Name)
		d, err := drain.Join(ctx, scope, group.Cluster, s.Options)
		if err != nil {
			return err
		}
		for _, machine := range group.Machines {
			if err := forgetIfUncordoned(ctx, scope, d, machine); err != nil {
				return err
			}
			tasks = append(tasks, newTask(scope, d, machine))
		}
	}
	outcome, err := drain.Batch(ctx, tasks)
	if ctx.Err() == nil {
		job.Summary(summarize(tasks, outcome))
	}
	for _, task := range tasks {
		if err == nil && !task.Drainer.Skipped(task.Machine) {
			err = task.Drainer.CheckSameNode(ctx, task.Machine)
		}
	}
	return err
}

// forgetIfUncordoned has a node drained again that an earlier attempt finished, and someone has opened since.
func forgetIfUncordoned(ctx context.Context, job *ops.Job, d *drain.Drainer, machine model.MachineRef) error {
	if !drainedFact.Has(job, machine.NodeUID) {
		return nil
	}
	node, err := d.ReadNode(ctx, machine)
	if node == nil || node.Unschedulable && (node.MarkedBy(model.MarkCordon) == "" || len(node.Keepers()) > 0) {
		return err
	}
	return drainedFact.Clear(job, machine.NodeUID)
}

func newTask(job *ops.Job, d *drain.Drainer, machine model.MachineRef) *drain.Task {
	earlier, over := drainedFact.Get(job, machine.NodeUID)
	return &drain.Task{
		Drainer: d, Machine: machine, Begun: over,
		Drain:   func(ctx context.Context) (drain.Result, error) { return d.Drain(ctx, machine) },
		Release: func(ctx context.Context, marks ...model.Mark) error { return d.Release(ctx, machine, marks...) },
		Finish: func(ctx context.Context, result drain.Result) error {
			if over {
				result = earlier
			} else if err := d.Keep(ctx, machine); err != nil {
				return err
			}
			d.Show(ops.Step{Target: machine.Name, State: ops.StepDone, Stage: "drained", Detail: result.String()})
			return drainedFact.Set(job, machine.NodeUID, result)
		},
	}
}

func summarize(tasks []*drain.Task, outcome drain.Outcome) string {
	var total drain.Result
	gone := 0
	for _, task := range tasks {
		result, _ := drainedFact.Get(task.Drainer.Job(), task.Machine.NodeUID)
		if result.NodeGone {
			gone++
		}
		total.Evicted += result.Evicted
		total.Deleted += result.Deleted
		total.Unconfirmed = append(total.Unconfirmed, result.Unconfirmed...)
		total.Warnings = append(total.Warnings, result.Warnings...)
	}
	parts := []string{fmt.Sprintf("%d of %s drained and left cordoned", len(outcome.Done)-gone, model.Count(len(tasks), "node"))}
	if gone > 0 {
		parts = append(parts, fmt.Sprintf("%d gone or replaced since the plan", gone))
	}
	if len(outcome.Skipped) > 0 {
		parts = append(parts, fmt.Sprintf("%d skipped", len(outcome.Skipped)))
	}
	if len(outcome.Done) > 0 {
		parts = append(parts, total.String())
	}
	return strings.Join(parts, "; ") + "."
}
