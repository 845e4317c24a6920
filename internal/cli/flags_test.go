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
	"pgregory.net/rapid"

	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/drainjob"
	"github.com/fleettui/fleettui/ops/jobs/mend"
	"github.com/fleettui/fleettui/ops/jobs/migrate"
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
	for _, job := range new(cli).jobs() {
		root.AddCommand(changeCommand(job, &global, func(_ context.Context, parsed ops.Request, _ changeFlags) error {
			request = parsed
			return nil
		}))
	}
	root.SetArgs(args)
	return request, root.Execute()
}

func argsOf(request ops.Request) []string {
	job, _ := new(cli).jobs().Find(request.Kind())
	return job.Draft(request).Args()
}

// fillRequest gives the targets and the required options a value, and each other field a value or none.
// It walks the fields, so that one without an option is noticed.
func fillRequest(t *rapid.T, options reflect.Value) {
	word := rapid.StringMatching(`[a-z/][a-z0-9/=%.' -]{0,8}`)
	for field, value := range options.Fields() {
		if !field.IsExported() {
			continue
		}
		if value.Kind() == reflect.Struct {
			fillRequest(t, value)
			continue
		}
		if !slices.Contains([]string{"Machines", "Pool", "Count", "To"}, field.Name) && rapid.Bool().Draw(t, "omit "+field.Name) {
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
			text := word
			if strings.HasPrefix(field.Name, "Max") {
				text = rapid.StringMatching(`[0-9]{1,2}%?`)
			} else if field.Name == "PodSelector" {
				text = rapid.StringMatching(`[a-z]{1,3} in \([a-z],[a-z]\)`)
			}
			value.SetString(text.Draw(t, field.Name))
		case []string:
			value.Set(reflect.ValueOf(rapid.SliceOfN(word, 1, 3).Draw(t, field.Name)))
		case int, time.Duration:
			value.SetInt(int64(rapid.IntRange(least, 1<<30).Draw(t, field.Name)))
		}
	}
}

func TestEveryRequestSurvivesItsOwnCommandLine(t *testing.T) {
	for _, job := range new(cli).jobs() {
		t.Run(string(job.Kind), rapid.MakeCheck(func(t *rapid.T) {
			value := reflect.New(reflect.TypeOf(job.Draft(nil).Request())).Elem()
			fillRequest(t, value)
			// Jobs that keep a machine's disks take no consent to lose them, and --max-unavailable bounds the drains of a mend.
			switch request := value.Addr().Interface().(type) {
			case *drainjob.Request:
				request.Drain.DeleteLocalData = false
			case *migrate.Request: // its name and OS SKU are checked as they are parsed, and it never removes every machine first
				request.To, request.OSSKU, request.Rollout.Recreate = "next", "AzureLinux", false
			case *mend.RestartRequest:
				request.Drain.DeleteLocalData, request.Drain.MaxDraining = false, 0
			case *mend.ReimageRequest:
				request.Drain.MaxDraining = 0
			case *mend.RedeployRequest:
				request.Drain.MaxDraining = 0
			}
			want := value.Interface().(ops.Request)
			if got, err := parseRequest(argsOf(want)); err != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("%q gave %+v, %v; want %+v", argsOf(want), got, err, want)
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
	for _, job := range new(cli).jobs() {
		for _, o := range job.Draft(nil).Options {
			if o.Help == "" || o.Label != "" && o.Hint == "" {
				t.Errorf("%s --%s has no help", job.Kind, o.Name)
			}
		}
		if _, err := parseRequest(strings.Fields(job.Example)); err != nil {
			t.Errorf("%s: %v", job.Example, err)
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
		if got := ops.CommandLine(argsOf(request)); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
