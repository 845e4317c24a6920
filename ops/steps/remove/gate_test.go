package remove_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/sim/workload"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/deletejob"
	"github.com/fleettui/fleettui/ops/jobs/resize"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

func podNamed(t *testing.T, r *rig.Rig, name string) *corev1.Pod {
	t.Helper()
	pod, err := r.World.Client("prod").CoreV1().Pods("default").Get(t.Context(), name, metav1.GetOptions{})
	rig.Must(t, err)
	return pod
}

func alive(r *rig.Rig, pool, node string) bool {
	for _, vm := range r.World.VMs(pool) {
		if vm.Node == node {
			return true
		}
	}
	return false
}

func onHost(node string) *corev1.VolumeNodeAffinity {
	return &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}},
	}}}}
}

// addLocalVolume pins a volume to the node, with a claim's name or none.
func addLocalVolume(t *testing.T, r *rig.Rig, name, node, claim string) {
	t.Helper()
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PersistentVolumeSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, NodeAffinity: onHost(node),
		Capacity:               corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")},
		PersistentVolumeSource: corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: "/mnt/" + name}},
	}}
	if claim != "" {
		volume.Spec.ClaimRef = &corev1.ObjectReference{Namespace: "default", Name: claim}
	}
	_, err := r.World.Client("prod").CoreV1().PersistentVolumes().Create(t.Context(), volume, metav1.CreateOptions{})
	rig.Must(t, err)
}

// localDataNeedsConsent takes a pool of outdated machines with the StatefulSet db. It also runs on the real control plane.
func localDataNeedsConsent(t *testing.T, r *rig.Rig, pool string) {
	node, volumes := podNamed(t, r, "db-0").Spec.NodeName, r.World.Client("prod").CoreV1().PersistentVolumes()
	volume, err := volumes.Get(t.Context(), "pv-default-data-db-0", metav1.GetOptions{})
	rig.Must(t, err)
	volume.Spec.NodeAffinity = onHost(node)
	_, err = volumes.Update(t.Context(), volume, metav1.UpdateOptions{})
	rig.Must(t, err)
	addLocalVolume(t, r, "spare", node, "")

	names := []string{"pv-default-data-db-0 (claim default/data-db-0)", "spare (unclaimed)"}
	for _, request := range []ops.Request{
		deletejob.Request{Machines: []string{node}}, upgrade.ReplaceRequest{Machines: []string{node}}, upgrade.Request{Pools: []string{pool}},
	} {
		r.Refused(request, append(names, "--delete-local-data")...)
	}
	plan := r.Plan(upgrade.ReplaceRequest{Machines: []string{node}, Drain: drain.Options{DeleteLocalData: true}})
	rig.Says(t, plan.Irreversible, names...)
	rig.Says(t, plan.Warnings, "default/db-0", "cannot start on another node")
	status := r.Expect(r.Wait(r.StartPlan(plan)), ops.StateSucceeded)
	if took := status.Changed.Sub(status.Started); alive(r, pool, node) || took > 3*time.Minute {
		t.Errorf("it took %s, and left %v", took, r.World.VMs(pool))
	}
}

func TestLocalDataNeedsConsent(t *testing.T) {
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) {
			rig.Run(t, fleet("count: 2, outdated: true, kind: "+kind, "{name: db, kind: statefulset, volume: {}}"), func(t *testing.T, r *rig.Rig) {
				localDataNeedsConsent(t, r, "apps")
			})
		})
	}
}

