package cli

import (
	"context"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"pgregory.net/rapid"

	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/drainjob"
	"github.com/fleettui/fleettui/ops/jobs/resize"
	"github.com/fleettui/fleettui/ops/jobs/syncjob"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/grow"
)

func parseRequest(args []string) (request ops.Request, err error) {
	var global globalFlags
	root := &cobra.Command{}
	root.SetOut(io.Discard)
	root.SetErr(io.Discard)
	global.bind(root)
	for _, change := range changes {
		root.AddCommand(change.command(&global, func(_ context.Context, parsed ops.Request, _ changeFlags) error {
			request = parsed
			return nil
		}))
	}
	root.SetArgs(args)
	return request, root.Execute()
}

// fillRequest gives the required fields a value, and each other field a value or none.
func fillRequest(t *rapid.T, options reflect.Value, required string) {
	word := rapid.StringMatching(`[a-z/][a-z0-9/=%.' -]{0,8}`)
	for field, value := range options.Fields() {
		tag, tagged := field.Tag.Lookup("flag")
		if !tagged {
			fillRequest(t, value, required)
			continue
		}
		if tag != "" && tag != required && rapid.Bool().Draw(t, "omit "+tag) {
			continue
		}
		least := 1
		if value.Kind() == reflect.Pointer {
			value.Set(reflect.New(value.Type().Elem()))
			value, least = value.Elem(), 0
		}
		switch value.Interface().(type) {
		case bool:
			value.SetBool(true)
		case string:
			value.SetString(word.Draw(t, tag))
		case []string:
			value.Set(reflect.ValueOf(rapid.SliceOfN(word, 1, 3).Draw(t, tag)))
		case int, time.Duration:
			value.SetInt(int64(rapid.IntRange(least, 1<<30).Draw(t, tag)))
		}
	}
}

func TestEveryRequestSurvivesItsOwnCommandLine(t *testing.T) {
	for _, change := range changes {
		t.Run(string(change.zero.Kind()), rapid.MakeCheck(func(t *rapid.T) {
			value := reflect.New(reflect.TypeOf(change.zero)).Elem()
			fillRequest(t, value, change.required)
			want := value.Interface().(ops.Request)
			if got, err := parseRequest(ops.Args(want)); err != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("%q gave %+v, %v; want %+v", ops.Args(want), got, err, want)
			}
		}))
	}
}

func TestKubectlsDrainFlagsAreUnderstood(t *testing.T) {
	got, err := parseRequest(strings.Fields("drain n1 --ignore-daemonsets --delete-emptydir-data --grace-period=-1 --timeout 5m --pod-selector app=a,tier!=b"))
	want := drainjob.Request{Machines: []string{"n1"}, Drain: drain.Options{DeleteEmptyDirData: true, Timeout: 5 * time.Minute, PodSelector: "app=a,tier!=b"}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	got, err = parseRequest(strings.Fields("drain n1 --timeout 0"))
	if err != nil || got.(drainjob.Request).Drain.Timeout != ops.NoLimit {
		t.Errorf("--timeout 0 gave %+v, %v", got, err)
	}
}

func TestEveryFlagHasHelpAndEveryExampleParses(t *testing.T) {
	var used []string
	for _, change := range changes {
		change.command(&globalFlags{}, nil).Flags().VisitAll(func(flag *pflag.Flag) {
			if used = append(used, flag.Name); flag.Usage == "" {
				t.Errorf("%s --%s has no help", change.zero.Kind(), flag.Name)
			}
		})
		if _, err := parseRequest(strings.Fields(change.example)); err != nil {
			t.Errorf("%s: %v", change.example, err)
		}
	}
	for name := range flagHelp {
		if !slices.Contains(used, name) {
			t.Errorf("there is help for --%s, which no command has", name)
		}
	}
}

func TestArgsGiveTheEqualCommand(t *testing.T) {
	tests := map[string]ops.Request{
		"fleettui drain a b --force --grace-period=0 '--pod-selector=app in (x)' --timeout=1m0s": drainjob.Request{
			Machines: []string{"a", "b"},
			Drain:    drain.Options{Force: true, GracePeriod: new(0), PodSelector: "app in (x)", Timeout: time.Minute},
		},
		"fleettui drain a --timeout=0":                      drainjob.Request{Machines: []string{"a"}, Drain: drain.Options{Timeout: ops.NoLimit}},
		"fleettui scale prod/apps --to=0 --zone=1 --zone=2": resize.ScaleRequest{Pool: "prod/apps", To: new(0), Grow: grow.Options{Zones: []string{"1", "2"}}},
		`fleettui sync 'it'\''s; rm'`:                       syncjob.Request{Pool: "it's; rm"},
	}
	for want, request := range tests {
		if got := ops.CommandLine(ops.Args(request)); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
