package store

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/join"
)

// watchState is what is known through one context, and what of it has changed.
type watchState struct {
	sources  []model.Source // by feed
	nodes    map[string]join.Keyed[model.Node]
	loads    map[string]model.Load
	early    map[string]model.Load // of single nodes, until the list of all pods has ended
	wasReady map[string]bool       // the Nodes that were seen to stop being Ready
	budgets  []*model.PDB
	claims   []join.Keyed[model.NodeClaim]
	leases   []model.Lease
	records  map[string]*model.GoalRecord

	autoscaler *model.AutoscalerStatus
	resumable  []string
	// nodeGroup is the resource group of the AKS nodes, which identifies a
	// cluster whose API server goes by a name that AKS does not know.
	nodeGroup model.ID

	rejoin          bool                // machines may have come, gone or moved
	metadataChanged bool                // something other than the machines has changed
	edited          map[string]struct{} // the Nodes that changed in place
}

func (s *Store) watch(context string) *watchState {
	w := s.watched[context]
	if w == nil {
		w = &watchState{nodes: map[string]join.Keyed[model.Node]{}, loads: map[string]model.Load{}, wasReady: map[string]bool{}, edited: map[string]struct{}{}}
		s.watched[context] = w
	}
	return w
}

func (w *watchState) live(feed model.Feed) bool {
	return slices.ContainsFunc(w.sources, func(s model.Source) bool { return s.Feed == feed && s.State == model.SourceLive })
}

func (w *watchState) setSource(source model.Source) {
	if (source.Feed == model.FeedNodes || source.Feed == model.FeedPods || source.Feed == model.FeedClaims) && w.live(source.Feed) != (source.State == model.SourceLive) {
		w.rejoin = true
	}
	if source.Feed == model.FeedPods && source.State != model.SourceSyncing && w.early != nil {
		w.early, w.rejoin = nil, true
	}
	w.dropSource(source.Feed)
	w.sources = append(w.sources, source)
	slices.SortFunc(w.sources, compareSources)
}

// dropSource leaves the old slice as it is, for the snapshots that hold it.
func (w *watchState) dropSource(feed model.Feed) {
	w.sources = slices.DeleteFunc(slices.Clone(w.sources), func(s model.Source) bool { return s.Feed == feed })
	w.metadataChanged = true
}

func compareSources(a, b model.Source) int {
	return cmp.Or(a.Feed.Order()-b.Feed.Order(), strings.Compare(a.Name(), b.Name()))
}

// PutNodes implements ClusterSink.
func (s *Store) PutNodes(context string, nodes ...*model.Node) {
	nodes = slices.Clone(nodes)
	s.post(func() {
		w := s.watch(context)
		if len(w.nodes) == 0 && len(s.watched) > 1 {
			s.relayout = true // its first Nodes may show that another context leads to the same cluster
		}
		for _, node := range nodes {
			if old, known := w.nodes[node.Name]; known && old.Value.SameIdentity(node) {
				w.nodes[node.Name] = join.Keyed[model.Node]{Key: old.Key, Value: node}
				w.edited[node.Name] = struct{}{}
				if old.Value.Ready() && !node.Ready() {
					w.wasReady[node.Name] = true
				}
				continue
			}
			delete(w.wasReady, node.Name)
			entry := join.KeyNode(node)
			w.nodes[node.Name], w.rejoin = entry, true
			if w.nodeGroup == "" && entry.Key != "" && node.Labels[model.LabelAgentPool] != "" && node.Labels["kubernetes.azure.com/managed"] != "false" {
				w.nodeGroup, s.relayout = model.GroupOf(entry.Key), true
			}
		}
	})
}

// DropNodes implements ClusterSink.
func (s *Store) DropNodes(context string, names ...string) {
	names = slices.Clone(names)
	s.post(func() {
		w := s.watch(context)
		for _, name := range names {
			delete(w.nodes, name)
			delete(w.edited, name)
			delete(w.wasReady, name)
			w.rejoin = true
		}
	})
}

// loadInterval is the least time between two wakes for loads alone, and is k9s's refresh rate. The pods of a
// large cluster never rest, and a snapshot for each change would cost a tenth of a core.
const loadInterval = 2 * time.Second

// SetLoads implements ClusterSink. The next snapshot has the loads, though subscribers may hear of them only after loadInterval.
func (s *Store) SetLoads(context string, loads map[string]model.Load) {
	loads = maps.Clone(loads)
	defer s.loadWakes.Do(loadInterval, s.subscribers.Wake)
	s.enqueue(func() {
		w := s.watch(context)
		for name, load := range loads {
			if load == (model.Load{}) {
				delete(w.loads, name)
			} else {
				w.loads[name] = load
			}
			if _, known := w.nodes[name]; known {
				w.edited[name] = struct{}{}
			}
		}
	})
}

// SetEarlyLoad gives one node's load while the cluster's pods are being listed. It is dropped when that ends, or fails.
func (s *Store) SetEarlyLoad(context, node string, load model.Load) {
	s.post(func() {
		w := s.watch(context)
		_, known := w.nodes[node]
		if !known || !slices.ContainsFunc(w.sources, func(s model.Source) bool { return s.Feed == model.FeedPods && s.State == model.SourceSyncing }) {
			return
		}
		if w.early == nil {
			w.early = map[string]model.Load{}
		}
		w.early[node], w.edited[node] = load, struct{}{}
	})
}

// StopPods implements ClusterSink.
func (s *Store) StopPods(context string) {
	s.post(func() {
		w := s.watch(context)
		w.loads, w.early, w.rejoin = map[string]model.Load{}, nil, true
		w.dropSource(model.FeedPods)
	})
}

// SetBudgets implements ClusterSink.
func (s *Store) SetBudgets(context string, budgets []*model.PDB) {
	budgets = slices.Clone(budgets)
	s.post(func() {
		w := s.watch(context)
		w.budgets, w.metadataChanged = budgets, true
	})
}

// SetAutoscaler implements ClusterSink.
func (s *Store) SetAutoscaler(context string, status *model.AutoscalerStatus) {
	s.post(func() {
		w := s.watch(context)
		w.autoscaler, w.metadataChanged = status, true
	})
}

// SetClaims implements ClusterSink.
func (s *Store) SetClaims(context string, claims []*model.NodeClaim) {
	entries := model.Map(claims, join.KeyClaim)
	s.post(func() {
		w := s.watch(context)
		w.rejoin = w.rejoin || !slices.Equal(w.claims, entries)
		w.claims = entries
	})
}

// SetLeases implements ClusterSink.
func (s *Store) SetLeases(context string, leases []model.Lease) {
	leases = slices.Clone(leases)
	s.post(func() {
		w := s.watch(context)
		w.leases, w.metadataChanged = leases, true
	})
}

// SetResumable names the unfinished jobs whose journals a cluster holds.
func (s *Store) SetResumable(context string, jobs []string) {
	s.post(func() {
		w := s.watch(context)
		w.resumable, w.metadataChanged = jobs, w.metadataChanged || !slices.Equal(w.resumable, jobs)
	})
}

// SetRecords implements ClusterSink.
func (s *Store) SetRecords(context string, byPool map[string]*model.GoalRecord) {
	byPool = maps.Clone(byPool)
	s.post(func() {
		w := s.watch(context)
		w.rejoin = w.rejoin || !maps.Equal(w.records, byPool)
		w.records = byPool
	})
}
