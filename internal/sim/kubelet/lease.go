package kubelet

import (
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const leaseSeconds = 40

// heartbeatInterval is a kubelet's 10 s. In a large cluster it is longer, to spare a small
// control plane, but still well within the default node-monitor-grace-period of 40 or 50 s.
func (k *Kubelet) heartbeatInterval() time.Duration {
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(k.machines) > 100 {
		return 25 * time.Second
	}
	return 10 * time.Second
}

// syncLease renews a Node's Lease when that is due, until the Node is halted.
func (k *Kubelet) syncLease(ctx context.Context, name string) error {
	m, state := k.machine(name)
	if state == halted || !k.due(task{leaseTask, name}, m.renewAt) {
		return nil
	}
	if err := k.renewLease(ctx, name, m.uid); err != nil {
		return err
	}
	m.renewAt = time.Now().Add(k.heartbeatInterval())
	k.due(task{leaseTask, name}, m.renewAt)
	return nil
}

func (k *Kubelet) renewLease(ctx context.Context, name string, node types.UID) error {
	leases, now := k.client.CoordinationV1().Leases(corev1.NamespaceNodeLease), metav1.NowMicro()
	patch := `{"spec":{"renewTime":"` + now.UTC().Format(metav1.RFC3339Micro) + `"}}`
	if _, err := leases.Patch(ctx, name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}); !apierrors.IsNotFound(err) {
		return err
	}
	_, err := leases.Create(ctx, &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: name, OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: name, UID: node}}},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: &name, LeaseDurationSeconds: new(int32(leaseSeconds)), RenewTime: &now},
	}, metav1.CreateOptions{})
	return err
}
