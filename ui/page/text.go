package page

import (
	"context"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
)

// Tab is one text of a page. Build runs off the UI loop.
type Tab struct {
	Name  string
	Build func(w World, width int) []draw.Line
	// Compose, if set, takes the place of Build. The function that it returns runs on the loop as its lines are shown.
	Compose func(w World, width int) (lines []draw.Line, shown func())
	// YAML is what to copy or save of a tab that shows a document.
	YAML string
	draw.Scroller
}

// Text shows one or more texts, remade as the world changes.
type Text struct {
	Title   string
	About   *Subject
	Tabs    []Tab
	Tab     int
	Actions []string
	// Watch, if set, is the page's poll. It may replace a tab's Build or Compose.
	Watch func(World) Work
	// Enter, if set, gives the page one level in, or nil.
	Enter  func(World) Page
	search Filter
	loaded bool
}

// NewText makes a page of one text. The actions are those for its footer.
func NewText(title string, about Subject, build func(World, int) []draw.Line, actions ...string) *Text {
	return &Text{Title: title, About: &about, Tabs: []Tab{{Build: build}}, Actions: actions}
}

func (p *Text) Name() string { return p.Title }

func (p *Text) Ready() bool { return p.loaded }

func (p *Text) Filter() *Filter { return &p.search }

func (p *Text) Release() {
	p.loaded = false
	for i := range p.Tabs {
		p.Tabs[i].Lines = nil
	}
}

func (p *Text) Load(q Query) Work {
	w, width, tabs, wanted := q.World, max(q.Width, draw.MinWidth)-draw.BoxMargin, slices.Clone(p.Tabs), strings.ToLower(p.search.Text)
	return func(context.Context) func() {
		shown := make([]func(), len(tabs))
		for i, tab := range tabs {
			var lines []draw.Line
			if tab.Compose != nil {
				lines, shown[i] = tab.Compose(w, width)
			} else {
				lines = tab.Build(w, width)
			}
			if wanted != "" {
				lines = slices.DeleteFunc(lines, func(l draw.Line) bool { return !strings.Contains(strings.ToLower(l.String()), wanted) })
			}
			tabs[i].Lines = draw.WrapAll(lines, width)
		}
		return func() {
			for i, tab := range tabs {
				p.Tabs[i].Lines = tab.Lines
				if shown[i] != nil {
					shown[i]()
				}
			}
			p.loaded = true
		}
	}
}

func (p *Text) Poll(w World) Work {
	if p.Watch == nil {
		return nil
	}
	return p.Watch(w)
}

func (p *Text) Draw(_ Console, width, height int, _ bool) (draw.Box, []draw.Line) {
	box := draw.Box{Title: draw.Text(themes.Accent, p.Title).Join(p.search.label())}
	if len(p.Tabs) > 1 {
		box.Corner = draw.Text(themes.Key, "←→")
		for i, tab := range p.Tabs {
			box.Corner = box.Corner.Gap(1)
			if i == p.Tab {
				box.Corner = box.Corner.Add(themes.Badge, "["+tab.Name+"]")
			} else {
				box.Corner = box.Corner.Add(themes.Muted, tab.Name)
			}
		}
	}
	var lines []draw.Line
	lines, box.Foot = p.Tabs[p.Tab].Window(height)
	if below := p.Tabs[p.Tab].SectionsBelow(); len(below) > 0 {
		box.Hints = draw.Text(themes.Muted, "below: "+strings.Join(below, ", ")).Cut(width - box.Foot.Width() - 5)
	}
	if len(lines) == 0 && p.search.Text != "" {
		lines = []draw.Line{draw.Text(themes.Muted, "No line matches. Esc clears the filter.")}
	}
	return box, lines
}

func (p *Text) Hints() []string {
	return slices.Concat([]string{"back"}, p.Actions, []string{"filter"})
}

func (p *Text) Move(m draw.Motion) {
	switch m {
	case draw.StepLeft:
		p.Tab = (p.Tab + len(p.Tabs) - 1) % len(p.Tabs)
	case draw.StepRight:
		p.Tab = (p.Tab + 1) % len(p.Tabs)
	default:
		p.Tabs[p.Tab].Move(m)
	}
}

func (p *Text) Current() (Subject, bool) {
	if p.About == nil {
		return Subject{}, false
	}
	return *p.About, true
}
