package kube

import (
	"cmp"
	"slices"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/fleettui/fleettui/kube/trim"
	"github.com/fleettui/fleettui/kube/watch"
	"github.com/fleettui/fleettui/model"
)

func (c *Cluster) nodeReflector() watch.ListWatcher {
	var put []*model.Node
	var dropped []string
	from := allNodes
	from.FirstPage = 100 // a screenful, at once
	return &watch.Reflector[corev1.Node, model.Node]{
		From: from,
		Trim: trim.NewInterner().Node,
		Changed: func(before, after *model.Node) {
			c.cache.mu.Lock()
			defer c.cache.mu.Unlock()
			if after == nil {
				delete(c.cache.nodes, before.Name)
				dropped = append(dropped, before.Name)
			} else {
				c.cache.nodes[after.Name] = after
				put = append(put, after)
			}
		},
		Flush: func(bool) {
			if len(put) > 0 {
				c.sink.PutNodes(c.context, put...)
			}
			if len(dropped) > 0 {
				c.sink.DropNodes(c.context, dropped...)
			}
			put, dropped = nil, nil
			c.cache.subscribers.Wake()
		},
	}
}

func (c *Cluster) podReflector() watch.ListWatcher {
	touched := map[string]model.Load{}
	touch := func(pod *model.Pod) {
		if pod != nil && pod.Node != "" {
			touched[pod.Node] = model.Load{}
		}
	}
	return &watch.Reflector[corev1.Pod, model.Pod]{
		From: allPods,
		Trim: trim.NewInterner().Pod,
		// Only plans and jobs subscribe. The screen shows loads far less often than this.
		Unhurried: func() bool { return !c.cache.subscribers.Any() },
		Changed: func(before, after *model.Pod) {
			c.cache.replacePod(before, after)
			if before == nil || after == nil || before.Node != after.Node || before.Requests != after.Requests || before.Finished() != after.Finished() {
				touch(before)
				touch(after)
			}
		},
		Flush: func(complete bool) {
			if !complete {
				return
			}
			if len(touched) > 0 {
				for node := range touched {
					touched[node] = c.CachedLoad(node)
				}
				c.sink.SetLoads(c.context, touched)
				touched = map[string]model.Load{}
			}
			c.cache.subscribers.Wake()
		},
	}
}

func (c *Cluster) budgetReflector() watch.ListWatcher {
	r := wholeReflector(allBudgets, trimBudget,
		func(budgets []*model.PDB) {
			slices.SortFunc(budgets, compareBudgets)
			c.sink.SetBudgets(c.context, budgets)
			c.cache.subscribers.Wake()
		})
	r.Changed = reindex(c.cache, func() index[*model.PDB] { return c.cache.budgets }, func(b *model.PDB) string { return b.Namespace })
	return r
}

func (c *Cluster) attachmentReflector() watch.ListWatcher {
	return &watch.Reflector[storagev1.VolumeAttachment, model.Attachment]{
		From:    watch.Collection[storagev1.VolumeAttachment]{Path: "/apis/storage.k8s.io/v1/volumeattachments"},
		Trim:    trimAttachment,
		Changed: reindex(c.cache, func() index[*model.Attachment] { return c.cache.attachments }, func(a *model.Attachment) string { return a.Volume }),
		Flush:   func(bool) { c.cache.subscribers.Wake() },
	}
}

func (c *Cluster) nodeClaimReflector() watch.ListWatcher {
	r := wholeReflector(allNodeClaims, trimNodeClaim, func(claims []*model.NodeClaim) {
		slices.SortFunc(claims, func(a, b *model.NodeClaim) int { return cmp.Compare(a.Name, b.Name) })
		c.sink.SetClaims(c.context, claims)
	})
	r.OptionalAPI = karpenterAPI
	return r
}

// recordWatches follows the Leases and goal records.
func (c *Cluster) recordWatches() []*watch.Watch {
	leases := watchBoth(c.places, ourLeases, func(object *coordinationv1.Lease) *model.Lease { return new(trimLease(object)) },
		func(primary, fallback []*model.Lease) {
			c.sink.SetLeases(c.context, latestLeases(model.Map(slices.Concat(primary, fallback), func(lease *model.Lease) model.Lease { return *lease })))
		})
	goals := watchBoth(c.places, ourGoals, (*corev1.ConfigMap).DeepCopy, func(primary, fallback []*corev1.ConfigMap) {
		objects := map[string]*corev1.ConfigMap{}
		for _, object := range primary {
			objects[object.Name] = object
		}
		for _, object := range fallback {
			if latestGoal(objects[object.Name], object) == object {
				objects[object.Name] = object
			}
		}
		byPool := map[string]*model.GoalRecord{}
		for _, object := range objects {
			// A job reads the record directly, and refuses one that it cannot understand.
			if record, err := parseGoal(object); err == nil {
				byPool[object.Annotations[annotationPool]] = record
			}
		}
		c.sink.SetRecords(c.context, byPool)
	})
	return append(leases, goals...)
}

// watchBoth watches one kind of record in each namespace that may hold it.
func watchBoth[W, T any](p places, in func(namespace string) watch.Collection[W], convert func(*W) *T, publish func(primary, fallback []*T)) (watches []*watch.Watch) {
	joined := &watchedCopies[T]{publish: publish}
	for _, namespace := range []string{p.primary, p.fallback} {
		if fallback := namespace == p.fallback; namespace != "" {
			watches = append(watches, &watch.Watch{Feed: model.FeedRecords, New: func() watch.ListWatcher {
				r := wholeReflector(in(namespace), convert, func(values []*T) { joined.set(fallback, values) })
				r.MayBeForbidden = fallback
				return r
			}})
		}
	}
	return watches
}

// wholeReflector publishes all of a small collection on each change.
func wholeReflector[W, T any](from watch.Collection[W], convert func(*W) *T, publish func([]*T)) *watch.Reflector[W, T] {
	r := &watch.Reflector[W, T]{From: from, Trim: convert}
	r.Flush = func(complete bool) {
		if complete {
			publish(r.Values())
		}
	}
	return r
}

// reindex keeps one of the cache's indexes up to date. It looks the index up with of on each change, since the cache may replace it.
func reindex[T any](c *cache, of func() index[*T], key func(*T) string) func(before, after *T) {
	return func(before, after *T) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if before != nil {
			of().remove(key(before), before)
		}
		if after != nil {
			of().add(key(after), after)
		}
	}
}
