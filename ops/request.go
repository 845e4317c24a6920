package ops

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/ops/option"
)

// Kind names a kind of job. It is also its command, and journals hold it.
type Kind string

// Request is a change that a user asks for, by key or by command. Machines and
// pools are named as on the command line. A field's zero value means its default.
type Request interface {
	Kind() Kind
}

// NoLimit is the drain time-out that a user asks for with 0, as in kubectl.
// The zero duration cannot say so, since requests and journals mean the default by it.
const NoLimit = 100 * 365 * 24 * time.Hour

// Params are the arguments and options of a job, tied to the fields of one request.
type Params struct {
	Names   *option.Value // of the targets
	Options option.List
	// Title replaces the form's own, which is the job's kind and its targets. Note stands above the fields.
	Title, Note string
}

// Draft is a request that flags or a form can fill in through its Params.
type Draft struct {
	Params
	// Request is the request as it now stands.
	Request func() Request
	target  TargetType
}

// CheckRequired names an option that the job cannot do without, and that is left out.
func (d Draft) CheckRequired() error {
	for _, o := range d.Options {
		if o.Required && len(o.Value.Texts()) == 0 {
			return Usagef("%s needs --%s", d.Request().Kind(), o.Flag())
		}
	}
	return nil
}

// Args is the command, without the program's name, that makes the same request.
func (d Draft) Args() []string {
	names := d.Names.Texts()
	if d.target == OnClusters {
		names = nil // they are among its options
	}
	return slices.Concat([]string{string(d.Request().Kind())}, names, d.Options.Args())
}

// Adjusted is options as `job set` has changed them since the plan. Bind lists those that can be set.
func Adjusted[O any](job *Job, options O, bind func(*O) option.List) O {
	return Applied(job.Controls(VerbSet), options, bind)
}

// Applied is Adjusted for those sets.
func Applied[O any](sets []Control, options O, bind func(*O) option.List) O {
	for _, control := range sets {
		if value := bind(&options).Setting(control.Target); value != nil {
			_ = value.Set(control.Value) // it passed this parser when it was sent
		}
	}
	return options
}

var shellWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// CommandLine joins arguments into a line that is safe to paste into a POSIX shell.
func CommandLine(args []string) string { return ShellLine(append([]string{"fleettui"}, args...)) }

// ShellLine is CommandLine for any program, which is the first argument.
func ShellLine(args []string) string {
	var words []string
	for _, arg := range args {
		if !shellWord.MatchString(arg) {
			arg = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		words = append(words, arg)
	}
	return strings.Join(words, " ")
}
