package draw

import (
	"fmt"
	"math"
	"strings"

	"github.com/fleettui/fleettui/themes"
)

// Brief is the start of an outside text, which may be of any length. What is drawn
// on the UI loop passes through it, so that a frame costs the same whatever the text.
func Brief(text string) string {
	const most = 1000 // bytes
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}

// Excerpt wraps lines into at most rows rows. If some text is left out, it ends in an ellipsis and then more.
func Excerpt(lines []Line, width, rows int, more Line) []Line {
	if rows <= 0 {
		return nil
	}
	var wrapped []Line
	for _, line := range lines {
		wrapped = append(wrapped, line.Cut(width*(rows+1)).Wrap(width, 2)...)
		if len(wrapped) > rows {
			end := Text(themes.Muted, "…").Gap(min(len(more), 1)).Join(more)
			last, _ := wrapped[rows-1].split(width - end.Width())
			return append(wrapped[:rows-1], last.Join(end))
		}
	}
	return wrapped
}

// More counts the rows above and below those in sight. It is empty if there are none.
func More(above, below int) Line {
	return Row(math.MaxInt, 2, Text(themes.Muted, When(above > 0, fmt.Sprint("↑ ", above))), Text(themes.Accent, When(below > 0, fmt.Sprintf("↓ %d more", below))))
}
