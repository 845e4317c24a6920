package table_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/modeltest"
	"github.com/fleettui/fleettui/model/table"
)

var now = time.Date(2026, 12, 25, 0, 0, 0, 0, time.UTC)

func sample() []*model.Machine {
	node := func(labels map[string]string) *model.Node {
		return &model.Node{Labels: labels, Allocatable: model.Amounts{MilliCPU: 1000}}
	}
	load := func(pods int, cpu int64) model.Load {
		return model.Load{Pods: pods, Requests: model.Amounts{MilliCPU: cpu}}
	}
	rows := []*model.Machine{
		{
			Name: "apps-1", Pool: "apps", Phase: model.PhaseRunning, Zone: "1", Size: "Standard_D4s_v5", Version: "1.9.1", Created: now.Add(-time.Hour),
			Node: node(map[string]string{"team": "web"}), Load: load(9, 950), LoadKnown: true, Image: "AKSUbuntu-2204-202601.9.0",
		},
		{
			Name: "apps-2", Pool: "apps", Phase: model.PhaseNotReady, Zone: "2", Size: "Standard_D8s_v5", Version: "1.30.2", Created: now.Add(-72 * time.Hour),
			Node: node(map[string]string{"team": "data", "example.com/gpu": ""}), Load: load(10, 100), LoadKnown: true, Image: "AKSUbuntu-2204-202601.10.0", Drift: []string{"old"},
		},
		{Name: "GPU(a)", Pool: "big gpus", Phase: model.PhaseNoNode, VM: &model.VM{Resource: model.Resource{Tags: model.Tags{"Owner": "ML ops"}}}},
	}
	rows[1].Node.Unschedulable = true
	return rows
}

// picks names the rows of sample by their places, from 1.
func picks(all, rows []*model.Machine) (places string) {
	for _, row := range rows {
		places += string(rune('1' + slices.Index(all, row)))
	}
	return places
}

var filters = map[string]string{
	"": "123", "APPS": "12", "apps notready": "2", "!apps": "3", "! apps": "3", "!!apps": "12", "nothing": "",
	`^apps-\d$`: "12", "Running|NoNode": "13", `^d8s`: "2", `^\S+\s\S+$`: "3", `^[g]PU`: "3", `"gpu(a)"`: "3", `"big gpus"`: "3", `big\ gpus`: "3",
	"-f as2": "2", "!-f ap": "3", "-f 2a": "",
	"-l team=web": "1", "-l team!=web": "23", "-l !team": "3", "-l example.com/gpu,team": "2", "-l team in (web, data) zone=2": "2",
	"-l team, example.com/gpu": "2", "-l team notin(web)": "23", "!-l team": "3",
	"phase=NotReady zone=2": "2", "phase=stopped": "", "Phase==running,nonode": "13", "phase!=Running": "23", "phase~^no": "23", "phase!~^no": "1",
	"zone=": "3", "zone=-": "3", "zone!=": "12", "size=d4s_v5": "1", "size=Standard_D*_v5": "12", `pool="big gpus"`: "3", "name=a*s*s*": "",
	"cordoned=true": "2", "cordoned=no": "13", "upToDate=false": "2", "image=202601.9.0": "1",
	"pods=10": "2", "pods>9": "2", "pods<=9": "1", "!pods>9": "13", "cpu>=95%": "1", "cpu<50": "2", "age>2d": "2", "age<90m": "1",
	"version<1.30": "1", "version>=1.30": "2", "version>1.30": "", "label:team=web": "1", `tag:owner~"ml o"`: "3",
}

func TestFilter(t *testing.T) {
	rows := sample()
	for text, want := range filters {
		filter, err := table.Machines.Filter(text)
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := picks(rows, filter.Apply(rows, now)); got != want {
			t.Errorf("%s picks %q, want %q", text, got, want)
		}
	}
}

func TestBadFiltersSayWhy(t *testing.T) {
	for text, want := range map[string]string{
		"phse=Running": `did you mean "phase"?`, "team=web": "for a label, write -l team=web", "apps(": "missing closing )", "*apps": "double quotes",
		`"apps`: "not closed", "!": "needs something", "-l": "needs a label selector", "-l a=b=c": "not a label selector", "-f": "needs letters",
		"pods>many": "pods>10", "age>5": "age>2h", "name>a": "only numbers, ages, versions", "phase=ready": "is never", "name!~[": "not a regular expression",
		strings.Repeat("a", table.MaxFilter+1): "shorten it",
	} {
		if _, err := table.Machines.Filter(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s: got %v, want %q", text, err, want)
		}
	}
	if _, err := table.Orphans.Filter("-l a"); err == nil || !strings.Contains(err.Error(), "orphans have no labels") {
		t.Errorf("got %v", err)
	}
}

// A large fleet is read by several goroutines, and outgrows what a pass remembers.
func TestALargeFleetGetsTheSameAnswers(t *testing.T) {
	rows := modeltest.Large(now, 10, 17_000).Store().Snapshot().Machines()
	filter, _ := table.Machines.Filter("name~vmss0+1 zone=2")
	pattern := regexp.MustCompile("vmss0+1")
	want := slices.DeleteFunc(slices.Clone(rows), func(m *model.Machine) bool { return !pattern.MatchString(m.Name) || m.Zone != "2" })
	if got := filter.Apply(rows, now); len(want) == 0 || !slices.Equal(got, want) {
		t.Errorf("the filter picks %d rows, want %d", len(got), len(want))
	}
	want = slices.Clone(rows)
	slices.SortStableFunc(want, func(a, b *model.Machine) int { return strings.Compare(b.Name, a.Name) })
	if err := table.Machines.Sort(rows, table.ParseOrder("-name"), now); err != nil || !slices.Equal(rows, want) {
		t.Errorf("the sort differs from a plain stable one: %v", err)
	}
}

func FuzzFilter(f *testing.F) {
	for text := range filters {
		f.Add(text)
	}
	rows := sample()
	f.Fuzz(func(t *testing.T, text string) {
		filter, err := table.Machines.Filter(text)
		if err != nil {
			if model.Clean(err.Error()) != err.Error() {
				t.Errorf("the error %q is not safe to show", err)
			}
			return
		}
		picked := filter.Apply(rows, now)
		if strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' }) || text == "" || len(text) > table.MaxFilter/2 {
			return
		}
		opposite, err := table.Machines.Filter("!" + text)
		if err != nil || len(picked)+len(opposite.Apply(rows, now)) != len(rows) {
			t.Errorf("%q and its opposite do not share out the rows: %v", text, err)
		}
		// The short cuts must agree with the regexp package.
		if pattern, err := regexp.Compile("(?i)" + text); err == nil && !strings.ContainsAny(text, `"`) && !strings.Contains(text, "(?") {
			byName, err := table.Machines.Filter("name~" + text)
			want := slices.DeleteFunc(slices.Clone(rows), func(m *model.Machine) bool { return !pattern.MatchString(m.Name) })
			if err != nil || picks(rows, byName.Apply(rows, now)) != picks(rows, want) {
				t.Errorf("name~%s does not pick %q: %v", text, picks(rows, want), err)
			}
		}
	})
}
