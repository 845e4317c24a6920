package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
)

func wantColumn(t *testing.T, o rig.Result, field string, want ...string) {
	t.Helper()
	if got := rig.Decode[printedList](o).column(field); !slices.Equal(got, want) {
		t.Errorf("%s = %q, want %q", field, got, want)
	}
}

func TestAnUnreadUpgradeProfileIsNotUpToDate(t *testing.T) {
	for _, status := range []int{403, 429} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			rig.Run(t, "clusters: [{name: prod, context: lab, pools: [{name: apps, kind: aks-machines, count: 2, outdated: true}]}]", func(t *testing.T, r *rig.Rig) {
				wantColumn(t, fleettui(t, r, "get", "pools", "-ojson").Exits(exitDone), "outdated", "2")
				rig.Must(t, r.World.AddFault(scenario.Fault{Path: "/upgradeProfiles/", Status: status}))
				for _, list := range []string{"pools", "clusters", "images"} {
					wantColumn(t, fleettui(t, r, "get", list, "-ojson").Exits(exitFailed, `"state": "partial"`), "outdated", "null")
				}
				wantColumn(t, fleettui(t, r, "get", "machines", "-ojson").Exits(exitFailed), "upToDate", "null", "null")
				fleettui(t, r, "get", "pools").Exits(exitFailed, " ? ", "2 machines not judged")
				fleettui(t, r, "get", "machines", "--filter", "up-to-date=no", "--expect-none").Exits(exitFailed, "could not judge 2 rows")
			})
		})
	}
}

func TestAFilterSaysWhatItCouldNotJudge(t *testing.T) {
	const fleet = "clusters: [{name: prod, pools: [{name: apps, kind: aks-scaleset, count: 2}], leakedNICs: [{count: 3, origin: karpenter, age: 3h}]}]"
	rig.Run(t, fleet, func(t *testing.T, r *rig.Rig) {
		fleettui(t, r, "get", "orphans", "--filter", "verdict=orphan").Exits(exitFailed, "could not judge 3 rows", "verdict=?")
		for _, filter := range []string{"verdict=unknown", "verdict=?", "verdict!=protected"} {
			wantColumn(t, fleettui(t, r, "get", "orphans", "--filter", filter, "-ojson").Exits(exitDone), "kind", "nic", "nic", "nic")
		}
		fleettui(t, r, "get", "orphans", "--filter", "verdict=orphan kind=disk").Exits(exitDone)
		for _, filter := range []string{"phase=NotReady", "cordoned=no", "pods<1", "!pods>0", "-l !team", "label:team="} {
			fleettui(t, r, "get", "machines", "--filter", filter).Exits(exitFailed, "could not judge 2 rows")
		}
		pools := fleettui(t, r, "get", "pools", "-ojson").Exits(exitDone)
		for field, want := range map[string]string{"count": "2", "ready": "null", "pods": "null", "cpu": "null"} {
			wantColumn(t, pools, field, want)
		}
		wantColumn(t, fleettui(t, r, "get", "capacity", "--filter", "kind=subnet", "-ojson").Exits(exitDone), "leaked", "null")
	})
}

func TestImpossibleFilterValuesAreRefused(t *testing.T) {
	for _, c := range [][3]string{
		{"machines", "phase=NotRedy", `did you mean "NotReady"`}, {"machines", "phase!=Running,Stoped", `"Stopped"`}, {"machines", "phase~redy", "is never"},
		{"machines", "cordoned=maybe", "yes, no"}, {"machines", "pods=many", "pods=10"}, {"machines", "image<new", "give a version"},
		{"pools", "kind=aks-machine", `"aks-machines"`}, {"orphans", "verdict=orfan", `"orphan"`}, {"problems", "severity>=warnin", `"warning"`},
		{"capacity", "kind=subnets", `"subnet"`}, {"jobs", "state=faild", `"failed"`},
	} {
		fleettui(t, nil, "get", c[0], "--filter", c[1]).Exits(exitUsage, c[2])
	}
	fleettui(t, nil, "get", "machines", "-l", " ").Exits(exitUsage, "not a label selector")
	fleettui(t, nil, "get", "orphans", "-l", "a=b").Exits(exitUsage, "no labels")
	fleettui(t, nil, "sweep", "-o", "markdown").Exits(exitUsage, "is for `fleettui get`")
}

