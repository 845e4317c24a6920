package drain

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/robfig/cron/v3"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/join"
	"github.com/fleettui/fleettui/ops"
)

const (
	// NodePoolAge is how long a NodePool's budgets are trusted before they are read again.
	NodePoolAge = 5 * time.Second
	// DisruptedTaint is on the nodes that Karpenter has begun to disrupt.
	DisruptedTaint = "karpenter.sh/disrupted"

	ignoreBudgetFlag = "ignore-nodepool-budget"
)

// DisruptionLimit is how many of a NodePool's nodes may be disrupted at once, and whether a budget that
// holds only for a time sets it. The reason is one of Karpenter's, or "" for the budgets that name none.
func DisruptionLimit(pool *model.NodePool, reason string, nodes int, now time.Time) (limit int, scheduled bool) {
	budgets := pool.Budgets
	if len(budgets) == 0 {
		budgets = []model.DisruptionBudget{{Nodes: "10%"}}
	}
	limit = math.MaxInt32
	for _, budget := range budgets {
		applies := len(budget.Reasons) == 0 || slices.Contains(budget.Reasons, reason)
		allowed, _ := intstr.GetScaledValueFromIntOrPercent(new(intstr.Parse(budget.Nodes)), max(nodes, 1), true) // what is neither counts as none
		if applies && active(budget, now) && (allowed < limit || allowed == limit && budget.Schedule == "") {
			limit, scheduled = allowed, budget.Schedule != ""
		}
	}
	return limit, scheduled
}

// active takes a schedule that it cannot read as always in force.
func active(budget model.DisruptionBudget, now time.Time) bool {
	schedule, err := cron.ParseStandard("TZ=UTC " + budget.Schedule)
	return err != nil || !schedule.Next(now.Add(-budget.Duration)).After(now)
}

// DescribeBudget adds to a plan what a NodePool's budgets allow now.
func DescribeBudget(plan *ops.Plan, subject string, pool *model.NodePool, reason string, nodes int) {
	const ignore = "pass --" + ignoreBudgetFlag
	switch limit, scheduled := DisruptionLimit(pool, reason, nodes, time.Now()); {
	case limit == 0 && !scheduled:
		plan.Block(subject, "its disruption budget allows no node to be disrupted", "raise the NodePool's spec.disruption.budgets, or "+ignore)
	case limit == 0:
		plan.Warn(subject, "a scheduled disruption budget allows no node to be disrupted now; the job waits for it to end", "to go ahead, "+ignore)
	case limit < math.MaxInt32:
		plan.Bound("NodePool budget", model.Count(limit, "node")+" at a time")
	}
}

func nodePoolOf(node *model.Node) string {
	if node == nil {
		return ""
	}
	return node.Labels[model.LabelNodePool]
}

// disrupted reports whether a node counts against its NodePool's budget: as Karpenter has it, or by a job's drain, which Karpenter cannot see.
func disrupted(node *model.Node) bool {
	return !node.Ready() || node.Deleting || node.MarkedBy(model.MarkDraining) != "" || node.MarkedBy(model.MarkTerminating) != "" ||
		slices.ContainsFunc(node.Taints, func(t model.Taint) bool { return t.Key == DisruptedTaint })
}

// nodePoolUse counts a NodePool's nodes that have joined, and names those that spend its budget.
func nodePoolUse(cache ops.Cache, pool string, taken map[string]bool) (nodes int, spending []string) {
	for _, node := range cache.CachedNodes() {
		if nodePoolOf(node) != pool || node.NeverReady() && time.Since(node.Created) < join.JoinTime {
			continue
		}
		if nodes++; taken[node.UID] || disrupted(node) {
			spending = append(spending, node.Name)
		}
	}
	slices.Sort(spending)
	return nodes, spending
}

