package sweep

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/orphan"
	"github.com/fleettui/fleettui/ops"
)

// pass is one round of deletes. The plan is the first, and --every adds more.
type pass struct {
	Number  int       `json:"number"`
	Began   time.Time `json:"began"`
	Targets []target  `json:"targets"`
}

// passes holds the latest pass after the first.
const passes ops.Fact[pass] = "pass"

func currentPass(job *ops.Job, s spec) pass {
	if latest, ok := passes.Get(job, "latest"); ok {
		return latest
	}
	return pass{Number: 1, Began: job.Began(), Targets: s.Targets}
}

// key names a target of this pass in the journal's facts.
func (p pass) key(id model.ID) string { return strconv.Itoa(p.Number) + " " + string(id.Key()) }

func run(ctx context.Context, job *ops.Job, s spec) error {
	if err := job.NeedAzure(); err != nil {
		return err
	}
	for current := currentPass(job, s); ; {
		failures, err := newSweeper(job, s, current).sweep(ctx)
		summary := publish(job, s, current)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil && (s.Every == 0 || model.FaultOf(err) == nil):
			return err
		case err != nil:
			job.Logf("pass %d stopped early: %v", current.Number, err)
		case s.Every == 0 && len(failures) > 0:
			return fmt.Errorf("%s; %s: %s", summary, failures[0].label(), failures[0].Reason)
		case s.Every == 0:
			return nil
		}
		if current, err = nextPass(ctx, job, s, current); err != nil {
			return err
		}
	}
}

// nextPass waits for the interval and surveys again. It takes only proven orphans.
func nextPass(ctx context.Context, job *ops.Job, s spec, last pass) (pass, error) {
	due := last.Began.Add(s.Every)
	job.Hold("next pass", ops.Hold{Reason: "waiting for the next pass", Until: due})
	if err := ops.Sleep(ctx, time.Until(due)); err != nil {
		return last, err
	}
	job.Release("next pass")

	next := pass{Number: last.Number + 1, Began: time.Now()}
	s.Sites = currentSites(job.Fleet.Snapshot(), s.Sites)
	findings, err := newSurveyor(job.Env, s.scope, search).survey(ctx)
	if err != nil {
		return last, err
	}
	next.Targets = choose(findings, func(f finding) bool { return f.Verdict == model.VerdictOrphan }).targets(ctx, job.Env)

	job.Release("bound")
	job.Release("unknown")
	if excess := s.excess(next.Targets); len(excess) > 0 {
		job.Hold("bound", ops.Hold{Reason: "this pass deletes nothing: " + excess[0].String()})
		job.Logf("pass %d deletes nothing: %s", next.Number, excess[0])
		next.Targets = nil
	}
	if i := slices.IndexFunc(findings, func(f finding) bool { return f.Failure != "" }); i >= 0 {
		job.Hold("unknown", ops.Hold{Reason: findings[i].Failure})
	}
	if len(next.Targets) == 0 && len(last.Targets) == 0 {
		next.Number = last.Number // an idle job's journal does not grow
		return next, nil
	}
	return next, passes.Set(job, "latest", next)
}

// currentSites follows the size and lockdown of the clusters. What counts as proof stays as it was confirmed.
func currentSites(snapshot *model.Snapshot, sites []orphan.Site) []orphan.Site {
	sites = slices.Clone(sites)
	for i, site := range sites {
		if cluster := snapshot.Cluster(site.Cluster.Name); cluster != nil && cluster.ClusterRef == site.Cluster {
			now := orphan.SiteOf(cluster)
			sites[i].VMs, sites[i].Lockdown, sites[i].ReadOnly = now.VMs, now.Lockdown, now.ReadOnly
		}
	}
	return sites
}

// stop ends a cancelled sweep. Nothing can be taken back, and it has left no mark.
func stop(_ context.Context, job *ops.Job, s spec) error {
	publish(job, s, currentPass(job, s))
	return nil
}
