package page

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/icon"
)

type coloring int

const (
	byPhase coloring = iota
	byImage
	byLoad
	colorings
)

// cellWidth leaves room beside each glyph for the cursor or a mark.
const cellWidth = 2

// grid is the layout of the map: a cell for each machine, in labelled groups.
type grid struct {
	coloring coloring
	byZone   bool

	top, height   int // in lines
	label, across int // the width of the labels, and the cells in a line
}

// group is a run of a sheet's rows.
type group struct {
	title    string
	from, to int
}

// NextColoring colours the map by the next of phase, image and load.
func (p *List) NextColoring(h Host) tea.Cmd {
	return p.onGrid(h, func(g *grid) { g.coloring = (g.coloring + 1) % colorings })
}

// NextGrouping groups the map by the other of pool and zone.
func (p *List) NextGrouping(h Host) tea.Cmd {
	return p.onGrid(h, func(g *grid) { g.byZone = !g.byZone })
}

func (p *List) onGrid(h Host, change func(*grid)) tea.Cmd {
	g, ok := p.layout.(*grid)
	if !ok {
		return h.Warn("That works on the map, which " + h.Key("map") + " opens.")
	}
	change(g)
	return h.Reload()
}

func (g *grid) arrange(*Sheet) func(*Sheet) {
	byZone := g.byZone
	return func(s *Sheet) {
		type place struct{ cluster, within string }
		members, manyClusters := map[place][]int{}, false
		for i := range s.shown.count() {
			m := s.shown.subject(i).Machine
			at := place{m.Cluster, m.Pool}
			if byZone {
				at.within = m.Zone
			}
			members[at] = append(members[at], i)
			manyClusters = manyClusters || m.Cluster != s.shown.subject(0).Cluster
		}
		var order []int
		for _, at := range slices.SortedFunc(maps.Keys(members), func(a, b place) int {
			return cmp.Or(cmp.Compare(a.cluster, b.cluster), cmp.Compare(a.within, b.within))
		}) {
			title := cmp.Or(at.within, "no pool")
			if byZone {
				title = cmp.Or(draw.When(at.within == "", "no zone"), "zone "+at.within)
			}
			if manyClusters {
				title = at.cluster + "/" + title
			}
			s.groups = append(s.groups, group{title, len(order), len(order) + len(members[at])})
			order = append(order, members[at]...)
		}
		s.shown = s.shown.reordered(order)
	}
}

func (g *grid) linesOf(of group) int { return (of.to - of.from + g.across - 1) / g.across }

// locate is the line and column of a row, and the number of lines.
func (g *grid) locate(groups []group, row int) (line, column, lines int) {
	for _, of := range groups {
		if row >= of.from && row < of.to {
			line, column = lines+(row-of.from)/g.across, (row-of.from)%g.across
		}
		lines += g.linesOf(of)
	}
	return line, column, lines
}

// span is the group of a line, and the rows on it.
func (g *grid) span(groups []group, line int) (of group, from, to int) {
	for _, of = range groups {
		if line < g.linesOf(of) {
			from = of.from + line*g.across
			return of, from, min(from+g.across, of.to)
		}
		line -= g.linesOf(of)
	}
	return of, of.to, of.to
}

func (g *grid) cutOff(*List, int) (cells []int, columns int) { return nil, 0 }

func (g *grid) move(p *List, m draw.Motion) {
	switch {
	case g.across == 0:
	case m == draw.StepLeft:
		p.moveTo(p.cursor - 1)
	case m == draw.StepRight:
		p.moveTo(p.cursor + 1)
	default:
		line, column, lines := g.locate(p.sheet.groups, p.cursor)
		_, from, to := g.span(p.sheet.groups, m.From(line, lines, g.height))
		p.moveTo(min(from+column, to-1))
	}
}

func (g *grid) click(p *List, x, y int) bool {
	if g.across > 0 && x >= g.label && y >= 0 && y < g.height {
		if _, from, to := g.span(p.sheet.groups, g.top+y); from+(x-g.label)/cellWidth < to {
			p.moveTo(from + (x-g.label)/cellWidth)
		}
	}
	return false
}

func (g *grid) draw(f *Fleet, p *List, box *draw.Box, width, height int, _ bool) []draw.Line {
	groups, rows := p.sheet.groups, p.sheet.shown
	const countWidth = 6
	g.label = 0
	for _, of := range groups {
		g.label = min(max(g.label, draw.Width(of.title)+countWidth), width/3)
	}
	legend := draw.Flow(width, 2, g.legend(f)...)
	g.across, g.height = (width-g.label)/cellWidth, max(height-len(legend), 1)
	at, _, total := g.locate(groups, p.cursor)
	g.top = max(min(g.top, at, total-g.height), at-g.height+1, 0)

	lines := make([]draw.Line, g.height, g.height+len(legend))
	_, p.visible[0], _ = g.span(groups, g.top)
	for i := range min(g.height, total-g.top) {
		of, from, to := g.span(groups, g.top+i)
		line := draw.Line(nil).Gap(g.label)
		if from == of.from || i == 0 {
			line = draw.Spread(draw.Plain(of.title).Elide(g.label-countWidth), draw.Text(themes.Muted, fmt.Sprint(of.to-of.from)), g.label-1).Gap(1)
		}
		line = slices.Grow(line, cellWidth*(to-from))
		for row := from; row < to; row++ {
			symbol := g.icon(rows.subject(row).Machine)
			switch marked := p.marks[rows.key(row)]; {
			case row == p.cursor:
				line = line.Join(draw.Text(themes.Accent, ">").Join(symbol.Alone()).Selected())
			case marked:
				line = line.Add(themes.Marked, "◆").Add(themes.Marked, symbol.Glyph)
			default:
				line = line.Add(symbol.Role, " "+symbol.Glyph)
			}
		}
		lines[i], p.visible[1] = line, to
	}
	grouping := "pool"
	if g.byZone {
		grouping = "zone"
	}
	box.Corner = draw.Text(themes.Muted, []string{"phase", "image", "load"}[g.coloring]+", by "+grouping)
	return append(lines, legend...)
}

func (g *grid) icon(m *model.Machine) icon.Icon {
	switch {
	case g.coloring == byLoad:
		load, known := Busiest(m)
		if !known {
			return icon.Unknown
		}
		step, _ := slices.BinarySearch(icon.LoadSteps, load)
		return icon.Loads[step]
	case g.coloring == byImage && m.Phase == model.PhaseRunning && len(m.Drift) > 0:
		return icon.Outdated
	}
	// Colouring by image still shows the other phases, so that a rollout can be followed on the map.
	return icon.OfPhase(m.Phase)
}

// Busiest is the largest share of the node that pods request, of CPU, memory and GPUs.
func Busiest(m *model.Machine) (float64, bool) {
	if !m.LoadKnown || m.Node == nil {
		return 0, false
	}
	share := func(used, of int64) float64 { return float64(used) / float64(max(of, 1)) }
	used, of := m.Load.Requests, m.Node.Allocatable
	return max(share(used.MilliCPU, of.MilliCPU), share(used.Memory, of.Memory), share(used.GPUs, of.GPUs)), true
}

func (g *grid) legend(f *Fleet) (parts []draw.Line) {
	phases := icon.Phases
	switch g.coloring {
	case byLoad:
		return icon.LoadLegend()
	case byImage:
		parts, phases = []draw.Line{icon.Good.Means("up to date"), icon.Outdated.Means("out of date")}, phases[1:]
	}
	for _, phase := range phases {
		if f.Phases[phase.Phase] > 0 {
			parts = append(parts, phase.Means(phase.Words))
		}
	}
	return parts
}
