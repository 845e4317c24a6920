package nodepool

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// ARM is read often just after a write, less so as nothing happens, and less for
// a large pool, whose list has many pages.
const (
	quickestRead   = time.Second
	slowestRead    = 10 * time.Second
	readPerMachine = 10 * time.Millisecond
	settleTime     = 50 * time.Millisecond // gathers a burst of changes into one observation
)

// A scale set allows 10 lists of its instances a minute, and the autoscaler and the cloud provider need their half.
const (
	quickestList = 2 * time.Second
	slowestList  = 15 * time.Second
	relaxedList  = 40 * time.Second
)

// Watch gives a job's loop one observation after another: one ARM list per
// poll, joined to the watched Nodes whenever either changes.
type Watch struct {
	job         *ops.Job
	cluster     ops.Cluster
	pool        model.PoolRef
	goal        model.Goal
	changes     <-chan struct{}
	woken       <-chan struct{}
	stale       atomic.Bool
	shared      atomic.Pointer[Observation]
	relaxed     bool
	pollAt      time.Time
	activeSince time.Time
	last        Observation
}

// NewWatch starts the cluster's watches, which last until ctx ends.
func NewWatch(ctx context.Context, job *ops.Job, cluster ops.Cluster, pool model.PoolRef, goal model.Goal) (*Watch, error) {
	changes, err := ops.Retry(ctx, job, cluster.Watch)
	if err != nil {
		return nil, fmt.Errorf("watching cluster %s: %w", pool.Cluster.Name, err)
	}
	watch := &Watch{job: job, cluster: cluster, pool: pool, goal: goal, changes: changes}
	watch.stale.Store(true)
	return watch, nil
}

// NewAzureWatch watches a pool that AKS rolls in ARM alone, so its machines have no Nodes.
func NewAzureWatch(job *ops.Job, pool model.PoolRef, goal model.Goal) *Watch {
	watch := &Watch{job: job, pool: pool, goal: goal}
	watch.stale.Store(true)
	return watch
}

// Refresh makes the next observation read ARM afresh. Call it after each write
// to the pool, from any goroutine.
func (w *Watch) Refresh() {
	w.stale.Store(true)
	w.job.Wake()
}

// Share offers a read of the pool that another goroutine has made, which saves the watch one of its own.
func (w *Watch) Share(seen *Observation) {
	if !w.pool.Kind.Has(model.NodeClaims) { // a pool with NodeClaims relies on the watch's own reads
		w.shared.Store(seen)
		w.job.Wake()
	}
}

// Relax slows the polls while the caller waits on nothing that only ARM can show.
func (w *Watch) Relax(relaxed bool) {
	if w.relaxed && !relaxed {
		w.activeSince = time.Now()
	}
	w.relaxed = relaxed
}

// FollowOperation says that the caller polls an operation, next at that time, and will
// Refresh when it ends. Next returns by then, and lists a scale set seldom. The zero time ends that.
func (w *Watch) FollowOperation(pollAt time.Time) { w.pollAt = pollAt }

// Next waits for a change, a control, Job.Wake or the next poll, at most some
// seconds. The first call does not wait.
func (w *Watch) Next(ctx context.Context) (*Observation, error) {
	if !w.last.Read.IsZero() {
		if err := w.wait(ctx); err != nil {
			return nil, err
		}
	}
	return w.Now(ctx)
}

// Now is Next without the wait, for a loop that waits on another Watch.
func (w *Watch) Now(ctx context.Context) (*Observation, error) {
	w.woken = w.job.Woken()
	if shared := w.shared.Swap(nil); shared != nil && shared.Read.After(w.last.Read) {
		w.last = *shared
	}
	refresh := w.stale.Swap(false)
	if refresh {
		w.activeSince = time.Now()
	}
	if refresh || !time.Now().Before(w.due()) {
		var err error
		w.last, err = ops.Retry(ctx, w.job, func(ctx context.Context) (Observation, error) { return readPool(ctx, w.job.Env, w.cluster, w.pool) })
		if err != nil {
			return nil, err
		}
	}
	return ops.Retry(ctx, w.job, func(ctx context.Context) (*Observation, error) {
		var nodes []*model.Node
		if w.cluster != nil {
			nodes = w.cluster.CachedNodes()
		}
		return joinNodes(ctx, w.job.Env, w.last, w.pool, nodes, w.goal)
	})
}

func (w *Watch) due() time.Time {
	machines := max(len(w.last.State.Machines), len(w.last.State.VMs))
	every := min(max(w.last.Read.Sub(w.activeSince)/2, quickestRead), slowestRead)
	switch set := w.last.State.ScaleSet != nil; {
	case set && (w.relaxed || !w.pollAt.IsZero()):
		every = relaxedList
	case set:
		every = min(max(w.last.Read.Sub(w.activeSince), quickestList), slowestList)
	case w.relaxed:
		every = slowestRead
	}
	return w.last.Read.Add(every + time.Duration(machines)*readPerMachine)
}

func (w *Watch) wait(ctx context.Context) error {
	wait := min(time.Until(w.due()), slowestRead)
	if poll := time.Until(w.pollAt); poll > 0 {
		wait = min(wait, poll)
	}
	select {
	case <-ctx.Done():
	case <-w.changes:
	case <-w.woken:
	case <-time.After(wait):
	}
	return ops.Sleep(ctx, settleTime)
}
