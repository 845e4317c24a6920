package kube

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"

	"github.com/fleettui/fleettui/model"
)

var gpuResources = []corev1.ResourceName{"nvidia.com/gpu", "amd.com/gpu"}

func amounts(resources corev1.ResourceList) model.Amounts {
	total := model.Amounts{MilliCPU: resources.Cpu().MilliValue(), Memory: resources.Memory().Value()}
	for _, name := range gpuResources {
		quantity := resources[name]
		total.GPUs += quantity.Value()
	}
	return total
}

func (s *sharer) node(object *corev1.Node) *model.Node {
	node := &model.Node{
		Name:          object.Name,
		UID:           string(object.UID),
		ProviderID:    object.Spec.ProviderID,
		Created:       object.CreationTimestamp.Time,
		Deleting:      object.DeletionTimestamp != nil,
		Unschedulable: object.Spec.Unschedulable,
		Labels:        s.textMap(object.Labels),
		Annotations:   s.textMap(object.Annotations),
		Taints:        trimTaints(object.Spec.Taints),
		Conditions:    make([]model.Condition, len(object.Status.Conditions)),
		Allocatable:   amounts(object.Status.Allocatable),
		MaxPods:       int(object.Status.Allocatable.Pods().Value()),
		Version:       s.text(strings.TrimPrefix(object.Status.NodeInfo.KubeletVersion, "v")),
		OSImage:       s.text(object.Status.NodeInfo.OSImage),
	}
	for i, c := range object.Status.Conditions {
		node.Conditions[i] = model.Condition{
			Type: s.text(string(c.Type)), Status: s.text(string(c.Status)),
			Reason: s.text(c.Reason), Message: s.text(c.Message), Since: c.LastTransitionTime.Time,
		}
	}
	for _, address := range object.Status.Addresses {
		if address.Type == corev1.NodeInternalIP {
			node.Address = cmp.Or(node.Address, address.Address)
		}
	}
	for _, volume := range object.Status.VolumesAttached {
		node.Attached = append(node.Attached, string(volume.Name))
	}
	return node
}

func trimTaint(taint corev1.Taint) model.Taint {
	return model.Taint{Key: taint.Key, Value: taint.Value, Effect: string(taint.Effect)}
}

func trimTaints(taints []corev1.Taint) []model.Taint {
	var trimmed []model.Taint
	for _, taint := range taints {
		trimmed = append(trimmed, trimTaint(taint))
	}
	return trimmed
}

func (s *sharer) pod(object *corev1.Pod) *model.Pod {
	spec := &object.Spec
	_, mirror := object.Annotations[corev1.MirrorPodAnnotationKey]
	pod := &model.Pod{
		Namespace:    s.text(object.Namespace),
		Name:         object.Name,
		UID:          string(object.UID),
		Node:         s.text(spec.NodeName),
		Phase:        s.text(string(object.Status.Phase)),
		Created:      object.CreationTimestamp.Time,
		Labels:       s.labels(object.Labels),
		Requests:     amounts(resourcehelper.PodRequests(object, resourcehelper.PodResourcesOptions{})),
		Finalizers:   object.Finalizers,
		Priority:     ptr.Deref(spec.Priority, 0),
		Mirror:       mirror,
		DoNotDisrupt: object.Annotations["karpenter.sh/do-not-disrupt"] == "true",
		NotSafe:      object.Annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"] == "false",
		Ready: slices.ContainsFunc(object.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		}),
	}
	if object.DeletionTimestamp != nil {
		pod.Deleted = object.DeletionTimestamp.Time
	}
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil {
		pod.Owner = s.owner(model.Owner{Kind: owner.Kind, Name: owner.Name, UID: string(owner.UID)})
	}
	// A DaemonSet pins each pod to its node by name, which would leave nothing to share.
	pod.Placement = s.place(trimPlacement(spec, !pod.Daemon()))
	for i := range spec.Volumes {
		switch volume := &spec.Volumes[i]; {
		case volume.EmptyDir != nil:
			pod.EmptyDir = true
		case volume.PersistentVolumeClaim != nil:
			pod.Claims = append(pod.Claims, volume.PersistentVolumeClaim.ClaimName)
		case volume.Ephemeral != nil:
			pod.Claims = append(pod.Claims, object.Name+"-"+volume.Name)
		}
	}
	return pod
}
