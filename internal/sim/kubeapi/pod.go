package kubeapi

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// active pods are the ones that count as replicas.
func active(pod *corev1.Pod) bool { return !finished(pod) && pod.DeletionTimestamp == nil }

func ready(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// setPodCondition reports whether it changed the pod.
func setPodCondition(pod *corev1.Pod, condition corev1.PodCondition) bool {
	condition.LastTransitionTime = now()
	for i, existing := range pod.Status.Conditions {
		if existing.Type == condition.Type {
			if existing.Status == condition.Status && existing.Reason == condition.Reason {
				return false
			}
			pod.Status.Conditions[i] = condition
			return true
		}
	}
	pod.Status.Conditions = append(pod.Status.Conditions, condition)
	return true
}
