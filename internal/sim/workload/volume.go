package workload

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/fleettui/fleettui/internal/sim/kubelet"
)

const volumeName = "data"

func (s Spec) diskPerReplica() bool {
	return s.Volume != nil && !s.Volume.Shared && s.kind() == StatefulSet
}

// claimNames follow the StatefulSet controller's pattern, so that it finds them.
func (s Spec) claimNames() []string {
	if s.Volume == nil {
		return nil
	}
	if !s.diskPerReplica() {
		return []string{volumeName + "-" + s.Name}
	}
	names := make([]string, s.replicas())
	for ordinal := range names {
		names[ordinal] = fmt.Sprintf("%s-%s-%d", volumeName, s.Name, ordinal)
	}
	return names
}

func (s Spec) claimTemplates() []corev1.PersistentVolumeClaim {
	if !s.diskPerReplica() {
		return nil
	}
	return []corev1.PersistentVolumeClaim{*s.Volume.claim(volumeName)}
}

func (v Volume) claim(name string) *corev1.PersistentVolumeClaim {
	mode := corev1.ReadWriteOnce
	if v.Shared {
		mode = corev1.ReadWriteMany
	}
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{mode},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("32Gi")}},
		},
	}
}

// createVolumes makes each claim and its volume, already bound: neither back end provisions storage.
func (s Spec) createVolumes(ctx context.Context, client kubernetes.Interface) error {
	claims, volumes := client.CoreV1().PersistentVolumeClaims(s.namespace()), client.CoreV1().PersistentVolumes()
	for i, name := range s.claimNames() {
		claim := s.Volume.claim(name)
		claim.Spec.VolumeName = "pv-" + s.namespace() + "-" + name
		claim.Annotations = map[string]string{"pv.kubernetes.io/bind-completed": "yes"}
		claim, err := claims.Create(ctx, claim, metav1.CreateOptions{})
		if err != nil {
			return err
		}
		volume, err := volumes.Create(ctx, s.Volume.volumeFor(claim, i), metav1.CreateOptions{})
		if err != nil {
			return err
		}
		// A stock control plane's volume controller writes these too, and comes to the same end, so ours is unconditional.
		volume.ResourceVersion, claim.ResourceVersion = "", ""
		volume.Status.Phase = corev1.VolumeBound
		if _, err := volumes.UpdateStatus(ctx, volume, metav1.UpdateOptions{}); err != nil {
			return err
		}
		claim.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound, AccessModes: claim.Spec.AccessModes, Capacity: volume.Spec.Capacity}
		if _, err := claims.UpdateStatus(ctx, claim, metav1.UpdateOptions{}); err != nil {
			return err
		}
	}
	return nil
}

func (v Volume) volumeFor(claim *corev1.PersistentVolumeClaim, ordinal int) *corev1.PersistentVolume {
	driver := "disk.csi.azure.com"
	if v.Shared {
		driver = "file.csi.azure.com"
	}
	volume := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: claim.Spec.VolumeName},
		Spec: corev1.PersistentVolumeSpec{
			AccessModes:            claim.Spec.AccessModes,
			Capacity:               claim.Spec.Resources.Requests,
			ClaimRef:               &corev1.ObjectReference{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: claim.Spec.VolumeName}},
		},
	}
	if v.DetachHangs {
		volume.Annotations = map[string]string{kubelet.DetachDelayAnnotation: kubelet.Never}
	}
	if len(v.Zones) > 0 {
		inZone := corev1.NodeSelectorRequirement{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{v.Zones[ordinal%len(v.Zones)]}}
		volume.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{inZone}}},
		}}
	}
	return volume
}
