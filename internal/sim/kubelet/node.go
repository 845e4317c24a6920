package kubelet

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
)

// machine is the kubelet behind one Node.
type machine struct {
	uid     types.UID
	readyAt time.Time
	renewAt time.Time // of its Lease; only that task uses it
	state   machineState
	settled chan struct{} // closed when it stops booting
}

type machineState int

const (
	booting machineState = iota
	up
	halted
)

// enter needs the Kubelet's lock. A halted machine stays halted.
func (m *machine) enter(state machineState) {
	if m.state == booting {
		close(m.settled)
	}
	m.state = max(m.state, state)
}

// Boot registers a Node and returns. The Node turns Ready after its
// ReadyDelay. A Node that already exists is taken over, as after a restart.
func (k *Kubelet) Boot(ctx context.Context, spec Node) error {
	if spec.NeedsToken {
		if err := k.checkToken(ctx, spec.Token); err != nil {
			return fmt.Errorf("joining node %s: %w", spec.Name, err)
		}
	}
	wanted := spec.object()
	node, err := k.client.CoreV1().Nodes().Create(ctx, wanted, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		node, err = k.rejoin(ctx, wanted)
	}
	if err != nil {
		return fmt.Errorf("registering node %s: %w", spec.Name, err)
	}

	m := &machine{uid: node.UID, readyAt: time.Now().Add(spec.ReadyDelay), settled: make(chan struct{})}
	if spec.ReadyDelay <= 0 {
		m.enter(up)
	}
	k.mu.Lock()
	if previous := k.machines[spec.Name]; previous != nil {
		previous.enter(halted)
	}
	k.machines[spec.Name] = m
	k.mu.Unlock()
	k.queue.Add(task{nodeTask, spec.Name})
	if k.options.Heartbeats {
		k.queue.Add(task{leaseTask, spec.Name})
	}
	return nil
}

func (k *Kubelet) rejoin(ctx context.Context, wanted *corev1.Node) (*corev1.Node, error) {
	err := k.editStatus(ctx, wanted.Name, func(status *corev1.NodeStatus) {
		attached, inUse := status.VolumesAttached, status.VolumesInUse
		*status = wanted.Status
		status.VolumesAttached, status.VolumesInUse = attached, inUse
	})
	if err != nil {
		return nil, err
	}
	return k.edit(ctx, wanted.Name, func(node *corev1.Node) {
		node.Labels = labels.Merge(node.Labels, wanted.Labels)
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, isHealthTaint)
		if !isReady(wanted) {
			addTaint(node, notReadyTaint)
		}
	})
}

// The test control plane has no node lifecycle controller, so these taints are ours to set.
var (
	notReadyTaint    = corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule}
	unreachableTaint = corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoSchedule}
)

func isHealthTaint(taint corev1.Taint) bool {
	return taint.MatchTaint(&notReadyTaint) || taint.MatchTaint(&unreachableTaint)
}

var readyCondition = corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", Message: "kubelet is posting ready status"}

// WaitReady returns once a booted Node has turned Ready, or fails if it is halted or removed first.
func (k *Kubelet) WaitReady(ctx context.Context, name string) error {
	if m, _ := k.machine(name); m != nil {
		select {
		case <-m.settled:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if _, state := k.machine(name); state == halted {
		return fmt.Errorf("node %s is not running", name)
	}
	return nil
}

// Halt stops a Node's kubelet, as when its VM stops. The Node reads as
// unreachable from since (or now, if that is zero), its pods stop being Ready,
// and their terminations are no longer confirmed. Boot brings it back.
func (k *Kubelet) Halt(ctx context.Context, name string, since time.Time) error {
	k.mu.Lock()
	if m := k.machines[name]; m != nil {
		m.enter(halted)
	}
	k.mu.Unlock()
	err := k.Taint(ctx, name, unreachableTaint)
	if err != nil {
		return err
	}
	return k.SetCondition(ctx, name, corev1.NodeCondition{
		Type:               corev1.NodeReady,
		Status:             corev1.ConditionUnknown,
		Reason:             "NodeStatusUnknown",
		Message:            "Kubelet stopped posting node status.",
		LastTransitionTime: metav1.NewTime(since),
	})
}

// Remove deletes a Node, as the cloud controller does once its VM is gone. Its
// volumes detach, and its pods are left to the pod garbage collector.
func (k *Kubelet) Remove(ctx context.Context, name string) error {
	k.mu.Lock()
	if m := k.machines[name]; m != nil {
		m.enter(halted)
		delete(k.machines, name)
	}
	k.mu.Unlock()
	k.queue.Add(task{nodeTask, name})
	return ignoreNotFound(k.client.CoreV1().Nodes().Delete(ctx, name, metav1.DeleteOptions{}))
}

// Reimage replaces a Node with a new one of the same name. Nothing of the old
// one survives: not its UID, its cordon, its marks or its pods.
func (k *Kubelet) Reimage(ctx context.Context, spec Node) error {
	if err := k.Remove(ctx, spec.Name); err != nil {
		return err
	}
	pods, err := k.listPods(ctx, spec.Name)
	if err != nil {
		return err
	}
	for i := range pods {
		if err := k.finishDeleting(ctx, &pods[i]); err != nil {
			return err
		}
	}
	return k.Boot(ctx, spec)
}

// machine returns the kubelet of that name. One that is unknown reads as halted.
func (k *Kubelet) machine(name string) (*machine, machineState) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if m := k.machines[name]; m != nil {
		return m, m.state
	}
	return nil, halted
}

// owns reports whether node, which may be nil, is one that this kubelet registered.
func (k *Kubelet) owns(node *corev1.Node) bool {
	if node == nil {
		return false
	}
	m, _ := k.machine(node.Name)
	return m != nil && m.uid == node.UID
}

// serves reports whether node, which may be nil, has a working kubelet here.
func (k *Kubelet) serves(node *corev1.Node) bool {
	if !k.owns(node) {
		return false
	}
	_, state := k.machine(node.Name)
	return state == up && isReady(node)
}

// syncNode finishes a boot, and wakes whatever depends on the Node's state.
func (k *Kubelet) syncNode(ctx context.Context, name string) error {
	if m, state := k.machine(name); state == booting && k.due(task{nodeTask, name}, m.readyAt) {
		if _, err := k.edit(ctx, name, func(node *corev1.Node) { node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, isHealthTaint) }); ignoreNotFound(err) != nil {
			return err
		}
		err := k.editStatus(ctx, name, func(status *corev1.NodeStatus) {
			if current, state := k.machine(name); current == m && state == booting {
				setCondition(status, readyCondition)
			}
		})
		if ignoreNotFound(err) != nil {
			return err
		}
		k.mu.Lock()
		m.enter(up)
		k.mu.Unlock()
	}

	pods, err := k.podCache.IndexKeys(byNode, name)
	for _, key := range pods {
		k.queue.Add(task{podTask, key})
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	for volume, mounts := range k.mounts {
		if mounts[name] != nil {
			k.queue.Add(task{volumeTask, volume})
		}
	}
	return err
}

func isReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}
