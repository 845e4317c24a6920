package kubelet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
)

// A drain polls quickly while pods are leaving, and slowly while it is stuck.
const (
	shortestPoll = 50 * time.Millisecond
	longestPoll  = 5 * time.Second
)

// DrainError reports a pod that was still on its node when time ran out.
type DrainError struct {
	Node           string
	Namespace, Pod string
	// Cause is the API server's last refusal, or errStillTerminating.
	Cause error
}

func (e *DrainError) Error() string {
	return fmt.Sprintf("Drain node %s failed when evicting pod %s/%s: %v", e.Node, e.Namespace, e.Pod, e.Cause)
}

func (e *DrainError) Unwrap() error { return e.Cause }

var errStillTerminating = errors.New("the pod is still terminating")

// Evict evicts all of a Node's pods but those of DaemonSets and mirror pods,
// and returns once they are gone. It gives up with a *DrainError after timeout,
// unless that is zero. Each pod that a budget holds back gets a warning event.
func (k *Kubelet) Evict(ctx context.Context, name string, timeout time.Duration) error {
	return k.evict(ctx, name, cmp.Or(timeout, forever), staysOnNode)
}

// EvictAsKarpenter is Evict with no time-out. Like Karpenter, it stops waiting for a pod a minute after its grace period.
func (k *Kubelet) EvictAsKarpenter(ctx context.Context, name string) error {
	return k.evict(ctx, name, forever, func(pod *corev1.Pod) bool {
		return staysOnNode(pod) || pod.DeletionTimestamp != nil && time.Since(pod.DeletionTimestamp.Time) > time.Minute
	})
}

func (k *Kubelet) evict(ctx context.Context, name string, timeout time.Duration, stays func(*corev1.Pod) bool) error {
	deadline := time.Now().Add(timeout)
	warned := map[string]bool{}
	poll, previous := shortestPoll, 0
	for {
		pods, err := k.listPods(ctx, name)
		if err == nil {
			if pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return stays(&pod) }); len(pods) == 0 {
				return nil
			}
			err = k.evictOnce(ctx, pods, warned)
		}
		if !time.Now().Before(deadline) {
			return err
		}
		if len(pods) < previous {
			poll = shortestPoll
		}
		select {
		case <-time.After(min(poll, time.Until(deadline))):
		case <-ctx.Done():
			return ctx.Err()
		}
		poll, previous = min(2*poll, longestPoll), len(pods)
	}
}

// evictOnce tries each pod, and returns what the drain would fail with if it ended now.
func (k *Kubelet) evictOnce(ctx context.Context, pods []corev1.Pod, warned map[string]bool) *DrainError {
	holdUp := &DrainError{Node: pods[0].Spec.NodeName, Namespace: pods[0].Namespace, Pod: pods[0].Name, Cause: errStillTerminating}
	for i := range pods {
		pod := &pods[i]
		if pod.DeletionTimestamp != nil {
			continue
		}
		err := k.client.PolicyV1().Evictions(pod.Namespace).Evict(ctx, &policyv1.Eviction{
			ObjectMeta:    metav1.ObjectMeta{Name: pod.Name, Namespace: pod.Namespace},
			DeleteOptions: metav1.NewPreconditionDeleteOptions(string(pod.UID)),
		})
		if ignoreNotFound(err) == nil {
			continue
		}
		holdUp.Namespace, holdUp.Pod, holdUp.Cause = pod.Namespace, pod.Name, err
		if apierrors.IsTooManyRequests(err) && !warned[string(pod.UID)] {
			warned[string(pod.UID)] = k.record(ctx, holdUp.Node, corev1.EventTypeWarning, "Drain", "Eviction blocked by Too Many Requests (usually a pdb): "+pod.Name) == nil
		}
	}
	return holdUp
}

func staysOnNode(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return metav1.HasAnnotation(pod.ObjectMeta, corev1.MirrorPodAnnotationKey) || (owner != nil && owner.Kind == "DaemonSet")
}

func (k *Kubelet) listPods(ctx context.Context, node string) ([]corev1.Pod, error) {
	list, err := k.client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("spec.nodeName", node).String()})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}
