// Package option describes a job's options once, for its command's flags, its
// form in the console, the `:` prompt and `job set`. All of them read text
// through the option's one Value.
package option

import (
	"cmp"
	"io"
	"slices"

	"github.com/spf13/pflag"
)

// Option is one choice in a request.
type Option struct {
	Name string // of its flag, and in `job set`
	// Alias is a second name in `job set`. With FlagIsAlias, it is the flag's name.
	Alias        string
	FlagIsAlias  bool
	Short        string // the flag's one letter, if it has one
	PicksTargets bool   // given, it stands in for the command's arguments
	Value        *Value
	Help         string // for the flag; a word in backquotes names the value
	Default      string // what leaving it out means, in words
	Required     bool
	Settable     bool // `job set` changes it while the job runs

	Label       string   // in the form, which leaves out an option that has none
	Hint        string   // under the form
	Placeholder string   // in an empty field, in place of Default
	Suggest     []string // what the arrow keys step through
	Lookup      bool     // the job's Recipe.Suggest reads what to suggest
	Closed      bool     // only a suggestion is an answer
	Common      bool     // the form shows it before it is expanded
	// Row orders the form, and options with equal rows keep the order of their flags.
	// The shared groups start at 10 (rollout), 30 (grow) and 40 (drain).
	Row int
}

// Flag is the name of the option's flag.
func (o Option) Flag() string {
	if o.FlagIsAlias {
		return o.Alias
	}
	return o.Name
}

// List is options in the order of their flags.
type List []Option

// Flags makes a flag set that parses into the options' values. It prints nothing.
func (l List) Flags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.SortFlags = false
	for _, o := range l {
		if o.Default != "" {
			o.Help += " (default " + o.Default + ")"
		}
		if flag := flags.VarPF(o.Value, o.Flag(), o.Short, o.Help); o.Value.IsBoolFlag() {
			flag.NoOptDefVal = "true"
		}
	}
	return flags
}

// Args are the flags that give the options the values that they have.
func (l List) Args() (args []string) {
	for _, o := range l {
		for _, text := range o.Value.Texts() {
			if o.Value.IsBoolFlag() {
				args = append(args, "--"+o.Flag())
			} else {
				args = append(args, "--"+o.Flag()+"="+text)
			}
		}
	}
	return args
}

// PickTargets reports whether an option that stands in for the command's arguments has been given.
func (l List) PickTargets() bool {
	return slices.ContainsFunc(l, func(o Option) bool { return o.PicksTargets && len(o.Value.Texts()) > 0 })
}

// ByRow lists the options in the order of the form.
func (l List) ByRow() List {
	return slices.SortedStableFunc(slices.Values(l), func(a, b Option) int { return cmp.Compare(a.Row, b.Row) })
}

// Settings names the options that `job set` changes, in the order of the form.
func (l List) Settings() (names []string) {
	for _, o := range l.ByRow() {
		if o.Settable && !slices.Contains(names, o.Name) {
			names = append(names, o.Name)
		}
	}
	return names
}

// Setting is the value that `job set` changes under that name, or nil.
func (l List) Setting(name string) *Value {
	for _, o := range l {
		if o.Settable && name != "" && (name == o.Name || name == o.Alias) {
			return o.Value
		}
	}
	return nil
}
