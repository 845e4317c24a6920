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
