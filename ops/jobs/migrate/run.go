package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/remove"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

// migration is one attempt at the job, or at its cancel.
type migration struct {
	spec
	job     *ops.Job
	cluster ops.Cluster
	drainer *drain.Drainer
}

// attempt takes both pools' Leases, and keeps the cluster watched while work runs.
func attempt(ctx context.Context, job *ops.Job, s spec, work func(*migration, context.Context) error) error {
	return job.UntilGone(ctx, model.PoolRef{Cluster: s.From.Cluster}, func(ctx context.Context) error {
		cluster, err := job.TakePool(ctx, s.From)
		if err != nil {
			return err
		}
		if err := job.Lock(ctx, cluster, s.To); err != nil {
			return err
		}
		m := &migration{spec: s, job: job, cluster: cluster, drainer: drain.New(job, cluster, s.Drain)}
		m.drainer.Gentle, m.drainer.Show = true, m.showDrain
		if _, err := m.drainer.Watch(ctx); err != nil {
			return err
		}
		return work(m, ctx)
	}, nil)
}

func run(ctx context.Context, job *ops.Job, s spec) error {
	return attempt(ctx, job, s, (*migration).forward)
}

func (m *migration) forward(ctx context.Context) error {
	m.showStart()
	// Nothing starts outside the window, least of all the time without an autoscaler.
	for !m.job.Touched() && rollout.Closed(m.job, m.Windows) {
		if err := ops.Sleep(ctx, slowestPoll); err != nil {
			return err
		}
	}
	if !movedFact.Has(m.job, "") {
		if err := m.checkPlan(ctx); err != nil {
			return err
		}
		if err := m.move(ctx); err != nil {
			return m.stopped(ctx, err)
		}
	}
	if err := m.finishNew(ctx); err != nil {
		return err
	}
	m.showPool(m.To, ops.StepDone, "created", "")
	if m.KeepOld {
		return m.keepOld(ctx)
	}
	if err := m.deletePool(ctx, m.From, m.checkNoStranger); err != nil {
		return err
	}
	m.job.Summary(fmt.Sprintf("Moved %s to %s: %d × %s. Pool %s is deleted.", m.From, m.To.Name, m.New.Count, m.New.Size, m.From.Name))
	return nil
}

func (m *migration) move(ctx context.Context) error {
	if err := m.pauseAutoscaler(ctx, m.From); err != nil {
		return err
	}
	if err := m.createPool(ctx); err != nil {
		return err
	}
	if err := m.pauseAutoscaler(ctx, m.To); err != nil { // an attempt that failed leaves it on
		return err
	}
	if err := m.runMover(ctx, false); err != nil {
		return err
	}
	return movedFact.Set(m.job, "", true)
}

// checkPlan refuses to go on from a plan that no longer holds.
func (m *migration) checkPlan(ctx context.Context) error {
	if old, err := m.readAgent(ctx, m.From); err != nil {
		return err
	} else if old == nil {
		return m.gone(m.From)
	}
	fresh, err := m.readAgent(ctx, m.To)
	if err != nil {
		return err
	}
	if fresh != nil && !m.made(fresh) {
		return m.nameTaken()
	}
	seen, err := nodepool.ObserveWatched(ctx, m.job, m.cluster, m.From)
	if err != nil {
		return err
	}
	var own []model.MachineRef
	remover := remove.New(m.job, m.cluster, m.From, m.drainer)
	for _, going := range oldsFact.All(m.job) {
		if going.Stage == stageDone || remover.Committed(going.Machine) {
			own = append(own, going.Machine)
		}
	}
	what := ""
	switch change, agent := m.Baseline.Compare(seen, own), seen.State.Agent; {
	case len(change.Added) > 0 || len(change.Removed) > 0 && !agent.Spot: // Azure takes spot machines back, which asks for no smaller pool
		if what = change.String(); agent.Autoscaled {
			what = strings.Replace(what, "someone else", "its autoscaler or someone else", 1)
		}
	case agent.Autoscaled && (!m.Old.Autoscaled || agent.Limits() != m.Old.Limits()), !agent.Autoscaled && m.Old.Autoscaled && !pausedFact.Has(m.job, m.From.Name):
		what = "someone else set its autoscaler to " + describeAutoscaler(agent)
	case !m.mayWrite(agent):
		what = nodepool.CutShort(agent.State)
	case fresh == nil:
		what = m.changedSettings(agent)
	}
	if what != "" {
		return m.job.PoolChanged(m.From, what)
	}
	return nil
}

// changedSettings says how the old pool is no longer the one that the plan offered to copy, or "".
func (m *migration) changedSettings(now *model.AgentPool) string {
	var changed []string
	differs := func(name string, a, b any) {
		if fmt.Sprint(a) != fmt.Sprint(b) { // as printed, an empty list is no list
			changed = append(changed, name)
		}
	}
	differs("size", strings.ToLower(now.Size), strings.ToLower(m.Old.Size))
	differs("mode", now.Mode, m.Old.Mode)
	differs("OS SKU", now.OSSKU, m.Old.OSSKU)
	differs("Kubernetes version", now.Version, m.Old.Version)
	differs("labels", now.Labels, m.Old.Labels)
	differs("taints", now.Taints, m.Old.Taints)
	if len(changed) == 0 {
		return ""
	}
	return "someone else changed its " + strings.Join(changed, ", ")
}

