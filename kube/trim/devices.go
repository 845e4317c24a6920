package trim

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// devices keeps the extended resources of which a node offers any. Those are the ones named outside kubernetes.io.
func devices(allocatable corev1.ResourceList) (offered map[string]int64) {
	for name, quantity := range allocatable {
		domain, _, extended := strings.Cut(string(name), "/")
		if !extended || strings.HasSuffix(domain, "kubernetes.io") || quantity.Sign() <= 0 {
			continue
		}
		if offered == nil {
			offered = map[string]int64{}
		}
		offered[string(name)] = quantity.Value()
	}
	return offered
}
