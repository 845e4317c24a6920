package kubelet

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Anyone may delete a Node at any time, so the edits in this file succeed on one that is gone.

// Cordon cordons or uncordons a Node.
func (k *Kubelet) Cordon(ctx context.Context, name string, cordoned bool) error {
	_, err := k.edit(ctx, name, func(node *corev1.Node) { node.Spec.Unschedulable = cordoned })
	return ignoreNotFound(err)
}

// Label sets a label on a Node. An empty value removes it.
func (k *Kubelet) Label(ctx context.Context, name, key, value string) error {
	_, err := k.edit(ctx, name, func(node *corev1.Node) { setOrRemove(&node.Labels, key, value) })
	return ignoreNotFound(err)
}

// Annotate sets an annotation on a Node. An empty value removes it.
func (k *Kubelet) Annotate(ctx context.Context, name, key, value string) error {
	_, err := k.edit(ctx, name, func(node *corev1.Node) { setOrRemove(&node.Annotations, key, value) })
	return ignoreNotFound(err)
}

// Taint adds a taint to a Node, unless it has one of that key and effect.
func (k *Kubelet) Taint(ctx context.Context, name string, taint corev1.Taint) error {
	_, err := k.edit(ctx, name, func(node *corev1.Node) { addTaint(node, taint) })
	return ignoreNotFound(err)
}

// Untaint removes a Node's taints of that key.
func (k *Kubelet) Untaint(ctx context.Context, name, key string) error {
	_, err := k.edit(ctx, name, func(node *corev1.Node) {
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == key })
	})
	return err
}

// SetCondition adds or replaces a Node's condition. A zero LastTransitionTime means now.
func (k *Kubelet) SetCondition(ctx context.Context, name string, condition corev1.NodeCondition) error {
	return ignoreNotFound(k.editStatus(ctx, name, func(status *corev1.NodeStatus) { setCondition(status, condition) }))
}

// Event records a normal event about a Node, as AKS's upgrader does.
func (k *Kubelet) Event(ctx context.Context, name, reason, message string) error {
	return k.record(ctx, name, corev1.EventTypeNormal, reason, message)
}

func (k *Kubelet) record(ctx context.Context, name, eventType, reason, message string) error {
	now := metav1.Now()
	event := &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{GenerateName: name + "-"},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: name},
		Type:           eventType,
		Reason:         reason,
		Message:        message,
		Source:         corev1.EventSource{Component: "upgrader"},
		FirstTimestamp: now,
		LastTimestamp:  now,
		Count:          1,
	}
	if m, _ := k.machine(name); m != nil {
		event.InvolvedObject.UID = m.uid
	}
	_, err := k.client.CoreV1().Events(metav1.NamespaceDefault).Create(ctx, event, metav1.CreateOptions{})
	return err
}

func (k *Kubelet) edit(ctx context.Context, name string, change func(*corev1.Node)) (*corev1.Node, error) {
	return k.rewrite(ctx, name, change, k.client.CoreV1().Nodes().Update)
}

func (k *Kubelet) editStatus(ctx context.Context, name string, change func(*corev1.NodeStatus)) error {
	_, err := k.rewrite(ctx, name, func(node *corev1.Node) { change(&node.Status) }, k.client.CoreV1().Nodes().UpdateStatus)
	return err
}

// rewrite reads, changes and writes a Node until no other write gets in between.
func (k *Kubelet) rewrite(ctx context.Context, name string, change func(*corev1.Node), write func(context.Context, *corev1.Node, metav1.UpdateOptions) (*corev1.Node, error)) (*corev1.Node, error) {
	for {
		node, err := k.client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		change(node)
		if node, err = write(ctx, node, metav1.UpdateOptions{}); !apierrors.IsConflict(err) {
			return node, err
		}
	}
}

func setOrRemove(entries *map[string]string, key, value string) {
	switch {
	case value == "":
		delete(*entries, key)
	case *entries == nil:
		*entries = map[string]string{key: value}
	default:
		(*entries)[key] = value
	}
}

func addTaint(node *corev1.Node, taint corev1.Taint) {
	if !slices.ContainsFunc(node.Spec.Taints, func(existing corev1.Taint) bool { return existing.MatchTaint(&taint) }) {
		node.Spec.Taints = append(node.Spec.Taints, taint)
	}
}

func setCondition(status *corev1.NodeStatus, condition corev1.NodeCondition) {
	condition.LastHeartbeatTime = metav1.Now()
	if condition.LastTransitionTime.IsZero() {
		condition.LastTransitionTime = condition.LastHeartbeatTime
	}
	if i := slices.IndexFunc(status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == condition.Type }); i >= 0 {
		status.Conditions[i] = condition
	} else {
		status.Conditions = append(status.Conditions, condition)
	}
}
