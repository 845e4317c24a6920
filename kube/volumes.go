package kube

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"

	"github.com/fleettui/fleettui/kube/trim"
	"github.com/fleettui/fleettui/kube/watch"
	"github.com/fleettui/fleettui/model"
)

// ListVolumes lists the PersistentVolumes.
func (c *Cluster) ListVolumes(ctx context.Context) ([]*model.Volume, error) {
	return watch.List(ctx, c.api, watch.Collection[corev1.PersistentVolume]{Path: coreAPI + "/persistentvolumes"}, trimVolume)
}

func trimVolume(object *corev1.PersistentVolume) *model.Volume {
	spec := &object.Spec
	volume := &model.Volume{
		Name:         object.Name,
		Created:      object.CreationTimestamp.Time,
		Local:        spec.Local != nil || spec.HostPath != nil,
		SingleAttach: !slices.Contains(spec.AccessModes, corev1.ReadWriteMany) && !slices.Contains(spec.AccessModes, corev1.ReadOnlyMany),
	}
	if spec.ClaimRef != nil {
		volume.Claim = spec.ClaimRef.Namespace + "/" + spec.ClaimRef.Name
	}
	switch {
	case spec.CSI != nil:
		volume.Driver, volume.Handle = spec.CSI.Driver, spec.CSI.VolumeHandle
	case spec.AzureDisk != nil: // migrated to the CSI driver
		volume.Driver, volume.Handle = "disk.csi.azure.com", spec.AzureDisk.DataDiskURI
	}
	if spec.NodeAffinity != nil {
		volume.AnyOf = trim.Terms(spec.NodeAffinity.Required, true)
	}
	return volume
}

func trimAttachment(object *storagev1.VolumeAttachment) *model.Attachment {
	attachment := &model.Attachment{
		Volume:   ptr.Deref(object.Spec.Source.PersistentVolumeName, ""),
		Node:     object.Spec.NodeName,
		Attached: object.Status.Attached,
	}
	if failure := cmp.Or(object.Status.DetachError, object.Status.AttachError); failure != nil {
		attachment.Error = failure.Message
	}
	return attachment
}
