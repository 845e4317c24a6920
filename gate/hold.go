package gate

import (
	"fmt"

	"github.com/fleettui/fleettui/model"
)

// Hold is why a machine may not be destroyed now. Plans use the same words.
type Hold struct {
	Machine string
	Problem string
	Remedy  string
	// Undrained is the machine's Node, if draining that would end the hold.
	Undrained *model.Node
	// Passing says that the hold ends by itself.
	Passing bool
}

func (h *Hold) Error() string {
	text := h.Machine + " is kept: " + h.Problem
	if h.Remedy != "" {
		text += "; " + h.Remedy
	}
	return text
}

// Unmatched holds a VM that may be running one of the Nodes.
func Unmatched(machine *model.Machine, nodes []*model.Node) *Hold {
	names := make([]string, len(nodes))
	for i, node := range nodes {
		names[i] = node.Name
	}
	return &Hold{
		Machine: machine.Name,
		Problem: fmt.Sprintf("its Node is unknown: it might be %s, which is Ready and matches no VM", model.List(names, 3)),
		Remedy:  "give that Node its providerID; docs/concepts.md says how",
	}
}

// NodeDeleted holds a machine while pods that a drain would move are bound to its deleted Node, or is nil.
func NodeDeleted(machine string, pods []*model.Pod, consent Consent) *Hold {
	var names []string
	for _, pod := range pods {
		if consent.Moves(pod) && !pod.Finished() {
			names = append(names, pod.Ref())
		}
	}
	if len(names) == 0 {
		return nil
	}
	return &Hold{
		Machine: machine, Passing: true,
		Problem: "its Node was deleted, so it cannot be drained, and it may still run " + model.List(names, 5),
		Remedy:  "restart its kubelet to bring the Node back, or wait the minute in which Kubernetes removes such pods",
	}
}

// LocalData holds a machine that has the volumes' data.
func LocalData(machine string, volumes []*model.Volume) *Hold {
	return &Hold{Machine: machine, Problem: "needs consent: " + DescribeLoss(volumes), Remedy: "move the data first, or plan the job again with --delete-local-data"}
}

// VolumesUnknown holds a machine in a cluster whose PersistentVolumes cannot be listed.
func VolumesUnknown(machine string, cause error) *Hold {
	return &Hold{
		Machine: machine,
		Problem: fmt.Sprintf("whether a volume is pinned to it is unknown: %v", cause),
		Remedy:  "have list persistentvolumes granted to you, or plan the job with --delete-local-data",
	}
}

// DescribeLoss names every one of the volumes.
func DescribeLoss(volumes []*model.Volume) string {
	names := make([]string, len(volumes))
	for i, volume := range volumes {
		names[i] = volume.String()
	}
	return fmt.Sprintf("the data of %s pinned to it is lost: %s", model.Count(len(volumes), "volume"), model.List(names, len(names)))
}
