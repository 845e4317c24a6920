package nodepool_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/ops/jobs/deletejob"
	"github.com/fleettui/fleettui/ops/jobs/repair"
	"github.com/fleettui/fleettui/ops/jobs/resize"
	"github.com/fleettui/fleettui/ops/jobs/sweep"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
)

func selfManaged(pool, workloads string) string {
	return fmt.Sprintf(`
clusters:
  - {name: prod, context: lab, selfManaged: true, pools: [{name: apps, %s}], workloads: [%s]}
`, pool, workloads)
}

// oneRowEach wants that many VMs, Nodes and rows, all of them joined.
func oneRowEach(t *testing.T, r *rig.Rig, want int) []*model.Machine {
	t.Helper()
	machines := r.Load().Machines()
	nodes, err := r.World.Client("prod").CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
	rig.Must(t, err)
	apart := slices.ContainsFunc(machines, func(m *model.Machine) bool {
		return m.VM == nil || m.Phase != model.PhaseRunning || m.Pool != "apps"
	})
	if vms := r.World.Pool("apps").InAzure; apart || len(machines) != want || vms != want || len(nodes.Items) != want {
		t.Fatalf("%d VMs, %d Nodes and %d rows (%v); want %d of each", vms, len(nodes.Items), len(machines), r.Machines("apps"), want)
	}
	return machines
}

func TestEveryJobWorksHoweverNodesNameTheirMachines(t *testing.T) {
	const byAddress = `nodes: {providerID: none, name: "n-{random}", systemUUID: none}`
	for name, pool := range map[string]string{
		"rke2":                  `kind: scaleset, nodes: {providerID: "rke2://{node}"}`,
		"host name alone":       `kind: scaleset, reuseIDs: true, nodes: {providerID: "k3s://{node}", name: "{host}.corp.example", systemUUID: none, address: none}`,
		"UUID alone":            `kind: vms, nodes: {providerID: none, name: "n-{random}", systemUUID: swapped, address: none}`,
		"an instance's address": "kind: scaleset, " + byAddress,
		"a VM's address":        "kind: vms, " + byAddress,
		"below a Flexible set":  `kind: scaleset, flexible: true, nodes: {providerID: "AZURE:///{instance}/", name: "n-{random}", systemUUID: none, address: none}`,
	} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, selfManaged("count: 3, outdated: true, "+pool, "{name: web, replicas: 2, budget: {maxUnavailable: '1'}}"), func(t *testing.T, r *rig.Rig) {
				oneRowEach(t, r, 3)
				r.Succeed(upgrade.Request{Pools: []string{"apps"}})
				oneRowEach(t, r, 3)
				r.Succeed(resize.CreateRequest{Pool: "apps", Count: 2})
				r.Succeed(deletejob.Request{Machines: []string{oneRowEach(t, r, 5)[0].Name}})
				r.Succeed(upgrade.ReplaceRequest{Machines: []string{oneRowEach(t, r, 4)[0].Name}})
				oneRowEach(t, r, 4)
				r.Succeed(resize.ScaleRequest{Pool: "apps", To: new(3)})
				sick := oneRowEach(t, r, 3)[0]
				rig.Must(t, r.World.Kubelet("prod").Halt(t.Context(), sick.Name, time.Time{}))
				time.Sleep(time.Hour)
				r.Succeed(repair.Request{Pool: "apps"})
				if slices.ContainsFunc(oneRowEach(t, r, 3), sick.Ref().Is) {
					t.Errorf("%s was not replaced", sick.Name)
				}
			})
		})
	}
}

const unmatchable = `count: 2, nodes: {providerID: "rke2://{node}", name: "n-{random}", systemUUID: none, address: none}`

func TestAVMThatANodeMightRunOnIsNeitherRepairedNorSwept(t *testing.T) {
	rig.Run(t, selfManaged("kind: vms, "+unmatchable, ""), func(t *testing.T, r *rig.Rig) {
		rig.Says(t, r.Plan(repair.Request{Pool: "apps", MaxUnhealthy: "100%"}), "No machine", "match no VM")
		if plan := r.Plan(sweep.Request{Kinds: []string{"vm", "node", "nic", "disk"}}); !plan.Empty() {
			t.Errorf("the sweep would delete:\n%s", rig.PlanText(plan))
		}
		problems := diagnose.Problems(r.Load())
		if len(problems) != 1 {
			t.Fatalf("%d problems, want 1", len(problems))
		}
		rig.Says(t, problems[0].What, r.World.VMs("apps")[0].Node, "match no VM")
	})
}

func TestAddressesThatTheLoginMayNotReadLeaveAMachineUnknown(t *testing.T) {
	rig.Run(t, selfManaged(`kind: scaleset, count: 1, nodes: {providerID: none, name: "n-{random}", systemUUID: none}`, ""), func(t *testing.T, r *rig.Rig) {
		rig.Must(t, r.World.AddFault(scenario.Fault{Path: "virtualMachineScaleSets/.*/networkInterfaces", Status: 403, Code: "AuthorizationFailed"}))
		rig.Says(t, r.Plan(repair.Request{Pool: "apps"}), "No machine", "matches no VM")
	})
}

func TestAFailedMatchRefusesAScaleIn(t *testing.T) {
	rig.Run(t, selfManaged("kind: scaleset, "+unmatchable, ""), func(t *testing.T, r *rig.Rig) {
		r.Refused(resize.ScaleRequest{Pool: "apps", To: new(1)}, r.World.VMs("apps")[0].Node)
	})
}

// Only the match of the other Nodes to their own VMs shows that none of them is this one's.
func TestAVMWithNoNodeIsDeletedBesideNodesThatNameNoVM(t *testing.T) {
	rig.Run(t, selfManaged(`kind: vms, count: 3, noNode: 1, nodes: {providerID: "k3s://{node}", systemUUID: none}`, ""), func(t *testing.T, r *rig.Rig) {
		r.Succeed(deletejob.Request{Machines: []string{r.World.VMs("apps")[2].Node}})
		oneRowEach(t, r, 2)
	})
}
