// Package store keeps the fleet current as the poller and the watches report, and gives out snapshots.
package store

import (
	"slices"
	"sync"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/notify"
)

// Options say which clusters a Store shows.
type Options struct {
	// DirectConnect reaches each cluster with Entra ID and no context through AKS.
	DirectConnect bool
	Specs         []model.ClusterSpec
	NoAzure       bool
	Only          []string // cluster names, contexts or IDs; empty is every cluster
}

// Store keeps the fleet current. It is a CloudSink and a ClusterSink, is safe
// for concurrent use, and has no goroutine of its own.
//
// Sink methods only queue their updates. The join runs in Snapshot, over what has
// changed, so it happens as often as someone looks and never holds up a watch.
type Store struct {
	subscribers notify.Subscribers
	loadWakes   notify.Throttle

	inbox sync.Mutex // guards queue; never held while waiting for mu
	queue []func()

	mu       sync.Mutex // guards the rest
	options  Options
	cloud    cloudState
	contexts []model.Context
	direct   []model.ID             // the clusters that the user asked to reach through AKS
	watched  map[string]*watchState // by context
	clusters []*clusterState        // by cluster name
	relayout bool

	identity string
	details  []model.Source
	orphans  []*model.Orphan
	capacity model.Capacity
	setAside []model.SetAside
	versions model.VersionFacts

	changed bool
	last    *model.Snapshot
	expires time.Time // when time alone makes last out of date
	alarm   *time.Timer
}

var (
	_ model.CloudSink   = (*Store)(nil)
	_ model.ClusterSink = (*Store)(nil)
)

// New returns a store that holds nothing but the clusters of config.
func New(options Options) *Store {
	s := &Store{options: options, watched: map[string]*watchState{}, relayout: true, changed: true}
	s.cloud.init()
	return s
}

// queueLimit bounds the updates that wait while nobody takes snapshots.
const queueLimit = 256

func (s *Store) post(update func()) {
	s.enqueue(update)
	s.subscribers.Wake()
}

func (s *Store) enqueue(update func()) {
	s.inbox.Lock()
	s.queue = append(s.queue, update)
	full := len(s.queue) >= queueLimit
	s.inbox.Unlock()
	if full && s.mu.TryLock() {
		s.applyQueue()
		s.mu.Unlock()
	}
}

func (s *Store) applyQueue() {
	s.inbox.Lock()
	queue := s.queue
	s.queue = nil
	s.inbox.Unlock()
	for _, update := range queue {
		update()
		s.changed = true
	}
}

// Subscribe returns a channel that holds a value at first, and again whenever
// the snapshot may have changed since it was last emptied. It is never closed.
func (s *Store) Subscribe() (changes <-chan struct{}, cancel func()) {
	subscriber, cancel := s.subscribers.Add()
	notify.Send(subscriber)
	return subscriber, cancel
}

// Wake tells the subscribers to look again.
func (s *Store) Wake() { s.subscribers.Wake() }

// Snapshot is the fleet with everything that the store was told before the
// call. If nothing has changed it is the same pointer as last time.
func (s *Store) Snapshot() *model.Snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.refresh(time.Now())
}

func (s *Store) refresh(now time.Time) *model.Snapshot {
	s.applyQueue()
	if !s.changed && !due(s.expires, now) {
		return s.last
	}
	if s.relayout || s.cloud.clustersChanged {
		s.layOut()
	}

	next := &model.Snapshot{
		Taken: now, Identity: s.identity, NoAzure: s.options.NoAzure, Clusters: make([]*model.Cluster, len(s.clusters)),
		Details: s.details, Orphans: s.orphans, Capacity: s.capacity, Prices: s.cloud.prices, Versions: s.versions,
	}
	s.expires = time.Time{}
	sources := append(make([][]model.Source, 0, 1+len(s.clusters)), s.cloud.sources)
	for i, v := range s.clusters {
		next.Clusters[i] = v.refresh(now)
		sources = append(sources, next.Clusters[i].Sources)
		s.expires = model.Sooner(s.expires, model.Sooner(v.rejoinAt, v.describeAt))
	}
	next.Sources = slices.Concat(sources...)
	for _, offering := range s.setAside {
		if now.Before(offering.Until) {
			next.SetAside = append(next.SetAside, offering)
			s.expires = model.Sooner(s.expires, offering.Until)
		}
	}
	clear(s.cloud.touched)
	s.changed, s.last = false, next

	if s.alarm != nil {
		s.alarm.Stop()
	}
	if !s.expires.IsZero() {
		s.alarm = time.AfterFunc(s.expires.Sub(now), s.subscribers.Wake)
	}
	return next
}

func due(deadline, now time.Time) bool { return !deadline.IsZero() && !now.Before(deadline) }

// SetContexts gives the contexts of the kubeconfig. A context is in view if it
// is matched to an AKS cluster, named in config, chosen or current.
func (s *Store) SetContexts(contexts []model.Context) {
	contexts = slices.Clone(contexts)
	s.post(func() { s.contexts, s.relayout = contexts, true })
}

// SetIdentity names the Azure login.
func (s *Store) SetIdentity(identity string) { s.post(func() { s.identity = identity }) }

// SetCapacity implements CloudSink.
func (s *Store) SetCapacity(capacity model.Capacity) {
	capacity = model.Capacity{Subnets: slices.Clone(capacity.Subnets), Quotas: slices.Clone(capacity.Quotas)}
	s.post(func() { s.capacity = capacity })
}

// AddVersions implements CloudSink.
func (s *Store) AddVersions(facts model.VersionFacts) {
	s.post(func() { s.versions = s.versions.With(facts) })
}

// SetAside gives the offerings that are set aside. Each is shown until its time is up.
func (s *Store) SetAside(offerings []model.SetAside) {
	offerings = slices.Clone(offerings)
	s.post(func() { s.setAside = offerings })
}

// SetOrphans gives the result of a survey. What has been forgotten meanwhile is left out.
func (s *Store) SetOrphans(orphans []*model.Orphan) {
	orphans = slices.Clone(orphans)
	s.post(func() {
		s.setOrphans(slices.DeleteFunc(orphans, func(o *model.Orphan) bool { return s.cloud.gone[o.ID.Key()] != nil }))
	})
}

// setOrphans also tells each cluster which of its Nodes are proven to have no VM.
func (s *Store) setOrphans(orphans []*model.Orphan) {
	s.orphans = s.priced(orphans)
	proven := map[model.ID]bool{}
	for _, orphan := range orphans {
		if orphan.Kind == model.OrphanNode && orphan.Verdict == model.VerdictOrphan {
			proven[orphan.ID] = true
			if !s.cloud.orphanNodes[orphan.ID] {
				s.cloud.touch(nameScope(orphan.Cluster))
			}
		}
	}
	for id := range s.cloud.orphanNodes {
		if !proven[id] {
			s.cloud.touch(everyScope)
		}
	}
	s.cloud.orphanNodes = proven
}

// SetSource implements CloudSink and ClusterSink.
func (s *Store) SetSource(source model.Source) {
	source.Subscriptions = slices.Clone(source.Subscriptions)
	s.post(func() {
		switch {
		case source.Feed.Spec().Detail:
			others := slices.DeleteFunc(slices.Clone(s.details), func(old model.Source) bool { return old.Name() == source.Name() })
			s.details = append(others, source)
			slices.SortFunc(s.details, compareSources)
		case source.Context == "":
			s.cloud.setSource(source)
		default:
			s.watch(source.Context).setSource(source)
		}
	})
}
