package kubelet

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Reasons for a pod not to be Ready. The kubelet lifts only the ones it gave.
const (
	reasonStarting    = "ContainersNotReady"
	reasonNodeStopped = "NodeNotReady"
	reasonCompleted   = "PodCompleted"
)

// podState is what the kubelet remembers about a pod. Only that pod's task uses it.
type podState struct {
	uid             types.UID
	mounts          []*mount
	mounted         bool // all of the pod's volumes are in mounts
	started, killed time.Time
}

// StartAtOnce gives a pod the status of one that started long ago. It is the
// hook for kubeapi.Server.Preload.
func StartAtOnce(pod *corev1.Pod) {
	if startDelay(pod) == forever {
		setRunning(pod, reasonStarting)
	} else {
		setRunning(pod, "")
	}
}

func (k *Kubelet) syncPod(ctx context.Context, key string) error {
	pod := cached[corev1.Pod](k.podCache, key)
	state := k.track(key, pod)
	if pod == nil {
		return nil
	}
	if !k.serves(cached[corev1.Node](k.nodeCache, pod.Spec.NodeName)) {
		if m, nodeState := k.machine(pod.Spec.NodeName); m != nil && nodeState == halted && readiness(pod).Status == corev1.ConditionTrue {
			return k.updatePod(ctx, pod, func(pod *corev1.Pod) { setReadiness(pod, reasonNodeStopped) })
		}
		return nil
	}
	switch {
	case pod.DeletionTimestamp != nil:
		return k.stopPod(ctx, key, pod, state)
	case finished(pod):
		return nil
	}
	return k.runPod(ctx, key, pod, state)
}

// track returns the state of the pod now under key, and frees the volumes of one that has ended.
func (k *Kubelet) track(key string, pod *corev1.Pod) *podState {
	k.mu.Lock()
	defer k.mu.Unlock()
	state := k.pods[key]
	replaced := state != nil && (pod == nil || pod.UID != state.uid)
	if state != nil && (replaced || finished(pod)) {
		for _, m := range state.mounts {
			m.users.Delete(key)
			k.queue.Add(task{volumeTask, m.volume.Name})
		}
		state.mounts = nil
	}
	if pod == nil {
		delete(k.pods, key)
	} else if state == nil || replaced {
		k.pods[key] = &podState{uid: pod.UID}
	}
	return k.pods[key]
}

func (k *Kubelet) runPod(ctx context.Context, key string, pod *corev1.Pod, state *podState) error {
	attached, err := k.mountVolumes(ctx, key, pod, state)
	if err != nil {
		return err
	}
	pending, reason := pod.Status.Phase == corev1.PodPending, readiness(pod).Reason
	if pending && !attached {
		return nil
	}
	if pending && state.started.IsZero() {
		state.started = time.Now()
	}
	starting := reason == reasonStarting && !state.started.IsZero()
	if !pending && !starting && reason != reasonNodeStopped {
		return nil
	}
	if state.started.IsZero() || k.due(task{podTask, key}, state.started.Add(startDelay(pod))) {
		err := k.updatePod(ctx, pod, func(pod *corev1.Pod) { setRunning(pod, "") })
		if err == nil {
			state.started = time.Time{}
		}
		return err
	}
	if pending {
		return k.updatePod(ctx, pod, func(pod *corev1.Pod) { setRunning(pod, reasonStarting) })
	}
	return nil
}

func (k *Kubelet) stopPod(ctx context.Context, key string, pod *corev1.Pod, state *podState) error {
	if state.killed.IsZero() {
		state.killed = time.Now()
	}
	if !finished(pod) && !k.due(task{podTask, key}, state.killed.Add(annotatedDelay(pod, StopDelayAnnotation, 0))) {
		return nil
	}
	// The pod's watch can outrun the Node's, and a dead kubelet must confirm nothing.
	node, err := k.client.CoreV1().Nodes().Get(ctx, pod.Spec.NodeName, metav1.GetOptions{})
	if err != nil || !k.serves(node) {
		return err
	}
	// A pod that a finalizer keeps on show ends in a terminal phase, as with a real kubelet.
	if len(pod.Finalizers) > 0 && !finished(pod) {
		return k.updatePod(ctx, pod, func(pod *corev1.Pod) {
			pod.Status.Phase, pod.Status.ContainerStatuses = corev1.PodSucceeded, nil
			setReadiness(pod, reasonCompleted)
		})
	}
	return k.finishDeleting(ctx, pod)
}

// finishDeleting ends the grace period of this pod, and of no successor under its name.
func (k *Kubelet) finishDeleting(ctx context.Context, pod *corev1.Pod) error {
	options := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: &metav1.Preconditions{UID: &pod.UID}}
	if err := k.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, options); !apierrors.IsConflict(err) {
		return ignoreNotFound(err)
	}
	return nil
}

func (k *Kubelet) updatePod(ctx context.Context, pod *corev1.Pod, change func(*corev1.Pod)) error {
	pod = pod.DeepCopy()
	change(pod)
	_, err := k.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}

// startDelay is the pod's annotated delay, or else its longest wait for a readiness probe.
func startDelay(pod *corev1.Pod) time.Duration {
	var probeDelay int32
	for i := range pod.Spec.Containers {
		if probe := pod.Spec.Containers[i].ReadinessProbe; probe != nil {
			probeDelay = max(probeDelay, probe.InitialDelaySeconds)
		}
	}
	return annotatedDelay(pod, StartDelayAnnotation, time.Duration(probeDelay)*time.Second)
}

// setRunning starts the pod's containers. They are ready unless there is a reason.
func setRunning(pod *corev1.Pod, unreadyReason string) {
	if pod.Status.StartTime == nil {
		pod.Status.StartTime = new(metav1.Now().Rfc3339Copy())
	}
	pod.Status.Phase = corev1.PodRunning
	pod.Status.ContainerStatuses = make([]corev1.ContainerStatus, len(pod.Spec.Containers))
	for i := range pod.Spec.Containers {
		pod.Status.ContainerStatuses[i] = corev1.ContainerStatus{
			Name:    pod.Spec.Containers[i].Name,
			Image:   pod.Spec.Containers[i].Image,
			Ready:   unreadyReason == "",
			Started: new(true),
			State:   corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: *pod.Status.StartTime}},
		}
	}
	setReadiness(pod, unreadyReason)
}

func setReadiness(pod *corev1.Pod, unreadyReason string) {
	status := corev1.ConditionTrue
	if unreadyReason != "" {
		status = corev1.ConditionFalse
	}
	for _, kind := range []corev1.PodConditionType{corev1.ContainersReady, corev1.PodReady} {
		pod.Status.Conditions = append(
			slices.DeleteFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind }),
			corev1.PodCondition{Type: kind, Status: status, Reason: unreadyReason, LastTransitionTime: metav1.Now().Rfc3339Copy()})
	}
}

// readiness returns the pod's Ready condition, or the zero value.
func readiness(pod *corev1.Pod) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady {
			return condition
		}
	}
	return corev1.PodCondition{}
}

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}
