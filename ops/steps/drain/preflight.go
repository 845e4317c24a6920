package drain

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/fleettui/fleettui/gate"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// Check says what kind of drain a plan is for.
type Check struct {
	Options Options
	// Advisory is for nodes that their owner drains: blocks are warnings, and no
	// consent or permission of the user's is needed.
	Advisory bool
	// Replaced is for nodes whose pods will have new machines to go to.
	Replaced bool
	// Stays is for machines that outlive the drain, so that nothing hangs on their disks' detaching.
	Stays bool
	// Volumes, if set, gives a listing of the PersistentVolumes that the whole plan shares.
	Volumes func(context.Context) ([]*model.Volume, error)
}

// ListVolumes lists the cluster's PersistentVolumes, unless the plan shares a listing.
func (c Check) ListVolumes(ctx context.Context, cluster ops.Cluster) ([]*model.Volume, error) {
	if c.Volumes != nil {
		return c.Volumes(ctx)
	}
	return ops.RetryBriefly(ctx, cluster.ListVolumes)
}

// Preflight adds to a plan what draining the nodes would meet. The caller adds
// the targets, with the report's Details.
func Preflight(ctx context.Context, cluster ops.Cluster, plan *ops.Plan, nodes []*model.Node, check Check) (*Report, error) {
	if check.Advisory {
		check.Options = Options{Force: true, DeleteEmptyDirData: true}
	}
	if len(nodes) == 0 {
		return &Report{}, nil
	}
	ctx, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	report, err := survey(ctx, cluster, plan, nodes, check)
	if err != nil {
		return nil, err
	}
	if report.others.cache == nil {
		plan.Require(ctx, cluster, WatchAccess) // the job will watch what the plan has only listed
	}
	if !check.Advisory {
		report.requirePermissions(ctx, cluster, plan)
		report.requireVolumes(plan, check.Stays)
		report.addBounds(plan)
	}
	report.addLosses(plan)
	report.addBlocks(plan, check.Advisory)
	report.warn(plan)
	if !check.Advisory {
		report.misfits = report.pack() // now, while the cluster is watched
		report.warnOfBoots(plan)
	}
	if err := report.others.err; err != nil {
		return nil, err
	}
	if report.others.trailing.Load() {
		plan.Notef("The API server was slow to list pods, so they are from its watch cache, which may trail by a moment. The job lists them directly.")
	}
	if !check.Replaced && !check.Advisory {
		report.warnOfFit(plan)
		report.checkNodePools(ctx, cluster, plan)
	}
	if left := report.pods(func(v *PodVerdict) bool { return v.Verdict == Leave && !v.Pod.Mirror && !v.Pod.Daemon() }); len(left) > 0 && !check.Stays {
		plan.Irreversible = append(plan.Irreversible, "Pods outside --pod-selector stop with their machine, whatever their PDBs: "+Some(left))
		report.addLoss(plan, lossOfData, func(v *PodVerdict) bool {
			return slices.Contains(left, v.Pod.Ref()) && gate.Consent{}.LosesEmptyDir(v.Pod)
		})
	}
	return report, nil
}

// watchForPlan keeps the cluster watched until ctx ends. If that is forbidden, the plan names the missing permissions.
func watchForPlan(ctx context.Context, cluster ops.Cluster, plan *ops.Plan) error {
	_, err := cluster.Watch(ctx)
	return explainWatch(ctx, cluster, plan, err)
}

func explainWatch(ctx context.Context, cluster ops.Cluster, plan *ops.Plan, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("watching the cluster's nodes, pods and PDBs: %w", requireIfForbidden(ctx, cluster, plan, err))
}

func requireIfForbidden(ctx context.Context, cluster ops.Cluster, plan *ops.Plan, err error) error {
	if model.ClassOf(err) == model.FaultForbidden {
		plan.Require(ctx, cluster, WatchAccess)
	}
	return err
}

// WatchAccess is what following a cluster's nodes, pods and PodDisruptionBudgets takes.
var WatchAccess = ops.Access{
	Action: "view", Role: "viewer",
	Permissions: slices.Concat(ops.Allow("", "nodes", "list", "watch"), ops.Allow("", "pods", "list", "watch"), ops.Allow("policy", "poddisruptionbudgets", "list", "watch")),
}

