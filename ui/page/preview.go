package page

import (
	"slices"
	"strings"

	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
)

// preview is the space under a list's rows. It grows for a long text, and then keeps
// its height while the same rows are shown, so that they do not bounce as the cursor moves.
type preview struct {
	queryKey string
	inBanner bool
	tallest  int
}

// drawPreview spells out, in at most room rows under a rule, what the row under the cursor has no room for. Cut are its cut cells.
func (p *List) drawPreview(c Console, cut []int, width, room int) []draw.Line {
	row, _ := p.Current()
	var title draw.Line
	var text []draw.Line
	if p.View.Preview != nil {
		text = p.View.Preview(c, row)
	}
	if p.View.PreviewTitle != nil {
		title = p.View.PreviewTitle(c, row)
	}
	inBanner := p.banner.cursor() >= 0
	if !inBanner {
		text = append(text, p.cutCells(cut, append([]draw.Line{title}, text...))...)
	}
	rule := draw.Rule(width)
	if title.Width() > width-4 {
		text = append(text, title)
	} else if len(title) > 0 {
		rule = draw.Rule(1).Gap(1).Join(title).Gap(1).Join(draw.Rule(width - title.Width() - 3))
	}

	if p.preview.queryKey != p.sheet.queryKey || p.preview.inBanner != inBanner {
		p.preview = preview{p.sheet.queryKey, inBanner, p.View.PreviewRows}
	}
	text = draw.Excerpt(text, width, room, draw.Hint(c.Key("describe"), "shows it all"))
	p.preview.tallest = max(p.preview.tallest, len(text))
	rows := min(p.preview.tallest, room)
	if rows <= 0 {
		return nil
	}
	return slices.Concat([]draw.Line{rule}, text, make([]draw.Line, rows-len(text)))
}

// cutCells has a line for each of those cells of the cursor's row, unless it is said already.
func (p *List) cutCells(cut []int, said []draw.Line) (lines []draw.Line) {
	for _, column := range cut {
		text := p.sheet.shown.text(p.cursor, column)
		if !slices.ContainsFunc(said, func(line draw.Line) bool { return strings.Contains(line.String(), text) }) {
			label, value := Fact(p.sheet.columns[column].name, text)
			lines = append(lines, draw.Text(themes.Muted, label+"  ").Add(themes.Text, value))
		}
	}
	return lines
}
