package ui

import (
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/jobs/sweep"
	"github.com/fleettui/fleettui/ui/icon"
	"github.com/fleettui/fleettui/ui/page"
)

func (a *app) sweep(args []string) tea.Cmd {
	names, flags := splitArgs(args)
	request, on := &sweep.Request{Kinds: []string{string(model.OrphanNIC)}, Clusters: names}, page.Selection{}
	if len(names) == 0 {
		on = a.selected()
	}
	if len(on.Rows) > 0 && on.Rows[0].Orphan != nil {
		if on.Marked != nil {
			return a.sweepPicked(on, flags)
		}
		row := on.Rows[0].Orphan
		request.Kinds = []string{string(row.Kind)}
		if row.Cluster != "" {
			request.Clusters = []string{row.Cluster}
		}
		return a.propose(sweepForm(request, "Nothing is marked, so this takes every proven orphan of this row's kind and cluster."), on, flags)
	}
	for _, row := range on.Rows {
		if row.Cluster != "" && !slices.Contains(request.Clusters, row.Cluster) {
			request.Clusters = append(request.Clusters, row.Cluster)
		}
	}
	// The cursor's cluster is only a hint: with nothing to sweep there, the user means the fleet.
	leaked := func(o *model.Orphan) bool {
		return o.Verdict == model.VerdictOrphan && o.Kind == model.OrphanNIC && slices.Contains(request.Clusters, o.Cluster)
	}
	if on.Marked == nil && len(names) == 0 && !slices.ContainsFunc(a.fleet.Orphans, leaked) {
		request.Clusters = nil
	}
	return a.propose(sweepForm(request, "This takes every proven orphan of the kinds and clusters below."), on, flags)
}

// sweepPicked sweeps the selected orphans and no others.
func (a *app) sweepPicked(on page.Selection, flags []string) tea.Cmd {
	request, names := &sweep.Request{}, []string{}
	for _, row := range on.Rows {
		o := row.Orphan
		request.Only, names = append(request.Only, string(o.ID)), append(names, o.Name)
		if o.Unproven {
			request.Unproven = append(request.Unproven, string(o.ID))
		}
		if !slices.Contains(request.Kinds, string(o.Kind)) {
			request.Kinds = append(request.Kinds, string(o.Kind))
		}
		if !slices.Contains(request.Clusters, o.Cluster) {
			request.Clusters = append(request.Clusters, o.Cluster)
		}
	}
	if slices.Contains(request.Clusters, "") {
		request.Clusters = nil
	}
	c := sweepForm(request, fmt.Sprintf("Only %s: %s", model.Count(len(names), "row"), model.List(names, 3)))
	if count := len(request.Unproven); count > 0 {
		c.Notes = append(c.Notes, icon.Warning.With(fmt.Sprintf("%d of unproven origin, which you will confirm separately.", count)))
	}
	return a.propose(c, on, flags)
}
