package ui

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/ui/draw"
)

var roomRows = rowSource[*diagnose.Room]{
	table: table.Capacity,
	list: func(q query) []*diagnose.Room {
		rooms := slices.DeleteFunc(diagnose.Rooms(q.fleet.Snapshot), func(r *diagnose.Room) bool {
			return q.scope.cluster != "" && r.Kind == diagnose.RoomSubnet && !slices.Contains(r.Clusters, q.scope.cluster)
		})
		// A region has dozens of quotas, most of them unused: they go last, and the tightest of each kind first.
		kinds := []diagnose.RoomKind{diagnose.RoomSetAside, diagnose.RoomSubnet, diagnose.RoomQuota}
		slices.SortStableFunc(rooms, func(a, b *diagnose.Room) int {
			return cmp.Or(slices.Index(kinds, a.Kind)-slices.Index(kinds, b.Kind), cmp.Compare(b.Used*a.Limit, a.Used*b.Limit))
		})
		return rooms
	},
	subject: func(r *diagnose.Room) subject {
		about := subject{name: r.Name, id: r.Subnet, value: r}
		if len(r.Clusters) == 1 {
			about.cluster = r.Clusters[0]
		}
		return about
	},
	faulty: func(r *diagnose.Room) bool { return r.Leaked > 0 || r.Free() <= r.Limit/10 },
}

func previewRoom(a *app, row subject) []draw.Line {
	r, _ := row.value.(*diagnose.Room)
	switch r.Kind {
	case diagnose.RoomSetAside:
		return []draw.Line{draw.Plain(fmt.Sprintf("%s failed in %s with %s. Jobs leave it alone for another %s.", r.Name, r.Region, r.Code, model.Short(r.Until.Sub(a.now))))}
	case diagnose.RoomQuota:
		return []draw.Line{draw.Plain(fmt.Sprintf("%d of %d vCPUs are free in %s. Quota is a limit, and promises no stock.", r.Free(), r.Limit, r.Region))}
	}
	lines := []draw.Line{draw.Plain(fmt.Sprintf("Room for %s. Used by %s.", model.Count(r.Fits(), "more node"), cmp.Or(model.List(r.Pools, 2), "no pool")))}
	if r.Leaked > 0 {
		lines = append(lines, lookWarning.with("Leaked NICs hold "+model.Count(r.Leaked, "address")+". ").Join(a.keymap.hint("sweep")))
	}
	return lines
}
