package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/model/pending"
	"github.com/fleettui/fleettui/ops/present"
	"github.com/fleettui/fleettui/ops/workload"
)

// readProblems adds the blocked jobs that are known to the fleet's problems.
// detailRetry outlasts two of Resource Graph's quota windows, which other commands may have spent.
const detailRetry = 12 * time.Second

// readProblems says which details it lacks, since some problems rest on them. For --expect-none it asks for those once more.
func readProblems(ctx context.Context, s *session) ([]*diagnose.Problem, []model.Source, error) {
	problems, sources, err := fromFleet(model.ProblemFeeds, s.problemsOf)(ctx, s)
	if err != nil {
		return problems, sources, err
	}
	unread := func() []model.Source {
		return slices.DeleteFunc(slices.Clone(s.app.Store.Snapshot().Details), func(source model.Source) bool {
			return !source.Troubled() || !slices.Contains(model.ProblemFeeds, source.Feed)
		})
	}
	if lacking := unread(); s.expectNone && len(lacking) > 0 {
		limited, cancel := context.WithTimeout(ctx, detailRetry)
		defer cancel()
		var feeds []model.Feed
		for _, source := range lacking {
			feeds = model.AppendNew(feeds, source.Feed)
		}
		s.app.LoadDetails(limited, feeds...)
		problems = s.problemsOf(s.app.Store.Snapshot())
	}
	s.setDetails(unread())
	return problems, sources, nil
}

func (s *session) problemsOf(fleet *model.Snapshot) []*diagnose.Problem {
	return diagnose.With(diagnose.Problems(fleet), present.JobProblems(fleet, s.app.Engine.AllJobs()))
}

func readPending(ctx context.Context, s *session) ([]*pending.Group, []model.Source, error) {
	return fromClusters(ctx, s, model.PendingFeeds, func(fleet *model.Snapshot) workload.Answer[*pending.Group] {
		return s.app.Workloads().Pending(ctx, fleet, fleet.Clusters)
	})
}

func readBudgets(ctx context.Context, s *session) ([]*workload.Budget, []model.Source, error) {
	return fromClusters(ctx, s, model.BudgetFeeds, func(fleet *model.Snapshot) workload.Answer[*workload.Budget] {
		answer := s.app.Workloads().Budgets(ctx, fleet.Clusters)
		workload.SortBudgets(answer.Rows)
		return answer
	})
}

// fromClusters loads the feeds, then asks the clusters. Of the feeds, only the list of clusters decides whether the rows are whole.
func fromClusters[R any](ctx context.Context, s *session, feeds []model.Feed, read func(*model.Snapshot) workload.Answer[R]) ([]R, []model.Source, error) {
	if err := s.needFleet(); err != nil {
		return nil, nil, err
	}
	loaded, err := s.app.Load(ctx, feeds...)
	if err != nil {
		return nil, loaded, err
	}
	answer := read(s.app.Store.Snapshot())
	for _, source := range loaded {
		switch {
		case slices.ContainsFunc(answer.Sources, func(own model.Source) bool { return own.Name() == source.Name() }):
		case source.Feed == model.FeedClusters || source.Feed == model.FeedNodes:
			answer.Sources = append(answer.Sources, source)
		default:
			answer.Details = append(answer.Details, source)
		}
	}
	s.setDetails(answer.Details)
	return answer.Rows, answer.Sources, context.Cause(ctx)
}

// setDetails keeps the sources that only explain a list's rows, and tells once of each that is in trouble.
func (s *session) setDetails(details []model.Source) {
	fresh := slices.DeleteFunc(slices.Clone(details), func(now model.Source) bool {
		return !now.Troubled() || slices.ContainsFunc(s.details, func(old model.Source) bool { return old.Name() == now.Name() && old.State == now.State })
	})
	if err := sourcesError(fresh); err != nil {
		for line := range strings.Lines(err.Error()) {
			s.notef("Not read: %s", strings.TrimSpace(line))
		}
	}
	s.details = details
}

// allDetails adds the store's details to those of the list.
func (s *session) allDetails() []model.Source {
	return slices.Concat(s.details, slices.DeleteFunc(slices.Clone(s.app.Store.Snapshot().Details), func(stored model.Source) bool {
		return slices.ContainsFunc(s.details, func(own model.Source) bool { return own.Name() == stored.Name() })
	}))
}
