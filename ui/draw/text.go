package draw

import (
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/themes"
)

// When is the text if the condition holds, else "".
func When(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// Listed joins the values that are not empty.
func Listed(values ...string) string {
	return strings.Join(slices.DeleteFunc(values, func(v string) bool { return v == "" }), ", ")
}

// Ago is the age of a moment, or "" for the zero time.
func Ago(moment, now time.Time) string {
	if moment.IsZero() {
		return ""
	}
	return model.Short(now.Sub(moment)) + " ago"
}

// Section puts a title above lines, if there are any.
func Section(title string, lines []Line) []Line {
	if len(lines) == 0 {
		return nil
	}
	return append([]Line{nil, Text(themes.Accent, title)}, lines...)
}

// sectionName is the first words of a Section's title, and "" for any other line.
func (l Line) sectionName() string {
	if len(l) != 1 || l[0].role != themes.Accent {
		return ""
	}
	name, _, _ := strings.Cut(l[0].text, " (")
	return name
}

// Facts is labelled values. Those with no value are left out.
type Facts [][2]string

func (f *Facts) Add(label string, values ...string) {
	if value := Listed(values...); value != "" {
		*f = append(*f, [2]string{label, value})
	}
}

func (f Facts) Lines(width int) []Line {
	labelWidth := 0
	for _, fact := range f {
		labelWidth = max(labelWidth, Width(fact[0])+2)
	}
	var lines []Line
	for _, fact := range f {
		label := Text(themes.Muted, fact[0])
		for _, value := range Plain(fact[1]).Wrap(width-labelWidth, 0) {
			lines, label = append(lines, label.Fit(labelWidth).Join(value)), nil
		}
	}
	return lines
}

// TwoColumns is like Lines, but sets the facts that are short enough side by side, above the others.
func (f Facts) TwoColumns(width int) []Line {
	half, labelWidth := min(width/2, 60), 0
	for _, fact := range f {
		labelWidth = max(labelWidth, Width(fact[0])+2)
	}
	var short, long Facts
	for _, fact := range f {
		if labelWidth+Width(fact[1])+2 <= half {
			short = append(short, fact)
		} else {
			long = append(long, fact)
		}
	}
	middle := (len(short) + 1) / 2
	return append(SideBySide(short[:middle].Lines(half), short[middle:].Lines(half), half), long.Lines(width)...)
}

// Capitalized starts text with a capital, if it starts with an ASCII letter.
func Capitalized(text string) string {
	if text == "" || text[0] < 'a' || text[0] > 'z' {
		return text
	}
	return strings.ToUpper(text[:1]) + text[1:]
}

// WrapAll wraps each line, with a hanging indent.
func WrapAll(lines []Line, width int) []Line {
	wrapped := make([]Line, 0, len(lines))
	for _, line := range lines {
		wrapped = append(wrapped, line.Wrap(width, 2)...)
	}
	return wrapped
}

// SideBySide sets right beside left, starting at a column.
func SideBySide(left, right []Line, column int) []Line {
	lines := make([]Line, max(len(left), len(right)))
	copy(lines, left)
	for i, line := range right {
		lines[i] = lines[i].Fit(column).Join(line)
	}
	return lines
}
