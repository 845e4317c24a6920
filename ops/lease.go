package ops

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
)

const (
	leaseDuration = 45 * time.Second
	leaseRenewal  = 3 * time.Second
	// leaseDeadline is how long after a renewal the job still writes. What is left
	// of leaseDuration allows for skewed clocks and writes in flight.
	leaseDeadline = FreezeAfter
	// releaseTimeout lets a release wait in a slow server's queue for as long as it is of use.
	releaseTimeout = leaseDuration
)

// ErrLeaseLost ends a job whose pool another job has taken.
var ErrLeaseLost = errors.New("the job lost its Lease and has stopped writing")

// leaseKey has the context and not the server, since several clusters may share a gateway's address.
type leaseKey struct{ context, name string }

// heldLease is renewed for as long as this process has the job, through pauses.
type heldLease struct {
	job       *Job
	cluster   Records
	lease     model.Lease
	exclusive bool // a pool's Lease, which the job must hold to write; a job's own Lease is best effort
	stop      context.CancelFunc
	stopped   chan struct{}
	renewed   time.Time // guarded by run.mu
}

// leasesOf names the Leases that guard a pool. Each config picks its own name
// for a scale set, so that has a second one, which is named after its ID.
func leasesOf(pool model.PoolRef) []string {
	names := []string{model.PoolLease(pool.Name)}
	if pool.Kind.Has(model.ScaleSetModel) && pool.ScaleSet != "" {
		sum := sha256.Sum256([]byte(pool.ScaleSet.Key()))
		names = append(names, fmt.Sprintf("scaleset-%x", sum[:8]))
	}
	return names
}

// Lock takes the pool's Lease, which allows one size-changing job across all
// operators. It refuses if another job has it. The Lease is kept until Unlock
// or the job's end.
func (j *Job) Lock(ctx context.Context, cluster Records, pool model.PoolRef) error {
	for _, name := range leasesOf(pool) {
		if err := j.lock(ctx, cluster, pool, leaseKey{pool.Cluster.Context, name}); err != nil {
			return err
		}
	}
	return nil
}

func (j *Job) lock(ctx context.Context, cluster Records, pool model.PoolRef, key leaseKey) error {
	if j.run.leaseAt(key) != nil {
		return nil
	}
	if j.Cancelling() && !j.Touched() {
		return errNothingToUndo
	}
	var asked time.Time
	lease, err := Retry(ctx, j, func(ctx context.Context) (model.Lease, error) {
		asked = time.Now()
		return j.run.acquire(ctx, cluster, j.newLease(key.name))
	})
	if err != nil && ctx.Err() != nil && !asked.IsZero() {
		j.releaseLease(ctx, cluster, j.newLease(key.name)) // the server may have granted a request that was cut off
	}
	switch {
	case IsRefusal(err):
		return err
	case model.ClassOf(err) == model.FaultDenied:
		return Refusing(fmt.Errorf("taking the Lease on %s: %w", pool.Subject(), err))
	case err != nil:
		return fmt.Errorf("taking the Lease on %s: %w", pool.Subject(), err)
	case lease.Job != j.ID():
		return poolTaken(pool, lease)
	}
	j.startRenewing(key, &heldLease{job: j, cluster: cluster, lease: lease, exclusive: true, renewed: asked})
	return nil
}

// acquire takes a Lease, also from a run of this job that has ended. It refuses if such a run may still be at work.
func (r *run) acquire(ctx context.Context, cluster Records, wanted model.Lease) (model.Lease, error) {
	for {
		lease, err := cluster.HoldLease(ctx, wanted)
		if err != nil || lease.Job != wanted.Job || lease.SameHolder(wanted) {
			lease.Replaces = nil
			return lease, err
		}
		if err := r.checkOtherRun(ctx, cluster, lease); err != nil {
			return model.Lease{}, err
		}
		wanted.Replaces = &lease.Runner
	}
}

// TakePool binds the job to the pool's cluster and locks the pool. Most jobs that change a pool's size start with it.
func (j *Job) TakePool(ctx context.Context, pool model.PoolRef) (Cluster, error) {
	cluster, err := j.Bind(ctx, pool.Cluster)
	if err != nil {
		return nil, err
	}
	return cluster, j.Lock(ctx, cluster, pool)
}

// Unlock gives a pool up before the job's end.
func (j *Job) Unlock(pool model.PoolRef) {
	for _, name := range slices.Backward(leasesOf(pool)) {
		j.run.dropLease(leaseKey{pool.Cluster.Context, name}, true)
	}
}

// Announce shows other operators that this job is at work in the cluster and that its marks
// are in use. It refuses if the job has another runner. The job runs even if it may not write Leases.
func (j *Job) Announce(ctx context.Context, cluster Records, ref model.ClusterRef) error {
	key := leaseKey{ref.Context, model.JobLease(j.ID())}
	if j.run.leaseAt(key) != nil {
		return nil
	}
	held := &heldLease{job: j.run.root, cluster: cluster, lease: j.newLease(key.name), renewed: time.Now()}
	quick, cancel := context.WithTimeout(ctx, QuickAnswer)
	defer cancel()
	switch lease, err := j.run.acquire(quick, cluster, held.lease); {
	case IsRefusal(err):
		return err
	case model.ClassOf(err) == model.FaultForbidden, model.ClassOf(err) == model.FaultDenied:
		if !noLeaseFact.Has(j.run.root, ref.Name) {
			j.Logf("other operators will not see this job: %v", err)
		}
		return noLeaseFact.Set(j.run.root, ref.Name, true)
	case err == nil:
		held.lease = lease
	}
	j.startRenewing(key, held)
	return nil
}

