// Package draw lays out styled text and paints it for a terminal. Text can
// enter a Line only through model.Clean, so nothing drawn here can carry an
// escape sequence of its own.
package draw

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/themes"
)

type span struct {
	text     string
	width    int
	role     themes.Role
	selected bool
}

// Line is one row of styled text. Like append, Add and Join may reuse the
// receiver's memory; the other methods leave it alone.
type Line []span

// Text starts a line.
func Text(role themes.Role, text string) Line { return Line(nil).Add(role, text) }

// Plain starts a line of ordinary text.
func Plain(text string) Line { return Text(themes.Text, text) }

// Add appends text.
func (l Line) Add(role themes.Role, text string) Line {
	text = model.Clean(text)
	if text == "" {
		return l
	}
	return append(l, span{text: text, width: Width(text), role: role})
}

// Join appends another line.
func (l Line) Join(other Line) Line { return append(l, other...) }

// Gap appends n spaces.
func (l Line) Gap(n int) Line {
	if n <= 0 {
		return l
	}
	return append(l, span{text: strings.Repeat(" ", n), width: n})
}

// Width is the number of cells that clean text takes.
func Width(text string) int {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return ansi.StringWidthWc(text)
		}
	}
	return len(text)
}

// Width is the number of cells that the line takes.
func (l Line) Width() int {
	width := 0
	for _, s := range l {
		width += s.width
	}
	return width
}

// String is the line without its styles.
func (l Line) String() string {
	var text strings.Builder
	for _, s := range l {
		text.WriteString(s.text)
	}
	return text.String()
}

// firstGrapheme is a variable so that a test can count how much of a text is read.
var firstGrapheme = ansi.FirstGraphemeCluster[string]

// prefix is as much of the span as fits in room cells. It reads no further, which
// ansi.Truncate does, so that wrapping a text takes time in proportion to its length.
func (s span) prefix(room int) (text string, width int) {
	end := 0
	for end < len(s.text) {
		grapheme, cells := s.text[end:end+1], 1
		// Only what is not ASCII can be wide, or can combine with the character before it.
		if s.text[end] >= utf8.RuneSelf || end+1 < len(s.text) && s.text[end+1] >= utf8.RuneSelf {
			grapheme, cells = firstGrapheme(s.text[end:], ansi.WcWidth)
		}
		if width+cells > room {
			break
		}
		end, width = end+len(grapheme), width+cells
	}
	return s.text[:end], width
}

// split cuts the line after at most width cells.
func (l Line) split(width int) (head, tail Line) {
	for i, s := range l {
		if s.width <= width {
			width -= s.width
			continue
		}
		left, right := s, s
		left.text, left.width = s.prefix(width)
		right.text, right.width = s.text[len(left.text):], s.width-left.width
		return append(l[:i:i], left), append(Line{right}, l[i+1:]...)
	}
	return l[:len(l):len(l)], nil
}

// Cut shortens the line to width, with an ellipsis at its end.
func (l Line) Cut(width int) Line {
	if width <= 0 {
		return nil
	}
	if l.Width() <= width {
		return l[:len(l):len(l)]
	}
	head, tail := l.split(width - 1)
	return head.Add(tail[0].role, "…")
}

// Elide shortens the line to width from its middle, since names differ at their ends.
func (l Line) Elide(width int) Line {
	excess := l.Width() - width
	if excess <= 0 || width < 8 {
		return l.Cut(width)
	}
	head, rest := l.split((width - 1) / 2)
	_, tail := rest.split(excess + 1)
	return head.Add(rest[0].role, "…").Join(tail).Cut(width)
}

// Fit makes the line exactly width cells wide.
func (l Line) Fit(width int) Line {
	cut := l.Cut(width)
	return cut.Gap(width - cut.Width())
}

// HasStartOf reports whether the line has the text that other starts with as a span of its own, in the same role.
func (l Line) HasStartOf(other Line) bool {
	return len(other) > 0 && slices.ContainsFunc(l, func(s span) bool { return s.role == other[0].role && s.text == other[0].text })
}

// As is the line in one role.
func (l Line) As(role themes.Role) Line { return Text(role, l.String()) }

// Selected is the line as it looks under the cursor.
func (l Line) Selected() Line {
	selected := make(Line, len(l))
	for i, s := range l {
		s.selected = true
		selected[i] = s
	}
	return selected
}

// Wrap breaks the line at spaces. Further rows hang under its own indent, plus hang.
func (l Line) Wrap(width, hang int) []Line {
	if l.Width() <= width || width < 4 {
		return []Line{l}
	}
	text := l.String()
	indent := min(len(text)-len(strings.TrimLeft(text, " "))+hang, width/2)
	var rows []Line
	for l.Width() > width {
		reach, _ := l.split(width + 1)
		text, at := reach.String(), width
		if space := strings.LastIndexByte(text, ' '); space > 0 && Width(text[:space]) > max(indent, width/3) {
			at = Width(text[:space])
		}
		head, tail := l.split(at)
		if head.Width() <= indent {
			break // one glyph is wider than the room
		}
		if strings.HasPrefix(tail[0].text, " ") {
			_, tail = tail.split(1)
		}
		rows, l = append(rows, head), Line(nil).Gap(indent).Join(tail)
	}
	return append(rows, l)
}

// Spread puts left and right at the two ends of width cells. Left gives way.
func Spread(left, right Line, width int) Line {
	if len(right) == 0 {
		return left.Fit(width)
	}
	right = right.Cut(width)
	return left.Cut(width - right.Width() - 1).Fit(width - right.Width()).Join(right)
}

// Row joins as many of the parts as fit in width, gap cells apart. It ends in an ellipsis if any is left out.
func Row(width, gap int, parts ...Line) Line {
	if row, whole := fill(width, gap, parts); whole {
		return row
	}
	row, _ := fill(width-2, gap, parts)
	return row.Add(themes.Muted, " …").Cut(width)
}

func fill(width, gap int, parts []Line) (row Line, whole bool) {
	whole = true
	for _, part := range parts {
		switch {
		case len(part) == 0:
		case len(row) == 0:
			row = part.Cut(width)
		case row.Width()+gap+part.Width() <= width:
			row = row.Gap(gap).Join(part)
		default:
			whole = false
		}
	}
	return row, whole
}

// Flow joins all the parts, gap cells apart, on as many rows of width as that takes.
func Flow(width, gap int, parts ...Line) (rows []Line) {
	for _, part := range parts {
		if last := len(rows) - 1; last >= 0 && rows[last].Width()+gap+part.Width() <= width {
			rows[last] = rows[last].Gap(gap).Join(part)
		} else {
			rows = append(rows, part.Cut(width))
		}
	}
	return rows
}

// Hint is a key with what it does.
func Hint(key, label string) Line { return Text(themes.Key, key).Add(themes.Muted, " "+label) }
