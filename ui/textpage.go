package ui

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
)

// textTab is one text of a page. Build runs off the UI loop.
type textTab struct {
	name  string
	build func(w world, width int) []draw.Line
	scroller
}

// textPage shows one or more texts, remade as the world changes.
type textPage struct {
	title   string
	about   *subject
	tabs    []textTab
	tab     int
	actions []string
	// watch, if set, is the page's poll. It may replace a tab's build.
	watch  func(*app) tea.Cmd
	search filterState
	loaded bool
}

func newTextPage(title string, about subject, build func(world, int) []draw.Line, actions ...string) *textPage {
	return &textPage{title: title, about: &about, tabs: []textTab{{build: build}}, actions: actions}
}

func (p *textPage) name() string { return p.title }

func (p *textPage) ready() bool { return p.loaded }

func (p *textPage) filter() *filterState { return &p.search }

func (p *textPage) release() {
	p.loaded = false
	for i := range p.tabs {
		p.tabs[i].lines = nil
	}
}

func (p *textPage) load(a *app) func() func() {
	w, width, tabs, wanted := a.world, a.innerWidth(), slices.Clone(p.tabs), strings.ToLower(p.search.text)
	return func() func() {
		for i, tab := range tabs {
			lines := tab.build(w, width)
			if wanted != "" {
				lines = slices.DeleteFunc(lines, func(l draw.Line) bool { return !strings.Contains(strings.ToLower(l.String()), wanted) })
			}
			tabs[i].lines = wrapAll(lines, width)
		}
		return func() {
			for i, tab := range tabs {
				p.tabs[i].lines = tab.lines
			}
			p.loaded = true
		}
	}
}

func (p *textPage) poll(a *app) tea.Cmd {
	if p.watch == nil {
		return nil
	}
	return p.watch(a)
}

func (p *textPage) draw(_ *app, _, height int) (draw.Box, []draw.Line) {
	box := draw.Box{Title: draw.Text(themes.Accent, p.title).Join(p.search.label())}
	if len(p.tabs) > 1 {
		box.Corner = draw.Text(themes.Key, "←→")
		for i, tab := range p.tabs {
			box.Corner = box.Corner.Gap(1)
			if i == p.tab {
				box.Corner = box.Corner.Add(themes.Badge, "["+tab.name+"]")
			} else {
				box.Corner = box.Corner.Add(themes.Muted, tab.name)
			}
		}
	}
	var lines []draw.Line
	lines, box.Foot = p.tabs[p.tab].window(height)
	if len(lines) == 0 && p.search.text != "" {
		lines = []draw.Line{draw.Text(themes.Muted, "No line matches. Esc clears the filter.")}
	}
	return box, lines
}

func (p *textPage) hints() []string {
	return slices.Concat([]string{"back"}, p.actions, []string{"filter"})
}

func (p *textPage) move(m motion) {
	switch m {
	case stepLeft:
		p.tab = (p.tab + len(p.tabs) - 1) % len(p.tabs)
	case stepRight:
		p.tab = (p.tab + 1) % len(p.tabs)
	default:
		p.tabs[p.tab].move(m)
	}
}

func (p *textPage) current() (subject, bool) {
	if p.about == nil {
		return subject{}, false
	}
	return *p.about, true
}

func (p *textPage) podsInView(*fleet) []string { return nil }
