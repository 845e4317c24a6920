package form

import (
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/option"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
)

// lookupRows is the most rows of suggestions in sight.
const lookupRows = 8

// lookup is the suggestions that were read for a field.
type lookup struct {
	given   []string // the other answers, when they were asked for
	reading bool
	found   option.Suggestions
	failure error
}

// Lookup names the focused field's option if its suggestions have yet to be read, or were read for other answers.
// It has then stored the other answers. The caller reads the suggestions, and hands them to show on the UI loop.
func (f *Form) Lookup() (name string, show func(option.Suggestions, error)) {
	if f.Empty() || !f.fields[f.focus].Lookup {
		return "", nil
	}
	focused := f.fields[f.focus]
	others := slices.Delete(slices.Clone(f.fields), f.focus, f.focus+1)
	given := model.Map(others, func(other *field) string { return other.input.Value() })
	if focused.lookup != nil && slices.Equal(focused.lookup.given, given) {
		return "", nil
	}
	for _, other := range others {
		_ = other.commit() // a mistake shows when the form is completed
	}
	asked := &lookup{given: given, reading: true}
	focused.lookup, focused.Suggest = asked, nil
	return focused.Name, func(found option.Suggestions, err error) {
		if asked.reading, asked.found, asked.failure = false, found, err; focused.lookup == asked {
			focused.Suggest = found.Answers()
		}
	}
}

// height is the number of rows that it would like.
func (l *lookup) height() int {
	switch {
	case l == nil:
		return 0
	case len(l.found.Rows) == 0:
		return 1
	}
	return min(len(l.found.Rows), lookupRows) + 2
}

// lines keeps in sight the suggestion that the field holds, or else the first that has its text.
func (l *lookup) lines(typed string, width, height int) []draw.Line {
	switch {
	case l == nil || height < 1:
		return nil
	case l.reading:
		return []draw.Line{draw.Text(themes.Muted, "  Reading suggestions…")}
	case l.failure != nil:
		return []draw.Line{draw.Text(themes.Muted, "  No suggestions: "+model.Clean(l.failure.Error())).Cut(width)}
	case len(l.found.Rows) == 0 || height < 3:
		return []draw.Line{draw.Text(themes.Muted, "  "+l.found.Note).Cut(width)}
	}
	answers := l.found.Answers()
	near := max(nearest(answers, typed), 0)
	cells := [][]draw.Line{model.Map(l.found.Columns, func(heading string) draw.Line { return draw.Text(themes.Heading, heading) })}
	for i, row := range l.found.Rows {
		role := themes.Text
		if strings.EqualFold(answers[i], typed) {
			role = themes.Accent
		}
		cells = append(cells, model.Map(row, func(cell string) draw.Line { return draw.Text(role, cell) }))
	}
	table, room := draw.Columns(cells), min(height-2, len(answers))
	first := max(min(near-room/2, len(answers)-room), 0)
	lines := slices.Concat(table[:1], table[1+first:1+first+room], []draw.Line{draw.Text(themes.Muted, l.found.Note)})
	return model.Map(lines, func(line draw.Line) draw.Line { return draw.Line(nil).Gap(2).Join(line).Cut(width) })
}
