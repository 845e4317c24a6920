package actions

import (
	"slices"

	"github.com/fleettui/fleettui/ui/page"
	"github.com/fleettui/fleettui/ui/views"
)

func words(list ...string) func(Console) []string { return func(Console) []string { return list } }

func also(word string, more func(Console) []string) func(Console) []string {
	return func(c Console) []string { return append([]string{word}, more(c)...) }
}

// commandNames has the views first, so that a few letters lead somewhere harmless.
func commandNames(c Console) []string {
	var first, rest []string
	for _, action := range c.Settings().Keymap.All() {
		if slices.ContainsFunc(views.All, func(v *page.View) bool { return v.Name == action.Name }) {
			first = append(first, action.Name)
		} else {
			rest = append(rest, action.Name)
		}
	}
	return append(first, rest...)
}

func clusterNames(c Console) []string { return c.World().Fleet.ClusterNames() }

func poolNames(c Console) []string {
	var names []string
	for _, pool := range c.World().Fleet.Pools() {
		names = append(names, pool.String())
	}
	return names
}

func scopeNames(c Console) []string { return append(clusterNames(c), poolNames(c)...) }

func jobIDs(c Console) []string {
	var ids []string
	for _, job := range c.World().Jobs.Jobs {
		if !job.State.Final() {
			ids = append(ids, job.ID)
		}
	}
	return ids
}

// fromList completes from the open list's rows, if a list is open.
func fromList(names func(*page.List) []string) func(Console) []string {
	return func(c Console) []string {
		if p := page.AsList(c.Page()); p != nil {
			return names(p)
		}
		return nil
	}
}

var machineNames = fromList((*page.List).MachineNames)
