package config

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/internal/yamlfile"
	"github.com/fleettui/fleettui/model"
)

// checker checks and cleans values. It records every mistake, so that one run shows them all.
type checker struct {
	*yamlfile.File
	dir string
}

func item(path string, i int) string { return fmt.Sprintf("%s[%d]", path, i) }

// choice is the choice that the value spells in any case. Empty stays empty.
func (c checker) choice(path, value string, choices ...string) string {
	if i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, strings.TrimSpace(value)) }); i >= 0 {
		return choices[i]
	}
	if value != "" {
		c.Refuse(path, "%s is not known here; %s", yamlfile.Quote(value), yamlfile.Suggest(value, choices))
	}
	return ""
}

// shaped is the value without space around it, which must be empty or fit the pattern.
func (c checker) shaped(path, value string, pattern *regexp.Regexp, wanted string) string {
	if value = strings.TrimSpace(value); value != "" && !pattern.MatchString(value) {
		c.Refuse(path, "%s is not %s", yamlfile.Quote(value), wanted)
	}
	return value
}

func (c checker) need(path string, given bool, what string) {
	if !given {
		c.Refuse(path, "this is missing; give %s", what)
	}
}

// within checks a number, where 0 is unset.
func (c checker) within(path string, value, least, most int) int {
	if value != 0 && (value < least || value > most) {
		c.Refuse(path, "%d is out of range; give %d to %d", value, least, most)
	}
	return value
}

func (c checker) atLeast(path string, value, least time.Duration) {
	if c.Has(path) && value < least {
		c.Refuse(path, "%s is too short; give %s or more", value, least)
	}
}

func (c checker) id(path, value, resourceType string) model.ID {
	if value = strings.TrimSpace(value); value == "" {
		return ""
	}
	id, err := model.ParseID(strings.TrimSuffix(value, "/"), resourceType)
	if err != nil {
		c.Refuse(path, "%v", err)
	}
	return id
}

// each cleans the items of a list, and refuses empty and repeated ones.
func each[T comparable](c checker, path string, values []string, clean func(path, value string) T) []T {
	var cleaned []T
	seen := map[string]bool{}
	for i, value := range values {
		at := item(path, i)
		result := clean(at, value)
		key := strings.ToLower(fmt.Sprint(result))
		switch {
		case strings.TrimSpace(value) == "":
			c.Refuse(at, "this item is empty; fill it in or remove it")
		case seen[key] && result != *new(T):
			c.Refuse(at, "%s is in the list twice; keep one", yamlfile.Quote(value))
		}
		seen[key], cleaned = true, append(cleaned, result)
	}
	return cleaned
}

// path resolves a file name against the home folder or the config's.
func (c checker) path(name string) string {
	if rest, found := strings.CutPrefix(filepath.ToSlash(name), "~/"); found {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if name == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(c.dir, name)
}
