package ui

import (
	"maps"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/themes"
)

// sampleRows bounds the rows that a completion looks at, since it runs on the UI loop.
const sampleRows = 500

func words(list ...string) func(*app) []string { return func(*app) []string { return list } }

func also(word string, more func(*app) []string) func(*app) []string {
	return func(a *app) []string { return append([]string{word}, more(a)...) }
}

// commandNames has the views first, so that a few letters lead somewhere harmless.
func commandNames(a *app) []string {
	var views, rest []string
	for _, action := range a.keymap.actions() {
		if viewNamed(action.name) != nil {
			views = append(views, action.name)
		} else {
			rest = append(rest, action.name)
		}
	}
	return append(views, rest...)
}

func themeNames(*app) []string { return themes.Names() }

func clusterNames(a *app) []string { return a.fleet.clusterNames() }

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

// nearCursor visits the open list's rows from the top of the screen on.
func nearCursor(a *app, visit func(rows rows, index int)) {
	if p := a.list(); p != nil {
		for i := p.inSight[0]; i < min(p.inSight[0]+sampleRows, p.sheet.shown.count()); i++ {
			visit(p.sheet.shown, i)
		}
	}
}

func machineNames(a *app) []string {
	var names []string
	nearCursor(a, func(rows rows, i int) {
		if m := rows.subject(i).machine; m != nil {
			names = append(names, m.Name)
		}
	})
	return names
}

func extraColumnNames(a *app) []string {
	names := map[string]bool{}
	nearCursor(a, func(rows rows, i int) {
		if m := rows.subject(i).machine; m != nil {
			for key := range m.Labels() {
				names["label:"+key] = true
			}
			for name := range m.Tags() {
				names["tag:"+name] = true
			}
		}
	})
	return slices.Sorted(maps.Keys(names))
}

func fieldNames(a *app) []string {
	if p := a.list(); p != nil {
		return p.sheet.fields
	}
	return nil
}

// filterTerms completes a field's name, and then the values of one that is a column.
func filterTerms(a *app, word string) []string {
	var terms []string
	typed, _, wantsValue := strings.Cut(word, "=")
	p := a.list()
	if !wantsValue || p == nil {
		for _, name := range fieldNames(a) {
			terms = append(terms, name+"=")
		}
		return terms
	}
	index := slices.IndexFunc(p.sheet.columns, func(c column) bool { return strings.EqualFold(c.name, typed) })
	for all, i := p.sheet.all, 0; index >= 0 && i < all.count(); i += all.count()/sampleRows + 1 {
		if value := all.text(i, index); value != "" && !strings.Contains(value, " ") {
			terms = append(terms, p.sheet.columns[index].name+"="+value)
		}
	}
	slices.Sort(terms)
	return slices.Compact(terms)
}