func TestGetForScripts(t *testing.T) {
	rig.Run(t, twoClusters, func(t *testing.T, r *rig.Rig) {
		get := func(args ...string) rig.Result {
			time.Sleep(10 * time.Second) // for Resource Graph's quota
			return fleettui(t, r, append([]string{"get"}, args...)...)
		}
		if o := get("pools", "-oname").Exits(exitDone); o.Stdout != "edge/apps\nedge/db\nprod/apps\n" {
			t.Errorf("names:\n%s", o.Stdout)
		}
		for _, format := range []string{"table", "csv", "markdown"} {
			if o := get("machines", "--no-headers", "-o", format, "-l", "agentpool in (db, none)").Exits(exitDone); strings.Count(o.Stdout, "\n") != 1 {
				t.Errorf("%s:\n%s", format, o.Stdout)
			}
		}
		get("problems", "--filter", "severity>=notice", "--expect-none", "-omarkdown").Exits(exitUnexpectedRows, "| SEVERITY |", "| notice |")
		if o := get("problems", "--filter", "severity>=warning", "-oname"); strings.Contains(o.Stdout, "prod/apps") {
			t.Errorf("a notice is at least a warning:\n%s", o.Stdout)
		}
		get("machines", "--filter", "phase=NotReady", "--expect-none").Exits(exitDone)
		latest := model.Image(rig.Decode[printedList](get("images", "-ojson")).column("latest")[0]).Version()
		wantColumn(t, get("machines", "--filter", "image<"+latest, "-ojson").Exits(exitDone), "cluster", "prod", "prod", "prod")

		for _, command := range new(cli).getCommand().Commands() {
			heading, _, _ := strings.Cut(get(command.Name(), "-ocsv").Stdout, "\n")
			for _, item := range rig.Decode[printedList](get(command.Name(), "-ojson")).Items {
				fields, _ := json.Marshal(item)
				for column := range strings.SplitSeq(heading, ",") {
					// These are left out where they are empty, or are there as times.
					optional := strings.Fields("age retry drift job maker subnet address leaked fits id used limit free")
					if !slices.Contains(optional, column) && !strings.Contains(strings.ToLower(string(fields)), `"`+strings.ReplaceAll(column, "-", "")+`":`) {
						t.Errorf("the JSON of %s has no %s", command.Name(), column)
					}
				}
			}
		}

		r.World.APIServer("edge").SetOutage(kubeapi.Hang)
		began := time.Now()
		fleettui(t, r, "get", "machines", "--timeout", "3s", "--expect-none", "-omarkdown").Exits(exitFailed, "| prod |", "within 3s", "This list is incomplete")
		if took := time.Since(began); took > 4*time.Second {
			t.Errorf("--timeout 3s took %s", took)
		}
		r.World.MendAPIServer("edge")
	})
}

func TestWatchPrintsOnlyWhatChanges(t *testing.T) {
	// Four commands at once can pass Resource Graph's quota, and a source that recovers is a change.
	rig.Run(t, strings.Replace(twoClusters, "azure: {", "azure: {limits: none, ", 1), func(t *testing.T, r *rig.Rig) {
		db := r.Machines("db")[0]
		watched := make(chan rig.Result)
		for _, format := range []string{"table", "json"} {
			go func() { watched <- fleettui(t, r, "get", "machines", "--watch", "--timeout", "3m", "-o", format) }()
		}
		time.Sleep(time.Minute)
		fleettui(t, r, "cordon", db, "--yes").Exits(exitDone)
		for range 2 {
			o := (<-watched).Exits(exitDone)
			lines := strings.Split(strings.TrimSpace(o.Stdout), "\n")
			switch {
			case lines[0] == "{" && strings.Count(o.Stdout, `"items"`) == 2 && strings.Count(o.Stdout, `"cordoned": true`) == 1:
			case len(lines) == 8 && strings.HasPrefix(lines[7], db) && strings.Contains(lines[7], "yes"):
			default:
				t.Errorf("the watch printed:\n%s%s", o.Stdout, o.Stderr)
			}
		}
	})
}

