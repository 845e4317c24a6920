package scenario_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/yamlfile"
)

func TestDefaultsFillWhatIsLeftOut(t *testing.T) {
	s, err := scenario.Parse([]byte(`
azure: {deleteLatency: 0s}
clusters:
  - name: prod
    location: East US 2
    nodeResourceGroup: MC_lab_prod_eastus2
    version: 1.30
    pools:
      - {name: apps, count: 3, zones: [1, "2"]}
      - {name: far, kind: vms, location: westus3}
`))
	if err != nil {
		t.Fatal(err)
	}
	if a := s.Azure; a.CreateLatency != time.Second || a.DeleteLatency != 0 || a.NICReservation != 180*time.Second {
		t.Errorf("latencies: %+v", a)
	}
	c := s.Clusters[0]
	if c.ResourceGroup != "lab" || c.Location != "eastus2" || c.Version != "1.30" {
		t.Errorf("cluster: %+v", c)
	}
	if p := c.Pools[0]; p.Kind != scenario.AKSScaleSet || p.Subnet != "nodes" || !reflect.DeepEqual(p.Zones, []string{"1", "2"}) {
		t.Errorf("pool: %+v", p)
	}
	if subnet, _ := c.Subnet(c.Pools[1].Subnet); subnet.Location != "westus3" {
		t.Errorf("the pool in westus3 has the subnet %+v", subnet)
	}
}

func TestResolvingTwiceChangesNothing(t *testing.T) {
	again, err := scenario.Demo().Resolve()
	if err != nil || !reflect.DeepEqual(again, scenario.Demo()) {
		t.Errorf("the demo changed, or failed: %v", err)
	}
}

func TestResolveLeavesItsReceiverAlone(t *testing.T) {
	literal := scenario.Scenario{Clusters: []scenario.Cluster{{Name: "prod", Pools: []scenario.Pool{{Name: "apps"}}}}}
	if _, err := literal.Resolve(); err != nil || literal.Clusters[0].Pools[0].Kind != "" {
		t.Errorf("got %+v, %v", literal.Clusters[0], err)
	}
}

func TestDocumentsKeepTextAsText(t *testing.T) {
	s, err := scenario.Parse([]byte(`
resources:
  - &disk
    id: /subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/disks/a
    createdTime: 2026-01-02T03:04:05Z
    zones: [1]
    tags: {version: 1.30, keep: true}
    properties: {diskSizeGB: 30, 7: seven}
  - <<: *disk
    id: /subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/disks/b
    createdTime: 90m
`))
	if err != nil {
		t.Fatal(err)
	}
	now := time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)
	for i, wantCreated := range []time.Time{time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), now.Add(-90 * time.Minute)} {
		d := s.Resources[i]
		if created, _ := d.Created(now); !created.Equal(wantCreated) {
			t.Errorf("document %d was created %v, want %v", i, created, wantCreated)
		}
		got := []any{d["zones"], d["tags"], d["properties"]}
		want := []any{[]any{"1"}, map[string]any{"version": "1.30", "keep": "true"}, map[string]any{"diskSizeGB": 30, "7": "seven"}}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("document %d: got %#v", i, got)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	pool := func(fields string) string { return "clusters: [{name: prod, pools: [{name: apps, " + fields + "}]}]" }
	beside := func(more string) string { return "clusters: [{name: prod}]\n" + more }
	for yaml, want := range map[string]string{
		"seed: 1":                                                            "add a cluster",
		"clusters: [{name: prod, pols: []}]":                                 "pools",
		"clusters: [{name: prod, version: 1.034}]":                           "like 1.34.3",
		"clusters: [{context: lab}]":                                         "clusters[0].name: this is missing",
		"clusters: [{name: a}, {name: A}]":                                   `clusters[1].name: "A" is used twice`,
		"clusters: [{name: a, workloads: [{name: w}]}]":                      "give the cluster a context",
		"clusters: [{name: a, context: a, workloads: [{name: w, pool: x}]}]": `workloads[0].pool: "x" is not among`,
		"clusters: [{name: a, selfManaged: true, pools: [{name: p}]}]":       "self-managed",
		pool("kind: aks"):                                                    `clusters[0].pools[0].kind: "aks" is unknown; use one of aks-scaleset,`,
		pool("count: -1"):                                                    "cannot be negative",
		pool("count: 1001"):                                                  "1000 nodes at most",
		pool("kind: vms, count: 999999999"):                                  "more than 200000",
		pool("count: 1, noVM: 1, noNode: 1"):                                 "more than count",
		pool("size: D4"):                                                     "like Standard_D4s_v5",
		pool("zones: [eastus2-1]"):                                           "1, 2 or 3",
		pool("taints: [gpu]"):                                                "key=value:Effect",
		pool("labels: {a b: c}"):                                             `label "a b=c"`,
		pool("subnet: other"):                                                `subnet: "other" is not among`,
		pool("location: westus3"):                                            "its cluster's region",
		pool("autoscaled: true, min: 2"):                                     "not between min",
		beside("subscription: mine"):                                         "subscription",
		beside("faults: [{path: '(', status: 500}]"):                         "faults[0].path: \"(\" is not a regular expression",
		beside("faults: [{path: a}]"):                                        "does nothing",
		beside("faults: [{status: 200}]"):                                    "not an error",
		beside("mishaps: [{kind: melts}]"):                                   "never-joins",
		beside("resources: [{name: a}]"):                                     "resources[0].id: this is missing",
		beside("graphShows: [{id: /subscriptions/s}]"):                       "graphShows[0].id",
		beside("resources: [{id: /subscriptions/s/providers/a/b/c, createdTime: soon}]"): "createdTime: soon",
	} {
		if _, err := scenario.Parse([]byte(yaml)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\n got %v\nwant %s", yaml, err, want)
		}
	}
}

func TestLoadNamesTheFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "world.yaml")
	if _, err := scenario.Load(path); err == nil || !strings.Contains(err.Error(), "world.yaml") {
		t.Errorf("a missing file: %v", err)
	}
	if err := os.WriteFile(path, []byte("\ufeffclusters:\r\n  - name: no good\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := scenario.Load(path); err == nil || !strings.Contains(err.Error(), `world.yaml: line 2: clusters[0].name: "no good"`) {
		t.Errorf("a bad name: %v", err)
	}
}

// places lists the line and path of each mistake.
func places(t *testing.T, err error) string {
	t.Helper()
	mistakes, ok := errors.AsType[yamlfile.Mistakes](err)
	if !ok {
		t.Fatalf("got %v, want mistakes", err)
	}
	var found []string
	for _, mistake := range mistakes {
		found = append(found, fmt.Sprint(mistake.Line, " ", mistake.Path))
	}
	return strings.Join(found, ", ")
}

func TestEachMistakeIsGivenOnceAtItsLine(t *testing.T) {
	for yaml, want := range map[string]string{
		`subscription: mine
clusters:
  - name: prod
    context: lab
    version: one
    pools:
      - name: apps
        zones:
          - 1
          - 4
        boot:
          sigma: -1
    workloads:
      - name: web
        cpu: lots
        labels:
          example.com/tier: a b
faults:
  - path: /x
    status: 200
`: "1 subscription, 5 clusters[0].version, 10 clusters[0].pools[0].zones[1], 12 clusters[0].pools[0].boot.sigma, " +
			"15 clusters[0].workloads[0].cpu, 17 clusters[0].workloads[0].labels.example.com/tier, 20 faults[0].status",
		`clusters:
  - name: prod
    pools:
      - name: apps
        subnet: other
      - count: 1
        name: apps
      - name: broken
        noVM: 1
`: "5 clusters[0].pools[0].subnet, 7 clusters[0].pools[1].name, 8 clusters[0].pools[2].count",
	} {
		if _, err := scenario.Parse([]byte(yaml)); places(t, err) != want {
			t.Errorf("got %s\nwant %s", places(t, err), want)
		}
	}
}

func TestALaterMistakeGetsItsLineAndLeavesNoTrace(t *testing.T) {
	s, err := scenario.Parse([]byte("clusters: [{name: a}]\nquotas:\n  - name: corse\n"))
	if err != nil {
		t.Fatal(err)
	}
	if got := s.MistakeAt("quotas[0].name", errors.New("unknown")).Error(); got != "scenario: line 3: quotas[0].name: unknown" {
		t.Errorf("got %s", got)
	}
	if _, err := s.Resolve(); err != nil {
		t.Errorf("afterwards: %v", err)
	}
}

func TestALiteralsMistakesHavePaths(t *testing.T) {
	_, err := scenario.Scenario{Clusters: []scenario.Cluster{{Name: "a", Churn: -1}}}.Resolve()
	if err == nil || err.Error() != "scenario: clusters[0].churn: this cannot be negative" {
		t.Errorf("got %v", err)
	}
}
