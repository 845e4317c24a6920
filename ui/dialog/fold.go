package dialog

import (
	"fmt"
	"math"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/present"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/page"
)

// allotment is a section's turn at the rows that are left: for up to so many entries, on one row each or in full.
type allotment struct {
	topic   present.Topic
	entries int
	full    bool
}

const all = math.MaxInt

// allotments share a screen among the sections of a summary. Each gets a little before any gets much.
var allotments = []allotment{
	{present.Headline, all, true},
	{present.Irreversible, 1, false},
	{present.Refusals, 1, false},
	{present.Stages, 3, false},
	{present.Refusals, 1, true},
	{present.Irreversible, all, true},
	{present.Refusals, 3, false},
	{present.Changes, 1, false},
	{present.Consents, 2, false},
	{present.Warnings, 1, false},
	{present.Changes, 2, false},
	{present.LeftOut, 1, false},
	{present.Refusals, all, false},
	{present.Stages, all, false},
	{present.Changes, 5, false},
	{present.Identity, 1, false},
	{present.Warnings, 4, false},
	{present.Refusals, all, true},
	{present.Changes, all, false},
	{present.Consents, all, true},
	{present.Warnings, all, false},
	{present.LeftOut, all, false},
	{present.Warnings, all, true},
	{present.Stages, all, true},
	{present.Changes, all, true},
	{present.LeftOut, all, true},
	{present.Identity, all, true},
}

// foldedSection is as much of a section as has been given room.
type foldedSection struct {
	present.Section
	rows [][]draw.Line // of its first entries
	full int           // how many of those are whole
}

// fold is a plan's summary within a number of rows. Every section keeps at least its title.
type fold struct {
	sections []*foldedSection
	width    int
	spare    int
}

func newFold(summary []present.Section, width, height int) *fold {
	f := &fold{width: width, spare: height}
	for _, section := range summary {
		if f.sections = append(f.sections, &foldedSection{Section: section}); section.Title != "" {
			f.spare--
		}
	}
	for _, a := range allotments {
		if s := f.section(a.topic); s != nil {
			f.grant(s, a)
		}
	}
	return f
}

func (f *fold) section(topic present.Topic) *foldedSection {
	for _, s := range f.sections {
		if s.Topic == topic {
			return s
		}
	}
	return nil
}

func (f *fold) grant(s *foldedSection, a allotment) {
	count := min(a.entries, len(s.Entries))
	for !a.full && len(s.rows) < count && f.spare > 0 {
		s.rows, f.spare = append(s.rows, []draw.Line{page.PlanLine(s.Entries[len(s.rows)].Short[0]).Cut(f.width)}), f.spare-1
	}
	for ; a.full && s.full < count; s.full++ {
		whole, had := wrapped(s.Entries[s.full].Short, f.width), 0
		if s.full < len(s.rows) {
			had = len(s.rows[s.full])
		}
		if len(whole)-had > f.spare {
			return
		}
		if f.spare -= len(whole) - had; had == 0 {
			s.rows = append(s.rows, nil)
		}
		s.rows[s.full] = whole
	}
}

func wrapped(lines []present.Line, width int) []draw.Line {
	return draw.WrapAll(model.Map(lines, page.PlanLine), width)
}

// lines sets the sections apart if there are rows to spare for that, and then adds the details that fit whole.
func (f *fold) lines(details []present.Section) (lines []draw.Line) {
	spare := f.spare - (len(f.sections) - 1)
	for i, s := range f.sections {
		if i > 0 && spare >= 0 {
			lines = append(lines, nil)
		}
		if s.Title != "" {
			lines = append(lines, s.title(f.width))
		}
		for _, rows := range s.rows {
			lines = append(lines, rows...)
		}
	}
	for _, section := range details {
		if len(section.Entries) >= spare {
			break
		}
		rows := wrapped(section.Lines(), f.width)
		if spare -= 1 + len(rows); spare < 0 {
			break
		}
		lines = append(append(lines, nil), rows...)
	}
	return lines
}

// title also counts the entries that found no room, which saves a row.
func (s *foldedSection) title(width int) draw.Line {
	var more draw.Line
	if hidden := len(s.Entries) - len(s.rows); hidden > 0 {
		more = draw.Text(themes.Accent, fmt.Sprintf("  (%d more)", hidden))
	}
	return draw.Text(themes.Heading, s.Title).Cut(width - more.Width()).Join(more)
}
