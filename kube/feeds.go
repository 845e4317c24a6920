package kube

import (
	"cmp"
	"context"

	"github.com/fleettui/fleettui/kube/watch"
	"github.com/fleettui/fleettui/model"
)

// feeds holds a cluster's watches. Pods, pending pods and attachments stop when their last holder leaves, and the rest run until Close.
type feeds struct {
	*watch.Group
	nodes, budgets, nodeClaims, pods, attachments *watch.Watch
	pending, autoscaler                           *watch.Watch
	records                                       []*watch.Watch
}

func newFeeds(c *Cluster) feeds {
	setSource := func(source model.Source) {
		source.Context = c.context
		c.sink.SetSource(source)
	}
	return feeds{
		Group:       watch.NewGroup(c.api, setSource, c.cache.subscribers.Wake),
		nodes:       &watch.Watch{Feed: model.FeedNodes, New: c.nodeReflector},
		budgets:     &watch.Watch{Feed: model.FeedBudgets, New: c.budgetReflector},
		nodeClaims:  &watch.Watch{Feed: model.FeedClaims, New: c.nodeClaimReflector},
		records:     c.recordWatches(),
		autoscaler:  &watch.Watch{Feed: model.FeedAutoscaler, New: c.autoscalerReflector},
		pending:     &watch.Watch{New: c.pendingReflector, Stopped: func() { c.cache.setPending(nil) }},
		attachments: &watch.Watch{New: c.attachmentReflector, Stopped: c.cache.forgetAttachments},
		pods: &watch.Watch{Feed: model.FeedPods, New: c.podReflector, Stopped: func() {
			c.cache.forgetPods()
			c.sink.StopPods(c.context)
		}},
	}
}

// Follow watches nodes, budgets, NodeClaims, Leases and goal records until Close. Further calls do nothing.
func (c *Cluster) Follow() {
	f := c.feeds
	f.Hold(append([]*watch.Watch{f.nodes, f.budgets, f.nodeClaims}, f.records...)...)
}

// HoldPods keeps pods watched until shortly after every holder has called its release.
func (c *Cluster) HoldPods() (release func()) {
	f := c.feeds
	f.Hold(f.nodes, f.budgets)
	return f.Hold(f.pods)
}

// Watch keeps nodes, pods, budgets and volume attachments watched until ctx ends. It returns
// once they are synced, or with the fault that prevents it. The channel holds a value
// whenever something has changed since it was last emptied.
func (c *Cluster) Watch(ctx context.Context) (<-chan struct{}, error) {
	f := c.feeds
	changes, unsubscribe := c.cache.subscribers.Add()
	f.Hold(f.nodes, f.budgets)
	releaseWatches := f.Hold(f.pods, f.attachments)
	release := func() {
		unsubscribe()
		releaseWatches()
	}
	if err := f.awaitSync(ctx, changes, f.nodes, f.budgets, f.pods, f.attachments); err != nil {
		release()
		return nil, err
	}
	context.AfterFunc(ctx, release)
	return changes, nil
}

// WatchNodes keeps nodes and budgets watched until Close. It returns once they are synced, or with the fault that prevents it.
func (c *Cluster) WatchNodes(ctx context.Context) error {
	f := c.feeds
	changes, unsubscribe := c.cache.subscribers.Add()
	defer unsubscribe()
	f.Hold(f.nodes, f.budgets)
	return f.awaitSync(ctx, changes, f.nodes, f.budgets)
}

// PodsWatched reports whether the pods are synced already, so that Watch has none to list.
func (c *Cluster) PodsWatched() bool { return c.feeds.Status(c.feeds.pods).Live }

// awaitSync waits until the watches are live, or one fails. A job can do without the attachments.
func (f feeds) awaitSync(ctx context.Context, changes <-chan struct{}, watches ...*watch.Watch) error {
	// An earlier failure says nothing of now, so each watch gets a fresh try.
	failuresBefore := map[*watch.Watch]int{}
	for _, w := range watches {
		failuresBefore[w] = f.RetryNow(w)
	}
	for {
		synced := true
		for _, w := range watches {
			switch status := f.Status(w); {
			case status.Live:
			case status.Fault == nil || status.Failures == failuresBefore[w]:
				synced = false
			case w != f.attachments:
				return status.Fault
			}
		}
		if synced {
			return nil
		}
		select {
		case <-changes:
		case <-ctx.Done():
			return ctx.Err()
		case <-f.Done():
			return context.Canceled
		}
	}
}

// attachmentsFault is nil while the cached attachments can be relied on.
func (f feeds) attachmentsFault() error {
	if status := f.Status(f.attachments); status.Live || status.Fault != nil {
		return status.Fault
	}
	return &model.Fault{Class: model.FaultTransient, Message: "volume attachments are not synced"}
}

// WatchFault is why the cached nodes, pods or budgets have stopped following the cluster while a Watch is held, or nil.
func (c *Cluster) WatchFault() error {
	if f := c.feeds; c.cache.subscribers.Any() {
		return cmp.Or(f.Status(f.nodes).Fault, f.Status(f.pods).Fault, f.Status(f.budgets).Fault)
	}
	return nil
}
