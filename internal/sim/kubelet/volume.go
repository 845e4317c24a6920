package kubelet

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	// attachedByLabel tells the kubelet's own VolumeAttachments from other people's.
	attachedByLabel = "sim.fleettui.dev/attached-by"
	// forceDetachDelay is how long Kubernetes waits for a dead node to unmount a volume.
	forceDetachDelay = 6 * time.Minute
)

// mount is one volume on one node.
type mount struct {
	volume *corev1.PersistentVolume
	node   string

	// Guarded by the Kubelet's lock.
	users    sets.Set[string] // pod keys
	attached bool

	// Only the volume's task uses these.
	nodeUID  types.UID
	attachAt time.Time
	made     bool // a VolumeAttachment of ours exists
	instant  bool // its first pod was already running
	unusedAt time.Time
}

func volumeOf(attachment *storagev1.VolumeAttachment) string {
	if name := attachment.Spec.Source.PersistentVolumeName; name != nil {
		return *name
	}
	return ""
}

// mountVolumes asks for the pod's CSI volumes on its node, and reports whether
// they are all there. A claim that is missing or unbound holds nothing up.
func (k *Kubelet) mountVolumes(ctx context.Context, key string, pod *corev1.Pod, state *podState) (bool, error) {
	for i := 0; !state.mounted && i < len(pod.Spec.Volumes); i++ {
		source := pod.Spec.Volumes[i].PersistentVolumeClaim
		if source == nil {
			continue
		}
		volume, err := k.boundVolume(ctx, pod.Namespace, source.ClaimName)
		if ignoreNotFound(err) != nil {
			return false, err
		}
		if err == nil && volume != nil && volume.Spec.CSI != nil {
			state.mounts = append(state.mounts, k.use(volume, key, pod))
		}
	}
	state.mounted = true
	k.mu.Lock()
	defer k.mu.Unlock()
	return !slices.ContainsFunc(state.mounts, func(m *mount) bool { return !m.attached }), nil
}

func (k *Kubelet) boundVolume(ctx context.Context, namespace, claimName string) (*corev1.PersistentVolume, error) {
	claim, err := k.client.CoreV1().PersistentVolumeClaims(namespace).Get(ctx, claimName, metav1.GetOptions{})
	if err != nil || claim.Spec.VolumeName == "" {
		return nil, err
	}
	return k.client.CoreV1().PersistentVolumes().Get(ctx, claim.Spec.VolumeName, metav1.GetOptions{})
}

func (k *Kubelet) use(volume *corev1.PersistentVolume, key string, pod *corev1.Pod) *mount {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.mounts[volume.Name] == nil {
		k.mounts[volume.Name] = map[string]*mount{}
	}
	node := pod.Spec.NodeName
	m := k.mounts[volume.Name][node]
	if m == nil {
		m = &mount{volume: volume, node: node, users: sets.New[string](), instant: pod.Status.Phase == corev1.PodRunning}
		k.mounts[volume.Name][node] = m
	}
	m.users.Insert(key)
	k.queue.Add(task{volumeTask, volume.Name})
	return m
}

