package doctor_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/fleettui/fleettui/internal/doctor"
	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/kube"
)

const healthy = `
clusters:
  - {name: prod, context: prod, pools: [{name: apps, kind: aks-machines, count: 1, size: Standard_D4s_v5}]}
`

const ailing = `
azure: {notActions: ["*/deleteMachines/action"]}
clusters:
  - {name: prod, context: prod, lockdown: true, pools: [{name: apps, kind: aks-scaleset, count: 1, size: Standard_D4s_v5}]}
  - {name: dead, context: dead, pools: [{name: apps, kind: aks-scaleset, count: 1, size: Standard_D4s_v5}]}
  - {name: remote, resourceGroup: far, pools: [{name: apps, kind: aks-scaleset, count: 1, size: Standard_D4s_v5}]}
`

// faults runs the doctor, and lists the checks that are not ok. Each must have a remedy, and nothing may be written.
func faults(t *testing.T, r *rig.Rig, subject doctor.Subject) []string {
	t.Helper()
	subject.App, subject.Kubeconfig = r.App, r.Options.Kubeconfig
	checks, err := doctor.Run(t.Context(), subject)
	if err != nil || len(r.Writes()) > 0 {
		t.Fatalf("%v, with the writes %v", err, r.Writes())
	}
	var lines []string
	for _, check := range checks {
		if check.Result == doctor.OK {
			continue
		}
		if lines = append(lines, fmt.Sprintf("%s %s: %s; %s", check.Result, check.Name, check.Detail, check.Remedy)); check.Remedy == "" {
			t.Errorf("no remedy in %+v", check)
		}
	}
	return lines
}

func wantAll(t *testing.T, lines []string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, want) }) {
			t.Errorf("no %q in:\n%s", want, strings.Join(lines, "\n"))
		}
	}
}

var roomy = doctor.Terminal{Present: true, Type: "xterm", Columns: 80, Rows: 24}

func TestAHealthyFleetHasNoFault(t *testing.T) {
	rig.Run(t, healthy, func(t *testing.T, r *rig.Rig) {
		if lines := faults(t, r, doctor.Subject{Terminal: roomy}); len(lines) > 0 {
			t.Errorf("faults: %q", lines)
		}
	})
}

func TestEachFaultComesWithItsCommand(t *testing.T) {
	rig.Run(t, ailing, func(t *testing.T, r *rig.Rig) {
		r.World.APIServer("prod").Deny(kubeapi.Rule{Resource: "pods/eviction"})
		r.World.APIServer("dead").SetOutage(kubeapi.Hang)
		wantAll(t, faults(t, r, doctor.Subject{Subscriptions: []string{"unseen"}, Terminal: doctor.Terminal{Present: true, Columns: 40, Rows: 10}}),
			"failure subscriptions: the login cannot use unseen",
			"failure context dead: the API server",
			"warning permissions in prod: to drain, the user needs: create pods/eviction;",
			"agentPools/deleteMachines/action; az role assignment create",
			"az aks update --subscription ",
			"--name prod --nrg-lockdown-restriction-level",
			"--name remote",
			"40x10 is too small",
		)
	})
}

func TestRemediesNameTheShippedRoles(t *testing.T) {
	const selfManaged = `
azure: {notActions: ["*/virtualMachines/write"]}
clusters: [{name: prod, context: prod, pools: [{name: edge, kind: vms, count: 1}]}]
`
	rig.Run(t, selfManaged, func(t *testing.T, r *rig.Rig) {
		r.World.APIServer("prod").Deny(kubeapi.Rule{Resource: "secrets"}, kubeapi.Rule{Resource: "persistentvolumes"})
		lines := faults(t, r, doctor.Subject{Terminal: roomy})
		wantAll(t, lines, "examples/rbac/join.yaml", "examples/rbac/viewer.yaml")
		for _, file := range []string{"examples/roles/operator.json", "examples/roles/self-managed.json"} {
			var role struct{ Name string }
			data, err := os.ReadFile("../../" + file)
			if err := errors.Join(err, json.Unmarshal(data, &role)); err != nil {
				t.Fatal(err)
			}
			wantAll(t, lines, file, fmt.Sprintf("--role %q", role.Name))
		}
	})
}

func TestAMissingKubeloginIsNamed(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	rig.Run(t, healthy, func(t *testing.T, r *rig.Rig) {
		withPlugin := strings.Replace(string(r.World.Kubeconfig()), "user: {}", "user: {exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: kubelogin}}", 1)
		var err error
		if r.Options.Kubeconfig, err = kube.ParseConfig([]byte(withPlugin)); err != nil {
			t.Fatal(err)
		}
		r.Restart()
		wantAll(t, faults(t, r, doctor.Subject{Terminal: roomy}), "failure login plugin: kubelogin is not installed; az aks install-cli")
	})
}
