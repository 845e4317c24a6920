// Package workload reads, on demand, which pods wait for a node and which PodDisruptionBudgets would hold a drain.
package workload

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/pending"
	"github.com/fleettui/fleettui/ops"
)

const (
	parallelClusters = 16
	// readLimit bounds one cluster's rows, and detailLimit each read that only adds a cause.
	readLimit   = 2 * time.Minute
	detailLimit = 10 * time.Second
	// keepDetails is how long such a read, or its failure, serves.
	keepDetails = time.Minute

	feedPending model.Feed = "pending"
)

// Reader is safe for concurrent use. Its methods block.
type Reader struct {
	Env *ops.Env

	volumes recent[string, []*model.Volume] // by context
	sizes   recent[model.Region, []model.Size]
}

// Answer is rows, with the state of what they were read from.
type Answer[R any] struct {
	Rows []R
	// Sources must all be live for the rows to be whole. Details only explain the rows.
	Sources, Details []model.Source
}

// Unread lists the sources and details that are in trouble.
func (a Answer[R]) Unread() []model.Source {
	return slices.DeleteFunc(slices.Concat(a.Sources, a.Details), func(s model.Source) bool { return !s.Troubled() })
}

func sourceAfter(origin string, feed model.Feed, err error) model.Source {
	source := model.Source{Context: origin, Feed: feed, State: model.StateAfter(err), Updated: time.Now()}
	if errors.Is(err, context.DeadlineExceeded) {
		source.Error = "it did not answer in time"
	} else if err != nil {
		source.Error = model.Clean(err.Error())
	}
	return source
}

// eachCluster joins the answers of the clusters. One that is down is not asked, so that it holds up no other.
func eachCluster[R any](ctx context.Context, clusters []*model.Cluster, feed model.Feed, read func(context.Context, *model.Cluster) Answer[R]) (all Answer[R]) {
	ctx, cancel := context.WithTimeout(ctx, readLimit)
	defer cancel()
	answers := make([]Answer[R], len(clusters))
	var reads errgroup.Group
	reads.SetLimit(parallelClusters)
	for i, cluster := range clusters {
		switch nodes := cluster.Source(model.FeedNodes); {
		case cluster.Context == "":
			answers[i].Details = []model.Source{{Context: cluster.Name, Feed: feed, State: "off", Error: "no kubeconfig context leads to the cluster"}}
		case nodes.Troubled() && nodes.State != model.SourceForbidden:
			answers[i].Sources = []model.Source{{Context: cluster.Context, Feed: feed, State: nodes.State, Error: nodes.Error}}
		default:
			reads.Go(func() error {
				answers[i] = read(ctx, cluster)
				return nil
			})
		}
	}
	_ = reads.Wait() // failures are in the sources
	for _, a := range answers {
		all.Rows, all.Sources, all.Details = append(all.Rows, a.Rows...), append(all.Sources, a.Sources...), append(all.Details, a.Details...)
	}
	return all
}

// Pending groups the clusters' unscheduled pods.
func (r *Reader) Pending(ctx context.Context, fleet *model.Snapshot, clusters []*model.Cluster) Answer[*pending.Group] {
	return eachCluster(ctx, clusters, feedPending, func(ctx context.Context, view *model.Cluster) (a Answer[*pending.Group]) {
		e := pending.Evidence{Now: time.Now(), Fleet: fleet, Cluster: view, Sizes: map[model.Region][]model.Size{}}
		cluster, err := r.Env.Cluster(view.ClusterRef)
		if err == nil {
			e.Pods, err = cluster.PendingPods(ctx)
		}
		if a.Sources = []model.Source{sourceAfter(view.Context, feedPending, err)}; len(e.Pods) == 0 {
			return a
		}
		a.Details = fleet.AutoscalerTrouble(view, e.Now)
		if slices.ContainsFunc(e.Pods, func(pod *model.PendingPod) bool { return len(pod.Claims) > 0 }) {
			volumes, err := r.volumes.get(ctx, view.Context, cluster.ListVolumes)
			if a.Details = append(a.Details, sourceAfter(view.Context, "volumes", err)); err == nil {
				e.Volumes = byClaim(volumes)
			}
		}
		for _, region := range e.TightRegions() { // it names none unless Azure has given quotas
			e.Sizes[region], err = r.sizes.get(ctx, region, func(ctx context.Context) ([]model.Size, error) { return r.Env.Cloud.Sizes(ctx, region) })
			if err != nil {
				a.Details = append(a.Details, sourceAfter("", "sizes", err))
			}
		}
		a.Rows = pending.Groups(e)
		return a
	})
}

func byClaim(volumes []*model.Volume) map[string]*model.Volume {
	found := make(map[string]*model.Volume, len(volumes))
	for _, volume := range volumes {
		// A retained volume still names the claim that was since made again.
		if old := found[volume.Claim]; old == nil || volume.Created.After(old.Created) {
			found[volume.Claim] = volume
		}
	}
	return found
}

// recent keeps the outcome of a read for keepDetails.
type recent[K comparable, V any] struct{ reads sync.Map }

type outcome[V any] struct {
	value V
	err   error
	at    time.Time
}

func (r *recent[K, V]) get(ctx context.Context, key K, read func(context.Context) (V, error)) (V, error) {
	stored, _ := r.reads.Load(key)
	last, _ := stored.(outcome[V])
	if time.Since(last.at) > keepDetails {
		bounded, cancel := context.WithTimeout(ctx, detailLimit)
		defer cancel()
		last.value, last.err = read(bounded)
		if last.at = time.Now(); ctx.Err() == nil { // a caller that left says nothing of the source
			r.reads.Store(key, last)
		}
	}
	return last.value, last.err
}