// noLeaseFact holds the clusters where the job may not write its Lease, so that the log says so once.
const noLeaseFact Fact[bool] = "unseen"

func poolTaken(pool model.PoolRef, lease model.Lease) error {
	return Refuse(pool.Subject(), "its Lease is held by "+lease.Holder(),
		fmt.Sprintf("wait for that job or have it cancelled; if its process has died, the Lease lapses within %s", model.Short(lease.Duration)))
}

func (j *Job) newLease(name string) model.Lease {
	return model.Lease{
		Name: name, Job: j.ID(), Runner: j.run.runner, Operator: j.Operator, Title: j.run.plan.Title,
		Renewed: time.Now(), Duration: leaseDuration,
	}
}

func (j *Job) startRenewing(key leaseKey, held *heldLease) {
	ctx, stop := context.WithCancel(j.run.ctx)
	held.stop, held.stopped = stop, make(chan struct{})
	j.run.mu.Lock()
	defer j.run.mu.Unlock()
	if j.run.leases[key] != nil { // stayVisible and an attempt may both announce the job
		stop()
		return
	}
	j.run.leases[key] = held
	go j.run.protect(func() { held.renew(ctx) })
}

func (h *heldLease) renew(ctx context.Context) {
	defer close(h.stopped)
	job, cause := h.job, "lease "+h.lease.Name
	defer job.Release(cause)
	// The interval runs from the start of a renewal, so that a slow server's wait is not added to it.
	for began := time.Now(); Sleep(ctx, max(leaseRenewal-time.Since(began), 0)) == nil; {
		began = time.Now()
		wanted := h.lease
		wanted.Renewed = began
		lease, err := h.renewOnce(ctx, wanted)
		switch {
		case ctx.Err() != nil:
		case IsRefusal(err):
			job.run.abort(err)
			return
		case err == nil && !lease.SameHolder(wanted):
			job.run.abort(fmt.Errorf("%w: %s has it now; resume this job once that one has ended", ErrLeaseLost, lease.Holder()))
			return
		case err == nil && h.interrupted(lease):
			job.run.abort(fmt.Errorf("%w: it was taken or deleted meanwhile; check the pool, then resume this job", ErrLeaseLost))
			return
		case err == nil:
			h.lease.Acquired, h.lease.Renewed = lease.Acquired, wanted.Renewed
			job.Release(cause)
			if !h.exclusive && time.Since(began.Round(0)) < leaseDuration {
				wanted.Renewed = time.Now() // a job's own Lease is best effort, so a slow answer must not hold its writes
			}
			h.markRenewed(wanted.Renewed)
		case !h.exclusive:
			if time.Since(wanted.Renewed.Round(0)) < leaseDeadline { // if not, the process was suspended during the call, which proves nothing
				h.markRenewed(time.Now())
			}
		case !job.leasesFresh():
			job.Hold(cause, Hold{Frozen: true, Reason: fmt.Sprintf("the pool's Lease cannot be renewed: %v", err)})
		}
	}
}

// renewOnce renews the Lease, or takes it if the cluster has not answered before.
func (h *heldLease) renewOnce(ctx context.Context, wanted model.Lease) (model.Lease, error) {
	if h.lease.Acquired.IsZero() {
		return h.job.run.acquire(ctx, h.cluster, wanted)
	}
	return h.cluster.HoldLease(ctx, wanted)
}

// interrupted reports whether a renewal took the Lease afresh, so that another may have come, made changes and gone.
func (h *heldLease) interrupted(now model.Lease) bool {
	retaken := !h.lease.Acquired.IsZero() && now.Acquired.Sub(h.lease.Acquired) >= time.Second // the server rounds the time
	return retaken && (h.exclusive || time.Since(h.lease.Renewed.Round(0)) > leaseDeadline)
}

func (h *heldLease) markRenewed(renewed time.Time) {
	run := h.job.run
	wasFresh := h.job.leasesFresh()
	run.mu.Lock()
	h.renewed = renewed
	run.mu.Unlock()
	if !wasFresh {
		run.wake.signal()
	}
}

// leasesFresh goes by the wall clock, which unlike the monotonic one runs on while a laptop sleeps.
func (j *Job) leasesFresh() bool {
	j.run.mu.Lock()
	defer j.run.mu.Unlock()
	for _, held := range j.run.leases {
		if j.within(held.job.scope) && time.Since(held.renewed.Round(0)) > leaseDeadline {
			return false
		}
	}
	return true
}

func (r *run) leaseAt(key leaseKey) *heldLease {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.leases[key]
}

// dropLease stops renewing. A Lease that is not released lapses by itself.
func (r *run) dropLease(key leaseKey, release bool) {
	r.mu.Lock()
	held := r.leases[key]
	delete(r.leases, key)
	r.mu.Unlock()
	if held == nil {
		return
	}
	held.stop()
	<-held.stopped
	if release {
		held.job.releaseLease(r.ctx, held.cluster, held.lease)
	}
}

// releaseLease frees the Lease if this run has it. Once ctx has ended, it waits only briefly.
func (j *Job) releaseLease(ctx context.Context, cluster Records, lease model.Lease) {
	limit := releaseTimeout
	if ctx.Err() != nil {
		limit = leavingLimit
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), limit)
	defer cancel()
	if err := cluster.ReleaseLease(ctx, lease); err != nil {
		j.Logf("Lease %s was not released, and lapses in %s: %v", lease.Name, model.Short(leaseDuration), err)
	}
}
