package upgrade_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/deletejob"
	"github.com/fleettui/fleettui/ops/jobs/resize"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

const webPods = "  workloads: [{name: web, pool: apps, replicas: 4, budget: {maxUnavailable: '1'}}]"

func TestARoleOnTheClusterAloneIsEnough(t *testing.T) {
	for name, denial := range map[string]string{
		"no role":   "  noNodeGroupRole: true",
		"ARM alone": "faults: [{path: /resourceGroups/MC_, status: 403, code: AuthorizationFailed}]",
	} {
		for _, kind := range []model.PoolKind{model.KindAKSScaleSet, model.KindAKSVMs} {
			t.Run(name+" "+string(kind), func(t *testing.T) {
				rig.Run(t, world(outdatedPool(kind, 3), webPods, denial, slow), func(t *testing.T, r *rig.Rig) {
					if pool := r.Pool("apps"); pool.Count != 3 || pool.Ready != 3 || pool.Outdated != 3 {
						t.Errorf("the pool shows %d machines, %d Ready and %d outdated", pool.Count, pool.Ready, pool.Outdated)
					}
					do := func(request ops.Request, count int) {
						t.Helper()
						plan := r.Plan(request)
						rig.Says(t, rig.PlanText(plan), "not checked: the power state")
						r.Expect(r.Wait(r.StartPlan(plan)), ops.StateSucceeded)
						expectPool(t, r, count, 0)
					}
					do(upgradeApps(rollout.Options{}), 3)
					do(resize.ScaleRequest{Pool: "apps", To: new(5)}, 5)
					do(resize.ScaleRequest{Pool: "apps", To: new(4)}, 4)
					do(upgrade.ReplaceRequest{Machines: []string{nodes(t, r)[0].Name}}, 4)
					do(deletejob.Request{Machines: []string{nodes(t, r)[0].Name}}, 3)
				})
			})
		}
	}
}

func TestTheGateHoldsWithoutARoleOnTheNodeGroup(t *testing.T) {
	rig.Run(t, world("count: 2", "  noNodeGroupRole: true"), func(t *testing.T, r *rig.Rig) {
		name := nodes(t, r)[0].Name
		plan := r.Plan(deletejob.Request{Machines: []string{name}})
		term := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{name}}}}
		_, err := r.World.Client("prod").CoreV1().PersistentVolumes().Create(t.Context(), &corev1.PersistentVolume{
			ObjectMeta: metav1.ObjectMeta{Name: "late"},
			Spec: corev1.PersistentVolumeSpec{
				PersistentVolumeSource: corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: "/data"}},
				NodeAffinity:           &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}}},
			},
		}, metav1.CreateOptions{})
		rig.Must(t, err)
		rig.Says(t, r.Expect(r.Wait(r.StartPlan(plan)), ops.StateFailed).Error, "late")
		if got := r.World.Pool("apps").InAzure; got != 2 {
			t.Errorf("%d machines are left", got)
		}
	})
}

// Without the VMs' UIDs the old machines must not pass for the job's own, which a cancel removes.
func TestARoleThatChangesInMidJobCostsNoOldMachine(t *testing.T) {
	denial := scenario.Fault{Path: "/resourceGroups/MC_", Status: 403, Code: "AuthorizationFailed"}
	for _, loses := range []bool{true, false} {
		rig.Run(t, world("count: 3", "azure: {createLatency: 1m}"), func(t *testing.T, r *rig.Rig) {
			names := func() string { return fmt.Sprint(model.Map(nodes(t, r), func(n corev1.Node) string { return n.Name })) }
			before := names()
			if !loses {
				rig.Must(t, r.World.AddFault(denial))
			}
			id := r.Start(resize.ScaleRequest{Pool: "apps", To: new(5)})
			r.Until("the count is raised", func() bool { return r.World.Pool("apps").Count == 5 })
			if r.World.ClearFaults(); loses {
				rig.Must(t, r.World.AddFault(denial))
			}
			time.Sleep(20 * time.Second)
			r.Expect(r.Cancel(id), ops.StateCancelled)
			if after := names(); after != before || r.World.Pool("apps").InAzure != 3 {
				t.Errorf("%s became %s, with %d machines", before, after, r.World.Pool("apps").InAzure)
			}
		})
	}
}

func TestPoolStateMovesThoughTheGraphStaysOld(t *testing.T) {
	for _, clusters := range []int{1, 50} {
		var yaml strings.Builder
		yaml.WriteString(world("count: 6", "  stalePoolRows: true"))
		for i := range clusters - 1 {
			fmt.Fprintf(&yaml, "- {name: c%d, pools: [{name: p%[1]d, count: 0}]}\n", i)
		}
		rig.Run(t, yaml.String(), func(t *testing.T, r *rig.Rig) {
			r.Succeed(resize.ScaleRequest{Pool: "prod/apps", To: new(8)})
			time.Sleep(time.Hour)
			other, before := r.Shell(), len(r.World.Requests())
			if pool := other.Pool("prod/apps"); pool.Count != 8 || pool.Desired != 8 {
				t.Errorf("among %d clusters, the pool has a count of %d, and %d desired", clusters, pool.Count, pool.Desired)
			}
			reads := 0
			for _, request := range r.World.Requests()[before:] {
				if path := strings.ToLower(request.Path); strings.Contains(path, "/managedclusters") && !strings.Contains(path, "/agentpools/") {
					reads++
				}
			}
			if reads < 1 || reads > 2 { // a list may end on an empty page
				t.Errorf("%d clusters took %d reads", clusters, reads)
			}
		})
	}
}

func TestAKSsHostedNodesAreLeftOut(t *testing.T) {
	rig.Run(t, hostedWorld, hostedNodesAreLeftOut)
}

var hostedWorld = world(outdatedPool(model.KindAKSScaleSet, 1))

func hostedNodesAreLeftOut(t *testing.T, r *rig.Rig) {
	const name = "aks-hostedpool-12345678-vms1"
	_, err := r.World.Client("prod").CoreV1().Nodes().Create(t.Context(), &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{model.LabelAgentPool: "hostedpool", "kubernetes.azure.com/hostedvm": "true"}},
		Spec:       corev1.NodeSpec{ProviderID: "azure:///subscriptions/99999999-9999-9999-9999-999999999999/resourceGroups/hosted/providers/Microsoft.Compute/virtualMachines/" + name},
	}, metav1.CreateOptions{})
	rig.Must(t, err)
	r.Until("the Node is seen", func() bool { return len(r.Load().Pools()) == 2 })
	r.Refused(deletejob.Request{Machines: []string{name}}, "its owner is AKS (hosted)")
	plan := r.Plan(upgrade.Request{All: true})
	rig.Says(t, fmt.Sprint(plan.Left), "prod/hostedpool", "its owner is AKS (hosted)")
	r.Expect(r.Wait(r.StartPlan(plan)), ops.StateSucceeded)
}
