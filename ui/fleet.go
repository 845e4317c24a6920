package ui

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
)

// fleet is a snapshot with the sums that every frame shows, worked out once and off the UI loop.
type fleet struct {
	*model.Snapshot
	machines int
	phases   map[model.Phase]int
	orphans  int // proven ones
	problems []*diagnose.Problem
	origins  []origin
	syncing  bool // rows are still arriving
}

// origin is Azure or one cluster, in the state of its worst source and with the age of its oldest.
type origin struct {
	name    string
	azure   bool
	state   model.SourceState
	updated time.Time
}

// sourceStates runs from best to worst.
var sourceStates = []model.SourceState{
	model.SourceLive, model.SourceSyncing, model.SourceThrottled, model.SourcePartial, model.SourceForbidden, model.SourceFailed, model.SourceLogin,
}

func sumUp(snapshot *model.Snapshot) *fleet {
	f := &fleet{Snapshot: snapshot, phases: map[model.Phase]int{}, problems: diagnose.Problems(snapshot)}
	f.syncing = slices.ContainsFunc(snapshot.Sources, func(s model.Source) bool { return s.State == model.SourceSyncing })
	for _, orphan := range snapshot.Orphans {
		if orphan.Verdict == model.VerdictOrphan {
			f.orphans++
		}
	}
	f.addOrigin(origin{name: "azure", azure: true}, slices.DeleteFunc(slices.Clone(snapshot.Sources), func(s model.Source) bool { return s.Context != "" }))
	for _, cluster := range snapshot.Clusters {
		f.machines += len(cluster.Machines)
		for _, m := range cluster.Machines {
			f.phases[m.Phase]++
		}
		name := cluster.Name
		if len(snapshot.Clusters) == 1 {
			name = "kube"
		}
		f.addOrigin(origin{name: name}, cluster.Sources)
	}
	return f
}

func (f *fleet) addOrigin(o origin, sources []model.Source) {
	for _, source := range sources {
		// The age of a feed that is read seldom says nothing while it is live.
		seldom := source.State == model.SourceLive && source.Feed.Spec().Intervals > 1
		switch worse := slices.Index(sourceStates, source.State) - slices.Index(sourceStates, o.state); {
		case worse > 0, worse == 0 && !seldom && source.Updated.Before(o.updated):
			o.state, o.updated = source.State, source.Updated
		}
	}
	if o.state != "" {
		f.origins = append(f.origins, o)
	}
}

func (f *fleet) clusterNames() []string {
	names := make([]string, len(f.Clusters))
	for i, cluster := range f.Clusters {
		names[i] = cluster.Name
	}
	return names
}

func (f *fleet) machine(cluster, key string) *model.Machine {
	if c := f.Cluster(cluster); c != nil {
		if at := slices.IndexFunc(c.Machines, func(m *model.Machine) bool { return m.Key == key }); at >= 0 {
			return c.Machines[at]
		}
	}
	return nil
}

// findScope finds a cluster by that name, else a pool.
func (f *fleet) findScope(name string) (scope, error) {
	cluster, clusterErr := f.FindCluster(name)
	if clusterErr == nil {
		return scope{cluster: cluster.Name}, nil
	}
	pool, err := f.FindPool(name)
	if err == nil {
		return scope{pool.Cluster.Name, pool.Name}, nil
	}
	if named, _ := errors.AsType[*model.NameError](err); strings.Contains(name, "/") || len(named.Matches) > 0 {
		return scope{}, err // a pool was meant
	}
	return scope{}, clusterErr
}