// checkNoStranger refuses to empty or delete the old pool once it has a machine that the plan did not name.
func (m *migration) checkNoStranger(seen *nodepool.Observation) error {
	if change := m.Baseline.Compare(seen, m.Olds); len(change.Added) > 0 {
		return m.job.PoolChanged(m.From, change.String())
	}
	if seen.State.Agent.Autoscaled {
		return m.job.PoolChanged(m.From, "someone else turned its autoscaler on")
	}
	return nil
}

func (m *migration) nameTaken() error {
	return m.job.PoolChanged(m.From, "someone else has made a pool named "+m.To.Name)
}

func (m *migration) gone(pool model.PoolRef) error {
	return &ops.GoneError{Subject: "pool " + pool.String(), Code: "NotFound"}
}

// stopped does not leave the workloads without an autoscaler while a failed job waits for its user.
// That is the old pool's until it has lost a machine, and from then on the new pool's.
func (m *migration) stopped(ctx context.Context, cause error) error {
	if ctx.Err() != nil || !m.job.Touched() {
		return cause
	}
	pool, limits := m.From, m.Old.Limits()
	if m.owed() > 0 {
		pool, limits = m.To, m.New.Limits()
	}
	left := fmt.Sprintf("%d of %s moved", m.owed(), model.Count(m.Capacity.Olds, "machine"))
	if pausedFact.Has(m.job, m.From.Name) {
		agent, err := m.readAgent(ctx, pool)
		if err == nil && agent != nil {
			if pool.Name == m.To.Name {
				limits.Min = min(limits.Min, agent.Count) // a higher one would take the pools past the surge
			}
			err = m.startAutoscaler(ctx, pool, limits)
		}
		if err != nil || agent == nil {
			left, cause = left+", and neither pool autoscales", errors.Join(cause, err)
		} else {
			left += ", and only " + pool.Name + " autoscales"
		}
	}
	if ops.IsRefusal(cause) {
		return fmt.Errorf("%w; %s", cause, left)
	}
	return fmt.Errorf("%w; %s; resume the job to go on, or cancel it to put %s back and remove %s", cause, left, m.From.Name, m.To.Name)
}

// owed counts the old machines that the job has deleted, or may have.
func (m *migration) owed() (count int) {
	remover := remove.New(m.job, m.cluster, m.From, m.drainer)
	for _, going := range oldsFact.All(m.job) {
		if !going.Lost && remover.Committed(going.Machine) && (going.Machine.UID != "" || going.Machine.AKSName != "") {
			count++
		}
	}
	return count
}

// finishNew makes sure that the new pool is still there, and hands it to the autoscaler.
func (m *migration) finishNew(ctx context.Context) error {
	agent, err := m.readAgent(ctx, m.To)
	switch {
	case err != nil:
		return err
	case agent == nil || agent.State == model.StateDeleting:
		return m.gone(m.To)
	case !m.made(agent):
		return m.nameTaken()
	case !m.New.Autoscaled:
		return nil
	}
	limits, _ := pausedFact.Get(m.job, m.To.Name)
	if !pausedFact.Has(m.job, m.To.Name) || limits.Max == m.New.Max { // else someone has given it limits of their own
		limits = m.New.Limits()
	}
	return m.startAutoscaler(ctx, m.To, limits)
}

// keepOld leaves a System pool's last node cordoned for good.
func (m *migration) keepOld(ctx context.Context) error {
	for _, going := range oldsFact.All(m.job) {
		if going.Stage != stageLast {
			continue
		}
		if err := m.drainer.Keep(ctx, going.Machine); err != nil {
			return err
		}
		if err := m.drainer.Release(ctx, going.Machine, model.MarkTerminating, model.MarkSteer); err != nil {
			return err
		}
	}
	m.showPool(m.From, ops.StepDone, "kept", "")
	m.job.Summary(fmt.Sprintf("Moved %s to %s: %d × %s. Pool %s is kept, with no pod to move and no autoscaler.", m.From, m.To.Name, m.New.Count, m.New.Size, m.From.Name))
	return nil
}

// unmark takes the job's marks off every Node but those of the machines that are still to go.
func (m *migration) unmark(ctx context.Context, going ...model.MachineRef) error {
	nodes, err := ops.Retry(ctx, m.job, m.cluster.ListNodes)
	if err != nil {
		return fmt.Errorf("reading the Nodes to take the job's cordons, taints and annotations off: %w", err)
	}
	return rollout.Unmark(ctx, m.job, m.cluster, slices.DeleteFunc(slices.Clone(nodes), func(node *model.Node) bool {
		return slices.ContainsFunc(going, func(ref model.MachineRef) bool { return ref.NodeUID == node.UID || ref.Name == node.Name })
	}))
}
