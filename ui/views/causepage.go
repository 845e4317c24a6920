package views

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/ops/describe"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/icon"
	"github.com/fleettui/fleettui/ui/page"
)

// causePage is the page of a machine, a pool or a cluster: its cause and remedy first, then its timeline.
// Its fields belong to the UI loop. What runs off the loop works on copies.
type causePage struct {
	*page.Text
	find    func(*page.Fleet) (describe.Target, bool)
	layout  layout
	actions []string
	polls   []func(page.World) page.Work

	history *describe.History
	events  []model.Event     // fresher than the history's
	problem *diagnose.Problem // of several machines, if the page was opened for one
	due     time.Time
}

// story is the sections that every such page has.
type story struct{ cause, timeline, pods []draw.Line }

type layout func(t describe.Target, story story, w page.World, width int) []draw.Line

func newCausePage(title string, about page.Subject, find func(*page.Fleet) (describe.Target, bool), actions ...string) *causePage {
	p := &causePage{Text: page.NewText(title, about, nil, actions...), find: find, actions: actions}
	p.polls = append(p.polls, p.readHistory)
	p.Watch = p.poll
	return p
}

// alsoWatch adds a read of the page's own.
func (p *causePage) alsoWatch(poll func(page.World) page.Work) { p.polls = append(p.polls, poll) }

// poll returns the first read that is due. The console asks until there is none.
func (p *causePage) poll(w page.World) page.Work {
	for _, poll := range p.polls {
		if work := poll(w); work != nil {
			return work
		}
	}
	return nil
}

func (p *causePage) readHistory(w page.World) page.Work {
	t, found := p.find(w.Fleet.Uncached())
	if !found || w.Now.Before(p.due) {
		return nil
	}
	p.due = w.Now.Add(describe.RereadAfter)
	return func(ctx context.Context) func() {
		history := w.History.Read(ctx, t)
		return func() {
			p.history = history
			p.layOut(p.layout)
		}
	}
}

// alsoOf makes the page of one machine stand for a problem that others share, so that its remedy takes them all.
func (p *causePage) alsoOf(problem *diagnose.Problem) page.Page {
	p.problem = problem
	p.layOut(p.layout)
	return p.Text
}

// layOut has the page made from what has been read so far.
func (p *causePage) layOut(layout layout) {
	p.layout = layout
	history, problem, name := p.history, p.problem, p.About.Name
	if history != nil && p.events != nil {
		history = new(*history)
		history.Events = p.events
	}
	p.Tabs[0].Compose = func(w page.World, width int) ([]draw.Line, func()) {
		_, shown := p.find(w.Fleet)
		w.Fleet = w.Fleet.Uncached()
		t, found := p.find(w.Fleet)
		if !found && shown {
			return []draw.Line{draw.Text(themes.Muted, name+" is cached from the last run. This page fills in once a source has shown it.")}, func() { p.offer(nil) }
		}
		if !found {
			return []draw.Line{draw.Text(themes.Muted, name+" is gone from Azure and from the cluster. Esc goes back.")}, func() { p.offer(nil) }
		}
		report := describe.Build(w.Fleet.Snapshot, t, history, w.Jobs, w.Now)
		told := story{causeLines(report, w.Now, width), timelineLines(report, w.Now, width), earlierPodLines(report)}
		remedy := cmp.Or(report.First(), &describe.Finding{}).Job
		if at := slices.IndexFunc(w.Fleet.Problems, func(now *diagnose.Problem) bool { return problem != nil && now.Key == problem.Key }); at >= 0 && remedy != nil {
			now := w.Fleet.Problems[at]
			remedy = &now.Remedy
			names := model.Map(now.Machines, func(m *model.Machine) string { return m.Name })
			told.cause = slices.Concat([]draw.Line{icon.Warning.With(now.Subject + " have this cause, and the remedy's key takes them all: " + model.List(names, 6))}, told.cause)
		}
		return layout(t, told, w, width), func() { p.offer(remedy) }
	}
}

// offer ties the fix action to the remedy that is on screen.
func (p *causePage) offer(remedy *diagnose.Remedy) {
	p.About.Remedy, p.Actions = remedy, p.actions
	if remedy != nil {
		p.Actions = slices.Concat([]string{"fix"}, p.actions)
	}
}

// labelled wraps a text under itself, beside its label.
func labelled(label, text draw.Line, width int) []draw.Line {
	return label.Join(text).Wrap(width, label.Width())
}

// longestCause keeps the remedy on the first screen. The conditions and faults that a cause quotes follow in full.
const longestCause = 600

func causeLines(r *describe.Report, now time.Time, width int) (lines []draw.Line) {
	for _, f := range slices.Concat([]*describe.Finding{r.Cause}, r.Others, []*describe.Finding{r.Unexplained}) {
		if f != nil {
			lines = slices.Concat(lines, labelled(draw.Text(themes.Danger, "Cause   "), countdown(f.Due, now).Add(themes.Text, f.Text).Cut(longestCause), width),
				labelled(draw.Text(themes.Good, "Remedy  "), draw.Plain(f.Remedy), width))
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return append(append(lines, unreadLines(r, width)...), nil)
}

func unreadLines(r *describe.Report, width int) (lines []draw.Line) {
	for _, source := range r.Unread() {
		label, text := "Unread  ", strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", source.Name, source.State, source.Error), ": ")
		if source.State == model.SourceSyncing {
			label, text = "Reading ", source.Name+"…"
		}
		lines = append(lines, labelled(draw.Text(icon.SourceRole(source.State), label), draw.Text(themes.Muted, text), width)...)
	}
	return lines
}

// timelineLines are newest first, since a screen shows only the top.
func timelineLines(r *describe.Report, now time.Time, width int) (lines []draw.Line) {
	if r.First() == nil {
		lines = unreadLines(r, width)
	}
	var rows [][]draw.Line
	for _, e := range slices.Backward(r.Timeline) {
		symbol := icon.Idle
		if e.Warning {
			symbol = icon.Warning
		}
		clock := e.Time.Format("15:04:05")
		if e.Time.Format(time.DateOnly) != now.UTC().Format(time.DateOnly) {
			clock = e.Time.Format("Jan 02 15:04")
		}
		rows = append(rows, []draw.Line{symbol.With(clock), draw.Text(themes.Muted, e.Source), nil})
	}
	for i, label := range draw.Columns(rows) {
		lines = append(lines, labelled(label, draw.Plain(draw.Brief(r.Timeline[len(rows)-1-i].Words())), width)...)
	}
	if r.Omitted > 0 {
		lines = append(lines, draw.Text(themes.Muted, fmt.Sprintf("%d older entries are left out.", r.Omitted)))
	} else if len(rows) == 0 {
		lines = append(lines, draw.Text(themes.Muted, "No source that was read has an entry."))
	}
	return draw.Section("Timeline (UTC), newest first", lines)
}

func earlierPodLines(r *describe.Report) []draw.Line {
	var rows [][]draw.Line
	for _, pod := range r.Pods {
		if !pod.Present {
			rows = append(rows, []draw.Line{draw.Plain(pod.Name), draw.Text(themes.Muted, pod.State)})
		}
	}
	return draw.Section("Pods that ran here", draw.Columns(rows))
}
