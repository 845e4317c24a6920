package kube

import (
	"cmp"
	"slices"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/fleettui/fleettui/model"
)

func (c *Cluster) nodeMirror() follower {
	shared := newSharer()
	var put []*model.Node
	var dropped []string
	from := allNodes
	from.firstPage = 100 // a screenful, at once
	return &mirror[corev1.Node, model.Node]{
		cluster: c,
		from:    from,
		trim: func(node *corev1.Node) (objectKey, *model.Node) {
			return objectKey{name: node.Name}, shared.node(node)
		},
		changed: func(before, after *model.Node) {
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
		flush: func(bool) {
			if len(put) > 0 {
				c.sink.PutNodes(c.context, put...)
			}
			if len(dropped) > 0 {
				c.sink.DropNodes(c.context, dropped...)
			}
			put, dropped = nil, nil
			c.cache.wake()
		},
	}
}

func (c *Cluster) podMirror() follower {
	shared := newSharer()
	touched := map[string]model.Load{}
	touch := func(pod *model.Pod) {
		if pod != nil && pod.Node != "" {
			touched[pod.Node] = model.Load{}
		}
	}
	return &mirror[corev1.Pod, model.Pod]{
		cluster: c,
		from:    allPods,
		trim: func(object *corev1.Pod) (objectKey, *model.Pod) {
			pod := shared.pod(object)
			return objectKey{pod.Namespace, pod.Name}, pod
		},
		changed: func(before, after *model.Pod) {
			c.cache.replacePod(before, after)
			if before == nil || after == nil || before.Node != after.Node || before.Requests != after.Requests || before.Finished() != after.Finished() {
				touch(before)
				touch(after)
			}
		},
		flush: func(whole bool) {
			if !whole {
				return
			}
			if len(touched) > 0 {
				for node := range touched {
					touched[node] = c.CachedLoad(node)
				}
				c.sink.SetLoads(c.context, touched)
				touched = map[string]model.Load{}
			}
			c.cache.wake()
		},
	}
}

func (c *Cluster) budgetMirror() follower {
	m := wholeMirror(c, allBudgets, trimBudget,
		func(budgets []*model.PDB) {
			slices.SortFunc(budgets, compareBudgets)
			c.sink.SetBudgets(c.context, budgets)
			c.cache.wake()
		})
	m.changed = reindex(c.cache, func() index[*model.PDB] { return c.cache.budgets }, func(b *model.PDB) string { return b.Namespace })
	return m
}

func (c *Cluster) attachmentMirror() follower {
	return &mirror[storagev1.VolumeAttachment, model.Attachment]{
		cluster: c,
		from:    collection[storagev1.VolumeAttachment]{path: "/apis/storage.k8s.io/v1/volumeattachments"},
		trim:    keyed(trimAttachment),
		changed: reindex(c.cache, func() index[*model.Attachment] { return c.cache.attachments }, func(a *model.Attachment) string { return a.Volume }),
		flush:   func(bool) { c.cache.wake() },
	}
}

func (c *Cluster) claimMirror() follower {
	m := wholeMirror(c, allClaims, trimClaim, func(claims []*model.NodeClaim) {
		slices.SortFunc(claims, func(a, b *model.NodeClaim) int { return cmp.Compare(a.Name, b.Name) })
		c.sink.SetClaims(c.context, claims)
	})
	m.api = karpenterAPI
	return m
}

func (c *Cluster) leaseMirror() follower {
	trim := func(object *coordinationv1.Lease) *model.Lease { return new(trimLease(object)) }
	return wholeMirror(c, c.ourLeases(), trim, func(found []*model.Lease) {
		leases := make([]model.Lease, len(found))
		for i, lease := range found {
			leases[i] = *lease
		}
		slices.SortFunc(leases, func(a, b model.Lease) int { return cmp.Compare(a.Name, b.Name) })
		c.sink.SetLeases(c.context, leases)
	})
}

func (c *Cluster) goalMirror() follower {
	type poolGoal struct {
		pool   string
		record *model.GoalRecord
	}
	trim := func(object *corev1.ConfigMap) *poolGoal {
		// A job reads the record directly, and refuses one that it cannot understand.
		record, _ := parseGoal(object)
		return &poolGoal{object.Annotations[annotationPool], record}
	}
	return wholeMirror(c, c.ourGoals(), trim, func(goals []*poolGoal) {
		byPool := map[string]*model.GoalRecord{}
		for _, goal := range goals {
			if goal.record != nil {
				byPool[goal.pool] = goal.record
			}
		}
		c.sink.SetRecords(c.context, byPool)
	})
}

// wholeMirror publishes all of a small collection on each change.
func wholeMirror[W, T any](c *Cluster, from collection[W], trim func(*W) *T, publish func([]*T)) *mirror[W, T] {
	m := &mirror[W, T]{cluster: c, from: from, trim: keyed(trim), changed: func(_, _ *T) {}}
	m.flush = func(whole bool) {
		if !whole {
			return
		}
		values := make([]*T, 0, len(m.items))
		for _, item := range m.items {
			values = append(values, item.value)
		}
		publish(values)
	}
	return m
}

// keyed adds the object's namespace and name to what trim makes of it.
func keyed[W, T any](trim func(*W) *T) func(*W) (objectKey, *T) {
	return func(object *W) (objectKey, *T) {
		meta := metaOf(object)
		return objectKey{meta.GetNamespace(), meta.GetName()}, trim(object)
	}
}

// reindex keeps one of the cache's indexes up to date. of finds it each time, since it may be replaced.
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
