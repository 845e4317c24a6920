package ops

import (
	"fmt"

	"github.com/fleettui/fleettui/model"
)

// CheckKind refuses an action on a pool whose owner does not allow it, and says how it is done instead.
func CheckKind(pool model.PoolRef, action Kind) error {
	adds := action == KindCreate || action == KindScale
	switch {
	case pool.Kind == model.KindForeign:
		return Refuse("pool "+pool.String(), fmt.Sprintf("its owner is %s, so fleettui does not %s its machines", pool.Owner, action),
			"make the change through its owner; cordon and drain work here")
	case pool.Kind == model.KindKarpenter && (adds || action == KindSync):
		return Refuse("pool "+pool.String(), "Karpenter owns it, and makes machines for pods that are pending",
			"edit its NodePool (spec.replicas for a static one) or scale the workload")
	case pool.Kind.RolledByAKS() && action == KindSync:
		return Refuse("pool "+pool.String(), "AKS owns its labels, taints and tags", "change them with az aks nodepool update")
	case pool.Undeclared() && action != KindDelete:
		return Refuse("pool "+pool.String(), fmt.Sprintf("a pool of kind %s takes its template from the config, which does not declare it", pool.Kind),
			"add it under clusters[].pools; docs/config.md has an example")
	}
	return nil
}
