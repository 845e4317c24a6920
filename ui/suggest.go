package ui

import (
	"slices"

	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/page"
	"github.com/fleettui/fleettui/ui/views"
)

func words(list ...string) func(*app) []string { return func(*app) []string { return list } }

func also(word string, more func(*app) []string) func(*app) []string {
	return func(a *app) []string { return append([]string{word}, more(a)...) }
}

// commandNames has the views first, so that a few letters lead somewhere harmless.
func commandNames(a *app) []string {
	var first, rest []string
	for _, action := range a.keymap.actions() {
		if slices.ContainsFunc(views.All, func(v *page.View) bool { return v.Name == action.name }) {
			first = append(first, action.name)
		} else {
			rest = append(rest, action.name)
		}
	}
	return append(first, rest...)
}

func themeNames(*app) []string { return themes.Names() }

func clusterNames(a *app) []string { return a.fleet.ClusterNames() }

func poolNames(a *app) []string {
	var names []string
	for _, pool := range a.fleet.Pools() {
		names = append(names, pool.String())
	}
	return names
}

func scopeNames(a *app) []string { return append(clusterNames(a), poolNames(a)...) }

func jobIDs(a *app) []string {
	var ids []string
	for _, job := range a.jobs.Jobs {
		if !job.State.Final() {
			ids = append(ids, job.ID)
		}
	}
	return ids
}

// fromList completes from the open list's rows, if a list is open.
func fromList(names func(*page.List) []string) func(*app) []string {
	return func(a *app) []string {
		if p := a.list(); p != nil {
			return names(p)
		}
		return nil
	}
}

var machineNames = fromList((*page.List).MachineNames)

func filterTerms(a *app, word string) []string {
	return fromList(func(p *page.List) []string { return p.FilterTerms(word) })(a)
}
