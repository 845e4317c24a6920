package app

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

const (
	// teamEvery is how often the console reads the jobs that run elsewhere, and teamListEvery how often it looks for more.
	teamEvery     = 2 * time.Second
	teamListEvery = time.Minute
	// teamHistory is how long the console shows a colleague's job that has ended.
	teamHistory = 24 * time.Hour
	// clustersLimit is how long a search for a job waits for Azure's list of clusters.
	clustersLimit = 20 * time.Second
)

// teamClusters lists the clusters in view whose jobs can be read.
func (a *App) teamClusters(ctx context.Context) (refs []model.ClusterRef) {
	if !a.keptLoaded.Load() && (len(a.options.Kubeconfig.Contexts()) > 0 || a.options.Config.Azure.DirectConnect) {
		ctx, cancel := context.WithTimeout(ctx, clustersLimit)
		defer cancel()
		a.readGraph(ctx, []model.Feed{model.FeedClusters})
	}
	for _, cluster := range a.Store.Snapshot().Clusters {
		if cluster.Context != "" {
			refs = append(refs, cluster.ClusterRef)
		}
	}
	return refs
}

// ReadTeam reads every operator's jobs from the clusters in view, for Engine.AllJobs.
func (a *App) ReadTeam(ctx context.Context) ([]model.Source, error) {
	sources := a.readTeam(ctx, a.teamClusters(ctx), time.Time{})
	if ctx.Err() != nil {
		return sources, context.Cause(ctx)
	}
	return append(sourcesOf(a.Store.Snapshot(), []model.Feed{model.FeedClusters}), sources...), a.checkView()
}

// ReadUnfinished is ReadTeam for the jobs that have not ended, in some clusters.
func (a *App) ReadUnfinished(ctx context.Context, clusters []model.ClusterRef) []model.Source {
	return a.readTeam(ctx, clusters, time.Now())
}

func (a *App) readTeam(ctx context.Context, clusters []model.ClusterRef, since time.Time) []model.Source {
	sources := a.Engine.ReadTeam(ctx, clusters, since)
	for _, ref := range clusters {
		a.Store.SetResumable(ref.Context, a.Engine.Resumable(ref.Context))
	}
	for _, job := range a.Engine.AllJobs().Jobs {
		a.readHome(ctx, job)
	}
	return sources
}

// readHome follows a pointer to a cluster that is out of view, if the kubeconfig has it.
func (a *App) readHome(ctx context.Context, job ops.Status) {
	if job.Home == nil {
		return
	}
	if context, found := a.contextFor(*job.Home); found {
		a.Engine.ReadJobIn(ctx, model.ClusterRef{Name: context.Name, Context: context.Name, Server: context.Server}, job.ID)
	}
}

// contextFor finds a colleague's cluster in this kubeconfig, by its address or by the addresses that AKS gives for it.
func (a *App) contextFor(theirs model.ClusterRef) (model.Context, bool) {
	var hosts []string
	for _, aks := range a.Store.Resources().Clusters {
		if aks.ID.Is(theirs.ID) {
			hosts = aks.Hosts
		}
	}
	for _, context := range a.options.Kubeconfig.Contexts() {
		server, err := url.Parse(context.Server)
		if err == nil && context.Server != "" && (model.ServerKey(context.Server) == model.ServerKey(theirs.Server) || slices.Contains(hosts, strings.ToLower(server.Hostname()))) {
			return context, true
		}
	}
	return model.Context{}, false
}

// WiderView lists contexts that would bring all of a colleague's job into view. It is nil if the job is in view, or if the kubeconfig lacks some.
func (a *App) WiderView(job ops.Status) (contexts []string) {
	inView, wider := a.Store.Snapshot().Clusters, false
	for _, ref := range job.Plan.Clusters {
		at := slices.IndexFunc(inView, func(c *model.Cluster) bool {
			return c.Context != "" && !c.Direct() && (ref.ID.Is(c.ID) || model.ServerKey(c.Server) == model.ServerKey(ref.Server))
		})
		if at >= 0 {
			contexts = append(contexts, inView[at].Context)
		} else if context, found := a.contextFor(ref); found {
			contexts, wider = append(contexts, context.Name), true
		} else {
			return nil
		}
	}
	if !wider || len(contexts) == 1 {
		return nil
	}
	return contexts
}

