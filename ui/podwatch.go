package ui

import (
	"slices"

	tea "charm.land/bubbletea/v2"
)

// podWatcher tells the caller which clusters are in view, in order and one call at a time.
type podWatcher struct {
	told []string
	busy bool
}

func (a *app) watchPods() tea.Cmd {
	watch := a.options.Watch
	if watch == nil || a.watcher.busy {
		return nil
	}
	// A page that shows no pods leaves the watches be: listing them again costs more.
	clusters := a.page().podsInView(a.fleet)
	if len(clusters) == 0 || slices.Equal(clusters, a.watcher.told) {
		return nil
	}
	a.watcher = podWatcher{told: clusters, busy: true}
	return inBackground(func() result {
		watch(clusters)
		return func(a *app) tea.Cmd {
			a.watcher.busy = false
			return nil
		}
	})
}

const (
	// fewClusters are all watched while a view spans them, so that scrolling or sorting starts no watch.
	fewClusters = 4
	// mostWatched bounds memory when a sort deals a different cluster to every row.
	mostWatched = 8
)

func (p *listPage) podsInView(f *fleet) []string {
	switch {
	case !p.view.showsLoad || !p.ready():
		return nil
	case p.scope.cluster != "":
		return []string{p.scope.cluster}
	case len(f.Clusters) <= fewClusters:
		return f.clusterNames()
	case p.view.name == viewOverview || p.view.name == viewPools:
		return nil // a screen of these spans dozens of clusters, whose pods would not fit in memory
	}
	var clusters []string
	for i := p.inSight[0]; i < min(p.inSight[1], p.sheet.shown.count()) && len(clusters) < mostWatched; i++ {
		if cluster := p.sheet.shown.subject(i).cluster; !slices.Contains(clusters, cluster) {
			clusters = append(clusters, cluster)
		}
	}
	slices.Sort(clusters)
	return clusters
}