func TestAVolumeThatCameAfterThePlanHoldsItsMachine(t *testing.T) {
	for name, request := range map[string]func(node string) ops.Request{
		"delete":        func(node string) ops.Request { return deletejob.Request{Machines: []string{node}} },
		"scale":         func(string) ops.Request { return resize.ScaleRequest{Pool: "apps", To: new(1)} },
		"replace":       func(node string) ops.Request { return upgrade.ReplaceRequest{Machines: []string{node}} },
		"AKS's upgrade": func(string) ops.Request { return upgrade.Request{Pools: []string{"apps"}} },
	} {
		for _, claim := range []string{"", "data"} {
			t.Run(name+" "+claim, func(t *testing.T) {
				rig.Run(t, fleet("count: 2, outdated: true, kind: aks-scaleset", pair), func(t *testing.T, r *rig.Rig) {
					plan := r.Plan(request(r.Machines("apps")[0]))
					node := plan.Targets[0].Name
					addLocalVolume(t, r, "late", node, claim)
					status := r.Expect(r.Wait(r.StartPlan(plan)), ops.StateFailed)
					rig.Says(t, status.Error, node, "late", "--delete-local-data")
					if text := rig.JobText(status); claim != "" && strings.Contains(text, "evict ") || strings.Contains(text, "start-upgrade") {
						t.Errorf("it went too far:\n%s", text)
					}
					r.Expect(r.Cancel(status.ID), ops.StateCancelled)
					if leaves(t, r, 2); !alive(r, "apps", node) {
						t.Error("the machine is gone")
					}
				})
			})
		}
	}
}

func TestVolumesThatCannotBeListedAreUnknown(t *testing.T) {
	rig.Run(t, fleet("count: 2, kind: vms"), func(t *testing.T, r *rig.Rig) {
		r.World.APIServer("prod").Deny(kubeapi.Rule{Verb: "list", Resource: "persistentvolumes"})
		request := deletejob.Request{Machines: r.Machines("apps")[:1]}
		r.Refused(request, "list persistentvolumes", "--delete-local-data")
		request.Drain.DeleteLocalData = true
		rig.Says(t, r.Succeed(request).Plan.Irreversible, "cannot be listed")
		leaves(t, r, 1)
	})
}

func TestAScaleInPlanListsTheVolumesOnce(t *testing.T) {
	rig.Run(t, fleet("count: 2, kind: vms"), func(t *testing.T, r *rig.Rig) {
		var lists atomic.Int32
		r.World.APIServer("prod").SetHook(func(request kubeapi.Request) error {
			if request.Verb == "list" && request.Resource == "persistentvolumes" {
				lists.Add(1)
			}
			return nil
		})
		r.Plan(resize.ScaleRequest{Pool: "apps", To: new(1)})
		if got := lists.Load(); got != 1 {
			t.Errorf("the plan listed the PersistentVolumes %d times, want 1", got)
		}
	})
}

// aLatePodHoldsTheDelete takes a pool with the StatefulSet slow. It also runs on the real control plane.
func aLatePodHoldsTheDelete(t *testing.T, r *rig.Rig, pool string) {
	client, node := r.World.Client("prod"), podNamed(t, r, "slow-0").Spec.NodeName
	id := r.Start(upgrade.ReplaceRequest{Machines: []string{node}, Drain: drain.Options{Force: true, DeleteEmptyDirData: true}})
	shows(r, id, "waits for displaced pods")
	budgets := client.PolicyV1().PodDisruptionBudgets("default")
	_, err := budgets.Create(t.Context(), &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Name: "late"}, Spec: policyv1.PodDisruptionBudgetSpec{
		MinAvailable: new(intstr.FromInt32(1)), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "late"}},
	}}, metav1.CreateOptions{})
	rig.Must(t, err, workload.Apply(t.Context(), client, []workload.Spec{{Name: "late", Kind: workload.Pod, Node: node, Tolerate: []string{"*"}, EmptyDir: true}}, nil))
	shows(r, id, "PDB default/late")
	if !alive(r, pool, node) || podNamed(t, r, "late").DeletionTimestamp != nil {
		t.Fatal("the pod or its machine went")
	}
	rig.Must(t, budgets.Delete(t.Context(), "late", metav1.DeleteOptions{}))
	log := rig.JobText(r.Expect(r.Wait(id), ops.StateSucceeded))
	if evicted := strings.LastIndex(log, "evict default/late"); evicted < 0 || evicted > strings.Index(log, "delete-machines "+node) {
		t.Errorf("the pod was not evicted before the delete:\n%s", log)
	}
}

const slowToStart = "{name: slow, kind: statefulset, startDelay: 8s}"

