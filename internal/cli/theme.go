package cli

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/fleettui/fleettui/internal/yamlfile"
	"github.com/fleettui/fleettui/themes"
)

var hexColor = regexp.MustCompile(`^#[[:xdigit:]]{6}\b`)

// loadTheme takes a built-in theme's name, or the path of a file.
func loadTheme(name string) (themes.Theme, error) {
	if !strings.ContainsAny(name, "./"+string(filepath.Separator)) {
		return themes.Builtin(name)
	}
	data, err := yamlfile.Read(name)
	if err != nil {
		return themes.Theme{}, err
	}
	var file themes.File
	source, err := yamlfile.Parse(name, data, &file)
	if err != nil {
		return themes.Theme{}, err
	}
	for role := range file.Styles {
		if color := hexColor.FindString(source.CommentAfter("styles." + role)); color != "" {
			source.Refuse("styles."+role, "YAML reads %s as a comment; put the whole style in quotes", color)
		}
	}
	if err := source.Err(); err != nil {
		return themes.Theme{}, err
	}
	theme, err := file.Theme()
	if err != nil {
		return theme, fmt.Errorf("%s: %w", name, err)
	}
	return theme, nil
}
