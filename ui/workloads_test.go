package ui

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/pending"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/workload"
)

// fakeWorkloads has a budget that waits on a pending pod, unless its source has failed.
type fakeWorkloads struct{ failure error }

func (w *fakeWorkloads) sources() []model.Source {
	return []model.Source{{Context: "prod", Feed: "pending", State: model.StateAfter(w.failure)}}
}

func (w *fakeWorkloads) Pending(context.Context, *model.Snapshot, []*model.Cluster) workload.Answer[*pending.Group] {
	answer := workload.Answer[*pending.Group]{Sources: w.sources()}
	if w.failure == nil {
		answer.Rows = []*pending.Group{{
			Name: "kafka", Namespace: "data", Cluster: "prod", Kind: "StatefulSet", Count: 1, Pods: []string{"kafka-1"}, Since: time.Now(), Reason: "Insufficient cpu",
			Cause: &pending.Cause{Text: "Pool data is at its maximum.", Remedy: "Raise it."},
		}}
	}
	return answer
}

func (w *fakeWorkloads) Budgets(context.Context, []*model.Cluster) workload.Answer[*workload.Budget] {
	return workload.Answer[*workload.Budget]{Sources: w.sources(), Rows: []*workload.Budget{{
		Name: "kafka", Namespace: "data", Cluster: "prod", Drain: model.Known(workload.Waits), Reason: "1 of 2 healthy", HeldBy: []string{"kafka-1"},
		Pods: []*workload.Pod{{Name: "kafka-1", Namespace: "data", Cluster: "prod", State: "Pending", Holds: true}},
	}}}
}

func (w *fakeWorkloads) Stage(_ context.Context, _ *model.Snapshot, job ops.Status) []ops.ClusterHealth {
	time.Sleep(time.Second)
	return model.Map(job.EndedStage(), func(ref model.ClusterRef) ops.ClusterHealth {
		return ops.ClusterHealth{Cluster: ref.Name, Nodes: model.Known(3), NotReady: []string{"web-1"}, Pending: model.Known(2), Problems: []string{"web-1: its disk is full"}}
	})
}

func TestEnterLeadsFromABlockedJobToWhyItsPodIsPending(t *testing.T) {
	story(t, nil, func(c *console) {
		c.editJobs(func(l *ops.Listing) {
			l.Jobs = []ops.Status{{
				ID: "j1", Title: "drain apps-1", State: ops.StateRunning, Owned: true, Plan: &ops.Plan{Clusters: []model.ClusterRef{{Name: "prod"}}},
				Progress: ops.Progress{Steps: []ops.Step{{Parent: "apps-1", Target: "data/kafka-0", State: ops.StepBlocked, Detail: "waits", Budget: "data/kafka"}}},
			}}
		})
		c.press("2", "/", "kind=job", "enter")
		c.sees("drain apps-1 is blocked")
		c.press("enter")
		c.sees("It waits on PDB data/kafka")
		c.press("enter")
		c.sees("PDB data/kafka", "1 of 2 healthy", "Pending")
		c.press("enter")
		c.sees("pod data/kafka-1", "Cause   Pool data is at its maximum.", "Remedy  Raise it.")
	})
}

func TestTheViewsOfPendingPodsAndBudgets(t *testing.T) {
	story(t, nil, func(c *console) {
		c.press("P")
		c.sees("kafka", "Insufficient cpu", "at its maximum")
		c.press(":", "pdb", "enter")
		c.sees("PDBs", "waits", "kafka-1")
	})
	story(t, func(s *setup) { s.Workloads = &fakeWorkloads{failure: context.DeadlineExceeded} }, func(c *console) {
		c.press("P")
		c.sees("Not read: prod/pending", "rows may be missing")
	})
}

// azureOnlyWorkloads finds no pending pod, and like the real reader does not ask a cluster with no context.
type azureOnlyWorkloads struct{ fakeWorkloads }

func (w *azureOnlyWorkloads) Pending(_ context.Context, _ *model.Snapshot, clusters []*model.Cluster) workload.Answer[*pending.Group] {
	answer := workload.Answer[*pending.Group]{Sources: w.sources()}
	for _, cluster := range clusters {
		if cluster.Context == "" {
			answer.Details = append(answer.Details, model.Source{Context: cluster.Name, Feed: "pending", State: "off", Error: "it has no context"})
		}
	}
	return answer
}

func TestClustersSeenFromAzureAloneAreSaidOnceAndNotCalledWell(t *testing.T) {
	story(t, func(s *setup) {
		s.Workloads = &azureOnlyWorkloads{}
		for n := range 12 {
			far := testCluster(fmt.Sprint("far-", n))
			far.Context = ""
			s.fleet.Clusters = append(s.fleet.Clusters, far)
		}
	}, func(c *console) {
		c.press("P")
		c.sees("Not read: far-0/pending, far-1/pending and 10 more: it has no context", "rows may be missing")
		c.misses("Every pod has a node")
		c.press("D")
		c.sees("waits", "kafka-1") // they do not count as too many to judge
	})
}
