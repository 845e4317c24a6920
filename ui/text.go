package ui

import (
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
)

// when is the text if the condition holds, else "".
func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// listed joins the values that are not empty.
func listed(values ...string) string {
	return strings.Join(slices.DeleteFunc(values, func(v string) bool { return v == "" }), ", ")
}

func ago(moment, now time.Time) string {
	if moment.IsZero() {
		return ""
	}
	return model.Short(now.Sub(moment)) + " ago"
}

func section(title string, lines []draw.Line) []draw.Line {
	if len(lines) == 0 {
		return nil
	}
	return append([]draw.Line{nil, draw.Text(themes.Accent, title)}, lines...)
}

// factList is labelled values. Those with no value are left out.
type factList [][2]string

func (f *factList) add(label string, values ...string) {
	if value := listed(values...); value != "" {
		*f = append(*f, [2]string{label, value})
	}
}

func (f factList) lines(width int) []draw.Line {
	labelWidth := 0
	for _, fact := range f {
		labelWidth = max(labelWidth, draw.Width(fact[0])+2)
	}
	var lines []draw.Line
	for _, fact := range f {
		label := draw.Text(themes.Muted, fact[0])
		for _, value := range draw.Plain(fact[1]).Wrap(width-labelWidth, 0) {
			lines, label = append(lines, label.Fit(labelWidth).Join(value)), nil
		}
	}
	return lines
}

func capitalized(text string) string {
	if text == "" || text[0] < 'a' || text[0] > 'z' {
		return text
	}
	return strings.ToUpper(text[:1]) + text[1:]
}

func wrapAll(lines []draw.Line, width int) []draw.Line {
	wrapped := make([]draw.Line, 0, len(lines))
	for _, line := range lines {
		wrapped = append(wrapped, line.Wrap(width, 2)...)
	}
	return wrapped
}

func errorLines(err error) []draw.Line {
	var lines []draw.Line
	for text := range strings.Lines(err.Error()) {
		lines = append(lines, lookBroken.with(strings.TrimSpace(text)))
	}
	return lines
}

func sideBySide(left, right []draw.Line, column int) []draw.Line {
	lines := make([]draw.Line, max(len(left), len(right)))
	copy(lines, left)
	for i, line := range right {
		lines[i] = lines[i].Fit(column).Join(line)
	}
	return lines
}
