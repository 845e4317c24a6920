package upgrade_test

import (
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

// kubernetesCase rests on how Kubernetes behaves, so it also runs on the real control plane.
type kubernetesCase struct {
	name, world string
	test        func(*testing.T, *rig.Rig)
}

const (
	quick     = "azure: {createLatency: 200ms, deleteLatency: 100ms}"
	zone3Disk = "  workloads: [{name: db, kind: statefulset, pool: apps, volume: {zones: [eastus2-3]}}]"
)

func brisk(options rollout.Options) rollout.Options {
	options.MinReady, options.Canary = new(time.Duration(0)), new(0)
	return options
}

var kubernetesCases = []kubernetesCase{
	{
		"a canary with no GPUs fails before any old node is drained",
		world("kind: aks-machines, count: 2, size: Standard_NC24ads_A100_v4, outdated: true", quick, "mishaps: [{kind: no-gpus}]"),
		func(t *testing.T, r *rig.Rig) {
			before := r.Machines("apps")
			status := r.Expect(r.Do(upgradeApps(rollout.Options{MaxSurge: "2", JoinTimeout: 3 * time.Second})), ops.StateFailed)
			rig.Says(t, status.Error, "the canary failed", "GPUs: 0 of 1")
			expectPool(t, r, 2, 2)
			for _, name := range before {
				if slices.ContainsFunc(status.Log, func(line ops.LogLine) bool { return line.Text == "cordon "+name }) {
					t.Errorf("%s was cordoned", name)
				}
			}
			if made := len(r.World.BootTimes("apps")); made != 1 {
				t.Errorf("%d machines were made", made)
			}
		},
	},
	{
		"a DaemonSet that is unready on every node is named, and no new node waits for it",
		world(outdatedPool(model.KindAKSMachines, 2), "  workloads: [{name: agent, kind: daemonset, neverReady: true}]", quick),
		func(t *testing.T, r *rig.Rig) {
			status := r.Succeed(upgradeApps(brisk(rollout.Options{MaxSurge: "2", JoinTimeout: 30 * time.Second})))
			rig.Says(t, rig.PlanText(status.Plan), "DaemonSet default/agent", "Ready on none")
			expectPool(t, r, 2, 0)
		},
	},
	{
		"a new node must offer the MIG devices of the pool's working nodes, and no whole GPU",
		world("kind: aks-machines, count: 1, size: Standard_NC24ads_A100_v4", quick, "mishaps: [{kind: no-gpus}]"),
		func(t *testing.T, r *rig.Rig) {
			old := r.Machines("apps")
			partition(t, r, old[0])
			id := r.Start(upgrade.ReplaceRequest{Machines: old, Rollout: brisk(rollout.Options{})})
			waitForStep(r, id, "nvidia.com/mig-1g.10gb: 0 of 7")
			for _, node := range nodes(t, r) {
				partition(t, r, node.Name)
			}
			r.Expect(r.Wait(id), ops.StateSucceeded)
			expectGone(t, r, old)
		},
	},
	{
		"a second replica with no budget waits until the first is Ready again",
		world(outdatedPool(model.KindAKSMachines, 2), "  workloads: [{name: web, pool: apps, replicas: 2, startDelay: 2s}]", quick),
		func(t *testing.T, r *rig.Rig) {
			seen := watch(t, r)
			r.Succeed(upgradeApps(brisk(rollout.Options{MaxSurge: "2"})))
			if expectPool(t, r, 2, 0); seen.fewestReady("web") != 1 {
				t.Errorf("as few as %d replicas were Ready", seen.fewestReady("web"))
			}
		},
	},
	{
		"a workload behind a budget stays within it through a whole rollout",
		world(outdatedPool(model.KindAKSMachines, 4), "  workloads: [{name: web, pool: apps, replicas: 6, startDelay: 300ms, budget: {minAvailable: '5'}}]", quick),
		func(t *testing.T, r *rig.Rig) {
			seen := watch(t, r)
			r.Succeed(upgradeApps(brisk(rollout.Options{MaxSurge: "2"})))
			seen.expectBounds(t, 6, 4)
			if expectPool(t, r, 4, 0); seen.fewestReady("web") != 5 {
				t.Errorf("as few as %d replicas were Ready", seen.fewestReady("web"))
			}
		},
	},
	{
		"a node whose pods are tied to a zone with no room is left alone",
		world(outdatedPool(model.KindAKSMachines, 3), zone3Disk, quick, `stockouts: [{zone: "3"}, {zone: "2"}]`),
		func(t *testing.T, r *rig.Rig) {
			seen := watch(t, r)
			status := r.Expect(r.Do(upgradeApps(brisk(rollout.Options{MaxSurge: "3"}))), ops.StateFailed)
			rig.Says(t, status.Error, "left alone", "pod default/db-0 is tied to zone 3")
			if expectPool(t, r, 3, 1); seen.fewestReady("db") != 1 || zones(r) != "113" {
				t.Errorf("as few as %d were Ready; the zones are %s", seen.fewestReady("db"), zones(r))
			}
		},
	},
	{
		"a surge node that lands in another zone takes no pod that is tied to its own",
		world(outdatedPool(model.KindAKSScaleSet, 3), zone3Disk, quick),
		func(t *testing.T, r *rig.Rig) {
			machines := r.Pool("apps").Machines
			tied := []string{machines[slices.IndexFunc(machines, func(m *model.Machine) bool { return m.Zone == "3" })].Name}
			seen := watch(t, r)
			status := r.Expect(r.Do(upgrade.ReplaceRequest{Machines: tied, Rollout: brisk(rollout.Options{})}), ops.StateFailed)
			rig.Says(t, status.Error, tied[0]+" was left alone")
			if expectPool(t, r, 3, 3); seen.fewestReady("db") != 1 {
				t.Error("the pod was displaced")
			}
			r.Succeed(upgrade.ReplaceRequest{Machines: tied, Rollout: brisk(rollout.Options{MaxSurge: "3"})})
			if expectGone(t, r, tied); zones(r) != "123" {
				t.Errorf("the zones are %s", zones(r))
			}
		},
	},
}

func TestKubernetesCases(t *testing.T) {
	for _, c := range kubernetesCases {
		t.Run(c.name, func(t *testing.T) { rig.Run(t, c.world, c.test) })
	}
}

func TestTwoReplicasOnOneNodeLeaveOneAfterTheOther(t *testing.T) {
	rig.Run(t, world(outdatedPool(model.KindVMs, 1), "  workloads: [{name: web, pool: apps, replicas: 2, startDelay: 10s}]"), func(t *testing.T, r *rig.Rig) {
		seen := watch(t, r)
		if r.Succeed(upgradeApps(rollout.Options{})); seen.fewestReady("web") != 1 {
			t.Errorf("as few as %d replicas were Ready", seen.fewestReady("web"))
		}
	})
}

// partition does to a Node what NVIDIA's MIG manager does with the mixed strategy.
func partition(t *testing.T, r *rig.Rig, node string) {
	t.Helper()
	const offer = `{"nvidia.com/gpu": "0", "nvidia.com/mig-1g.10gb": "7"}`
	patch := []byte(`{"status": {"capacity": ` + offer + `, "allocatable": ` + offer + `}}`)
	_, err := r.World.Client("prod").CoreV1().Nodes().Patch(t.Context(), node, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	rig.Must(t, err)
}
