// Package present has the words for plans, confirmations and the progress of
// jobs. The console and the commands add only layout and colour to them.
package present

import (
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/ops"
)

// Line is one line of a plan as text, already safe for a terminal.
type Line struct {
	Tone   table.Tone
	Indent int
	Text   string
}

func (l Line) String() string { return strings.Repeat("  ", l.Indent) + l.Text }

func newLine(tone table.Tone, indent int, text string) Line {
	return Line{tone, indent, model.Clean(text)}
}

// Topic tells the sections of a plan's summary apart, for a screen that must choose among them.
type Topic int

// The topics, in the order in which they are shown.
const (
	Headline Topic = iota
	Stages
	Irreversible
	Refusals
	Consents
	Changes
	Warnings
	LeftOut
	Identity
	Detail // any section after the summary
)

// Section is entries under a title. The headline and the identity have no title.
type Section struct {
	Topic   Topic
	Title   string
	Entries []Entry
}

// Entry is one thing that a plan says.
type Entry struct {
	Lines []Line
	// Short stands for the lines on a screen that they share with the rest of the summary. It may name fewer subjects.
	Short []Line
}

func (s *Section) add(lines ...Line) { s.Entries = append(s.Entries, Entry{lines, lines}) }

// Lines is the whole section.
func (s Section) Lines() (lines []Line) {
	if s.Title != "" {
		lines = append(lines, newLine(table.Heading, 0, s.Title))
	}
	for _, entry := range s.Entries {
		lines = append(lines, entry.Lines...)
	}
	return lines
}

func textSection(topic Topic, title string, tone table.Tone, texts []string) Section {
	s := Section{Topic: topic, Title: title}
	for _, text := range texts {
		s.add(newLine(tone, 1, text))
	}
	return s
}

func withEntries(sections ...Section) []Section {
	return slices.DeleteFunc(sections, func(s Section) bool { return len(s.Entries) == 0 })
}

// NothingToDo ends a plan that has no target.
const NothingToDo = "Nothing to do."

// Plan is the plan as text: its summary, and then its details.
func Plan(p *ops.Plan) []Line {
	lines := join(slices.Concat(Summary(p), Details(p)))
	if p.Empty() && !p.Refused() {
		lines = append(lines, Line{}, newLine(table.Heading, 0, NothingToDo))
	}
	return lines
}

// Recap is what must be in sight at the prompt of a plan whose start has scrolled away.
func Recap(p *ops.Plan) []Line {
	headline := Section{Title: "In short"}
	headline.add(newLine(table.Plain, 1, p.Summary))
	return join(withEntries(headline, stageSection(p), irreversibleSection(p)))
}

func join(sections []Section) (lines []Line) {
	for i, section := range sections {
		if i > 0 {
			lines = append(lines, Line{})
		}
		lines = append(lines, section.Lines()...)
	}
	return lines
}
