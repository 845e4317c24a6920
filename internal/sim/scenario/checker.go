package scenario

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/internal/yamlfile"
)

// checker records mistakes in one part of a scenario. Its methods take a key
// within that part, where "" is the part itself.
type checker struct {
	file *yamlfile.File
	path string
}

// noFile stands in for the file of a Go literal: its mistakes have paths, and no lines.
func noFile() *yamlfile.File {
	file, _ := yamlfile.Parse(unnamed, nil, &Scenario{}) // no text holds no mistake
	return file
}

// checkAlone checks a value that is no part of a scenario.
func checkAlone(name string, check func(checker)) error {
	c := checker{noFile(), name}
	check(c)
	return c.file.Err()
}

func (c checker) in(key string) checker {
	return checker{c.file, strings.Trim(c.path+"."+key, ".")}
}

func item(key string, i int) string { return fmt.Sprintf("%s[%d]", key, i) }

func (c checker) refuse(key, format string, args ...any) {
	c.file.Refuse(c.in(key).path, format, args...)
}

func (c checker) refuseIf(wrong bool, key, format string, args ...any) {
	if wrong {
		c.refuse(key, format, args...)
	}
}

// note records an error, unless it is nil.
func (c checker) note(key string, err error) { c.refuseIf(err != nil, key, "%v", err) }

func (c checker) need(key, value string) { c.refuseIf(value == "", key, "this is missing; add it") }

// form is a shape that a text field must have.
type form struct {
	pattern *regexp.Regexp
	example string
}

// shaped passes an empty value, which is optional or gets a default.
func (c checker) shaped(key, value string, f form) {
	c.refuseIf(value != "" && !f.pattern.MatchString(value), key, "%s is malformed; write it like %s", yamlfile.Quote(value), f.example)
}

// oneOf passes an empty value, as shaped does.
func oneOf[T ~string](c checker, key string, value T, allowed ...T) {
	if value == "" || slices.Contains(allowed, value) {
		return
	}
	names := make([]string, len(allowed))
	for i, name := range allowed {
		names[i] = string(name)
	}
	c.refuse(key, "%s is unknown; use one of %s", yamlfile.Quote(string(value)), strings.Join(names, ", "))
}

func notNegative[T ~int | ~int64 | ~float64](c checker, byKey map[string]T) {
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		c.refuseIf(byKey[key] < 0, key, "this cannot be negative")
	}
}

// each checks the items of a list.
func each[T any](c checker, key string, items []T, check func(T, checker)) {
	for i, value := range items {
		check(value, c.in(item(key, i)))
	}
}

// distinct refuses each item of a list whose field repeats an earlier item's, in any case.
func distinct[T any](c checker, key, field string, items []T, valueOf func(T) string) {
	seen := map[string]bool{}
	each(c, key, items, func(entry T, c checker) {
		value := valueOf(entry)
		c.refuseIf(value != "" && seen[strings.ToLower(value)], field, "%s is used twice; change or remove one", yamlfile.Quote(value))
		seen[strings.ToLower(value)] = true
	})
}
