// Package cordon holds the jobs that close nodes to new pods and open them
// again, and that clear the marks of jobs that are gone.
package cordon

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

type cordonSpec struct {
	Groups []drain.Group `json:"groups"`
}

func planCordon(ctx context.Context, env *ops.Env, request Request, plan *ops.Plan) (cordonSpec, error) {
	var s cordonSpec
	picks, err := request.Select.Pick(ctx, env, plan, request.Machines)
	if err != nil {
		return s, err
	}
	for _, picked := range picks {
		holders := drain.ReadHolders(ctx, env, picked.Cluster)
		var nodes []*model.Node
		for _, node := range picked.Nodes {
			target := ops.Target{Name: node.Name, ID: node.UID, Group: groupOf(picked.Ref, len(picks)), Action: "cordon"}
			// Another operator's job may yet be cancelled, however long ago it kept the cordon.
			lasting := node.MarkedBy(model.MarkCordon) == "" || slices.ContainsFunc(node.Keepers(), holders.Succeeded)
			switch {
			case node.Unschedulable && lasting:
				target.Action = "already cordoned by " + cordoner(holders, node)
				plan.Left = append(plan.Left, target)
				continue
			case !kept(node) && holders.RefuseIfHeld(plan, node):
			case node.Unschedulable:
				target.Action = "keep the cordon of " + cordoner(holders, node)
			}
			plan.Targets, nodes = append(plan.Targets, target), append(nodes, node)
		}
		if len(nodes) > 0 {
			plan.Require(ctx, picked.Cluster, drain.MarkAccess)
			s.Groups = append(s.Groups, picked.Freeze(nodes))
		}
	}
	if !plan.Empty() {
		plan.Summary = fmt.Sprintf("Close %s to new pods. Running pods stay.", model.Count(len(plan.Targets), "node"))
	}
	return s, nil
}

// runCordon keeps each cordon from the moment it is set, so none can look abandoned.
func runCordon(ctx context.Context, job *ops.Job, s cordonSpec) error {
	for _, group := range s.Groups {
		scope := job.ScopeAmong(len(s.Groups), group.Cluster.Name)
		cluster, err := scope.Bind(ctx, group.Cluster)
		if err != nil {
			return err
		}
		drainer := drain.New(scope, cluster, drain.Options{})
		err = eachNode(scope, group.Machines, func(machine model.MachineRef) string { return machine.Name }, "cordoned",
			func(machine model.MachineRef) error {
				if err := drainer.Keep(ctx, machine); err != nil {
					return err
				}
				return drainer.CheckSameNode(ctx, machine)
			})
		if err != nil {
			return err
		}
	}
	job.Summary(model.Count(len(drain.MachinesOf(s.Groups)), "node") + " cordoned.")
	return nil
}

// eachNode edits nodes one after another, showing a step for each.
func eachNode[T any](job *ops.Job, nodes []T, name func(T) string, stage string, edit func(T) error) error {
	for _, node := range nodes {
		job.Step(ops.Step{Target: name(node), State: ops.StepPending})
	}
	for _, node := range nodes {
		if err := edit(node); err != nil {
			job.Step(ops.Step{Target: name(node), State: ops.StepFailed, Detail: err.Error()})
			return err
		}
		job.Step(ops.Step{Target: name(node), State: ops.StepDone, Stage: stage})
	}
	return nil
}

func groupOf(cluster model.ClusterRef, clusters int) string {
	if clusters == 1 {
		return ""
	}
	return cluster.Name
}

func kept(node *model.Node) bool { return node.Unschedulable && len(node.Keepers()) > 0 }

// cordoner says whose cordon a node has.
func cordoner(holders *drain.Holders, node *model.Node) string {
	var all []string
	for _, job := range node.Holders(model.MarkCordon) {
		_, who := holders.Of(job)
		all = append(all, who)
	}
	return cmp.Or(strings.Join(all, "; "), "someone outside fleettui")
}
