// Package trim turns Nodes and pods into the model's values, which hold only what
// fleettui reads. Replicas share their labels, owner and placement.
package trim

import (
	corev1 "k8s.io/api/core/v1"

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

// Taints leaves out the time at which each was added.
func Taints(taints []corev1.Taint) []model.Taint {
	var trimmed []model.Taint
	for _, taint := range taints {
		trimmed = append(trimmed, model.Taint{Key: taint.Key, Value: taint.Value, Effect: string(taint.Effect)})
	}
	return trimmed
}