// FindJob is Engine.Status for a command. It looks in the clusters for a job that is not here, or that may have gone on elsewhere.
func (a *App) FindJob(ctx context.Context, id string) (ops.Status, error) {
	status, err := a.Engine.Status(id)
	switch {
	case err == nil && status.Foreign:
		return a.Engine.RereadShared(ctx, status.ID)
	case err == nil && (status.Remote || !status.Owned && !status.State.Final()):
		a.reconnect(status.Plan)
		a.Engine.CatchUp(ctx, status.ID)
		return a.Engine.Status(status.ID)
	case !errors.Is(err, ops.ErrNoJob):
		return status, err
	}
	sources := a.Engine.ReadTeamJob(ctx, a.teamClusters(ctx), id)
	if status, err = a.Engine.Status(id); err == nil {
		a.readHome(ctx, status)
		return a.Engine.Status(status.ID)
	}
	if ctx.Err() != nil {
		return status, context.Cause(ctx)
	}
	if at := slices.IndexFunc(sources, model.Source.Troubled); at >= 0 && errors.Is(err, ops.ErrNoJob) {
		err = fmt.Errorf("%w\nThe jobs of context %s were not read: %s", err, sources[at].Context, sources[at].Error)
	}
	return status, err
}

// planTakeOver reads the clusters that a colleague's job may be in, and plans to take it over.
func (a *App) planTakeOver(ctx context.Context, request ops.TakeOver) (*ops.Plan, error) {
	status, err := a.FindJob(ctx, request.ID)
	if err != nil {
		return nil, err
	}
	if request.ID = status.ID; status.Owned || status.State.Final() || status.Home != nil {
		if plan, err := a.Engine.PlanRelay(ctx, request); plan != nil || err != nil {
			return plan, err
		}
	}
	ours := func(cluster *model.Cluster) bool {
		return slices.Contains(a.Engine.Resumable(cluster.Context), status.ID)
	}
	a.loadClusters(ctx, ours, status)
	return a.Engine.Plan(ctx, request)
}

// loadClusters reads what ties resources to a job's clusters. It asks ARM only about the job's own pools.
func (a *App) loadClusters(ctx context.Context, ours func(*model.Cluster) bool, status ops.Status) {
	job, _ := a.Engine.Definitions().Find(status.Kind) // the engine refuses a kind that it lacks
	names := a.Engine.PoolsNamed(status)
	a.follow(ours)
	reading := a.newGraphRead(job.Feeds, ours)
	reading.first(ctx)
	a.await(ctx, loadLimit, allAnswered(ours, job.Feeds))
	reading.widen(ctx)
	a.readDirect(ctx, job.Feeds, reading.scope, func() (pools []*model.Pool) {
		for _, cluster := range a.Store.Snapshot().Clusters {
			if ours(cluster) {
				pools = append(pools, cluster.Pools...)
			}
		}
		return slices.DeleteFunc(pools, func(pool *model.Pool) bool { return !model.ContainsFold(names, pool.Name) })
	})
}

// followTeam keeps colleagues' jobs current for the console. It lists a cluster's again when a Lease there comes or goes.
func (a *App) followTeam(ctx context.Context) {
	type listed struct {
		holders string
		at      time.Time
	}
	last := map[string]listed{}
	for ops.Sleep(ctx, teamEvery) == nil {
		var due []model.ClusterRef
		for _, cluster := range a.Store.Snapshot().Clusters {
			now := listed{at: time.Now()}
			for _, lease := range cluster.Leases {
				if lease.Live(now.at) {
					now.holders += lease.Job + " " + lease.Runner.ID + " "
				}
			}
			before := last[cluster.Context]
			if cluster.Source(model.FeedNodes).State == model.SourceLive && (before.holders != now.holders || now.at.Sub(before.at) > teamListEvery) {
				due, last[cluster.Context] = append(due, cluster.ClusterRef), now
			}
		}
		if len(due) > 0 {
			a.readTeam(ctx, due, time.Now().Add(-teamHistory))
		}
		for _, job := range a.Engine.AllJobs().Jobs {
			// A run records its end just after it has given up its Leases.
			if job.Remote && job.Home == nil && (job.Owned || job.AwaitsPod || job.State == ops.StateInterrupted && len(due) > 0) {
				_, _ = a.Engine.RereadShared(ctx, job.ID) // the cluster's sources show an outage
			}
		}
	}
}
