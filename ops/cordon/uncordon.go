package cordon

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/drain"
)

const (
	actionUncordon ops.Action = "uncordon"

	clearedFact ops.Fact[bool] = "cleared" // by Node UID
)

type uncordonSpec struct {
	Clusters []clearing `json:"clusters"`
}

// clearing is what to undo in one cluster.
type clearing struct {
	Cluster model.ClusterRef `json:"cluster"`
	Nodes   []markedNode     `json:"nodes"`
}

// markedNode names each mark with its job, so that one set again since the plan stays.
type markedNode struct {
	Name  string                `json:"name"`
	UID   string                `json:"uid"`
	Marks map[model.Mark]string `json:"marks,omitempty"`
	// Foreign lifts a cordon that no job of ours set.
	Foreign bool `json:"foreign,omitempty"`
}

func planUncordon(ctx context.Context, env *ops.Env, request ops.UncordonRequest, plan *ops.Plan) (uncordonSpec, error) {
	var s uncordonSpec
	var picks []*drain.Picked
	var err error
	if request.Abandoned && len(request.Machines) == 0 {
		plan.Title = "uncordon --abandoned"
		picks = everyNode(ctx, env, plan)
	} else if picks, err = drain.PickNodes(ctx, env, plan, request.Machines); err != nil {
		return s, err
	}
	choose := chooseCordon
	if request.Abandoned {
		choose = chooseAbandoned
	}
	for _, picked := range picks {
		holders := drain.ReadHolders(ctx, env, picked.Cluster)
		c := clearing{Cluster: picked.Ref}
		for _, node := range picked.Nodes {
			target := ops.Target{Name: node.Name, ID: node.UID, Group: groupOf(picked.Ref, len(picks))}
			marked := choose(plan, holders, node, &target)
			if len(marked.Marks) > 0 || marked.Foreign {
				plan.Targets, c.Nodes = append(plan.Targets, target), append(c.Nodes, marked)
			} else if target.Action != "" {
				plan.Left = append(plan.Left, target)
			}
		}
		if len(c.Nodes) > 0 {
			plan.AddCluster(picked.Ref)
			drain.Require(ctx, picked.Cluster, plan, drain.MarkPermissions()...)
			s.Clusters = append(s.Clusters, c)
		}
	}
	switch nodes := model.Count(len(plan.Targets), "node"); {
	case plan.Empty():
	case request.Abandoned:
		plan.Summary = fmt.Sprintf("Clear from %s the marks of jobs that are gone.", nodes)
	default:
		plan.Summary = fmt.Sprintf("Open %s to new pods.", nodes)
	}
	return s, nil
}

// everyNode reads every cluster in view that has a context. One that cannot be read holds up no other.
func everyNode(ctx context.Context, env *ops.Env, plan *ops.Plan) []*drain.Picked {
	var picks []*drain.Picked
	var failures []ops.Finding
	for _, c := range env.Fleet.Snapshot().Clusters {
		if c.Context == "" {
			continue
		}
		cluster, err := env.Cluster(c.ClusterRef)
		var nodes []*model.Node
		if err == nil {
			nodes, err = ops.Patiently(ctx, cluster.ListNodes)
		}
		if err != nil {
			failures = append(failures, ops.Finding{Subject: "cluster " + c.Name, Problem: fmt.Sprintf("its marks are unknown: %v", err)})
			continue
		}
		picks = append(picks, &drain.Picked{Ref: c.ClusterRef, Cluster: cluster, Nodes: nodes})
	}
	if len(picks) == 0 {
		plan.Blockers = append(plan.Blockers, failures...)
	} else {
		plan.Warnings = append(plan.Warnings, failures...)
	}
	return picks
}

// chooseCordon takes the node's cordon, whoever set it, and the marks that mean nothing without it.
func chooseCordon(plan *ops.Plan, holders *drain.Holders, node *model.Node, target *ops.Target) markedNode {
	marked := markedNode{Name: node.Name, UID: node.UID, Marks: map[model.Mark]string{}}
	holders.RefuseIfHeld(plan, node)
	for _, mark := range []model.Mark{model.MarkCordon, model.MarkDraining, model.MarkTerminating} {
		job := node.MarkedBy(mark)
		if job == "" {
			continue
		}
		marked.Marks[mark] = job
		switch standing, who := holders.Of(job); {
		case standing == drain.JobResumable:
			plan.Warn(node.Name, who+", has not finished, and cordons it again if it is resumed", "to end it, run: fleettui job cancel "+job)
		case standing == drain.JobUnknown && !kept(node):
			plan.Warn(node.Name, fmt.Sprintf("%s may still be running: its Lease cannot be read: %v", who, holders.LeasesErr), "")
		}
	}
	marked.Foreign = node.Unschedulable && marked.Marks[model.MarkCordon] == ""
	switch {
	case node.Unschedulable:
		target.Action = "lift the cordon of " + cordoner(holders, node)
	case len(marked.Marks) > 0:
		target.Action = "not cordoned; clear " + describe(marked.Marks)
	default:
		target.Action = "not cordoned"
	}
	return marked
}

