package trim

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/fleettui/fleettui/kube/wire"
	"github.com/fleettui/fleettui/model"
)

// The library sees the whole pod, with the scheduler's options. Ours has come over the wire, and been pruned.
func TestRequestsAgreeWithTheScheduler(t *testing.T) {
	scheduler := resourcehelper.PodResourcesOptions{
		UseStatusResources: true, InPlacePodLevelResourcesVerticalScalingEnabled: true, UseDRANodeAllocatableResourceClaimStatus: true,
	}
	for seed := range uint64(3000) {
		pod := podDrawer{rand.New(rand.NewPCG(seed, 0))}.pod()
		sum := resourcehelper.PodRequests(pod, scheduler)
		want := model.Amounts{MilliCPU: sum.Cpu().MilliValue(), Memory: sum.Memory().Value(), GPUs: sum.Name("nvidia.com/gpu", resource.DecimalSI).Value()}
		asJSON, _ := json.Marshal(pod)
		for _, data := range [][]byte{onWire(t, pod), asJSON} {
			var pruned corev1.Pod
			if err := wire.Decode(data, &pruned, PodFields); err != nil {
				t.Fatal(err)
			}
			if got := NewInterner().Pod(&pruned).Requests; got != want {
				t.Fatalf("seed %d: got %+v, want %+v, for %s", seed, got, want, asJSON)
			}
		}
	}
}

func TestAResizeCountsTheLargerSizeUnlessItIsInfeasible(t *testing.T) {
	for _, tc := range []struct {
		spec, running, pending string
		want                   int64
	}{{"1", "4", "", 4000}, {"4", "1", "Deferred", 4000}, {"1000", "1", "Infeasible", 1000}} {
		pod := fromYAML[corev1.Pod](t, fmt.Sprintf(`
spec: {containers: [{name: main, resources: {requests: {cpu: %q}}}]}
status:
  conditions: [{type: PodResizePending, status: "True", reason: %q}]
  containerStatuses: [{name: main, allocatedResources: {cpu: %[3]q}, resources: {requests: {cpu: %[3]q}}}]`, tc.spec, tc.pending, tc.running))
		if got := NewInterner().Pod(pod).Requests.MilliCPU; got != tc.want {
			t.Errorf("%+v: got %dm", tc, got)
		}
	}
}

type podDrawer struct{ *rand.Rand }

func (d podDrawer) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d podDrawer) requests() corev1.ResourceList {
	list := corev1.ResourceList{}
	if !d.oneIn(4) {
		list[corev1.ResourceCPU] = *resource.NewScaledQuantity(d.Int64N(4_000_000), resource.Micro)
	}
	if !d.oneIn(4) {
		list[corev1.ResourceMemory] = *resource.NewQuantity(d.Int64N(64)<<26, resource.BinarySI)
	}
	if d.oneIn(5) {
		list["nvidia.com/gpu"] = *resource.NewQuantity(d.Int64N(4), resource.DecimalSI)
	}
	if len(list) == 0 {
		return nil // as the wire has it
	}
	return list
}

// reported is most often what was asked for.
func (d podDrawer) reported(asked corev1.ResourceList) corev1.ResourceList {
	if d.oneIn(6) {
		return d.requests()
	}
	return asked
}

func (d podDrawer) containers(prefix string, count int) (containers []corev1.Container, statuses []corev1.ContainerStatus) {
	for i := range count {
		name, asked := fmt.Sprint(prefix, i), d.requests()
		containers = append(containers, corev1.Container{Name: name, Resources: corev1.ResourceRequirements{Requests: asked, Limits: d.requests()}})
		status := corev1.ContainerStatus{Name: name, AllocatedResources: d.reported(asked)}
		if !d.oneIn(4) {
			status.Resources = &corev1.ResourceRequirements{Requests: d.reported(asked), Limits: d.requests()}
		}
		if !d.oneIn(5) {
			statuses = append(statuses, status)
		}
	}
	d.Shuffle(len(statuses), func(i, j int) { statuses[i], statuses[j] = statuses[j], statuses[i] })
	return containers, statuses
}

func (d podDrawer) pod() *corev1.Pod {
	pod := &corev1.Pod{}
	spec, status := &pod.Spec, &pod.Status
	spec.Containers, status.ContainerStatuses = d.containers("main", 1+d.IntN(3))
	spec.InitContainers, status.InitContainerStatuses = d.containers("init", d.IntN(4))
	for i := range spec.InitContainers {
		if d.oneIn(2) {
			spec.InitContainers[i].RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		}
	}
	if d.oneIn(4) {
		spec.Overhead = d.requests()
	}
	if d.oneIn(4) {
		spec.Resources = &corev1.ResourceRequirements{Requests: d.requests()}
	}
	if d.oneIn(5) {
		status.AllocatedResources, status.Resources = d.requests(), &corev1.ResourceRequirements{Requests: d.requests()}
	}
	if d.oneIn(4) {
		reason := []string{corev1.PodReasonInfeasible, corev1.PodReasonDeferred}[d.IntN(2)]
		status.Conditions = []corev1.PodCondition{{Type: corev1.PodResizePending, Status: corev1.ConditionTrue, Reason: reason}}
	}
	if d.oneIn(10) {
		status.NodeAllocatableResourceClaimStatuses = []corev1.NodeAllocatableResourceClaimStatus{{
			Mapping: []corev1.NodeAllocatableMappedResources{{Name: corev1.ResourceCPU, Quantity: new(resource.MustParse("2"))}},
		}}
	}
	return pod
}
