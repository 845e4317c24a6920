package themes

import (
	"errors"
	"fmt"
	"image/color"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// File is a user's theme as its YAML file holds it.
type File struct {
	// Base is the built-in theme that gives every role the file leaves out.
	Base string `yaml:"base"`
	// Styles maps a role to words such as "bold #ff8800 on black".
	Styles map[string]string `yaml:"styles"`
}

// Theme checks the file, and reports every mistake in it.
func (f File) Theme() (Theme, error) {
	theme, err := Builtin(f.Base)
	var mistakes []error
	if err != nil {
		mistakes = append(mistakes, fmt.Errorf("base: %w", err))
	}
	theme.overrides = map[Role]Style{}
	for _, name := range slices.Sorted(maps.Keys(f.Styles)) {
		role := slices.Index(roleNames[:], strings.ToLower(name))
		if role < 0 {
			mistakes = append(mistakes, fmt.Errorf("styles: there is no role %q; the roles are %s", name, strings.Join(roleNames[:], ", ")))
			continue
		}
		if theme.overrides[Role(role)], err = parseStyle(f.Styles[name]); err != nil {
			mistakes = append(mistakes, fmt.Errorf("styles.%s: %w", name, err))
		}
	}
	if len(mistakes) > 0 {
		return Theme{}, errors.Join(mistakes...)
	}
	return theme, nil
}

func parseStyle(text string) (Style, error) {
	var style Style
	words := strings.Fields(strings.ToLower(text))
	if len(words) == 0 {
		return style, errors.New(`it is empty; put a colour that starts with # in quotes, as "#ff8800", or YAML reads it as a comment`)
	}
	if words[len(words)-1] == "on" {
		return style, errors.New(`a background colour must follow "on"; put the style in quotes if it has a #`)
	}
	target := &style.Foreground
	for _, word := range words {
		switch word {
		case "bold":
			style.Bold = true
		case "faint":
			style.Faint = true
		case "underline":
			style.Underline = true
		case "reverse":
			style.Reverse = true
		case "on":
			target = &style.Background
		case "default":
			*target = nil
		default:
			*target = parseColor(word)
			if *target == nil {
				return style, fmt.Errorf("%q is neither a colour (#rrggbb, 0 to 255, default, or a name such as red or bright-blue) nor bold, faint, underline or reverse", word)
			}
		}
	}
	return style, nil
}

var colorNames = []string{"black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"}

func parseColor(word string) color.Color {
	if digits, ok := strings.CutPrefix(word, "#"); ok && len(digits) == 6 {
		if hex, err := strconv.ParseUint(digits, 16, 32); err == nil {
			return rgb(uint32(hex))
		}
	}
	if index, err := strconv.ParseUint(word, 10, 8); err == nil {
		return ansi.IndexedColor(index)
	}
	name, bright := strings.CutPrefix(word, "bright-")
	index := slices.Index(colorNames, name)
	switch {
	case index < 0:
		return nil
	case bright:
		index += len(colorNames)
	}
	return ansi.BasicColor(index)
}