// chooseAbandoned takes the marks whose job has no live Lease and no journal here that can be resumed.
func chooseAbandoned(plan *ops.Plan, holders *drain.Holders, node *model.Node, target *ops.Target) markedNode {
	marked := markedNode{Name: node.Name, UID: node.UID, Marks: map[model.Mark]string{}}
	inUse := false
	for _, mark := range model.AllMarks {
		job := node.MarkedBy(mark)
		if job == "" || mark == model.MarkCordon && kept(node) && node.Unschedulable {
			continue
		}
		switch standing, who := holders.Of(job); standing {
		case drain.JobGone:
			marked.Marks[mark] = job
		case drain.JobUnknown:
			plan.Block("", fmt.Sprintf("without the Leases, nothing shows whether %s is gone: %v", who, holders.LeasesErr), "")
		case drain.JobLive:
			inUse = true
			target.Action = "in use by " + who
		case drain.JobResumable:
			inUse = true
			target.Action = fmt.Sprintf("marked by %s, which can be resumed; to undo it, run: fleettui job cancel %s", who, job)
		}
	}
	if inUse {
		delete(marked.Marks, model.MarkCordon) // the other job may be counting on it
	}
	if len(marked.Marks) > 0 {
		target.Action = "clear " + describe(marked.Marks)
	}
	return marked
}

// describe lists marks by job, as in "cordon, draining of job drain-k2m9xq".
func describe(marks map[model.Mark]string) string {
	byJob := map[string][]string{}
	for _, mark := range model.AllMarks {
		if job := marks[mark]; job != "" {
			_, name, _ := strings.Cut(string(mark), "/")
			byJob[job] = append(byJob[job], name)
		}
	}
	var parts []string
	for _, job := range slices.Sorted(maps.Keys(byJob)) {
		parts = append(parts, strings.Join(byJob[job], ", ")+" of job "+job)
	}
	return strings.Join(parts, "; ")
}

func runUncordon(ctx context.Context, job *ops.Job, s uncordonSpec) error {
	count := 0
	for _, c := range s.Clusters {
		scope := job.ScopeAmong(len(s.Clusters), c.Cluster.Name)
		cluster, err := scope.Bind(ctx, c.Cluster)
		if err != nil {
			return err
		}
		err = eachNode(scope, c.Nodes, func(node markedNode) string { return node.Name }, "cleared",
			func(node markedNode) error { return node.clear(ctx, scope, cluster) })
		if err != nil {
			return err
		}
		count += len(c.Nodes)
	}
	job.Summary(model.Count(count, "node") + " cleared.")
	return nil
}

func (n markedNode) clear(ctx context.Context, job *ops.Job, cluster ops.Cluster) error {
	// A cordon with no mark cannot be told from a later one, so it is lifted once only.
	if cleared, _ := clearedFact.Get(job, n.UID); cleared {
		return nil
	}
	taken := ""
	err := job.EditNode(ctx, cluster, actionUncordon, n.Name, n.UID, func(edit *model.NodeEdit) {
		taken = ""
		for _, mark := range []model.Mark{model.MarkCordon, model.MarkDraining} {
			if by := edit.Annotations[string(mark)]; by != "" && by != n.Marks[mark] && (n.Foreign || n.Marks[model.MarkCordon] != "") {
				taken = by
				return
			}
		}
		for mark, by := range n.Marks {
			edit.Unmark(by, mark)
		}
		edit.Unschedulable = edit.Unschedulable && !n.Foreign
	})
	if err != nil {
		return fmt.Errorf("could not uncordon Node %s: %w", n.Name, err)
	}
	if taken != "" {
		return fmt.Errorf("job %s has taken %s since the plan, so it stays cordoned", taken, n.Name)
	}
	return clearedFact.Set(job, n.UID, true)
}