func TestCordonAndDrainTakeSelectorsAndPools(t *testing.T) {
	rig.Run(t, twoClusters, func(t *testing.T, r *rig.Rig) {
		cordoned := func(want ...string) {
			t.Helper()
			wantColumn(t, fleettui(t, r, "get", "machines", "--filter", "cordoned=yes", "-ojson"), "cluster", want...)
		}
		fleettui(t, r, "cordon", "--yes").Exits(exitUsage, "needs MACHINE...")
		fleettui(t, r, "cordon", "--pool", "apps", "--yes").Exits(exitUsage, "edge/apps, prod/apps")
		fleettui(t, r, "cordon", "-l", "", "--yes").Exits(exitUsage)
		fleettui(t, r, "cordon", "-l", "a=b", r.Machines("db")[0], "--yes").Exits(exitUsage, "not both")
		fleettui(t, r, "drain", "-l", "team=none", "--yes").Exits(exitDone, "no Node matches")
		r.World.BreakAPIServer("edge")
		fleettui(t, r, "cordon", "-l", "agentpool=apps", "--yes").Exits(exitRefused, "could not be listed")
		r.World.MendAPIServer("edge")
		wantNoWrites(t, r)

		fleettui(t, r, "cordon", "-l", "agentpool=apps", "--yes").Exits(exitDone)
		cordoned("edge", "edge", "prod", "prod", "prod")
		fleettui(t, r, "uncordon", "--pool", "prod/apps", "--yes").Exits(exitDone)
		cordoned("edge", "edge")
		fleettui(t, r, "drain", "--pool", "prod/apps", "-l", "topology.kubernetes.io/zone=eastus2-2", "--yes").Exits(exitDone, "1 of 1 node drained")
		cordoned("edge", "edge", "prod")
	})
}

func TestSizeIsTheMachinesAndNotTheConfigs(t *testing.T) {
	rig.Run(t, twoClusters, func(t *testing.T, r *rig.Rig) {
		r.EditConfig("Standard_D4s_v5", "Standard_D8s_v5")
		const named = "3 machines of size Standard_D4s_v5, where the config has Standard_D8s_v5"
		wantColumn(t, fleettui(t, r, "get", "pools", "--cluster", "prod", "-ojson").Exits(exitDone, named), "size", "Standard_D4s_v5")
		fleettui(t, r, "get", "pools").Exits(exitDone, named)
		fleettui(t, r, "get", "problems").Exits(exitDone, named)
	})
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestOutputThatCannotBeWrittenFailsEveryCommand(t *testing.T) {
	rig.Run(t, twoClusters, func(t *testing.T, r *rig.Rig) {
		run := func(ctx context.Context, out io.Writer, line string) (int, string) {
			var stderr bytes.Buffer
			c := &cli{in: strings.NewReader(""), out: out, errOut: &stderr, transport: r.Transport()}
			return c.run(ctx, slices.Concat(r.Flags(), strings.Fields(line))), stderr.String()
		}
		lines := []string{
			"sweep --dry-run", "cordon --pool db --yes", "get pools --expect-none", "get pools --watch", "doctor", "config check", "config init --dry-run",
			"version", "--version", "--help", "help get", "completion bash", "upgrade --all --dry-run -o json",
		}
		for _, line := range lines {
			if code, stderr := run(t.Context(), fullDisk{}, line); code != exitFailed || !strings.Contains(stderr, "no space left") {
				t.Errorf("%s: exit %d, %s", line, code, stderr)
			}
		}
		wantNoWrites(t, r)
	})
}

func TestTheLongestDurationMeansNoLimit(t *testing.T) {
	const longest = "2562047h47m16s"
	rig.Run(t, twoClusters, func(t *testing.T, r *rig.Rig) {
		r.EditConfig("azure:\n", "azure:\n  pollInterval: "+longest+"\n")
		fleettui(t, r, "get", "pools", "--timeout", longest).Exits(exitDone)
		fleettui(t, r, "upgrade", "prod/apps", "--yes", "--progress-deadline", longest, "--drain-timeout", longest, "--join-timeout", longest).Exits(exitDone)
		fleettui(t, r, "sweep", "--yes", "--min-age", longest).Exits(exitDone)
		wantColumn(t, fleettui(t, r, "get", "orphans", "-ojson"), "verdict", "orphan", "orphan")
	})
}

func TestAzureGoesStaleWithinOnePollAndItsTimeOut(t *testing.T) {
	rig.Run(t, twoClusters, func(t *testing.T, r *rig.Rig) {
		state := func() model.SourceState {
			sources := r.App.Store.Snapshot().Sources
			if at := slices.IndexFunc(sources, func(s model.Source) bool { return s.Feed == model.FeedVMs }); at >= 0 {
				return sources[at].State
			}
			return ""
		}
		r.App.Live()
		r.Until("Azure is live", func() bool { return state() == model.SourceLive })
		rig.Must(t, r.World.AddFault(scenario.Fault{Delay: 50 * time.Second}))
		time.Sleep(26 * time.Second)
		if state() != model.SourceStale {
			t.Errorf("after 26 s of silence, the source is %s", state())
		}
		r.World.ClearFaults()
		r.Until("Azure is live again", func() bool { return state() == model.SourceLive })
	})
}
