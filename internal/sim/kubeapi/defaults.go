package kubeapi

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

// setDefaults fills in the defaults that a client or a controller here relies on.
func setDefaults(obj object) {
	switch obj := obj.(type) {
	case *corev1.Namespace:
		obj.Status.Phase = corev1.NamespaceActive
	case *corev1.Pod:
		obj.Status.Phase = cmp.Or(obj.Status.Phase, corev1.PodPending)
		obj.Spec.RestartPolicy = cmp.Or(obj.Spec.RestartPolicy, corev1.RestartPolicyAlways)
		setDefault(&obj.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
		for i := range obj.Spec.Containers {
			requestLimits(&obj.Spec.Containers[i].Resources)
		}
	case *corev1.Node:
		if obj.Status.Allocatable == nil {
			obj.Status.Allocatable = obj.Status.Capacity
		}
	case *corev1.Secret:
		obj.Type = cmp.Or(obj.Type, corev1.SecretTypeOpaque)
		for name, value := range obj.StringData {
			if obj.Data == nil {
				obj.Data = map[string][]byte{}
			}
			obj.Data[name] = []byte(value)
		}
		obj.StringData = nil
	case *appsv1.Deployment:
		setDefault(&obj.Spec.Replicas, 1)
	case *appsv1.ReplicaSet:
		setDefault(&obj.Spec.Replicas, 1)
	case *appsv1.StatefulSet:
		setDefault(&obj.Spec.Replicas, 1)
	}
}

func setDefault[T any](field **T, value T) {
	if *field == nil {
		*field = &value
	}
}

// requestLimits makes a limit stand in for a missing request.
func requestLimits(resources *corev1.ResourceRequirements) {
	for name, limit := range resources.Limits {
		if resources.Requests == nil {
			resources.Requests = corev1.ResourceList{}
		}
		if _, ok := resources.Requests[name]; !ok {
			resources.Requests[name] = limit
		}
	}
}
