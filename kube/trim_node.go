package kube

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleettui/fleettui/model"
)

func (s *sharer) node(object *corev1.Node) *model.Node {
	node := &model.Node{
		Name:          object.Name,
		UID:           string(object.UID),
		ProviderID:    object.Spec.ProviderID,
		Created:       object.CreationTimestamp.Time,
		Deleting:      object.DeletionTimestamp != nil,
		Unschedulable: object.Spec.Unschedulable,
		Labels:        s.textMap(object.Labels),
		Annotations:   s.textMap(object.Annotations),
		Taints:        trimTaints(object.Spec.Taints),
		Conditions:    make([]model.Condition, len(object.Status.Conditions)),
		Allocatable:   amounts(object.Status.Allocatable),
		MaxPods:       int(object.Status.Allocatable.Pods().Value()),
		Version:       s.text(strings.TrimPrefix(object.Status.NodeInfo.KubeletVersion, "v")),
		OSImage:       s.text(object.Status.NodeInfo.OSImage),
	}
	for i, c := range object.Status.Conditions {
		node.Conditions[i] = model.Condition{
			Type: s.text(string(c.Type)), Status: s.text(string(c.Status)),
			Reason: s.text(c.Reason), Message: s.text(c.Message), Since: c.LastTransitionTime.Time,
		}
	}
	for _, address := range object.Status.Addresses {
		if address.Type == corev1.NodeInternalIP {
			node.Address = cmp.Or(node.Address, address.Address)
		}
	}
	for _, volume := range object.Status.VolumesAttached {
		node.Attached = append(node.Attached, string(volume.Name))
	}
	return node
}
