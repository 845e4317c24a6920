package ops

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/fleettui/fleettui/model"
)

// containers are the names of fields that say nothing of the values in them.
var containers = []string{"parts", "pools", "groups", "clusters", "targets", "rollout", "order", "options", "limits", "policy", "aks", "choices", "template", "value", "drain", "bounds", "turn", "planned"}

// Flag names the option behind a field, or else says in words what it holds. A field that is stored under its flag's words needs none.
func (r *Review) Flag(name string, field any) { r.fields[field] = treatment{flag: name} }

// setting shows a value under its flag, or else under the words of its path.
func (r *Review) setting(path []string, how treatment, value string) {
	if how.hidden || r.ctx == nil || len(path) == 0 {
		return
	}
	name := r.flagOf(cmp.Or(how.flag, pathWords(path)))
	r.settings, r.values[name] = model.AppendNew(r.settings, name), model.AppendNew(r.values[name], value)
}

var wordBreaks = strings.NewReplacer("-", "", " ", "")

// flagOf is the flag of the option with those words, or else the words.
func (r *Review) flagOf(name string) string {
	for _, o := range r.options {
		if wordBreaks.Replace(o.Name) == wordBreaks.Replace(name) {
			return o.Flag()
		}
	}
	return name
}

func pathWords(path []string) string {
	names := slices.DeleteFunc(slices.Clone(path), func(name string) bool { return slices.Contains(containers, name) })
	if len(names) == 0 {
		names = path
	}
	var words strings.Builder
	previous := ' '
	for _, letter := range strings.Join(names, " ") {
		if unicode.IsUpper(letter) && unicode.IsLower(previous) {
			words.WriteByte(' ')
		}
		words.WriteRune(unicode.ToLower(letter))
		previous = letter
	}
	return words.String()
}

// showSettings gives the plan its bounds, as `job set` has left them.
func (r *Review) showSettings(controls []Control) {
	set := map[string]string{}
	for _, control := range controls {
		for _, o := range r.options {
			if control.Verb == VerbSet && r.options.Setting(control.Target) == o.Value && o.Value.Replace(control.Value) == nil {
				r.settings, set[o.Flag()] = model.AppendNew(r.settings, o.Flag()), showText(control.Value)
			}
		}
	}
	for _, name := range r.settings {
		value := strings.Join(r.values[name], ", ")
		if now, changed := set[name]; changed {
			value = fmt.Sprintf("%s, by job set (it began with %s)", now, cmp.Or(value, "the default"))
		}
		r.plan.Bound(name, value)
	}
}