func TestAPodThatLandsAfterTheDrainIsDrainedToo(t *testing.T) {
	for _, kind := range kinds[:5] {
		t.Run(kind, func(t *testing.T) {
			rig.Run(t, fleet("count: 2, kind: "+kind, slowToStart), func(t *testing.T, r *rig.Rig) { aLatePodHoldsTheDelete(t, r, "apps") })
		})
	}
}

func TestALatePodThatNeedsConsentHoldsTheDelete(t *testing.T) {
	rig.Run(t, fleet("count: 2, kind: vms", slowToStart), func(t *testing.T, r *rig.Rig) {
		node := podNamed(t, r, "slow-0").Spec.NodeName
		id := r.Start(upgrade.ReplaceRequest{Machines: []string{node}, Drain: drain.Options{Timeout: time.Minute}})
		shows(r, id, "waits for displaced pods")
		rig.Must(t, workload.Apply(t.Context(), r.World.Client("prod"), []workload.Spec{{Name: "late", Node: node, Tolerate: []string{"*"}, EmptyDir: true}}, nil))
		rig.Says(t, r.Expect(r.Wait(id), ops.StateFailed).Error, "default/late", "--delete-emptydir-data")
		r.Expect(r.Cancel(id), ops.StateCancelled)
		if leaves(t, r, 2); !alive(r, "apps", node) {
			t.Error("the machine is gone")
		}
	})
}

func TestAJobFreezesWhileItsWatchIsDown(t *testing.T) {
	for _, refusal := range []error{apierrors.NewForbidden(schema.GroupResource{Resource: "nodes"}, "", errors.New("no")), apierrors.NewTooManyRequests("later", 1)} {
		t.Run(fmt.Sprint(apierrors.ReasonForError(refusal)), func(t *testing.T) {
			rig.Run(t, fleet("count: 2, kind: vms", "{name: slow, kind: statefulset, startDelay: 7m}"), func(t *testing.T, r *rig.Rig) {
				r.Until("the pod is Ready", func() bool {
					return slices.ContainsFunc(podNamed(t, r, "slow-0").Status.Conditions, func(c corev1.PodCondition) bool {
						return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
					})
				})
				server, node := r.World.APIServer("prod"), podNamed(t, r, "slow-0").Spec.NodeName
				id := r.Start(upgrade.ReplaceRequest{Machines: []string{node}})
				shows(r, id, "waits for displaced pods")
				server.SetHook(func(request kubeapi.Request) error {
					if request.Verb == "watch" && request.Resource == "nodes" {
						return refusal
					}
					return nil
				})
				r.WaitFor(id, "it freezes", func(s ops.Status) bool { return strings.Contains(s.Progress.Frozen(), "watch of cluster prod is down") })
				_, err := r.World.Client("prod").CoreV1().Nodes().Patch(t.Context(), node, types.MergePatchType, []byte(`{"spec":{"unschedulable":false}}`), metav1.PatchOptions{})
				rig.Must(t, err)
				time.Sleep(10 * time.Minute)
				if deletes(r) > 0 {
					t.Fatal("a delete was sent")
				}
				server.SetHook(nil)
				rig.Says(t, r.Expect(r.Wait(id), ops.StateSucceeded).Log, "is drained again, as its Node is not cordoned")
			})
		})
	}
}

// aSickNodeGetsAWholeDrain takes a pool with the StatefulSet graceful. It also runs on the real control plane.
func aSickNodeGetsAWholeDrain(t *testing.T, r *rig.Rig, condition corev1.NodeCondition, stopping time.Duration) {
	nodes := r.World.Client("prod").CoreV1().Nodes()
	name, since := podNamed(t, r, "graceful-0").Spec.NodeName, time.Now().Add(-time.Hour).UTC().Format(time.RFC3339)
	rig.Must(t, r.World.Kubelet("prod").SetCondition(t.Context(), name, condition))
	patch := fmt.Sprintf(`{"status":{"conditions":[{"type":%q,"lastTransitionTime":%q}]}}`, condition.Type, since)
	_, err := nodes.Patch(t.Context(), name, types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{}, "status")
	rig.Must(t, err)
	status := r.Succeed(deletejob.Request{Machines: []string{name}, Drain: drain.Options{GracePeriod: new(600)}})
	sent := status.Log[slices.IndexFunc(status.Log, func(line ops.LogLine) bool { return strings.HasPrefix(line.Text, "delete-machines") })]
	if waited := sent.Time.Sub(status.Started); waited < stopping {
		t.Errorf("the delete went out after %s:\n%s", waited, rig.JobText(status))
	}
}

