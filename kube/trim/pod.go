package trim

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/fleettui/fleettui/model"
)

// Pod trims a pod.
func (in *Interner) Pod(object *corev1.Pod) *model.Pod {
	spec := &object.Spec
	_, mirror := object.Annotations[corev1.MirrorPodAnnotationKey]
	pod := &model.Pod{
		Namespace: in.text(object.Namespace),
		Name:      object.Name,
		UID:       string(object.UID),
		Node:      in.text(spec.NodeName),
		Phase:     in.text(string(object.Status.Phase)),
		Created:   object.CreationTimestamp.Time,
		Labels:    in.labels(object.Labels),
		Requests:  podRequests(object),
		Priority:  ptr.Deref(spec.Priority, 0),
		Mirror:    mirror,
		Ready: slices.ContainsFunc(object.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		}),
	}
	rare := model.RarePodFields{
		Deleted:     ptr.Deref(object.DeletionTimestamp, metav1.Time{}).Time,
		Finalizers:  object.Finalizers,
		Protections: model.PodProtections(object.Annotations, ptr.Deref(object.Status.StartTime, metav1.Time{}).Time),
	}
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil {
		pod.Owner = in.owner(model.Owner{Kind: owner.Kind, Name: owner.Name, UID: string(owner.UID)})
	}
	// A DaemonSet pins each pod to its node by name, which would leave nothing to share.
	pod.Placement = in.place(Placement(spec, !pod.Daemon()))
	for i := range spec.Volumes {
		switch volume := &spec.Volumes[i]; {
		case volume.EmptyDir != nil:
			pod.EmptyDir = true
		case volume.PersistentVolumeClaim != nil:
			rare.Claims = append(rare.Claims, volume.PersistentVolumeClaim.ClaimName)
		case volume.Ephemeral != nil:
			rare.Claims = append(rare.Claims, object.Name+"-"+volume.Name)
		}
	}
	if !rare.Deleted.IsZero() || len(rare.Finalizers)+len(rare.Claims)+len(rare.Protections) > 0 {
		pod.Rare = new(rare)
	}
	return pod
}
