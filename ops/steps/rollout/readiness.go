package rollout

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/grow"
)

const (
	daemonSetsAge = time.Minute
	// recoverWithin is how long a new machine that has passed may be NotReady before it counts as failed.
	recoverWithin = 5 * time.Minute
)

// passedFact holds the keys of the new machines that have passed their checks.
const passedFact ops.Fact[bool] = "rollout/passed"

// readinessCheck follows one new machine from the moment its Node counts until it passes.
type readinessCheck struct {
	began  time.Time
	fit    time.Time // since when it has lacked nothing; zero while it lacks something
	lapsed time.Time // since when it has been NotReady, after it passed
}

// serving reports whether a machine takes part in the pool's work. A cordon alone does not end that.
func serving(machine *model.Machine) bool {
	return machine != nil && machine.Phase == model.PhaseRunning
}

// checkReadiness moves a new machine's readinessCheck on. It says what the machine waits for, as "for ...", or ""
// once it has passed, and whether it has waited too long.
func (r *runner) checkReadiness(ctx context.Context, key string, machine *model.Machine) (waitsFor string, overdue bool, err error) {
	if r.passed[key] || r.downInCancel(key, machine) {
		waitsFor, overdue = r.recheck(key, machine)
		return waitsFor, overdue, nil
	}
	now, check := time.Now(), r.checks[key]
	if check.began.IsZero() || r.job.Frozen() {
		check = readinessCheck{began: now}
	}
	if waitsFor, err = r.readiness.Lacks(ctx, machine, r.spec.GPUs[machine.Size]); err != nil {
		return "", false, err
	}
	switch {
	case waitsFor != "":
		check.fit, overdue = time.Time{}, now.Sub(check.began) >= r.bounds.JoinTimeout
	case check.fit.IsZero():
		check.fit = now
	}
	r.checks[key] = check
	if waitsFor != "" {
		return waitsFor, overdue, nil
	}
	if due := check.fit.Add(r.bounds.MinReady); now.Before(due) {
		r.wakeAt(due)
		return "for its Node to stay Ready for " + model.Short(r.bounds.MinReady), false, nil
	}
	r.passed[key], r.progressed = true, now
	return "", false, passedFact.Set(r.job, key, true)
}

// downInCancel reports whether a cancel finds a machine NotReady that the job made and saw Ready. It has joined, so the join time-out is not for it.
func (r *runner) downInCancel(key string, machine *model.Machine) bool {
	return r.undoing && strings.Contains(key, keySeparator) && machine.Node != nil && !machine.Node.Ready()
}

// recheck is checkReadiness for a machine that has passed, or is downInCancel. A cancel does not wait for it to recover.
func (r *runner) recheck(key string, machine *model.Machine) (waitsFor string, overdue bool) {
	const again = "for its Node to be Ready again"
	switch {
	case serving(machine), r.undoing && machine.Node.Ready():
		delete(r.checks, key)
		return "", false
	case machine.Node.Ready() || r.job.Frozen():
		delete(r.checks, key)
		return again, false
	}
	check := r.checks[key]
	if check.lapsed.IsZero() {
		check.lapsed = time.Now()
		r.checks[key] = check
		r.job.Logf("new machine %s is NotReady", machine.Name)
	}
	return again, r.undoing || time.Since(check.lapsed) >= min(recoverWithin, r.bounds.JoinTimeout, r.bounds.Deadline/2)
}

// NodeCheck says what new nodes lack before they count. Use it from one goroutine.
type NodeCheck struct {
	job     *ops.Job
	cluster ops.Cluster
	order   *grow.Spec
	excused []string // DaemonSets that no node waits for

	daemonSets     []*model.DaemonSet
	daemonSetsRead time.Time
}

// NewNodeCheck makes a NodeCheck for the machines of an order. The caller keeps the cluster watched.
func NewNodeCheck(job *ops.Job, cluster ops.Cluster, order *grow.Spec, unreadyDaemonSets []string) *NodeCheck {
	return &NodeCheck{job: job, cluster: cluster, order: order, excused: unreadyDaemonSets}
}

// Lacks says what a machine that should have that many GPUs waits for, as "for ...", or "".
func (r *NodeCheck) Lacks(ctx context.Context, machine *model.Machine, gpus int64) (string, error) {
	node := machine.Node
	switch {
	case !serving(machine):
		return "for its Node to be Ready", nil
	case node.Unschedulable:
		return "for its Node to be uncordoned", nil
	}
	if lacks := r.order.Lacks(node, machine.Size, gpus); lacks != "" {
		return lacks, nil
	}
	if time.Since(r.daemonSetsRead) >= daemonSetsAge {
		sets, err := ops.Retry(ctx, r.job, r.cluster.ListDaemonSets)
		if err != nil {
			return "", fmt.Errorf("reading the cluster's DaemonSets: %w", err)
		}
		r.daemonSets, r.daemonSetsRead = sets, time.Now()
	}
	return lacksDaemons(node, r.daemonSets, r.cluster.CachedPodsOn(node.Name), r.excused), nil
}

// lacksDaemons names the DaemonSets, but for the ignored ones, that have yet to run on a node, as "for ...", or "".
func lacksDaemons(node *model.Node, sets []*model.DaemonSet, pods []*model.Pod, ignored []string) string {
	var missing []string
	for _, set := range sets {
		name := set.Namespace + "/" + set.Name
		if set.Placement.Allows(node) && !runsOn(set, pods) && !slices.Contains(ignored, name) {
			missing = append(missing, name)
		}
	}
	if len(missing) > 0 {
		return "for the pod of DaemonSet " + model.List(missing, 3) + " to be Ready"
	}
	return ""
}
