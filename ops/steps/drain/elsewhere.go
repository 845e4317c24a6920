package drain

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

const (
	// fewNodes is the most nodes whose plan asks for the pods elsewhere piece by piece. For more, listing them all is quicker.
	fewNodes = 20
	// mostRooms is how many nodes are looked at for room before all pods are listed after all.
	mostRooms = 160
	// roomsAtOnce is how many of them are read together.
	roomsAtOnce = 16
	// concurrentLooks is how many small lists are asked for at once: one for each workload of a full node, by Azure CNI's default.
	concurrentLooks = 30
	// headStart is how long a list has to answer before the API server's watch cache is asked too.
	headStart = 100 * time.Millisecond
)

// elsewhere answers a plan's questions about the pods of a cluster. It reads only what is asked,
// unless the pods are watched. After a read has failed, its answers are void and err says why.
type elsewhere struct {
	ctx     context.Context // the plan's; the watches last as long
	cluster ops.Cluster
	plan    *ops.Plan
	cache   ops.Cache // set once the pods are watched
	loads   map[string]model.Load
	err     error
	// trailing says that a list which verdicts rest on came from the watch cache.
	trailing atomic.Bool
}

// lookElsewhere prepares the plan of a drain of that many nodes.
func lookElsewhere(ctx context.Context, cluster ops.Cluster, plan *ops.Plan, nodes int) (*elsewhere, error) {
	e := &elsewhere{ctx: ctx, cluster: cluster, plan: plan, loads: map[string]model.Load{}}
	if nodes > fewNodes || cluster.PodsWatched() {
		e.watch()
		return e, e.err
	}
	return e, explainWatch(ctx, cluster, plan, cluster.WatchNodes(ctx))
}

func (e *elsewhere) watch() {
	e.cache, e.err = e.cluster, cmp.Or(e.err, watchForPlan(e.ctx, e.cluster, e.plan))
}

// list reads pods as they are now. A server that cannot serve such a list from its watch cache, as
// before Kubernetes 1.31, scans every pod for it. If that is slow, the cache's answer is taken.
func (e *elsewhere) list(ctx context.Context, query model.PodQuery) ([]*model.Pod, error) {
	if e.trailing.Load() {
		return e.listCached(ctx, query)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var cached []*model.Pod
	var fallback errgroup.Group
	fallback.Go(ops.Safely(func() (err error) {
		if err = ops.Sleep(ctx, headStart); err == nil {
			cached, err = e.listCached(ctx, query)
		}
		if err == nil {
			cancel()
		}
		return err
	}))
	pods, err := e.find(ctx, query)
	overtaken := ctx.Err() != nil
	if cancel(); fallback.Wait() == nil && err != nil && overtaken {
		e.trailing.Store(true)
		return cached, nil
	}
	return pods, err
}

func (e *elsewhere) listCached(ctx context.Context, query model.PodQuery) ([]*model.Pod, error) {
	query.FromWatchCache = true
	return e.find(ctx, query)
}

func (e *elsewhere) find(ctx context.Context, query model.PodQuery) ([]*model.Pod, error) {
	return ops.RetryBriefly(ctx, func(ctx context.Context) ([]*model.Pod, error) { return e.cluster.FindPods(ctx, query) })
}

// listEach asks the watch cache, which is as fresh as the watch that warnings otherwise rest on.
func (e *elsewhere) listEach(queries []model.PodQuery) [][]*model.Pod {
	lists := make([][]*model.Pod, len(queries))
	if e.err != nil {
		return lists
	}
	reads, ctx := errgroup.WithContext(e.ctx)
	reads.SetLimit(concurrentLooks)
	for i, query := range queries {
		reads.Go(ops.Safely(func() (err error) {
			lists[i], err = e.listCached(ctx, query)
			return err
		}))
	}
	if err := reads.Wait(); err != nil {
		e.err = fmt.Errorf("reading the pods of the other nodes: %w", err)
	}
	return lists
}

func (e *elsewhere) podsIn(namespace string) []*model.Pod {
	if e.cache != nil {
		return e.cache.CachedPodsIn(namespace)
	}
	if e.err != nil {
		return nil
	}
	pods, err := e.list(e.ctx, model.PodQuery{Namespace: namespace})
	if err != nil {
		e.err = fmt.Errorf("reading the pods of namespace %s: %w", namespace, err)
	}
	return pods
}

// ownLabels are those that a StatefulSet gives to one pod alone.
var ownLabels = []string{"statefulset.kubernetes.io/pod-name", "apps.kubernetes.io/pod-index"}

// replicated finds, by UID, owners of the pods that also run one on another node. It looks
// only among pods with the same labels, so an owner that it leaves out may still have one.
func (e *elsewhere) replicated(pods []*model.Pod) map[string]bool {
	found := map[string]bool{}
	if e.cache != nil {
		return found
	}
	var examples []*model.Pod
	var queries []model.PodQuery
	for _, pod := range pods {
		shared := maps.Clone(pod.Labels)
		maps.DeleteFunc(shared, func(key, _ string) bool { return slices.Contains(ownLabels, key) })
		if len(shared) > 0 && !slices.ContainsFunc(examples, workloadOf(pod).owns) {
			examples, queries = append(examples, pod), append(queries, model.PodQuery{Namespace: pod.Namespace, Labels: shared})
		}
	}
	for i, peers := range e.listEach(queries) {
		example := examples[i]
		found[example.Owner.UID] = slices.ContainsFunc(peers, func(peer *model.Pod) bool {
			return isReplica(peer) && peer.Owner.UID == example.Owner.UID && peer.Node != example.Node
		})
	}
	return found
}

// loadOf is the load of the first of the nodes. It reads those of the next few with it, since they may be wanted next.
func (e *elsewhere) loadOf(nodes []*model.Node) model.Load {
	name := nodes[0].Name
	if _, known := e.loads[name]; !known && e.cache == nil && len(e.loads) >= mostRooms {
		e.watch()
	}
	if e.cache != nil {
		return e.cache.CachedLoad(name)
	}
	if _, known := e.loads[name]; !known {
		queries := model.Map(nodes[:min(len(nodes), roomsAtOnce)], func(node *model.Node) model.PodQuery { return model.PodQuery{Node: node.Name} })
		for i, pods := range e.listEach(queries) {
			e.loads[queries[i].Node] = model.LoadOf(pods)
		}
	}
	return e.loads[name]
}
