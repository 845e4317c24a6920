package ops

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/fleettui/fleettui/model"
)

// Observation is a pool as ARM and the API server have it.
type Observation struct {
	Read     time.Time // when ARM was asked
	State    model.PoolState
	Machines []*model.Machine
}

// Find is the frozen machine as it is now, or nil if nothing is left of it.
func (o *Observation) Find(ref model.MachineRef) *model.Machine {
	if at := slices.IndexFunc(o.Machines, ref.Is); at >= 0 {
		return o.Machines[at]
	}
	return nil
}

// InAzure counts the machines that Azure holds: creating, failed and deleting ones too.
func (o *Observation) InAzure() int {
	count := 0
	for _, machine := range o.Machines {
		if machine.InAzure() {
			count++
		}
	}
	return count
}

// Observe reads a pool from ARM and its Nodes from the API server, directly and once.
func (e *Env) Observe(ctx context.Context, cluster Cluster, pool model.PoolRef, goal model.Goal) (*Observation, error) {
	if err := e.NeedAzure(); err != nil {
		return nil, err
	}
	var claims []*model.NodeClaim
	seen, err := Patiently(ctx, func(ctx context.Context) (seen Observation, err error) {
		seen, claims, err = e.readPool(ctx, cluster, pool)
		return seen, err
	})
	if err != nil {
		return nil, err
	}
	nodes, err := Patiently(ctx, cluster.ListNodes)
	if err != nil {
		return nil, fmt.Errorf("reading the Nodes of %s: %w", pool.Cluster.Name, err)
	}
	seen.Machines = model.JoinPool(pool, seen.State, nodes, claims, goal, time.Now())
	if err := e.checkLost(ctx, pool, seen.Machines); err != nil {
		return nil, err
	}
	return &seen, nil
}

// checkLost reads the VMs that a vms pool seems to have lost. Only tags and a resource group hold
// such a pool together, so its list also lacks a VM that is alive with other tags or in another group.
func (e *Env) checkLost(ctx context.Context, pool model.PoolRef, machines []*model.Machine) error {
	for _, machine := range machines {
		if pool.Kind != model.KindVMs || machine.Phase != model.PhaseNoVM || machine.ID == "" {
			continue
		}
		vm, err := Patiently(ctx, func(ctx context.Context) (*model.VM, error) { return e.Cloud.ReadVM(ctx, machine.ID) })
		switch {
		case model.ClassOf(err) == model.FaultNotFound:
		case err != nil:
			return fmt.Errorf("reading the VM of Node %s: %w", machine.Name, err)
		case !pool.Holds(vm):
			return Refuse("pool "+pool.String(),
				fmt.Sprintf("the VM of its Node %s exists, but is not in resource group %s with the tags %s=%s and %s=%s",
					machine.Name, pool.Group.Name(), model.TagCluster, pool.Cluster.Name, model.TagPool, pool.Name),
				"restore the VM's tags, or the names and resource group that the config had when it was made")
		}
	}
	return nil
}

func (e *Env) readPool(ctx context.Context, cluster Cluster, pool model.PoolRef) (seen Observation, claims []*model.NodeClaim, err error) {
	seen.Read = time.Now()
	if seen.State, err = e.Cloud.ReadPool(ctx, pool); err != nil {
		return seen, nil, fmt.Errorf("reading pool %s from Azure: %w", pool, err)
	}
	e.Fleet.Learn(pool, seen.State, seen.Read)
	if pool.Kind == model.KindKarpenter {
		if claims, err = cluster.ListNodeClaims(ctx); err != nil {
			return seen, nil, fmt.Errorf("reading the NodeClaims of %s: %w", pool.Cluster.Name, err)
		}
	}
	return seen, claims, nil
}

// ARM is read often just after a write, less so as nothing happens, and less for
// a large pool, whose list has many pages.
const (
	quickestRead   = time.Second
	slowestRead    = 10 * time.Second // within the 10 instance lists a minute that a scale set allows
	readPerMachine = 10 * time.Millisecond
	settleTime     = 50 * time.Millisecond // gathers a burst of changes into one observation
)

// PoolWatch gives a job's loop one observation after another: one ARM list per
// poll, joined to the watched Nodes whenever either changes.
type PoolWatch struct {
	job     *Job
	cluster Cluster
	pool    model.PoolRef
	goal    model.Goal
	changes <-chan struct{}
	woken   <-chan struct{}
	stale   atomic.Bool
	shared  atomic.Pointer[Observation]
	relaxed bool
	stirred time.Time
	last    Observation
	claims  []*model.NodeClaim
}

// WatchPool starts the cluster's watches, which last until ctx ends.
func (j *Job) WatchPool(ctx context.Context, cluster Cluster, pool model.PoolRef, goal model.Goal) (*PoolWatch, error) {
	changes, err := Retry(ctx, j, cluster.Watch)
	if err != nil {
		return nil, fmt.Errorf("watching cluster %s: %w", pool.Cluster.Name, err)
	}
	watch := &PoolWatch{job: j, cluster: cluster, pool: pool, goal: goal, changes: changes}
	watch.stale.Store(true)
	return watch, nil
}

// Refresh makes the next observation read ARM afresh. Call it after each write
// to the pool, from any goroutine.
func (w *PoolWatch) Refresh() {
	w.stale.Store(true)
	w.job.Wake()
}

// Share offers a read of the pool that another goroutine has made, which saves the watch one of its own.
func (w *PoolWatch) Share(seen *Observation) {
	if w.pool.Kind != model.KindKarpenter { // whose claims would be out of step
		w.shared.Store(seen)
		w.job.Wake()
	}
}

// Relax slows the polls while the caller waits on nothing that only ARM can show.
func (w *PoolWatch) Relax(relaxed bool) {
	if w.relaxed && !relaxed {
		w.stirred = time.Now()
	}
	w.relaxed = relaxed
}

// Next waits for a change, a control, Job.Wake or the next poll, at most some
// seconds. The first call does not wait.
func (w *PoolWatch) Next(ctx context.Context) (*Observation, error) {
	if !w.last.Read.IsZero() {
		if err := w.wait(ctx); err != nil {
			return nil, err
		}
	}
	w.woken = w.job.Woken()
	if shared := w.shared.Swap(nil); shared != nil && shared.Read.After(w.last.Read) {
		w.last = *shared
	}
	refresh := w.stale.Swap(false)
	if refresh {
		w.stirred = time.Now()
	}
	if refresh || !time.Now().Before(w.due()) {
		var err error
		w.last, err = Retry(ctx, w.job, func(ctx context.Context) (seen Observation, err error) {
			seen, w.claims, err = w.job.readPool(ctx, w.cluster, w.pool)
			return seen, err
		})
		if err != nil {
			return nil, err
		}
	}
	seen := w.last
	seen.Machines = model.JoinPool(w.pool, seen.State, w.cluster.CachedNodes(), w.claims, w.goal, time.Now())
	return &seen, nil
}

func (w *PoolWatch) due() time.Time {
	machines := max(len(w.last.State.Machines), len(w.last.State.VMs))
	every := min(max(w.last.Read.Sub(w.stirred)/2, quickestRead), slowestRead)
	if w.relaxed {
		every = slowestRead
	}
	return w.last.Read.Add(every + time.Duration(machines)*readPerMachine)
}

func (w *PoolWatch) wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
	case <-w.changes:
	case <-w.woken:
	case <-time.After(time.Until(w.due())):
	}
	return Sleep(ctx, settleTime)
}
