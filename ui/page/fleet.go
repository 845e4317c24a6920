package page

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/present"
)

// Fleet is a snapshot with the sums that every frame shows, worked out once and off the UI loop.
type Fleet struct {
	*model.Snapshot
	MachineCount int
	// MachinesMissing says that a source which lists machines is not live, so MachineCount may be too low.
	MachinesMissing bool
	UnjudgedOrphans int
	Phases          map[model.Phase]int
	ProvenOrphans   int
	Problems        []*diagnose.Problem
	Spent           model.Spending      // zero when prices are off
	own             []*diagnose.Problem // those that are not of jobs
	Origins         []origin
	syncing         bool // rows are still arriving
}

// origin is Azure or one cluster in the header, with the state of its worst source and the age of its oldest.
type origin struct {
	Name    string
	Azure   bool
	State   model.SourceState
	Updated time.Time
}

// SourceRanks runs from best to worst.
var SourceRanks = []model.SourceState{
	model.SourceLive, model.SourceSyncing, model.SourceCached, model.SourceStale, model.SourceThrottled, model.SourcePartial, model.SourceForbidden, model.SourceFailed, model.SourceLogin,
}

// NewFleet reads every machine, so call it off the UI loop.
func NewFleet(snapshot *model.Snapshot) *Fleet {
	f := &Fleet{Snapshot: snapshot, Phases: map[model.Phase]int{}, Problems: diagnose.Problems(snapshot.Uncached())}
	f.own = f.Problems
	f.syncing = slices.ContainsFunc(snapshot.Sources, func(s model.Source) bool { return s.State == model.SourceSyncing })
	for _, orphan := range snapshot.Orphans {
		if orphan.Verdict == model.VerdictOrphan {
			f.ProvenOrphans++
		}
		if orphan.Unjudged {
			f.UnjudgedOrphans++
		}
	}
	f.MachinesMissing = !snapshot.NoAzure && (len(snapshot.Sources) == 0 ||
		slices.ContainsFunc(snapshot.Sources, func(s model.Source) bool { return s.Feed == model.FeedClusters && s.Updated.IsZero() }))
	var azure []model.Source
	for _, source := range snapshot.Sources {
		if source.Context == "" {
			azure = append(azure, source)
		}
	}
	f.addOrigin(origin{Name: "azure", Azure: true}, azure)
	for _, cluster := range snapshot.Clusters {
		f.MachineCount += len(cluster.Machines)
		f.MachinesMissing = f.MachinesMissing || cluster.Total((*model.Pool).CountTotal).Lacks > 0
		for _, m := range cluster.Machines {
			f.Phases[m.Phase]++
		}
		name := cluster.Name
		if len(snapshot.Clusters) == 1 {
			name = "kube"
		}
		f.addOrigin(origin{Name: name}, cluster.Sources)
	}
	if snapshot.Prices != nil {
		f.addSpending()
	}
	return f
}

// addSpending marks as lower bounds the sums that rest on something that has not been read.
func (f *Fleet) addSpending() {
	f.Spent = f.Spending()
	if f.MachinesMissing {
		f.Spent.Machines.Lacks++
	}
	if f.MachinesMissing || slices.ContainsFunc(f.Pools(), func(pool *model.Pool) bool { return pool.Usage.Lacks > 0 }) {
		f.Spent.Idle.Lacks++
	}
	if unsurveyed := f.Orphans == nil; unsurveyed || f.UnjudgedOrphans > 0 {
		f.Spent.Orphans.Lacks++
	}
}

// WithJobs is a copy whose problems include the listing's blocked jobs.
func (f *Fleet) WithJobs(listing ops.Listing) *Fleet {
	with := *f
	with.Problems = diagnose.With(f.own, present.JobProblems(f.Snapshot.Uncached(), listing))
	return &with
}

// Uncached is the fleet that verdicts may rest on. Its sums stay as they are.
func (f *Fleet) Uncached() *Fleet {
	live := *f
	live.Snapshot = f.Snapshot.Uncached()
	return &live
}

func (f *Fleet) addOrigin(o origin, sources []model.Source) {
	for _, source := range sources {
		// The age of a feed that is read seldom says nothing while it is live.
		seldom := source.State == model.SourceLive && source.Feed.Spec().Intervals > 1
		switch worse := slices.Index(SourceRanks, source.State) - slices.Index(SourceRanks, o.State); {
		case worse > 0, worse == 0 && !seldom && source.Updated.Before(o.Updated):
			o.State, o.Updated = source.State, source.Updated
		}
	}
	if o.State != "" {
		f.Origins = append(f.Origins, o)
	}
}

// Syncing reports whether a source has yet to be read, so that the counts may still grow.
func (f *Fleet) Syncing() bool { return f.syncing }

func (f *Fleet) ClusterNames() []string {
	names := make([]string, len(f.Clusters))
	for i, cluster := range f.Clusters {
		names[i] = cluster.Name
	}
	return names
}

// Machine finds a machine by its Key, or returns nil.
func (f *Fleet) Machine(cluster, key string) *model.Machine {
	if c := f.Cluster(cluster); c != nil {
		if at := slices.IndexFunc(c.Machines, func(m *model.Machine) bool { return m.Key == key }); at >= 0 {
			return c.Machines[at]
		}
	}
	return nil
}

// FindScope finds a cluster by that name, else a pool.
func (f *Fleet) FindScope(name string) (Scope, error) {
	cluster, clusterErr := f.FindCluster(name)
	if clusterErr == nil {
		return Scope{Cluster: cluster.Name}, nil
	}
	pool, err := f.FindPool(name)
	if err == nil {
		return Scope{pool.Cluster.Name, pool.Name}, nil
	}
	if named, _ := errors.AsType[*model.NameError](err); strings.Contains(name, "/") || len(named.Matches) > 0 {
		return Scope{}, err // a pool was meant
	}
	return Scope{}, clusterErr
}
