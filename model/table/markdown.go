package table

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"

	"github.com/fleettui/fleettui/model"
)

// encodeMarkdown writes a GitHub table of the normal view. The sources that are not live
// follow it, since the page on which it is pasted has no stderr and no exit code.
func (t *Table[R]) encodeMarkdown(w io.Writer, headers bool, rows []R, sources []model.Source, now time.Time) error {
	var out strings.Builder
	columns := t.Shown(false)
	line := func(cell func(Column[R]) string) {
		out.WriteString("| " + strings.Join(model.Map(columns, cell), " | ") + " |\n")
	}
	if headers {
		line(func(c Column[R]) string { return MarkdownText(c.Header()) })
		line(func(Column[R]) string { return "---" })
	}
	for _, row := range rows {
		line(func(c Column[R]) string { return MarkdownText(c.Cell(row, now).Text) })
	}
	heading := "\n**This list is incomplete.**\n\n"
	for _, source := range sources {
		if source.State != model.SourceLive && !source.Feed.Spec().Detail {
			fmt.Fprintf(&out, "%s- %s\n", heading, MarkdownText(source.Name()+": "+cmp.Or(source.Error, string(source.State))))
			heading = ""
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// The last two keep an address from becoming a link.
var markdownEscapes = strings.NewReplacer(
	"&", "&amp;", "<", "&lt;", ">", "&gt;", `\`, "&#92;",
	"|", `\|`, "`", "\\`", "*", `\*`, "[", `\[`, "]", `\]`, "~", `\~`, "$", `\$`, "#", `\#`,
	"://", `\://`, "www.", `www\.`,
)

// MarkdownText is outside text on one line, which Markdown shows as it is: no markup, HTML, link or end of a cell.
func MarkdownText(text string) string {
	runes := []rune(markdownEscapes.Replace(model.Clean(text)))
	inWord := func(i int) bool {
		return i >= 0 && i < len(runes) && (unicode.IsLetter(runes[i]) || unicode.IsDigit(runes[i]))
	}
	var out strings.Builder
	for i, r := range runes {
		if r == '_' && (!inWord(i-1) || !inWord(i+1)) { // within a word, as in Standard_D4s_v5, it is plain
			out.WriteByte('\\')
		}
		out.WriteRune(r)
		if r == '@' && !inWord(i-1) && inWord(i+1) { // a word joiner keeps it from notifying a user
			out.WriteString("&#8288;")
		}
	}
	return out.String()
}
