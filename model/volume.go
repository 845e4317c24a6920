package model

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
)

// Volume is a PersistentVolume.
type Volume struct {
	Name         string
	Created      time.Time
	Claim        string            // namespace/name
	Driver       string            // CSI
	Handle       string            // for an Azure disk, its ID
	Local        bool              // a local or hostPath volume
	SingleAttach bool              // no ReadWriteMany or ReadOnlyMany
	AnyOf        []labels.Selector // its node affinity
}

// String names the volume with its claim.
func (v *Volume) String() string {
	if v.Claim == "" {
		return v.Name + " (unclaimed)"
	}
	return v.Name + " (claim " + v.Claim + ")"
}

// UsedBy reports whether the pod mounts the volume's claim.
func (v *Volume) UsedBy(pod *Pod) bool {
	return slices.ContainsFunc(pod.Claims, func(claim string) bool { return pod.Namespace+"/"+claim == v.Claim })
}

// PinnedTo reports whether the volume's data is on the node, and so is lost with its machine.
// Each driver has its own topology key, so a label counts if it holds the node's name, or if
// none of the cluster's other nodes has it. others may include the node.
func (v *Volume) PinnedTo(node *Node, others []*Node) bool {
	return slices.ContainsFunc(v.AnyOf, func(term labels.Selector) bool {
		matches := term.Matches(labels.Set(node.Labels))
		return matches && v.Local || slices.ContainsFunc(ValueRequirements(term), func(r labels.Requirement) bool {
			if isSharedLabel(r.Key()) {
				return false
			}
			return slices.ContainsFunc(r.ValuesUnsorted(), node.isNamed) ||
				matches && !slices.ContainsFunc(others, func(other *Node) bool { return other.Name != node.Name && r.Matches(labels.Set(other.Labels)) })
		})
	})
}

func (n *Node) isNamed(name string) bool {
	return name != "" && (strings.EqualFold(name, n.Name) || strings.EqualFold(name, n.Labels["kubernetes.io/hostname"]))
}

// isSharedLabel reports whether a label names a place or a class of machines, even where only one node has it.
func isSharedLabel(key string) bool {
	name := key[strings.LastIndexByte(key, '/')+1:]
	return slices.Contains([]string{"zone", "region", "os", "arch", "instance-type", "agentpool", "nodepool"}, name)
}

// Attachment is a VolumeAttachment.
type Attachment struct {
	Volume   string
	Node     string
	Attached bool
	Error    string
}