// The permissions of cordons and drains. A plan asks only for what its nodes and pods call for.
var (
	MarkAccess   = ops.Access{Action: "cordon", Role: "operator", Permissions: ops.Allow("", "nodes", "get", "patch"), ByStep: true}
	evictAccess  = ops.Access{Action: "drain", Role: "operator", Permissions: ops.Allow("", "pods/eviction", "create"), ByStep: true}
	bypassAccess = ops.Access{Action: "bypass budgets", Role: "operator", Permissions: ops.Allow("", "pods", "delete"), ByStep: true}
	Access       = []ops.Access{MarkAccess, evictAccess, bypassAccess}
)

// requirePermissions asks about single namespaces only if the user may not evict everywhere.
func (r *Report) requirePermissions(ctx context.Context, cluster ops.Cluster, plan *ops.Plan) {
	access := evictAccess
	if r.judge.rules.DisableEviction {
		access = bypassAccess
	}
	evict := access.Permissions[0]
	access.Permissions = nil
	missing, err := cluster.Lacks(ctx, append([]model.Permission{evict}, MarkAccess.Permissions...)...)
	if err == nil && len(missing) == 0 {
		return
	}
	if slices.Contains(missing, evict) { // Require reports a check that fails
		for _, v := range r.all {
			if evict.Namespace = v.Pod.Namespace; v.Verdict != Leave {
				access.Permissions = append(access.Permissions, evict)
			}
		}
	}
	plan.Require(ctx, cluster, MarkAccess, access)
}

func (r *Report) requireVolumes(plan *ops.Plan, stays bool) {
	claiming := r.pods(func(v *PodVerdict) bool { return v.Verdict != Leave && len(v.Pod.Claims()) > 0 })
	if r.volumesErr == nil || len(claiming) == 0 {
		return
	}
	add, subject, problem := plan.Block, "", fmt.Sprintf("the volumes cannot be read (%v)", r.volumesErr)
	if model.ClassOf(r.volumesErr) == model.FaultForbidden {
		subject, problem = "missing permission", "list persistentvolumes"
		if stays {
			add = plan.Warn
		}
	}
	add(subject, problem+", so the drain cannot wait for the disks of "+Some(claiming), "")
}

func (r *Report) addBounds(plan *ops.Plan) {
	rules := r.judge.rules
	limit := model.Short(rules.Timeout) + " a node"
	if rules.Timeout == ops.NoLimit {
		limit = "none"
	}
	plan.Bound("drain time-out", limit)
	if rules.grace() >= 0 {
		plan.Bound("grace period", strconv.Itoa(rules.grace())+"s")
	}
	if slices.ContainsFunc(r.all, func(v *PodVerdict) bool { return v.Verdict != Leave && len(r.volumes.singleAttach(v.Pod)) > 0 }) {
		plan.Bound("pods with disks", fmt.Sprintf("%d at a time; %s to detach, %s to reattach",
			rules.MaxVolumePods, model.Short(rules.DetachTimeout), model.Short(rules.ReattachTimeout)))
	}
}

func (r *Report) addLosses(plan *ops.Plan) {
	for _, loss := range allLosses {
		r.addLoss(plan, loss, func(v *PodVerdict) bool { return slices.Contains(v.losses, loss) })
	}
	if r.judge.rules.DisableEviction && r.Moving() > 0 {
		plan.Irreversible = append(plan.Irreversible, "--disable-eviction deletes pods without regard for their PDBs")
	}
}

func (r *Report) addLoss(plan *ops.Plan, loss *loss, suffers func(*PodVerdict) bool) {
	if pods := r.pods(func(v *PodVerdict) bool { return suffers(v) && loss.unconsented(r.judge.rules.consent, v.Pod) }); len(pods) > 0 {
		plan.Block(Some(pods), "needs consent: "+loss.what, "pass "+loss.flag)
	} else if pods := r.pods(suffers); len(pods) > 0 {
		plan.Lose(Some(pods)+": "+loss.what, ops.Loss{Count: len(pods), Noun: "pod", Effect: loss.ofMany})
	}
}

// addBlocks makes one finding of all the pods that are refused for one reason.
func (r *Report) addBlocks(plan *ops.Plan, advisory bool) {
	var blockers, warnings ops.Findings
	for _, v := range r.all {
		switch block := v.block; {
		case block == nil:
		// A pod that is down on a dead node serves nobody, and the drain will not wait for it.
		case !block.Lasting || advisory || r.judge.rules.WaitBlocked || !v.Pod.Ready && r.dead(v.Pod.Node):
			warnings.Add(v.Pod.Ref(), block.Reason, block.Remedy)
		default:
			blockers.Add(v.Pod.Ref(), block.Reason, block.Remedy+"; --wait-blocked starts anyway and waits for that")
		}
	}
	blockers.Report(plan.Block, mostNames)
	warnings.Report(plan.Warn, mostNames)
}
