package sweep

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/orphan"
	"github.com/fleettui/fleettui/ops"
)

// checksAtOnce bounds a cluster's targets that are between their re-read and their delete. Fewer would
// wait for the cluster's journal in small batches, and more would queue at the rate limit while their checks age.
const checksAtOnce = 20

// sweeper carries out one pass. Each target has a goroutine, so one that waits holds up no other.
type sweeper struct {
	job      *ops.Job
	spec     spec
	pass     pass
	siteRuns map[string]*siteRun
	ended    map[model.ID]chan struct{}
	listings sharedBy[listKey, listing]
	barred   sync.Map // why a group refuses deletes, which spares its other targets the same refusal

	mu       sync.Mutex
	done     int
	failures []result
}

// siteRun is what the targets of one cluster share.
type siteRun struct {
	job        *ops.Job // scoped, so that one cluster's freeze leaves the others at work
	site       orphan.Site
	reader     *referenceReader
	references *shared[*orphan.References]
	turns      chan struct{}

	refused time.Time // since when the read of the references has been forbidden
}

// readReferences takes a refusal for an outage at first: an API server that has
// just started forbids everything until it has loaded its roles.
func (c *siteRun) readReferences(ctx context.Context) (*orphan.References, error) {
	references, err := c.reader.read(ctx)
	if model.ClassOf(err) != model.FaultForbidden {
		c.refused = time.Time{}
		return references, err
	}
	if c.refused.IsZero() {
		c.refused = time.Now()
	}
	if time.Since(c.refused) < ops.FreezeAfter {
		return nil, &model.Fault{Class: model.FaultTransient, Message: err.Error()}
	}
	return nil, err
}

func newSweeper(job *ops.Job, s spec, current pass) *sweeper {
	w := &sweeper{
		job: job, spec: s, pass: current, siteRuns: map[string]*siteRun{}, ended: map[model.ID]chan struct{}{},
	}
	w.listings.read = func(ctx context.Context, at listKey) (listing, error) {
		return ops.Retry(ctx, job, func(ctx context.Context) (listing, error) { return list(ctx, job.Cloud, at) })
	}
	// A large group's list has many pages, so it is read less often.
	w.listings.rest = func(l listing) time.Duration {
		return 300*time.Millisecond + time.Duration(len(l.byKey))*time.Millisecond
	}
	for _, site := range s.Sites {
		c := &siteRun{job: job.Scope(site.Cluster.Name), site: site, turns: make(chan struct{}, checksAtOnce)}
		c.reader = &referenceReader{env: job.Env, site: site}
		c.references = newShared(c.readReferences)
		w.siteRuns[site.Cluster.Name] = c
	}
	for _, t := range current.Targets {
		w.siteRuns[t.Cluster].reader.concern(t.Kind, t.Name)
		w.ended[t.ID] = make(chan struct{})
	}
	return w
}

// sweep brings every target to an outcome, and returns those that could not be deleted.
func (w *sweeper) sweep(ctx context.Context) ([]result, error) {
	if len(w.pass.Targets) == 0 {
		return nil, nil
	}
	for _, c := range w.siteRuns {
		c.job.DropSteps("")
	}
	for _, t := range w.pass.Targets {
		w.siteRuns[t.Cluster].job.Step(ops.Step{Target: t.label(), Key: string(t.ID), State: ops.StepPending})
	}
	w.count(0)
	targets, ctx := errgroup.WithContext(ctx)
	for _, t := range w.pass.Targets {
		targets.Go(ops.Safely(func() error { return w.settle(ctx, t) }))
	}
	err := targets.Wait()
	return w.failures, err
}

func (w *sweeper) settle(ctx context.Context, t target) error {
	r, recorded := results.Get(w.job, w.pass.key(t.ID))
	if !recorded || !r.settled() {
		var err error
		if r, err = (&deletion{sweeper: w, siteRun: w.siteRuns[t.Cluster], target: t}).run(ctx); err != nil {
			return err
		}
		r.Time = time.Now()
		if err := results.Set(w.job, w.pass.key(t.ID), r); err != nil {
			return err
		}
	}
	if r.Outcome == outcomeDeleted || r.Outcome == outcomeGone {
		w.job.Fleet.Forget(t.ID)
	}
	w.siteRuns[t.Cluster].job.Step(r.step())
	if !r.settled() {
		w.mu.Lock()
		w.failures = append(w.failures, r)
		w.mu.Unlock()
	}
	w.count(1)
	close(w.ended[t.ID])
	return nil
}

// count keeps one tally for the pass, in place of each cluster's count of its steps.
func (w *sweeper) count(more int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.done += more
	w.job.Count(w.done, len(w.pass.Targets))
	for _, c := range w.siteRuns {
		c.job.Count(0, 0)
	}
}
