package trim

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/fleettui/fleettui/model"
)

// podRequests is what the scheduler counts for a pod. A cluster that lacks one of
// these features leaves its fields empty, so all can be on.
func podRequests(pod *corev1.Pod) model.Amounts {
	return amounts(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{
		// The status triples the library's work, and seldom changes its answer.
		UseStatusResources: mayBeResizing(pod),
		InPlacePodLevelResourcesVerticalScalingEnabled: true,
		UseDRANodeAllocatableResourceClaimStatus:       true,
	}))
}

func mayBeResizing(pod *corev1.Pod) bool {
	return pod.Status.Resources != nil || resourcehelper.IsPodResizeInfeasible(pod) ||
		differFromSpec(pod.Status.ContainerStatuses, pod.Spec.Containers) || differFromSpec(pod.Status.InitContainerStatuses, pod.Spec.InitContainers)
}

func differFromSpec(statuses []corev1.ContainerStatus, containers []corev1.Container) bool {
	for i := range statuses {
		status := &statuses[i]
		at := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == status.Name })
		differs := func(reported corev1.ResourceList) bool {
			return reported != nil && !maps.EqualFunc(reported, containers[at].Resources.Requests, resource.Quantity.Equal)
		}
		if at < 0 || differs(status.AllocatedResources) || status.Resources != nil && differs(status.Resources.Requests) {
			return true
		}
	}
	return false
}
