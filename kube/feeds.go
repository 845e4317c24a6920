package kube

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/fleettui/fleettui/model"
)

// linger keeps a watch open after its last user leaves, since a job follows its
// plan, and a user comes back to a view, sooner than the pods could be listed again.
const linger = 15 * time.Second

// feeds starts and stops a cluster's watchers.
type feeds struct {
	cluster *Cluster

	mu          sync.Mutex
	running     []*watcher
	nodes       *watcher
	budgets     *watcher
	following   bool
	pods        onDemand
	attachments onDemand
}

// onDemand is a watcher that runs only while it is held.
type onDemand struct {
	start   func(previous *watcher) *watcher
	watcher *watcher // the latest, which may have stopped
	holders int
	idle    *time.Timer
}

func newFeeds(c *Cluster) *feeds {
	f := &feeds{cluster: c}
	f.pods.start = func(previous *watcher) *watcher {
		return f.start(model.FeedPods, c.podMirror(), previous, func() {
			c.cache.forgetPods()
			c.sink.StopPods(c.context)
		})
	}
	f.attachments.start = func(previous *watcher) *watcher {
		return f.start("", c.attachmentMirror(), previous, c.cache.forgetAttachments)
	}
	return f
}

// Follow watches nodes, budgets, NodeClaims, Leases and goal records until Close. Further calls do nothing.
func (c *Cluster) Follow() {
	f := c.feeds
	f.mu.Lock()
	defer f.mu.Unlock()
	f.startCore()
	if !f.following {
		f.following = true
		f.start(model.FeedClaims, c.claimMirror(), nil, nil)
		f.start(model.FeedRecords, c.leaseMirror(), nil, nil)
		f.start(model.FeedRecords, c.goalMirror(), nil, nil)
	}
}

func (f *feeds) startCore() {
	if f.nodes == nil {
		f.nodes = f.start(model.FeedNodes, f.cluster.nodeMirror(), nil, nil)
		f.budgets = f.start(model.FeedBudgets, f.cluster.budgetMirror(), nil, nil)
	}
}

// HoldPods keeps pods watched until shortly after every holder has called its release.
func (c *Cluster) HoldPods() (release func()) {
	f := c.feeds
	f.mu.Lock()
	defer f.mu.Unlock()
	f.startCore()
	return f.hold(&f.pods)
}

// hold starts the watcher if it is not running. The caller holds the lock.
func (f *feeds) hold(d *onDemand) (release func()) {
	if d.idle != nil {
		d.idle.Stop()
	}
	if d.holders++; !slices.Contains(f.running, d.watcher) {
		d.watcher = d.start(d.watcher)
	}
	return sync.OnceFunc(func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if d.holders--; d.holders == 0 && f.cluster.life.ctx.Err() == nil {
			d.idle = time.AfterFunc(linger, func() { f.stopIfIdle(d) })
		}
	})
}

func (f *feeds) stopIfIdle(d *onDemand) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if d.holders == 0 {
		d.watcher.stop()
		f.running = slices.DeleteFunc(f.running, func(w *watcher) bool { return w == d.watcher })
	}
}

// Watch keeps nodes, pods, budgets and volume attachments watched until ctx ends. It returns
// once they are synced, or with the fault that prevents it. The channel holds a value
// whenever something has changed since it was last emptied.
func (c *Cluster) Watch(ctx context.Context) (<-chan struct{}, error) {
	changes, unsubscribe := c.cache.subscribe()
	f := c.feeds
	f.mu.Lock()
	f.startCore()
	releasePods, releaseAttachments := f.hold(&f.pods), f.hold(&f.attachments)
	// An earlier failure says nothing of now, so each watcher gets a fresh try.
	failuresBefore := map[*watcher]int{}
	for _, w := range []*watcher{f.nodes, f.budgets, f.pods.watcher, f.attachments.watcher} {
		if failuresBefore[w] = w.failures; w.fault != nil {
			poke(w.retry)
		}
	}
	f.mu.Unlock()
	release := func() {
		unsubscribe()
		releasePods()
		releaseAttachments()
	}

	for {
		synced, err := f.synced(failuresBefore)
		if synced {
			context.AfterFunc(ctx, release)
			return changes, nil
		}
		if err == nil {
			select {
			case <-changes:
				continue
			case <-ctx.Done():
				err = ctx.Err()
			case <-c.life.ctx.Done():
				err = c.life.ctx.Err()
			}
		}
		release()
		return nil, err
	}
}

// synced reports whether the watchers are live, or else a failure since they had that many.
// A job can do without the attachments, so their failure ends the wait too.
func (f *feeds) synced(failuresBefore map[*watcher]int) (bool, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	all := true
	for _, w := range f.running {
		before, wanted := failuresBefore[w]
		switch {
		case !wanted, w.state == model.SourceLive:
		case w.fault == nil || w.failures == before:
			all = false
		case w != f.attachments.watcher:
			return false, w.fault
		}
	}
	return all, nil
}

// attachmentsFault is nil while the cached attachments can be relied on.
func (f *feeds) attachmentsFault() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	w := f.attachments.watcher
	switch running := slices.Contains(f.running, w); {
	case running && w.state == model.SourceLive:
		return nil
	case running && w.fault != nil:
		return w.fault
	}
	return &model.Fault{Class: model.FaultTransient, Message: "volume attachments are not synced"}
}

// WatchFault is why the cached nodes, pods or budgets have stopped following the cluster while a Watch is held, or nil.
func (c *Cluster) WatchFault() error {
	c.cache.mu.RLock()
	held := len(c.cache.subscribers) > 0
	c.cache.mu.RUnlock()
	f := c.feeds
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, w := range []*watcher{f.nodes, f.pods.watcher, f.budgets} {
		if held && w != nil && w.fault != nil {
			return w.fault
		}
	}
	return nil
}
