package cordon

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/drain"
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
	// More has the further jobs of a mark that several rely on.
	More map[model.Mark][]string `json:"more,omitempty"`
	// Abandoned clears only these jobs' holds, and leaves a cordon that is also another's.
	Abandoned bool `json:"abandoned,omitempty"`
}

func newMarkedNode(node *model.Node) markedNode {
	return markedNode{Name: node.Name, UID: node.UID, Marks: map[model.Mark]string{}, More: map[model.Mark][]string{}}
}

func (n markedNode) add(mark model.Mark, job string) {
	if n.Marks[mark] == "" {
		n.Marks[mark] = job
	} else {
		n.More[mark] = append(n.More[mark], job)
	}
}

func (n markedNode) jobs(mark model.Mark) []string {
	if n.Marks[mark] == "" {
		return nil
	}
	return append([]string{n.Marks[mark]}, n.More[mark]...)
}

func planUncordon(ctx context.Context, env *ops.Env, request UncordonRequest, plan *ops.Plan) (uncordonSpec, error) {
	var s uncordonSpec
	var picks []*drain.Picked
	var err error
	if request.Abandoned && len(request.Machines) == 0 && request.Select.Empty() {
		plan.Title = "uncordon --abandoned"
		picks = everyNode(ctx, env, plan)
	} else if picks, err = request.Select.Pick(ctx, env, plan, request.Machines); err != nil {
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
			plan.Require(ctx, picked.Cluster, drain.MarkAccess)
			s.Clusters = append(s.Clusters, c)
		}
	}
	switch nodes := model.Count(len(plan.Targets), "node"); {
	case plan.Empty():
	case request.Abandoned:
		plan.Summary = fmt.Sprintf("Clear from %s the cordons, taints and annotations of jobs that are gone.", nodes)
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
			nodes, err = ops.RetryBriefly(ctx, cluster.ListNodes)
		}
		if err != nil {
			failures = append(failures, ops.Finding{Subject: "cluster " + c.Name, Problem: fmt.Sprintf("what jobs have left on its Nodes is unknown: %v", err)})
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
	marked := newMarkedNode(node)
	holders.RefuseIfHeld(plan, node)
	for _, mark := range []model.Mark{model.MarkCordon, model.MarkDraining, model.MarkTerminating} {
		for _, job := range node.Holders(mark) {
			marked.add(mark, job)
			switch standing, who := holders.Of(job); {
			case standing == drain.JobResumable:
				plan.Warn(node.Name, who+", has not finished, and cordons it again if it is resumed", "to end it, run: fleettui job cancel "+job)
			case standing == drain.JobUnknown && !slices.Contains(node.Keepers(), job):
				plan.Warn(node.Name, fmt.Sprintf("%s may still be running: its Lease cannot be read: %v", who, holders.LeasesErr), "")
			}
		}
	}
	marked.Foreign = node.Unschedulable && marked.Marks[model.MarkCordon] == ""
	switch {
	case node.Unschedulable:
		target.Action = "lift the cordon of " + cordoner(holders, node)
	case len(marked.Marks) > 0:
		target.Action = "not cordoned; clear " + marked.describe()
	default:
		target.Action = "not cordoned"
	}
	return marked
}

// chooseAbandoned takes the marks whose job has no live Lease and no journal here that can be resumed.
func chooseAbandoned(plan *ops.Plan, holders *drain.Holders, node *model.Node, target *ops.Target) markedNode {
	marked := newMarkedNode(node)
	marked.Abandoned = true
	var inUse []string
	for _, mark := range model.AllMarks {
		for _, job := range node.Holders(mark) {
			if mark == model.MarkCordon && kept(node) && slices.Contains(node.Keepers(), job) {
				continue
			}
			switch standing, who := holders.Of(job); standing {
			case drain.JobGone:
				marked.add(mark, job)
			case drain.JobUnknown:
				plan.Block("", fmt.Sprintf("without the Leases, nothing shows whether %s is gone: %v", who, holders.LeasesErr), "")
			case drain.JobLive:
				inUse = append(inUse, job)
				target.Action = "in use by " + who
			case drain.JobResumable:
				inUse = append(inUse, job)
				target.Action = fmt.Sprintf("held by %s, which can be resumed; to undo it, run: fleettui job cancel %s", who, job)
			}
		}
	}
	if len(inUse) > 0 && !slices.ContainsFunc(inUse, func(job string) bool { return node.HeldBy(job, model.MarkCordon) }) {
		// A job of an earlier release may be counting on it without saying so.
		delete(marked.Marks, model.MarkCordon)
		delete(marked.More, model.MarkCordon)
	}
	if len(marked.Marks) > 0 {
		target.Action = "clear " + marked.describe()
	}
	return marked
}

// describe lists marks by job, as in "cordon, draining of job drain-k2m9xq".
func (n markedNode) describe() string {
	byJob := map[string][]string{}
	for _, mark := range model.AllMarks {
		for _, job := range n.jobs(mark) {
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

func (n markedNode) clear(ctx context.Context, job *ops.Job, cluster ops.Nodes) error {
	// A cordon with no mark cannot be told from a later one, so it is lifted once only.
	if clearedFact.Has(job, n.UID) {
		return nil
	}
	taken := ""
	err := job.EditNode(ctx, cluster, actionUncordon, n.Name, n.UID, func(edit *model.NodeEdit) {
		if taken = n.takenBy(edit); taken != "" {
			return
		}
		lift := n.Foreign || !n.Abandoned && n.Marks[model.MarkCordon] != "" && len(edit.Holders(model.MarkCordon)) > 0
		// The cordon goes last, since a drain holds it in place.
		for _, mark := range slices.Backward(model.AllMarks) {
			for _, job := range n.jobs(mark) {
				edit.Unmark(job, mark)
			}
		}
		edit.Unschedulable = edit.Unschedulable && !lift
	})
	if err != nil {
		return fmt.Errorf("could not uncordon Node %s: %w", n.Name, err)
	}
	if taken != "" {
		return fmt.Errorf("job %s has taken %s since the plan, so it stays cordoned", taken, n.Name)
	}
	return clearedFact.Set(job, n.UID, true)
}

// takenBy names a job that has come to rely on a cordon which the plan was to lift, or is "".
func (n markedNode) takenBy(edit *model.NodeEdit) string {
	if n.Abandoned || !n.Foreign && n.Marks[model.MarkCordon] == "" {
		return ""
	}
	for _, mark := range []model.Mark{model.MarkCordon, model.MarkDraining} {
		for _, job := range edit.Holders(mark) {
			if !slices.Contains(n.jobs(mark), job) {
				return job
			}
		}
	}
	return ""
}
