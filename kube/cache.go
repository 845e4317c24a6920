package kube

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/notify"
)

// cache indexes what the watches hold, for jobs to read.
type cache struct {
	mu          sync.RWMutex
	nodes       map[string]*model.Node
	podsOn      map[string][]*model.Pod
	podsIn      index[*model.Pod]
	loads       map[string]model.Load
	budgets     index[*model.PDB]
	attachments index[*model.Attachment] // by volume
	pending     []*model.PendingPod
	subscribers notify.Subscribers
}

// index groups values under a key.
type index[V comparable] map[string]map[V]struct{}

func (i index[V]) add(key string, value V) {
	if i[key] == nil {
		i[key] = map[V]struct{}{}
	}
	i[key][value] = struct{}{}
}

func (i index[V]) remove(key string, value V) {
	if delete(i[key], value); len(i[key]) == 0 {
		delete(i, key)
	}
}

func newCache() *cache {
	c := &cache{nodes: map[string]*model.Node{}, budgets: index[*model.PDB]{}}
	c.forgetPods()
	c.forgetAttachments()
	return c
}

func (c *cache) forgetPods() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.podsOn, c.podsIn, c.loads = map[string][]*model.Pod{}, index[*model.Pod]{}, map[string]model.Load{}
}

func (c *cache) forgetAttachments() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.attachments = index[*model.Attachment]{}
}

func (c *cache) replacePod(before, after *model.Pod) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if before != nil {
		c.podsIn.remove(before.Namespace, before)
		if node := before.Node; node != "" {
			c.podsOn[node] = slices.DeleteFunc(c.podsOn[node], func(pod *model.Pod) bool { return pod == before })
			if load := c.loads[node]; !before.Finished() {
				c.loads[node] = load.Counting(before, -1)
			}
			if len(c.podsOn[node]) == 0 {
				delete(c.podsOn, node)
				delete(c.loads, node)
			}
		}
	}
	if after != nil {
		c.podsIn.add(after.Namespace, after)
		if node := after.Node; node != "" {
			c.podsOn[node] = append(c.podsOn[node], after)
			if load := c.loads[node]; !after.Finished() {
				c.loads[node] = load.Counting(after, 1)
			}
		}
	}
}

func comparePods(a, b *model.Pod) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

func compareBudgets(a, b *model.PDB) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

// CachedNodes lists the watched nodes by name.
func (c *Cluster) CachedNodes() []*model.Node {
	c.cache.mu.RLock()
	defer c.cache.mu.RUnlock()
	return slices.SortedFunc(maps.Values(c.cache.nodes), func(a, b *model.Node) int { return cmp.Compare(a.Name, b.Name) })
}

// CachedNode is the watched node of that name, or nil.
func (c *Cluster) CachedNode(name string) *model.Node {
	c.cache.mu.RLock()
	defer c.cache.mu.RUnlock()
	return c.cache.nodes[name]
}

// CachedPodsOn lists the pods bound to a node, finished ones too, by namespace and name.
func (c *Cluster) CachedPodsOn(node string) []*model.Pod {
	c.cache.mu.RLock()
	defer c.cache.mu.RUnlock()
	return slices.SortedFunc(slices.Values(c.cache.podsOn[node]), comparePods)
}

// CachedPodsIn lists the pods of a namespace, unscheduled ones too, by name.
func (c *Cluster) CachedPodsIn(namespace string) []*model.Pod {
	c.cache.mu.RLock()
	defer c.cache.mu.RUnlock()
	return slices.SortedFunc(maps.Keys(c.cache.podsIn[namespace]), comparePods)
}

// CachedLoad adds up the unfinished pods of a node.
func (c *Cluster) CachedLoad(node string) model.Load {
	c.cache.mu.RLock()
	defer c.cache.mu.RUnlock()
	return c.cache.loads[node]
}

// CachedBudgets lists the budgets of a namespace by name.
func (c *Cluster) CachedBudgets(namespace string) []*model.PDB {
	c.cache.mu.RLock()
	defer c.cache.mu.RUnlock()
	return slices.SortedFunc(maps.Keys(c.cache.budgets[namespace]), compareBudgets)
}

// CachedAttachments lists the attachments of a PersistentVolume by node. It fails unless they are watched and synced.
func (c *Cluster) CachedAttachments(volume string) ([]model.Attachment, error) {
	if err := c.feeds.attachmentsFault(); err != nil {
		return nil, err
	}
	c.cache.mu.RLock()
	defer c.cache.mu.RUnlock()
	var attachments []model.Attachment
	for attachment := range c.cache.attachments[volume] {
		attachments = append(attachments, *attachment)
	}
	slices.SortFunc(attachments, func(a, b model.Attachment) int { return cmp.Compare(a.Node, b.Node) })
	return attachments, nil
}