// checkNodePools adds the budgets of the NodePools whose working nodes the plan takes.
func (r *Report) checkNodePools(ctx context.Context, cluster ops.Cluster, plan *ops.Plan) {
	pools := map[string]bool{}
	for _, node := range r.nodes {
		if name := nodePoolOf(node); name != "" && !disrupted(node) && !r.judge.rules.IgnoreNodePoolBudget {
			pools[name] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(pools)) {
		subject := "NodePool " + model.Clean(name)
		pool, err := ops.RetryBriefly(ctx, func(ctx context.Context) (*model.NodePool, error) { return cluster.ReadNodePool(ctx, name) })
		if err != nil {
			plan.Warn(subject, "not checked: its disruption budgets, which could not be read: "+err.Error(), "")
			continue
		}
		nodes, spending := nodePoolUse(cluster, name, nil)
		DescribeBudget(plan, subject, pool, "", nodes)
		spending = slices.DeleteFunc(spending, func(name string) bool {
			return slices.ContainsFunc(r.nodes, func(node *model.Node) bool { return node.Name == name })
		})
		if limit, _ := DisruptionLimit(pool, "", nodes, time.Now()); limit > 0 && len(spending) >= limit {
			plan.Warn(subject, "its disruption budget is spent on "+Some(spending)+", so the job waits", "mend those first, or pass --"+ignoreBudgetFlag)
		}
	}
}

// warnOfBoots names the pods of Karpenter's nodes that have no room on the nodes that stay.
// Karpenter launches only for pending pods and for the nodes that it is itself disrupting.
func (r *Report) warnOfBoots(plan *ops.Plan) {
	var pods []string
	for _, m := range r.misfits {
		if slices.ContainsFunc(r.nodes, func(node *model.Node) bool { return node.Name == m.node && nodePoolOf(node) != "" }) {
			pods = append(pods, m.pod)
		}
	}
	if len(pods) > 0 {
		plan.Warn(Some(pods), "may wait for a new VM to boot: the nodes that stay have no room, and Karpenter launches only once a pod is pending",
			"leave drifted nodes to Karpenter, which launches first, or give the workloads PodDisruptionBudgets")
	}
}

// budgetShares lets the machines of one Batch through their NodePools' budgets.
type budgetShares struct {
	mu    sync.Mutex
	taken map[string]bool // by Node UID, since a drain's mark reaches the cache late
}

// await returns once the machine has a share, or needs none. It waits for as long as a drain may take.
func (b *budgetShares) await(ctx context.Context, d *Drainer, machine model.MachineRef) error {
	var clock stopwatch
	var pool *model.NodePool
	var read time.Time
	for {
		node := d.cluster.CachedNode(machine.Node)
		name := nodePoolOf(node)
		switch {
		case d.Skipped(machine):
			return ErrSkipped
		case name == "" || disrupted(node) || d.rules.Adjusted(d.job).IgnoreNodePoolBudget:
			return nil
		case time.Since(read) >= NodePoolAge:
			var err error
			pool, err = ops.Retry(ctx, d.job, func(ctx context.Context) (*model.NodePool, error) { return d.cluster.ReadNodePool(ctx, name) })
			if class := model.ClassOf(err); class == model.FaultForbidden || class == model.FaultNotFound {
				return nil // the plan has said that it is not checked
			} else if err != nil {
				return fmt.Errorf("reading NodePool %s: %w", name, err)
			}
			read = time.Now()
		}
		lack := b.take(d.cluster, pool, node)
		if lack == "" {
			return nil
		}
		lack += fmt.Sprintf("; `fleettui job set %s %s=true` goes ahead", d.job.ID(), ignoreBudgetFlag)
		if clock.lap(d.job, time.Now()); clock.elapsed >= d.timeout() {
			return &TimeoutError{Node: machine.Name, Goal: "get its turn", Limit: d.timeout(), Waiting: []string{lack}}
		}
		d.Show(ops.Step{Target: machine.Name, State: ops.StepActive, Stage: string(stageWaiting), Detail: "for " + lack})
		if err := ops.Sleep(ctx, tick); err != nil {
			return err
		}
	}
}

// take gives the node a share, or says what has spent the budget.
func (b *budgetShares) take(cache ops.Cache, pool *model.NodePool, node *model.Node) (lack string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	nodes, spending := nodePoolUse(cache, pool.Name, b.taken)
	limit, _ := DisruptionLimit(pool, "", nodes, time.Now())
	if len(spending) < limit {
		b.taken[node.UID] = true
		return ""
	}
	lack = fmt.Sprintf("the disruption budget of NodePool %s: %d allowed, %d disrupted", model.Clean(pool.Name), limit, len(spending))
	if len(spending) > 0 {
		lack += " (" + Some(spending) + ")"
	}
	return lack
}

func (b *budgetShares) release(machine model.MachineRef) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.taken, machine.NodeUID)
}

// turn puts first the nodes that spend a NodePool's budget already, since the others may be waiting for those to go.
func (t *Task) turn() int {
	if node := t.Drainer.cluster.CachedNode(t.Machine.Node); nodePoolOf(node) != "" && disrupted(node) {
		return 0
	}
	return 1
}
