package views

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/icon"
	"github.com/fleettui/fleettui/ui/page"
)

// capacity lists subnets, quotas and sizes that are out of stock.
var capacity = &page.View{
	Name: "capacity", Aliases: []string{"quota", "subnets"}, Key: "7", Help: "Addresses, quota and stock, fullest first",
	Title: "Capacity", Build: roomRows.Build, Preview: previewRoom, PreviewRows: 2, NeedsAzure: true,
	Hints: []string{"open", "sweep", "orphans", "filter", "refresh", "save", "command"},
	Empty: "Azure has reported no subnet or quota yet.",
	Enter: func(row page.Subject) page.Page {
		if row.ID == "" {
			return nil
		}
		return newSubnetPage(row)
	},
}

var roomRows = page.RowSource[*diagnose.Room]{
	Table: table.Capacity,
	List: func(q page.Query) []*diagnose.Room {
		rooms := slices.DeleteFunc(diagnose.Rooms(q.Fleet.Snapshot.Uncached()), func(r *diagnose.Room) bool {
			return q.Scope.Cluster != "" && r.Kind == diagnose.RoomSubnet && !slices.Contains(r.Clusters, q.Scope.Cluster)
		})
		slices.SortStableFunc(rooms, func(a, b *diagnose.Room) int {
			return cmp.Or(roomRank(a)-roomRank(b), cmp.Compare(b.Used*a.Limit, a.Used*b.Limit))
		})
		return rooms
	},
	Subject: func(r *diagnose.Room) page.Subject {
		about := page.Subject{Name: r.Name, ID: r.Subnet, Value: r}
		if len(r.Clusters) == 1 {
			about.Cluster = r.Clusters[0]
		}
		return about
	},
	Faulty: func(r *diagnose.Room) bool { return r.Leaked > 0 || r.NearlyFull() || r.Kind == diagnose.RoomSetAside },
	Styled: map[string]func(*diagnose.Room, table.Cell) draw.Line{
		// A narrow screen drops the kind, which would leave such a row with no word of what it is.
		"usage": func(r *diagnose.Room, _ table.Cell) draw.Line {
			return draw.Text(themes.Warning, draw.When(r.Kind == diagnose.RoomSetAside, "no stock"))
		},
	},
}

// roomRank puts first what stops a pool from growing, or soon will.
func roomRank(r *diagnose.Room) int {
	switch {
	case r.Full():
		return 0
	case r.NearlyFull():
		return 1
	case r.Kind == diagnose.RoomSetAside:
		return 2
	}
	return 3
}

func previewRoom(c page.Console, row page.Subject) []draw.Line {
	r, _ := row.Value.(*diagnose.Room)
	switch r.Kind {
	case diagnose.RoomSetAside:
		return []draw.Line{draw.Plain(fmt.Sprintf("Azure refused %s in %s with %s. Jobs do not ask for it for another %s.", r.Name, r.Region, r.Code, model.Short(r.Until.Sub(c.World().Now))))}
	case diagnose.RoomQuota:
		return []draw.Line{draw.Plain(fmt.Sprintf("%d of %d vCPUs are free in %s. Quota is a limit, and promises no stock.", r.Free(), r.Limit, r.Region))}
	}
	lines := []draw.Line{draw.Plain(fmt.Sprintf("Room for %s. Used by %s.", model.Count(r.Fits(), "more node"), cmp.Or(model.List(r.Pools, 2), "no pool")))}
	if r.Leaked > 0 {
		lines = append(lines, icon.Warning.With("Leaked NICs hold "+model.Count(r.Leaked, "address")+". ").Join(c.Hint("sweep")))
	}
	return lines
}
