package describe

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

const (
	// Window is how far back history is read: as far as Azure keeps changes.
	Window = 14 * 24 * time.Hour
	// RereadAfter is how long history serves whatever keeps showing it. The Activity Log runs minutes late anyway.
	RereadAfter = time.Minute
	// readLimit bounds each source, so that one that hangs costs only its own lines.
	readLimit       = 15 * time.Second
	concurrentReads = 8
	// mostFaults bounds the instance views read for a pool or a cluster.
	mostFaults = 20
	// mostRemembered bounds the machines whose pods are kept in memory.
	mostRemembered = 200
)

// Actions are the Azure role actions that health and history take, beyond those that list the fleet.
var Actions = []string{"Microsoft.ResourceHealth/availabilityStatuses/read", "Microsoft.Insights/eventtypes/values/read", "Microsoft.Resources/changes/read"}

// Cloud is the part of Azure that history is read from. With an error, its lists hold what was read before it.
type Cloud interface {
	Activity(ctx context.Context, scope model.ID, since time.Time) (log []model.Activity, more bool, err error)
	Changes(ctx context.Context, id model.ID) (changes []model.ResourceChange, more bool, err error)
	ReadVM(ctx context.Context, id model.ID) (*model.VM, error)
}

// Reader reads history. It is safe for concurrent use.
type Reader struct {
	Cloud   Cloud // nil without Azure
	Cluster func(model.ClusterRef) (ops.Cluster, error)
	Jobs    func() ops.Listing

	mu   sync.Mutex
	pods map[string][]string // that earlier reads found, by the machine's Key
}

// History is what one Read found.
type History struct {
	Activity []model.Activity // newest first
	Changes  []model.ResourceChange
	Faults   map[string]*model.Fault // by the machine's Key
	Events   []model.Event           // oldest first
	Pods     []*model.Pod            // bound to the machine's Node
	Earlier  []string                // the pods that any read has found there, as namespace/name
	Sources  []model.Source
}

// reading gathers the results of reads that run side by side.
type reading struct {
	group errgroup.Group
	mu    sync.Mutex
	History
}

