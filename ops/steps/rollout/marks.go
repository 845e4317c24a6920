package rollout

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/rollout/pace"
)

const editsAtOnce = 8

// nodeEdit is one change to one Node.
type nodeEdit struct {
	node *model.Node
	edit func(*model.NodeEdit)
}

func editNodes(ctx context.Context, job *ops.Job, cluster ops.Nodes, action ops.Action, edits []nodeEdit) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(editsAtOnce)
	for _, e := range edits {
		group.Go(ops.Safely(func() error {
			if err := job.EditNode(ctx, cluster, action, e.node.Name, e.node.UID, e.edit); err != nil {
				return fmt.Errorf("could not %s Node %s: %w", action, e.node.Name, err)
			}
			return nil
		}))
	}
	return group.Wait()
}

// clearEarlierMarks lifts what unfinished rollouts left on the pool's Nodes, so that cordons never pile up.
// A job that is running, or may be, keeps its marks.
func (r *runner) clearEarlierMarks(ctx context.Context, seen *nodepool.Observation) error {
	if r.undoing || len(r.spec.EarlierJobs) == 0 {
		return nil
	}
	holders := drain.ReadHolders(ctx, r.job.Env, r.cluster)
	var edits []nodeEdit
	for _, job := range r.spec.EarlierJobs {
		if standing, _ := holders.Of(job); standing == drain.JobLive || standing == drain.JobUnknown {
			continue
		}
		for _, node := range nodepool.NodesOf(seen.Machines) {
			if marks(node, job) {
				edits = append(edits, nodeEdit{node, func(e *model.NodeEdit) { e.Unmark(job, model.AllMarks...) }})
			}
		}
	}
	return editNodes(ctx, r.job, r.cluster, drain.ActionUnmark, edits)
}

func marks(node *model.Node, job string) bool {
	return slices.ContainsFunc(model.AllMarks, func(mark model.Mark) bool { return node.HeldBy(job, mark) })
}

// mark steers pods away from the old nodes, and shields old and new from the
// autoscaler. The taint is soft: cordoning them all would empty the load balancer.
func (r *runner) mark(ctx context.Context, v *poolState) error {
	marks := map[*model.Node][]model.Mark{}
	add := func(machine *model.Machine, wanted ...model.Mark) {
		if machine == nil || machine.Node == nil || r.marked[machine.Node.UID] {
			return
		}
		node := machine.Node
		r.marked[node.UID] = true
		if !node.HeldBy(r.job.ID(), wanted[0]) {
			marks[node] = wanted
		}
	}
	for _, old := range v.Olds {
		if old.Stage == pace.Waiting && !v.Closed && !r.spec.awaitsVerdict(old.Name, v.olds[old.Name]) {
			add(v.olds[old.Name], model.MarkSteer, model.MarkShield)
		}
	}
	for _, machine := range v.News {
		if !r.undoing {
			add(v.news[machine.Key].machine, model.MarkShield)
		}
	}
	return Advise(ctx, r.job, r.cluster, marks)
}

// unmark takes the job's marks off the pool's Nodes, but for those whose machine is being deleted.
func (r *runner) unmark(ctx context.Context, seen *nodepool.Observation) error {
	nodes, err := ops.Retry(ctx, r.job, r.cluster.ListNodes)
	if err != nil {
		return fmt.Errorf("reading the Nodes to take the job's cordons, taints and annotations off: %w", err)
	}
	inPool := map[string]bool{}
	for _, node := range nodepool.NodesOf(seen.Machines) {
		inPool[node.UID] = true
	}
	for _, old := range r.spec.Olds { // its Node may have outlived its VM
		inPool[old.NodeUID] = true
	}
	for key, going := range r.retirements {
		switch {
		case going.Stage == stageDone || going.Stage == stageRefilling:
		case r.remover.Committed(going.Machine):
			delete(inPool, going.Machine.NodeUID)
		case going.New:
			going.Stage = stageDraining
			err = retirementFact.Set(r.job, key, going)
		default:
			delete(r.retirements, key)
			err = retirementFact.Clear(r.job, key)
		}
		if err != nil {
			return err
		}
	}
	return Unmark(ctx, r.job, r.cluster, slices.DeleteFunc(slices.Clone(nodes), func(node *model.Node) bool { return !inPool[node.UID] }))
}

// Unmark takes all the job's marks off those of the Nodes that have any.
func Unmark(ctx context.Context, job *ops.Job, cluster ops.Nodes, nodes []*model.Node) error {
	var edits []nodeEdit
	for _, node := range nodes {
		if marks(node, job.ID()) {
			edits = append(edits, nodeEdit{node, func(e *model.NodeEdit) { e.Unmark(job.ID(), model.AllMarks...) }})
		}
	}
	return editNodes(ctx, job, cluster, drain.ActionUnmark, edits)
}
