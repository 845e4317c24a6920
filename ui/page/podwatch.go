package page

import (
	"slices"

	"github.com/fleettui/fleettui/model"
)

// PodUse says how a view's rows depend on pods, which are watched only while they are shown.
type PodUse int

// The uses of pods.
const (
	NoPods        PodUse = iota
	PodsByMachine        // each row shows the pods of one node
	PodsSummed           // each row sums those of a pool or a cluster
)

const (
	// fewClusters are all watched while a view spans them, so that scrolling or sorting starts no watch.
	fewClusters = 4
	// mostWatched bounds memory when a sort puts a different cluster on every row.
	mostWatched = 8
	// countedFirst is the most rows whose pods are counted ahead of the rest. A cluster of fewer machines has no need of it.
	countedFirst = 100
)

// PodsInView names the clusters whose pods the list needs.
func (p *List) PodsInView(f *Fleet) []string {
	switch {
	case p.View.Pods == NoPods:
		return nil
	case p.Scope.Cluster != "":
		return []string{p.Scope.Cluster}
	case len(f.Clusters) <= fewClusters:
		return f.ClusterNames()
	case p.View.Pods == PodsSummed:
		return nil // a screen of these spans dozens of clusters, whose pods would not fit in memory
	}
	var clusters []string
	for i := p.visible[0]; i < min(p.visible[1], p.sheet.shown.count()) && len(clusters) < mostWatched; i++ {
		clusters = model.AppendNew(clusters, p.sheet.shown.subject(i).Cluster)
	}
	slices.Sort(clusters)
	return clusters
}

// UncountedInView lists the machines on screen that wait for the pods of a large cluster.
func (p *List) UncountedInView(f *Fleet) (machines []*model.Machine) {
	if p.View.Pods != PodsByMachine || !f.syncing {
		return nil
	}
	for i := p.visible[0]; i < min(p.visible[1], p.visible[0]+countedFirst, p.sheet.shown.count()); i++ {
		m := p.sheet.shown.subject(i).Machine
		if m == nil || m.Node == nil || m.LoadKnown || m.Cached {
			continue
		}
		if c := f.Cluster(m.Cluster); c != nil && len(c.Machines) >= countedFirst && c.Source(model.FeedPods).State == model.SourceSyncing {
			machines = append(machines, m)
		}
	}
	return machines
}
