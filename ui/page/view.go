package page

import (
	"fmt"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/icon"
)

// View describes one kind of list. Its key, command, tab and help all come from this.
type View struct {
	Name    string // of its tab, its command, and its action in the config
	Aliases []string
	Key     string
	Help    string

	Title      string
	Build      func(Query) *Sheet
	Grid       bool     // a cell for each row, which must be a machine
	Hints      []string // the actions for the footer, the most useful first
	Empty      string   // what to say when there are no rows and no source is at fault
	NeedsAzure bool
	Local      bool // its rows come from no source, so none is blamed when it is empty
	Pods       PodUse

	// MainColumn, if set, holds the sentences that the view is for, and gets twice the room of any other.
	MainColumn string
	// Legend explains, under the rows, the glyphs that stand in them without a word.
	Legend []draw.Line

	// Watch, if set, makes the poll of a list whose rows are read on demand. The poll may give the list a changed copy of its View.
	Watch func(*List) func(World) Work

	// Banner is drawn above the rows, in at most room lines. The cursor can move up into its lines that have a subject.
	// Selected is the key of the line that has the cursor, which must be kept however little room there is.
	Banner      func(c Console, width, room int, selected string) []BannerLine
	BannerHints []string
	// Preview is drawn below them, about the row under the cursor, in PreviewRows or as many more as it needs.
	Preview      func(Console, Subject) []draw.Line
	PreviewRows  int
	PreviewTitle func(Console, Subject) draw.Line

	// Enter and Details give the pages of the open and describe actions. Where either is
	// nil or returns nil, Enter falls back on Details, and Details on the row's columns.
	Enter, Details func(Subject) Page
}

// Open makes a list of the view's rows within a scope.
func (v *View) Open(within Scope) *List {
	p := &List{View: v, layout: &tableLayout{}, Scope: within, marks: map[string]bool{}}
	if v.Grid {
		p.layout = &grid{}
	}
	if v.Watch != nil {
		p.poll = v.Watch(p)
	}
	return p
}

// Enter is the page one level in from the row under the cursor.
func (p *List) Enter(row Subject) Page {
	if p.View.Enter != nil {
		if next := p.View.Enter(row); next != nil {
			return next
		}
	}
	return p.Describe(row)
}

// Describe is the page with all that is known of the row under the cursor.
func (p *List) Describe(row Subject) Page {
	if p.View.Details != nil {
		if next := p.View.Details(row); next != nil {
			return next
		}
	}
	if p.banner.cursor() >= 0 {
		return p.View.Enter(row)
	}
	build, key, within := p.View.Build, p.sheet.shown.key(p.cursor), p.Scope
	return NewText("about "+row.Name, row, func(w World, width int) []draw.Line {
		s := build(Query{World: w, Scope: within, wide: true, whole: true})
		for i := range s.all.count() {
			if s.all.key(i) == key {
				return rowFacts(s, i).Lines(width)
			}
		}
		return []draw.Line{draw.Text(themes.Muted, row.Name+" is no longer listed. Esc goes back.")}
	}, "yaml", "copy-id")
}

func rowFacts(s *Sheet, row int) draw.Facts {
	var facts draw.Facts
	for i, column := range s.columns {
		if text := s.all.text(row, i); text != noValue {
			facts.Add(Fact(column.name, text))
		}
	}
	facts.Add("Resource", string(s.all.subject(row).ID))
	return facts
}

// whyEmpty says why a list has no rows, and what to do next.
func (p *List) whyEmpty(c Console) []draw.Line {
	advice := func(first draw.Line, format string, args ...any) []draw.Line {
		return []draw.Line{first, draw.Text(themes.Muted, fmt.Sprintf(format, args...))}
	}
	key, f := c.Key, c.World().Fleet
	switch {
	case p.search.Err != nil:
		return advice(icon.Broken.With(draw.Brief(p.search.Err.Error())), "%s clears the filter; %s shows its forms.", key("back"), key("help"))
	case p.search.Text != "" && p.sheet.all.count() > 0:
		return advice(draw.Plain("No row matches the filter."), "%s clears it.", key("back"))
	case p.Faults && p.sheet.all.count() > 0:
		return advice(draw.Text(themes.Good, "No row has a fault."), "%s shows all rows.", key("faults"))
	case p.View.NeedsAzure && f.NoAzure:
		return advice(draw.Plain("This view reads Azure, which is off."), "Start fleettui without --no-azure.")
	case p.View.Local:
		return []draw.Line{draw.Plain(p.View.Empty)}
	}
	if at := slices.IndexFunc(f.Sources, model.Source.Troubled); at >= 0 {
		source := f.Sources[at]
		return advice(icon.Broken.With(fmt.Sprintf("%s: %s. %s", source.Name(), source.State, draw.Brief(source.Error))),
			"Rows may be missing. %s tries again; %s lists the sources.", key("refresh"), key("sources"))
	}
	if f.syncing {
		return advice(icon.Active.With("Reading the fleet…"), "Rows show as they arrive. %s lists the sources.", key("sources"))
	}
	if len(f.Sources) == 0 && !f.NoAzure {
		return []draw.Line{icon.Active.With("Connecting…")}
	}
	return []draw.Line{draw.Plain(p.View.Empty)}
}
