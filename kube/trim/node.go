package trim

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleettui/fleettui/model"
)

// Node trims a Node.
func (in *Interner) Node(object *corev1.Node) *model.Node {
	node := &model.Node{
		Name:          object.Name,
		UID:           string(object.UID),
		ProviderID:    object.Spec.ProviderID,
		Created:       object.CreationTimestamp.Time,
		Deleting:      object.DeletionTimestamp != nil,
		Unschedulable: object.Spec.Unschedulable,
		Labels:        in.textMap(object.Labels),
		Annotations:   in.textMap(object.Annotations),
		Taints:        Taints(object.Spec.Taints),
		Conditions:    make([]model.Condition, len(object.Status.Conditions)),
		Allocatable:   amounts(object.Status.Allocatable),
		Devices:       devices(object.Status.Allocatable),
		MaxPods:       int(object.Status.Allocatable.Pods().Value()),
		Version:       in.text(strings.TrimPrefix(object.Status.NodeInfo.KubeletVersion, "v")),
		SystemUUID:    object.Status.NodeInfo.SystemUUID,
		BootID:        object.Status.NodeInfo.BootID,
		OSImage:       in.text(object.Status.NodeInfo.OSImage),
	}
	for i, c := range object.Status.Conditions {
		node.Conditions[i] = model.Condition{
			Type: in.text(string(c.Type)), Status: in.text(string(c.Status)),
			Reason: in.text(c.Reason), Message: in.text(c.Message), Since: c.LastTransitionTime.Time,
		}
	}
	for _, address := range object.Status.Addresses {
		switch {
		case address.Type == corev1.NodeInternalIP && node.Address == "":
			node.Address = address.Address
		case address.Type == corev1.NodeInternalIP:
			node.OtherAddresses = append(node.OtherAddresses, address.Address)
		case address.Type == corev1.NodeHostName && address.Address != node.Name:
			node.Hostname = address.Address
		}
	}
	for _, volume := range object.Status.VolumesAttached {
		node.Attached = append(node.Attached, string(volume.Name))
	}
	return node
}
