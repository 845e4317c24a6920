package drain

import (
	"maps"
	"slices"

	"github.com/fleettui/fleettui/gate"
	"github.com/fleettui/fleettui/model"
)

// Consent is what the options agree to lose of a machine's pods.
func Consent(options Options) gate.Consent {
	return gate.Consent{EmptyDir: options.DeleteEmptyDirData, BarePods: options.Force, Selector: newRules(options).selector}
}

// checkLocalData spares the pods of a machine whose delete the gate would refuse after their eviction.
func (n *nodeDrain) checkLocalData() error {
	if n.Consent.NewMachine || len(n.volumes) == 0 {
		return nil
	}
	claimed := n.Consent.Unconsented(&model.Machine{Created: n.node.Created}, slices.Collect(maps.Values(n.volumes)))
	if local := gate.LocalVolumes(claimed, n.node, n.cluster.CachedNodes(), n.present); len(local) > 0 {
		return gate.LocalData(n.machine.Name, local)
	}
	return nil
}

// stranded reports whether a volume keeps the pod's successor from starting on any other node.
func (n *nodeDrain) stranded(pod *model.Pod) bool {
	return pod.Node == n.node.Name && slices.ContainsFunc(n.volumes.of(pod), func(volume *model.Volume) bool {
		return volume.PinnedTo(n.node, nil) && volume.PinnedTo(n.node, n.cluster.CachedNodes())
	})
}

// PodsOn lists the pods that were read on a node, those that stay included.
func (r *Report) PodsOn(node string) []*model.Pod {
	var pods []*model.Pod
	for _, verdict := range r.verdicts[node] {
		pods = append(pods, verdict.Pod)
	}
	return pods
}
