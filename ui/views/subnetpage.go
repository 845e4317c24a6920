package views

import (
	"fmt"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/icon"
	"github.com/fleettui/fleettui/ui/page"
)

// newSubnetPage says where a subnet's addresses went, and whether they are still leaking.
func newSubnetPage(about page.Subject) page.Page {
	id := about.ID
	p := page.NewText("subnet "+about.Name, about, nil)
	p.Tabs[0].Compose = func(w page.World, width int) ([]draw.Line, func()) {
		rooms := diagnose.Rooms(w.Fleet.Snapshot.Uncached())
		at := slices.IndexFunc(rooms, func(r *diagnose.Room) bool { return r.Kind == diagnose.RoomSubnet && r.Subnet.Is(id) })
		if at < 0 {
			return []draw.Line{draw.Text(themes.Muted, "Azure no longer reports this subnet. Esc goes back.")}, nil
		}
		room := rooms[at]
		return subnetLines(room, diagnose.UseOf(w.Fleet.Snapshot.Uncached(), room, w.Now), heldUpBy(w, id), width), func() {
			p.About.Remedy, p.Actions = nil, []string{"orphans", "yaml", "copy-id"}
			if room.Leaked > 0 {
				p.About.Remedy, p.Actions = new(room.Sweep()), slices.Insert(p.Actions, 0, "fix")
			}
		}
	}
	return p
}

// heldUpBy names the pools and machines whose problem is the subnet.
func heldUpBy(w page.World, subnet model.ID) (facts draw.Facts) {
	for _, p := range w.Fleet.Problems {
		if p.Kind == diagnose.ProblemSubnet && p.Subnet.Is(subnet) && len(p.Pools) > 0 {
			facts.Add("Cannot grow", model.List(model.Map(p.Pools, model.PoolRef.String), 10))
			facts.Add("Failed", model.List(model.Map(p.Machines, func(m *model.Machine) string { return m.Name }), 10))
		}
	}
	return facts
}

func subnetLines(room *diagnose.Room, use diagnose.SubnetUse, held draw.Facts, width int) []draw.Line {
	leak := icon.Idle.With(use.Leak)
	if use.Leaking {
		leak = icon.Warning.With(use.Leak)
	}
	var shares []draw.Line
	for _, share := range use.Shares {
		count := draw.Text(themes.Heading, fmt.Sprintf("%5s  ", share.Addresses))
		shares = append(shares, labelled(count, draw.Plain(share.Holder).Add(themes.Muted, "  "+share.Note), width)...)
	}
	return slices.Concat(
		[]draw.Line{draw.Plain(fmt.Sprintf("%d of %d addresses are in use, which leaves room for %s.", room.Used, room.Limit, model.Count(room.Fits(), "more node"))), leak},
		held.Lines(width), draw.Section("Where they went", shares), []draw.Line{nil, draw.Text(themes.Muted, string(room.Subnet))})
}