// syncVolume moves each of a volume's mounts on by whatever steps are due.
func (k *Kubelet) syncVolume(ctx context.Context, volume string) error {
	k.mu.Lock()
	mounts := slices.Collect(maps.Values(k.mounts[volume]))
	k.mu.Unlock()
	for _, m := range mounts {
		k.mu.Lock()
		used := m.users.Len() > 0
		k.mu.Unlock()
		node := cached[corev1.Node](k.nodeCache, m.node)
		var err error
		switch vanished := !k.owns(node) || (m.made && node.UID != m.nodeUID); {
		case vanished:
			err = k.detach(ctx, m)
		case used:
			m.unusedAt = time.Time{}
			err = k.attach(ctx, m, node, mounts)
		case !m.made || k.detachDue(m, node):
			err = k.detach(ctx, m)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (k *Kubelet) attach(ctx context.Context, m *mount, node *corev1.Node, all []*mount) error {
	if m.attached {
		return nil
	}
	attachments := k.client.StorageV1().VolumeAttachments()
	if !m.made {
		here, elsewhere := k.foreignAttachments(m)
		if here {
			k.markAttached(m)
			return nil
		}
		if !shared(m.volume) && (elsewhere || slices.ContainsFunc(all, func(other *mount) bool { return other.made })) {
			return nil
		}
		_, err := attachments.Create(ctx, &storagev1.VolumeAttachment{
			ObjectMeta: metav1.ObjectMeta{Name: m.attachmentName(), Labels: map[string]string{attachedByLabel: "kubelet"}},
			Spec: storagev1.VolumeAttachmentSpec{
				Attacher: m.volume.Spec.CSI.Driver,
				NodeName: m.node,
				Source:   storagev1.VolumeAttachmentSource{PersistentVolumeName: &m.volume.Name},
			},
		}, metav1.CreateOptions{})
		if apierrors.IsAlreadyExists(err) {
			err = k.checkOurs(ctx, m.attachmentName())
		}
		if err != nil {
			return err
		}
		m.made, m.nodeUID, m.attachAt = true, node.UID, time.Now()
		if !m.instant {
			m.attachAt = m.attachAt.Add(k.options.AttachDelay)
		}
	}
	if !k.due(task{volumeTask, m.volume.Name}, m.attachAt) {
		return nil
	}
	_, err := attachments.Patch(ctx, m.attachmentName(), types.MergePatchType, []byte(`{"status":{"attached":true}}`), metav1.PatchOptions{}, "status")
	if ignoreNotFound(err) != nil {
		return err
	}
	if err := k.reportVolume(ctx, m, true); err != nil {
		return err
	}
	k.markAttached(m)
	return nil
}

// checkOurs tells an attachment whose create lost its reply from one that the cache has yet to show.
func (k *Kubelet) checkOurs(ctx context.Context, name string) error {
	attachment, err := k.client.StorageV1().VolumeAttachments().Get(ctx, name, metav1.GetOptions{})
	if err == nil && attachment.Labels[attachedByLabel] == "" {
		return fmt.Errorf("attachment %s is someone else's", name)
	}
	return err
}

// foreignAttachments reports where other people have attached the mount's volume.
func (k *Kubelet) foreignAttachments(m *mount) (here, elsewhere bool) {
	found, _ := k.attachmentCache.ByIndex(byVolume, m.volume.Name)
	for _, obj := range found {
		if attachment := obj.(*storagev1.VolumeAttachment); attachment.Labels[attachedByLabel] == "" {
			here = here || attachment.Spec.NodeName == m.node
			elsewhere = elsewhere || attachment.Spec.NodeName != m.node
		}
	}
	return here, elsewhere
}

func (k *Kubelet) markAttached(m *mount) {
	k.mu.Lock()
	defer k.mu.Unlock()
	m.attached = true
	for key := range m.users {
		k.queue.Add(task{podTask, key})
	}
}

// detachDue reads the volume's annotation afresh, so that removing it ends a hang.
func (k *Kubelet) detachDue(m *mount, node *corev1.Node) bool {
	if m.unusedAt.IsZero() {
		m.unusedAt = time.Now()
	}
	volume := cached[corev1.PersistentVolume](k.volumeCache, m.volume.Name)
	if volume == nil {
		volume = m.volume
	}
	delay := annotatedDelay(volume, DetachDelayAnnotation, k.options.DetachDelay)
	if !k.serves(node) {
		delay = max(delay, forceDetachDelay)
	}
	return k.due(task{volumeTask, m.volume.Name}, m.unusedAt.Add(delay))
}

func (k *Kubelet) detach(ctx context.Context, m *mount) error {
	if m.made {
		if err := k.reportVolume(ctx, m, false); err != nil {
			return err
		}
		if err := k.client.StorageV1().VolumeAttachments().Delete(ctx, m.attachmentName(), metav1.DeleteOptions{}); ignoreNotFound(err) != nil {
			return err
		}
		// Another node may be waiting for the volume.
		m.made = false
		k.queue.Add(task{volumeTask, m.volume.Name})
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	m.attached = false
	if m.users.Len() == 0 {
		delete(k.mounts[m.volume.Name], m.node)
	}
	return nil
}

// reportVolume adds the volume to its Node's status, or takes it out.
func (k *Kubelet) reportVolume(ctx context.Context, m *mount, present bool) error {
	csi := m.volume.Spec.CSI
	name := corev1.UniqueVolumeName("kubernetes.io/csi/" + csi.Driver + "^" + csi.VolumeHandle)
	return ignoreNotFound(k.editStatus(ctx, m.node, func(status *corev1.NodeStatus) {
		status.VolumesAttached = slices.DeleteFunc(status.VolumesAttached, func(v corev1.AttachedVolume) bool { return v.Name == name })
		status.VolumesInUse = slices.DeleteFunc(status.VolumesInUse, func(v corev1.UniqueVolumeName) bool { return v == name })
		if present {
			status.VolumesAttached = append(status.VolumesAttached, corev1.AttachedVolume{Name: name})
			status.VolumesInUse = append(status.VolumesInUse, name)
		}
	}))
}

// attachmentName is the name that Kubernetes gives a CSI attachment.
func (m *mount) attachmentName() string {
	csi := m.volume.Spec.CSI
	return fmt.Sprintf("csi-%x", sha256.Sum256([]byte(csi.VolumeHandle+csi.Driver+m.node)))
}

func shared(volume *corev1.PersistentVolume) bool {
	return slices.Contains(volume.Spec.AccessModes, corev1.ReadWriteMany) || slices.Contains(volume.Spec.AccessModes, corev1.ReadOnlyMany)
}
