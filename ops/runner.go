package ops

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/journal"
)

const (
	// QuickAnswer is how long a job waits for a call that it can go on without.
	QuickAnswer = 2 * time.Second
	// missedRenewal is how long a Lease goes unrenewed before its process is taken to have stopped renewing it.
	missedRenewal = leaseRenewal + 2*time.Second
)

// thisHost tells machines apart. Clones share a host name, but not Linux's boot ID.
var thisHost = sync.OnceValue(func() string {
	name, _ := os.Hostname()
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(name + " " + string(boot))
})

// host is thisHost, but pods that share a node's name cannot see each other's locks.
func (e *Engine) host() string {
	if e.env.Pod != "" {
		return "pod " + e.env.Pod
	}
	return thisHost()
}

// checkOtherRun refuses if the Lease is that of another run of this job, which may still be at work.
func (r *run) checkOtherRun(ctx context.Context, cluster Records, lease model.Lease) error {
	if lease.Job != r.id || lease.Runner == r.runner || !lease.Live(time.Now()) ||
		lease.Runner.Host == r.runner.Host && r.engine.store.Released(lease.Runner.Folder, r.id) {
		return nil
	}
	if lease.Runner.ID == "" {
		// Older versions name no run, so only a renewal shows that one is alive.
		if err := r.root.Wait(ctx, min(time.Until(lease.Renewed.Add(missedRenewal)), missedRenewal),
			"an earlier run of this job holds the Lease, and may still renew it"); err != nil {
			return err
		}
		if now, err := cluster.ReadLease(ctx, lease.Name); err != nil || !now.Renewed.After(lease.Renewed) {
			return err
		}
	}
	return alreadyRunning(lease)
}

func alreadyRunning(lease model.Lease) error {
	where := ""
	if lease.Runner.Folder != "" {
		where = ", from the state directory " + journal.FileStore(lease.Runner.Folder).StateDir()
	}
	return Refuse("job "+lease.Job, model.Clean("it is already being run by "+lease.Operator+where),
		fmt.Sprintf("to take it over, first run: fleettui job handover %s; if that process has died, its Lease lapses within %s", lease.Job, model.Short(lease.Duration)))
}

// checkSoleRunner refuses a second run of the job before it adds to the journal.
// A cluster that does not answer at once is asked again when the job takes its Lease there.
func (r *run) checkSoleRunner(ctx context.Context) error {
	var asking errgroup.Group
	for _, ref := range r.plan.Clusters {
		if cluster, err := r.root.Cluster(ref); err == nil {
			asking.Go(Safely(func() error { return r.checkLeases(ctx, cluster) }))
		}
	}
	return cmp.Or(asking.Wait(), context.Cause(ctx))
}

func (r *run) checkLeases(ctx context.Context, cluster Records) error {
	quick, cancel := context.WithTimeout(ctx, QuickAnswer)
	defer cancel()
	leases, _ := cluster.ListLeases(quick)
	for _, lease := range leases {
		if err := r.checkOtherRun(ctx, cluster, lease); IsRefusal(err) {
			return err
		}
	}
	return nil
}

// announce takes the job's own Lease, unless a single pool's Lease covers the whole of the job.
func (r *run) announce(ctx context.Context) error {
	if len(r.pools) == 1 && !r.plan.Standing {
		return nil
	}
	for _, ref := range r.plan.Clusters {
		if cluster, err := r.root.Cluster(ref); err == nil && !r.root.AzureOnly(ref) {
			return r.root.Announce(ctx, cluster, ref)
		}
	}
	return nil
}

// AzureOnly reports whether the plan was made without the cluster's API server.
func (j *Job) AzureOnly(ref model.ClusterRef) bool { return slices.Contains(j.run.plan.AzureOnly, ref) }

// stayVisible gives a shared job that holds no Lease its own, since that is how colleagues know that it has a runner.
func (r *run) stayVisible(ctx context.Context) {
	for bare := false; Sleep(ctx, QuickAnswer) == nil; {
		r.mu.Lock()
		was := bare
		bare = len(r.leases) == 0
		r.mu.Unlock()
		if !was || !bare || !r.sharing.Current() || noLeaseFact.Has(r.root, r.sharing.home.Name) {
			continue
		}
		if cluster, err := r.root.Cluster(r.sharing.home); err == nil {
			_ = r.root.Announce(ctx, cluster, r.sharing.home) // a rival fences this run through the journal
		}
	}
}
