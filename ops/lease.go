package ops

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fleettui/fleettui/model"
)

const (
	leaseDuration = 45 * time.Second
	leaseRenewal  = 3 * time.Second
	// leaseTrust is how long after a renewal the job still writes. What is left
	// of leaseDuration allows for skewed clocks and writes in flight.
	leaseTrust     = FreezeAfter
	releaseTimeout = 5 * time.Second
)

// ErrLeaseLost ends a job whose pool another job has taken.
var ErrLeaseLost = errors.New("the job lost its Lease and has stopped writing")

type leaseKey struct{ server, name string }

// heldLease is renewed for as long as this process has the job, through pauses.
type heldLease struct {
	job       *Job
	cluster   Records
	lease     model.Lease
	exclusive bool
	stop      context.CancelFunc
	stopped   chan struct{}
	renewed   time.Time // guarded by run.mu
}

// Lock takes the pool's Lease, which allows one size-changing job across all
// operators. It refuses if another job has it. The Lease is kept until Unlock
// or the job's end.
func (j *Job) Lock(ctx context.Context, cluster Records, pool model.PoolRef) error {
	key := leaseKey{pool.Cluster.Server, model.PoolLease(pool.Name)}
	if j.run.leaseAt(key) != nil {
		return nil
	}
	var asked time.Time
	lease, err := Retry(ctx, j, func(ctx context.Context) (model.Lease, error) {
		asked = time.Now()
		return cluster.HoldLease(ctx, j.newLease(key.name))
	})
	if err != nil {
		return fmt.Errorf("taking the Lease on pool %s: %w", pool, err)
	}
	if lease.Job != j.ID() {
		return poolTaken(pool, lease)
	}
	j.keep(key, &heldLease{job: j, cluster: cluster, lease: lease, exclusive: true, renewed: asked})
	return nil
}

// TakePool binds the job to the pool's cluster and locks the pool. Most jobs that change a pool's size open with it.
func (j *Job) TakePool(ctx context.Context, pool model.PoolRef) (Cluster, error) {
	cluster, err := j.Bind(ctx, pool.Cluster)
	if err != nil {
		return nil, err
	}
	return cluster, j.Lock(ctx, cluster, pool)
}

// Unlock gives a pool up before the job's end.
func (j *Job) Unlock(pool model.PoolRef) {
	j.run.dropLease(leaseKey{pool.Cluster.Server, model.PoolLease(pool.Name)}, true)
}

// Announce shows other operators that this job, which locks no pool, is at work
// in the cluster and that its marks are in use. The job runs even if it may not.
func (j *Job) Announce(ctx context.Context, cluster Records, ref model.ClusterRef) {
	key := leaseKey{ref.Server, model.JobLease(j.ID())}
	if j.run.leaseAt(key) != nil {
		return
	}
	lease := j.newLease(key.name)
	if _, err := cluster.HoldLease(ctx, lease); model.ClassOf(err) == model.FaultForbidden {
		j.Logf("other operators will not see this job: %v", err)
		return
	}
	j.keep(key, &heldLease{job: j, cluster: cluster, lease: lease})
}

func poolTaken(pool model.PoolRef, lease model.Lease) error {
	return Refuse("pool "+pool.String(), "its Lease is held by "+lease.Holder(),
		fmt.Sprintf("wait for that job or have it cancelled; if its process has died, the Lease lapses within %s", model.Short(lease.Duration)))
}

func (j *Job) newLease(name string) model.Lease {
	now := time.Now()
	return model.Lease{
		Name: name, Job: j.ID(), Operator: j.Operator, Title: j.run.header.Plan.Title,
		Acquired: now, Renewed: now, Duration: leaseDuration,
	}
}

func (j *Job) keep(key leaseKey, held *heldLease) {
	ctx, stop := context.WithCancel(j.run.ctx)
	held.stop, held.stopped = stop, make(chan struct{})
	j.run.mu.Lock()
	j.run.leases[key] = held
	j.run.mu.Unlock()
	go j.run.protect(func() { held.renew(ctx) })
}

func (h *heldLease) renew(ctx context.Context) {
	defer close(h.stopped)
	job, cause := h.job, "lease "+h.lease.Name
	defer job.Release(cause)
	for Sleep(ctx, leaseRenewal) == nil {
		wanted := h.lease
		wanted.Renewed = time.Now()
		lease, err := h.cluster.HoldLease(ctx, wanted)
		switch {
		case ctx.Err() != nil || !h.exclusive:
		case err == nil && lease.Job != wanted.Job:
			job.run.abort(fmt.Errorf("%w: %s has it now; resume this job once that one has ended", ErrLeaseLost, lease.Holder()))
			return
		case err == nil && lease.Acquired.Sub(h.lease.Acquired) >= time.Second: // the server rounds the time
			// The renewal took the Lease afresh, so another job may have come, changed the pool and gone.
			job.run.abort(fmt.Errorf("%w: it was taken or deleted meanwhile; check the pool, then resume this job", ErrLeaseLost))
			return
		case err == nil:
			wasFresh := job.leasesFresh()
			job.run.mu.Lock()
			h.renewed = wanted.Renewed
			job.run.mu.Unlock()
			job.Release(cause)
			if !wasFresh {
				job.Wake()
			}
		case !job.leasesFresh():
			job.Hold(cause, Hold{Frozen: true, Reason: fmt.Sprintf("the pool's Lease cannot be renewed: %v", err)})
		}
	}
}

// leasesFresh goes by the wall clock, which unlike the monotonic one runs on while a laptop sleeps.
func (j *Job) leasesFresh() bool {
	j.run.mu.Lock()
	defer j.run.mu.Unlock()
	for _, held := range j.run.leases {
		if held.exclusive && j.within(held.job.scope) && time.Since(held.renewed.Round(0)) > leaseTrust {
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
	if !release {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.ctx), releaseTimeout)
	defer cancel()
	if err := held.cluster.ReleaseLease(ctx, key.name, r.header.ID); err != nil {
		held.job.Logf("Lease %s was not released, and lapses in %s: %v", key.name, model.Short(leaseDuration), err)
	}
}
