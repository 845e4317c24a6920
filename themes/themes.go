// Package themes gives each meaning on the screen a colour. It holds the
// built-in themes and reads the user's own.
package themes

import (
	"fmt"
	"image/color"
	"strings"
)

// Role is what a piece of text means.
type Role uint8

// The roles.
const (
	Text     Role = iota
	Muted         // what matters less
	Accent        // titles, and the frame that has the keyboard
	Border        // the other frames
	Heading       // column and section headings
	Key           // a key to press
	Good          // healthy, or done
	Busy          // on its way
	Warning       // needs a look
	Danger        // broken, or cannot be undone
	Marked        // a marked row
	Selected      // the row under the cursor
	Badge         // the program's name, the open view and the text cursor
	roleCount
)

var roleNames = [roleCount]string{
	"text", "muted", "accent", "border", "heading", "key", "good", "busy", "warning", "danger", "marked", "selected", "badge",
}

// Style is how a role looks. A nil colour is the terminal's own.
type Style struct {
	Foreground, Background          color.Color
	Bold, Faint, Underline, Reverse bool
}

// Palette holds a Style for each Role.
type Palette [roleCount]Style

// Depth is how many colours a terminal shows.
type Depth int

// The depths.
const (
	ManyColors Depth = iota // 256 or more
	SixteenColors
	NoColor
)

// Theme is a palette for each kind of terminal. The zero Theme is "auto".
type Theme struct {
	base      int // in builtins
	overrides map[Role]Style
}

// Names lists the built-in themes.
func Names() []string {
	names := make([]string, len(builtins))
	for i, b := range builtins {
		names[i] = b.name
	}
	return names
}

// Builtin finds a built-in theme by name. The empty name is "auto".
func Builtin(name string) (Theme, error) {
	for i, b := range builtins {
		if name == "" || strings.EqualFold(name, b.name) {
			return Theme{base: i}, nil
		}
	}
	return Theme{}, fmt.Errorf("there is no theme %q; the built-in themes are %s", name, strings.Join(Names(), ", "))
}

// Palette is the theme as it suits a terminal.
func (t Theme) Palette(darkBackground bool, depth Depth) Palette {
	base := builtins[t.base]
	palette := base.light
	switch {
	case depth == NoColor:
		return monochrome
	case depth == SixteenColors:
		palette = base.sixteen
	case darkBackground:
		palette = base.dark
	}
	for role, style := range t.overrides {
		palette[role] = style
	}
	return palette
}
