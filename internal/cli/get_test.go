package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/testing/rig"
)

type printedList struct {
	Items   []map[string]json.RawMessage
	Sources []struct{ Name, State, Error string }
}

func (l printedList) column(field string) (values []string) {
	for _, item := range l.Items {
		values = append(values, strings.Trim(string(item[field]), `"`))
	}
	return values
}

func TestGetPrintsThePromisedFields(t *testing.T) {
	rig.Run(t, twoClusters, func(t *testing.T, r *rig.Rig) {
		if o := fleettui(t, r, "get", "jobs", "-ojson").Exits(exitDone); !strings.Contains(o.Stdout, `"items": []`) {
			t.Errorf("no jobs printed as %s", o.Stdout)
		}
		fleettui(t, r, "cordon", r.Machines("db")[0], "--yes").Exits(exitDone)
		for what, fields := range map[string]string{
			"machines": "name cluster pool phase id node size zone image version upToDate cordoned pods",
			"pools":    "name cluster kind count ready outdated",
			"orphans":  "id name kind verdict reason",
			"jobs":     "id kind state",
			"clusters": "name", "images": "latest", "capacity": "name", "problems": "remedy",
		} {
			o := fleettui(t, r, "get", what, "-o", "json").Exits(exitDone)
			list := rig.Decode[printedList](o)
			if len(list.Items) == 0 || len(list.Sources) == 0 || o.Stderr != "" {
				t.Fatalf("%s:\n%s%s", what, o.Stdout, o.Stderr)
			}
			for field := range strings.FieldsSeq(fields) {
				if list.Items[0][field] == nil {
					t.Errorf("%s have no %s", what, field)
				}
			}
		}
	})
}

func TestGetFiltersAndSorts(t *testing.T) {
	rig.Run(t, twoClusters, func(t *testing.T, r *rig.Rig) {
		list := rig.Decode[printedList](fleettui(t, r, "get", "machines", "--filter", "cluster=prod", "--filter", "zone!=2", "--sort", "-zone", "-ojson").Exits(exitDone))
		if zones, pods := list.column("zone"), list.column("pods"); !slices.Equal(zones, []string{"3", "1"}) || !slices.Equal(pods, []string{"1", "1"}) {
			t.Errorf("zones %v, pods %v", zones, pods)
		}
		fleettui(t, r, "get", "nodes", "--no-azure", "--column", "label:topology.kubernetes.io/zone").Exits(exitDone, "eastus2-3")
	})
}

func TestGetPrintsTheRestWhenASourceFails(t *testing.T) {
	rig.Run(t, twoClusters, func(t *testing.T, r *rig.Rig) {
		r.World.APIServer("edge").Deny(kubeapi.Rule{Resource: "leases"}, kubeapi.Rule{Resource: "poddisruptionbudgets"})
		fleettui(t, r, "get", "machines").Exits(exitDone)

		r.World.BreakAPIServer("prod")
		list := rig.Decode[printedList](fleettui(t, r, "get", "machines", "-ojson").Exits(exitFailed, "fleettui: lab/nodes", "check the network"))
		if phases := list.column("phase"); !slices.Equal(phases, []string{"Running", "Running", "Running", "Unknown", "Unknown", "Unknown"}) {
			t.Errorf("phases = %v", phases)
		}
		list = rig.Decode[printedList](fleettui(t, r, "get", "orphans", "-ojson").Exits(exitFailed))
		if verdicts := list.column("verdict"); !slices.Contains(verdicts, "unknown") || slices.Contains(verdicts, "orphan") {
			t.Errorf("verdicts = %v", verdicts)
		}
	})
}

func TestADamagedJournalHidesNoOtherJob(t *testing.T) {
	rig.Run(t, twoClusters, func(t *testing.T, r *rig.Rig) {
		fleettui(t, r, "cordon", r.Machines("db")[0], "--yes").Exits(exitDone)
		if err := os.WriteFile(filepath.Join(r.Options.StateDir, "jobs", "drain-torn.jsonl"), []byte("not JSON\n{}\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		fleettui(t, r, "get", "jobs").Exits(exitFailed, "succeeded", "drain-torn.jsonl")
	})
}

func TestConfigInitWritesAValidFileOnce(t *testing.T) {
	rig.Run(t, twoClusters, func(t *testing.T, r *rig.Rig) {
		fleettui(t, r, "config", "init", "--dry-run").Exits(exitDone, "11111111-2222", `name: "edge"`)
		path := filepath.Join(t.TempDir(), "new", "config.yaml")
		fleettui(t, r, "config", "init", "--no-azure", "--config", path).Exits(exitDone, "with 1 cluster")
		fleettui(t, r, "config", "check", path).Exits(exitDone, "is valid: 1 cluster")
		fleettui(t, r, "config", "init").Exits(exitRefused, "exists")
		fleettui(t, r, "config", "check").Exits(exitDone, "1 declared pool")
		wantNoWrites(t, r)
	})
}

func TestVersionAndCompletion(t *testing.T) {
	fleettui(t, nil, "version").Exits(exitDone, "fleettui ", "go1.")
	fleettui(t, nil, "completion", "zsh").Exits(exitDone, "#compdef fleettui")
	fleettui(t, nil, "__complete", "--kubeconfig", writeFile(t, "kubeconfig", fmt.Sprintf(labKubeconfig, "")), "--context", "").Exits(exitDone, "lab\n")
}

func TestWithNoConfigTheCloudIsTheAzureCLIs(t *testing.T) {
	t.Setenv("AZURE_CONFIG_DIR", filepath.Dir(writeFile(t, "config", "[cloud]\nname = AzureChinaCloud\n")))
	fleettui(t, nil, "config", "init", "--dry-run", "--no-azure").Exits(exitDone, "cloud: china")
	chosen := writeFile(t, "config.yaml", "azure: {cloud: public}")
	fleettui(t, nil, "config", "init", "--dry-run", "--no-azure", "--config", chosen).Exits(exitDone, "cloud: public")
}
