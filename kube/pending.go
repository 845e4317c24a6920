package kube

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleettui/fleettui/kube/trim"
	"github.com/fleettui/fleettui/kube/watch"
	"github.com/fleettui/fleettui/model"
)

// The server picks the unscheduled pods, so the cost here does not grow with the others.
var pendingPods = watch.Collection[corev1.Pod]{Path: coreAPI + "/pods", FieldSelector: "spec.nodeName=,status.phase=Pending", Keep: trim.PendingPodFields}

// PendingPods lists the pods that wait for a node, in no order. It keeps them
// watched for a short while, so a caller that asks again soon sends no request.
func (c *Cluster) PendingPods(ctx context.Context) ([]*model.PendingPod, error) {
	changes, unsubscribe := c.cache.subscribers.Add()
	defer unsubscribe()
	defer c.feeds.Hold(c.feeds.pending)()
	if err := c.feeds.awaitSync(ctx, changes, c.feeds.pending); err != nil {
		return nil, err
	}
	c.cache.mu.RLock()
	defer c.cache.mu.RUnlock()
	return slices.DeleteFunc(slices.Clone(c.cache.pending), func(pod *model.PendingPod) bool { return pod.Terminating }), nil
}

func (c *Cluster) pendingReflector() watch.ListWatcher {
	return wholeReflector(pendingPods, trim.NewInterner().PendingPod, c.cache.setPending)
}

func (c *cache) setPending(pods []*model.PendingPod) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pending = pods
}