func TestANodeWhoseKubeletStillReportsGetsAWholeDrain(t *testing.T) {
	for _, condition := range []corev1.NodeCondition{{Type: "ReadonlyFilesystem", Status: corev1.ConditionTrue}, {Type: corev1.NodeReady, Status: corev1.ConditionFalse}} {
		t.Run(string(condition.Type), func(t *testing.T) {
			rig.Run(t, fleet("count: 2, kind: vms", "{name: graceful, kind: statefulset, stopDelay: 90s}"), func(t *testing.T, r *rig.Rig) {
				aSickNodeGetsAWholeDrain(t, r, condition, 90*time.Second)
			})
		})
	}
}

func TestConsentCoversOnlyTheVolumesThatThePlanNamed(t *testing.T) {
	rig.Run(t, fleet("count: 2, kind: vms"), func(t *testing.T, r *rig.Rig) {
		node := r.Machines("apps")[0]
		addLocalVolume(t, r, "first", node, "")
		plan := r.Plan(deletejob.Request{Machines: []string{node}, Drain: drain.Options{DeleteLocalData: true}})
		addLocalVolume(t, r, "second", node, "")
		rig.Says(t, r.Expect(r.Wait(r.StartPlan(plan)), ops.StateFailed).Error, "1 volume", "second")
		if deletes(r) > 0 {
			t.Error("a delete was sent")
		}
	})
}

func TestPodsOfADeletedNodeHoldItsMachine(t *testing.T) {
	rig.Run(t, fleet("count: 2, kind: vms", "{name: db, kind: statefulset}"), func(t *testing.T, r *rig.Rig) {
		request := deletejob.Request{Machines: []string{podNamed(t, r, "db-0").Spec.NodeName}}
		earlier := r.Plan(request)
		rig.Must(t, r.World.Client("prod").CoreV1().Nodes().Delete(t.Context(), request.Machines[0], metav1.DeleteOptions{}))
		r.Refused(request, "its Node was deleted", "default/db-0")
		id := r.StartPlan(earlier)
		r.Until("the delete is sent", func() bool { return deletes(r) > 0 })
		if podNamed(t, r, "db-0").Spec.NodeName == request.Machines[0] {
			t.Error("the pod was still bound to the machine")
		}
		r.Expect(r.Wait(id), ops.StateSucceeded)
	})
}

func TestAScaleInStopsWhenItsChoiceNoLongerHolds(t *testing.T) {
	for want, patch := range map[string]struct {
		target bool
		text   string
	}{
		"now cordoned":   {false, `{"spec":{"unschedulable":true}}`},
		"is now to stay": {true, `{"metadata":{"annotations":{"cluster-autoscaler.kubernetes.io/scale-down-disabled":"true"}}}`},
	} {
		t.Run(want, func(t *testing.T) {
			rig.Run(t, fleet("count: 2, kind: aks-scaleset", pair), func(t *testing.T, r *rig.Rig) {
				plan, names := r.Plan(resize.ScaleRequest{Pool: "apps", To: new(1)}), r.Machines("apps")
				node := names[slices.IndexFunc(names, func(name string) bool { return name == plan.Targets[0].Name == patch.target })]
				_, err := r.World.Client("prod").CoreV1().Nodes().Patch(t.Context(), node, types.MergePatchType, []byte(patch.text), metav1.PatchOptions{})
				rig.Must(t, err)
				r.Load()
				status := r.Wait(r.StartPlan(plan))
				if rig.Says(t, status.Error, node, want); !status.Refused || deletes(r) > 0 {
					t.Errorf("it was not refused:\n%s", rig.JobText(status))
				}
			})
		})
	}
}