// start runs one read, and then the function that it returns under the lock. Reads of one source share its state.
func (r *reading) start(ctx context.Context, source model.Source, read func(context.Context) (keep func(), err error)) {
	r.group.Go(func() error {
		ctx, cancel := context.WithTimeout(ctx, readLimit)
		defer cancel()
		keep, err := read(ctx)
		source.State, source.Updated = model.StateAfter(err), time.Now()
		switch {
		case errors.Is(err, errCutShort):
			source.State, source.Error = model.SourcePartial, err.Error()
		case errors.Is(err, context.DeadlineExceeded):
			source.Error, source.Updated = "no answer in "+model.Short(readLimit), time.Time{}
		case err != nil:
			source.Error, source.Updated = model.Clean(err.Error()), time.Time{}
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		keep()
		switch at := slices.IndexFunc(r.Sources, func(s model.Source) bool { return s.Name() == source.Name() }); {
		case at < 0:
			r.Sources = append(r.Sources, source)
		case r.Sources[at].State != source.State:
			r.Sources[at].State, r.Sources[at].Error = model.SourcePartial, cmp.Or(r.Sources[at].Error, source.Error)
		}
		return nil
	})
}

var errCutShort = errors.New("it is long, so only its newest rows were read")

func cutShort(more bool, err error) error {
	if more {
		return errCutShort
	}
	return err
}

func newReading() *reading {
	r := &reading{History: History{Faults: map[string]*model.Fault{}}}
	r.group.SetLimit(concurrentReads)
	return r
}

func (r *reading) wait() *History {
	_ = r.group.Wait() // failures are in the sources
	slices.SortFunc(r.Sources, func(a, b model.Source) int { return strings.Compare(a.Name(), b.Name()) })
	// Scopes overlap, so an operation may have been read twice.
	slices.SortStableFunc(r.Activity, func(a, b model.Activity) int { return b.Time.Compare(a.Time) })
	seen := map[model.Activity]bool{}
	r.Activity = slices.DeleteFunc(r.Activity, func(a model.Activity) bool {
		a.Status, a.Error = "", ""
		again := seen[a]
		seen[a] = true
		return again
	})
	return &r.History
}

func (r *reading) activity(ctx context.Context, cloud Cloud, scopes []model.ID) {
	for _, scope := range scopes {
		r.start(ctx, model.Source{Feed: "activity"}, func(ctx context.Context) (func(), error) {
			log, more, err := cloud.Activity(ctx, scope, time.Now().Add(-Window))
			return func() { r.Activity = append(r.Activity, log...) }, cutShort(more, err)
		})
	}
}

// Read reads all that bears on a target. It never fails: each source says how it fared.
func (r *Reader) Read(ctx context.Context, t Target) *History {
	read := newReading()
	if t.Cluster.Context != "" && (t.Cluster.AKS == nil || !t.Cluster.AKS.Stopped) {
		r.readCluster(ctx, read, t)
	}
	if r.Cloud != nil {
		r.readAzure(ctx, read, t)
	}
	history := read.wait()
	if t.Machine != nil {
		history.Earlier = r.remember(t.Machine.Key, history.Pods)
	}
	return history
}

func (r *Reader) readAzure(ctx context.Context, read *reading, t Target) {
	read.activity(ctx, r.Cloud, t.logScopes())
	for _, id := range t.tracked() {
		read.start(ctx, model.Source{Feed: "changes"}, func(ctx context.Context) (func(), error) {
			changes, more, err := r.Cloud.Changes(ctx, id)
			return func() { read.Changes = append(read.Changes, changes...) }, cutShort(more, unlessGone(err))
		})
	}
	// Only an instance view says why a VM failed.
	failed := slices.DeleteFunc(slices.Clone(t.machines()), func(m *model.Machine) bool {
		return m.VM == nil || m.VM.State != model.StateFailed && m.Phase != model.PhaseNoNode
	})
	for _, m := range failed[:min(len(failed), mostFaults)] {
		read.start(ctx, model.Source{Feed: "instanceview"}, func(ctx context.Context) (func(), error) {
			vm, err := r.Cloud.ReadVM(ctx, m.ID)
			return func() { read.Faults[m.Key] = cmp.Or(vm, &model.VM{}).Fault }, unlessGone(err)
		})
	}
}

func unlessGone(err error) error {
	if model.ClassOf(err) == model.FaultNotFound {
		return nil
	}
	return err
}

func (r *Reader) readCluster(ctx context.Context, read *reading, t Target) {
	cluster, err := r.Cluster(t.Cluster.ClusterRef)
	start := func(feed model.Feed, list func(context.Context) (func(), error)) {
		if err != nil {
			list = func(context.Context) (func(), error) { return func() {}, err }
		}
		read.start(ctx, model.Source{Context: t.Cluster.Context, Feed: feed}, list)
	}
	node := "" // every Node
	if t.Machine != nil {
		node = t.Machine.Name // events outlive their Node
		start(model.FeedPods, func(ctx context.Context) (func(), error) {
			pods, err := cluster.ListPodsOn(ctx, node)
			return func() { read.Pods = pods }, err
		})
	}
	start("events", func(ctx context.Context) (func(), error) {
		events, err := cluster.NodeEvents(ctx, node)
		return func() { read.Events = events }, err
	})
}

// remember adds pods to those seen on a machine, so that they can be named after they have gone.
func (r *Reader) remember(key string, pods []*model.Pod) []string {
	const mostPods = 500
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.pods == nil {
		r.pods = map[string][]string{}
	}
	if len(r.pods) >= mostRemembered {
		maps.DeleteFunc(r.pods, func(other string, _ []string) bool { return other != key })
	}
	seen := slices.Clone(r.pods[key])
	for _, pod := range pods {
		seen = model.AppendNew(seen, pod.Ref())
	}
	r.pods[key] = seen[max(len(seen)-mostPods, 0):]
	return r.pods[key]
}
