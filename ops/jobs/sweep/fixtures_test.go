package sweep_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/sweep"
)

const (
	nodeGroup = "/subscriptions/" + scenario.DefaultSubscription + "/resourceGroups/MC_rg-prod_prod_eastus2"
	nics      = nodeGroup + "/providers/Microsoft.Network/networkInterfaces/"
	ips       = nodeGroup + "/providers/Microsoft.Network/publicIPAddresses/"
	disks     = nodeGroup + "/providers/Microsoft.Compute/disks/"
	vms       = nodeGroup + "/providers/Microsoft.Compute/virtualMachines/"
)

var allKinds = []string{"nic", "disk", "ip", "vm", "node"}

// prod is a scenario of one cluster. The first pool's fields, the leaks and further lines are the test's.
func prod(pool, leaks string, more ...string) string {
	return fmt.Sprintf("clusters:\n  - name: prod\n    context: lab\n    pools: [{name: karp, kind: karpenter, %s}]\n    leakedNICs: [%s]\n%s\n",
		pool, leaks, strings.Join(more, "\n"))
}

type fields = map[string]any

func karpenterTags() fields {
	return fields{"karpenter.sh_nodepool": "karp", "karpenter.azure.com_cluster": "prod"}
}

// leftover is a document that Karpenter made three days ago.
func leftover(id string, properties fields) scenario.Document {
	return scenario.Document{"id": id, "tags": karpenterTags(), "createdTime": time.Now().Add(-72 * time.Hour).Format(time.RFC3339), "properties": properties}
}

func ref(id string) fields { return fields{"id": id} }

func osDisk() fields { return fields{"diskState": "Unattached", "osType": "Linux"} }

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func survey(t testing.TB, r *rig.Rig) []*model.Orphan {
	t.Helper()
	r.Load()
	orphans, err := sweep.Survey(t.Context(), r.App.Engine.Env(), sweep.Options{})
	rig.Must(t, err)
	return orphans
}

// tally counts words, as "a:2 b:1".
func tally(words []string) string {
	var counts []string
	for _, word := range slices.Compact(slices.Sorted(slices.Values(words))) {
		counts = append(counts, fmt.Sprint(word, ":", len(slices.DeleteFunc(slices.Clone(words), func(other string) bool { return other != word }))))
	}
	return strings.Join(counts, " ")
}

func verdicts(orphans []*model.Orphan) string {
	var words []string
	for _, orphan := range orphans {
		words = append(words, string(orphan.Kind)+"/"+string(orphan.Verdict))
	}
	return tally(words)
}

func outcomes(status ops.Status) string {
	var words []string
	for _, row := range status.Progress.Report.Rows {
		words = append(words, row[slices.Index(status.Progress.Report.Columns, "result")])
	}
	return tally(words)
}

func looseNICs(r *rig.Rig) []arm.Part {
	return slices.DeleteFunc(r.World.NICs(), func(nic arm.Part) bool { return nic.AttachedTo != "" })
}

func deletes(r *rig.Rig) []arm.Request {
	return slices.DeleteFunc(r.World.Requests(), func(request arm.Request) bool { return request.Method != http.MethodDelete })
}
