package actions

import (
	"fmt"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/ops/jobs/sweep"
	"github.com/fleettui/fleettui/ui/dialog"
	"github.com/fleettui/fleettui/ui/icon"
	"github.com/fleettui/fleettui/ui/page"
)

// sweepSelected fills in what the typed request leaves out from the selected rows.
func sweepSelected(c Console, typed sweep.Request, names []string) *dialog.Change {
	note := "This takes every proven orphan of the kinds and clusters below."
	clusters, on := names, page.Selection{}
	if len(names)+len(typed.Only) == 0 {
		on = selected(c)
	}
	if len(on.Rows) == 1 && typed.Subnet == "" && len(typed.Kinds)+len(typed.Clusters) == 0 {
		if room := leakingSubnet(c.World().Fleet.Snapshot.Uncached(), on.Rows[0].ID); room != nil {
			typed.Subnet, clusters, on = room.Name, room.Clusters, page.Selection{}
		}
	}
	if typed.Subnet != "" && len(typed.Only) == 0 && on.Marked == nil {
		return sweepChange(c, typed, on, []string{string(model.OrphanNIC)}, clusters, "This takes every proven orphan NIC in the subnet below.")
	}
	if len(on.Rows) > 0 && on.Rows[0].Orphan != nil {
		if on.Marked != nil {
			return sweepPicked(c, typed, on)
		}
		row := on.Rows[0].Orphan
		return sweepChange(c, typed, on, []string{string(row.Kind)}, model.AppendNew(nil, row.Cluster), "Nothing is marked, so this takes every proven orphan of this row's kind and cluster.")
	}
	for _, row := range on.Rows {
		clusters = model.AppendNew(clusters, row.Cluster)
	}
	// The cursor's cluster is only a hint: with nothing to sweep there, the user means the fleet.
	leaked := func(o *model.Orphan) bool {
		return o.Verdict == model.VerdictOrphan && o.Kind == model.OrphanNIC && slices.Contains(clusters, o.Cluster)
	}
	if on.Marked == nil && len(names) == 0 && !slices.ContainsFunc(c.World().Fleet.Orphans, leaked) {
		clusters = nil
	}
	if len(typed.Only) > 0 {
		note = "Only " + model.List(typed.Only, 3)
	}
	return sweepChange(c, typed, on, []string{string(model.OrphanNIC)}, clusters, note)
}

// leakingSubnet is the subnet with that ID if leaked NICs hold any of its addresses, or nil.
func leakingSubnet(fleet *model.Snapshot, id model.ID) *diagnose.Room {
	for _, room := range diagnose.Rooms(fleet) {
		if room.Leaked > 0 && room.Subnet.Is(id) {
			return room
		}
	}
	return nil
}

// sweepChange makes the form, with those kinds and clusters unless the request has its own.
func sweepChange(c Console, request sweep.Request, on page.Selection, kinds, clusters []string, note string) *dialog.Change {
	if len(request.Kinds) == 0 {
		request.Kinds = kinds
	}
	if len(request.Clusters) == 0 {
		request.Clusters = clusters
	}
	job, _ := c.Settings().Engine.Definitions().Find(request.Kind())
	return newChange(job, request, nil, on).Note(note)
}

// sweepPicked sweeps the selected orphans and no others.
func sweepPicked(c Console, request sweep.Request, on page.Selection) *dialog.Change {
	var names, kinds, clusters []string
	for _, row := range on.Rows {
		o := row.Orphan
		request.Only, names = append(request.Only, string(o.ID)), append(names, o.Name)
		if o.Unproven {
			request.Unproven = append(request.Unproven, string(o.ID))
		}
		kinds = model.AppendNew(kinds, string(o.Kind))
		if !slices.Contains(clusters, o.Cluster) {
			clusters = append(clusters, o.Cluster)
		}
	}
	if slices.Contains(clusters, "") {
		clusters = nil
	}
	change := sweepChange(c, request, on, kinds, clusters, fmt.Sprintf("Only %s: %s", model.Count(len(names), "row"), model.List(names, 3)))
	if count := len(request.Unproven); count > 0 {
		change.Notes = append(change.Notes, icon.Warning.With(fmt.Sprintf("%d of unproven origin, which you will confirm separately.", count)))
	}
	return change
}
