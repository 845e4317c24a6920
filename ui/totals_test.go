package ui

import (
	"slices"
	"testing"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/modeltest"
	"github.com/fleettui/fleettui/ops"
)

func TestTheHeaderSaysWhenItsCountsMayBeTooLow(t *testing.T) {
	story(t, nil, func(c *console) {
		c.resize(200, 50)
		c.misses("+? problems")

		syncing := *testFleet()
		syncing.Sources = append(slices.Clone(syncing.Sources), model.Source{Feed: model.FeedClusters, State: model.SourceSyncing})
		c.setFleet(&syncing)
		c.sees(" machines +?", "+? problems")

		c.setFleet(&model.Snapshot{})
		c.sees("? machines")
		c.misses("0 machines")
	})
}

func TestAJobWithAHeldTargetEndsAsPartlyDone(t *testing.T) {
	job := ops.Status{ID: "upgrade-1", Kind: "upgrade", Title: "upgrade prod/apps", State: ops.StateRunning, Owned: true, Plan: &ops.Plan{}}
	story(t, func(s *setup) { s.jobs.Jobs = []ops.Status{job} }, func(c *console) {
		job.State, job.Owned, job.Error = ops.StateFailed, false, "partly done: 1 upgraded, 1 held"
		job.Progress = ops.Progress{Done: 1, Total: 2}
		job.Result = &ops.Result{Verb: "upgraded", Targets: []ops.TargetResult{
			{Name: "n1", Outcome: ops.Done}, {Name: "n2", Outcome: ops.Held, Reason: "skipped on request"},
		}}
		c.editJobs(func(l *ops.Listing) { l.Jobs[0] = job })
		c.sees("1/2", "1 upgraded, 1 held", "n2  held  skipped on request", "! upgrade prod/apps partly done")
		c.misses("failed", "succeeded")
	})
}

func TestAFreshSourceKeepsTheScreenStill(t *testing.T) {
	story(t, func(s *setup) { s.fleet = modeltest.Large(time.Now(), 1, 10).Store().Snapshot() }, func(c *console) {
		c.sees("azure live <5s", "kube live <5s")
		c.wait(4 * time.Second)
		c.sees("azure live <5s", "kube live <5s")
		c.wait(3 * time.Second)
		c.sees("azure live 6s", "kube live 6s")
	})
}
