package doctor_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleettui/fleettui/internal/doctor"
	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/testing/rig"
)

const automatic = `
clusters:
  - name: prod
    context: prod
    automaticPolicies: true
    pools: [{name: apps, kind: aks-machines, count: 2}, {name: edge, kind: vms, count: 1}]
    workloads: [{name: web, replicas: 3, budget: {maxUnavailable: "0"}}]
`

// report runs the doctor, and fails the test if the cluster changes.
func report(t *testing.T, r *rig.Rig) string {
	t.Helper()
	server := r.World.APIServer("prod")
	checks, err := doctor.Run(t.Context(), doctor.Subject{App: r.App, Kubeconfig: r.Options.Kubeconfig})
	if err != nil || slices.ContainsFunc(server.Writes(), func(write kubeapi.Request) bool { return !write.DryRun }) {
		t.Fatalf("%v, with the writes %v", err, server.Writes())
	}
	var text strings.Builder
	for _, check := range checks {
		fmt.Fprintf(&text, "%s %s: %s\n", check.Result, check.Name, check.Detail)
	}
	return text.String()
}

func TestDryRunsShowWhatAKSAutomaticAllows(t *testing.T) {
	rig.Run(t, automatic, func(t *testing.T, r *rig.Rig) {
		rig.Says(t, report(t, r),
			"ok writes in prod: dry runs passed: cordon, eviction, pod delete, Node delete, Leases in default, goal records in default",
			"warning writes in prod: a dry run of the taint was refused", "a dry run of the label was refused", "no standalone VM can join")
	})
}

func TestAnActionThatAdmissionRefusesIsNotCalledOK(t *testing.T) {
	for action, resources := range map[string]string{"drain": "eviction", "cordon": "nodes", "add, remove and upgrade": "leases"} {
		rig.Run(t, automatic, func(t *testing.T, r *rig.Rig) {
			r.World.APIServer("prod").SetPolicies(kubeapi.Policy{Name: "frozen", Denies: func(request kubeapi.Request, _, _ *corev1.Node) bool {
				return strings.Contains(request.Path, resources)
			}})
			text := report(t, r)
			rig.Says(t, text, "ValidatingAdmissionPolicy 'frozen'")
			_, permitted, _ := strings.Cut(text, "ok permissions in prod: ")
			if permitted, _, _ = strings.Cut(permitted, "\n"); permitted == "" || strings.Contains(permitted, action) {
				t.Errorf("with no %s, it says:\n%s", resources, text)
			}
		})
	}
}

func TestReadOnlyModeSendsNoDryRun(t *testing.T) {
	for _, readOnly := range []func(*rig.Rig){
		func(r *rig.Rig) { r.EditConfig("", "readonly: true") },
		func(r *rig.Rig) { r.EditConfig("context: prod", "context: prod\n    readonly: true") },
	} {
		rig.Run(t, automatic, func(t *testing.T, r *rig.Rig) {
			readOnly(r)
			rig.Says(t, report(t, r), "ok writes in prod: not tried in read-only mode")
			if writes := r.World.APIServer("prod").Writes(); len(writes) > 0 {
				t.Errorf("it sent %v", writes)
			}
		})
	}
}

func TestAnEvictionIsTriedWhenTheFirstPoolIsEmpty(t *testing.T) {
	const fleet = "clusters: [{name: prod, context: prod, pools: [{name: idle, count: 8}, {name: web, count: 1}], workloads: [{name: web, pool: web}]}]"
	rig.Run(t, fleet, func(t *testing.T, r *rig.Rig) { rig.Says(t, report(t, r), "eviction, pod delete") })
}
