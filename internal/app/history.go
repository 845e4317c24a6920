package app

import (
	"context"
	"slices"
	"time"

	"github.com/fleettui/fleettui/azure/graph"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/describe"
	"github.com/fleettui/fleettui/ops/workload"
)

// History returns a new reader of the sources that are read on demand.
func (a *App) History() *describe.Reader {
	reader := &describe.Reader{Cluster: a.Engine.Env().Cluster, Jobs: a.Engine.Jobs}
	if a.Azure != nil {
		reader.Cloud = a.Azure
	}
	return reader
}

// AwaitHealth reads Resource Health again if a load did not get it in time, as when earlier commands have used up
// Resource Graph's quota. To describe it is evidence and not detail, so it is worth the wait.
func (a *App) AwaitHealth(ctx context.Context) {
	const limit = 15 * time.Second
	if slices.ContainsFunc(a.Store.Snapshot().Details, func(s model.Source) bool {
		return s.Feed == model.FeedHealth && s.State != model.SourceLive && s.State != model.SourceForbidden
	}) {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		a.read(ctx, []model.Feed{model.FeedHealth}, graph.Options{})
	}
}

// Workloads returns the reader of pending pods and budgets.
func (a *App) Workloads() *workload.Reader {
	a.reading.Do(func() { a.workloads.Env = a.Engine.Env() })
	return &a.workloads
}
