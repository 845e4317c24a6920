package kube

import (
	"context"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	selectors "k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fleettui/fleettui/kube/trim"
	"github.com/fleettui/fleettui/kube/watch"
	"github.com/fleettui/fleettui/model"
)

var allPods = watch.Collection[corev1.Pod]{Path: coreAPI + "/pods", Keep: trim.PodFields}

// ListPodsOn lists the pods bound to a node, finished ones too.
func (c *Cluster) ListPodsOn(ctx context.Context, node string) ([]*model.Pod, error) {
	from := allPods
	from.FieldSelector = onNode(node)
	return watch.List(ctx, c.api, from, trim.NewInterner().Pod)
}

// FindPods lists the pods that a query picks, finished ones too.
func (c *Cluster) FindPods(ctx context.Context, query model.PodQuery) ([]*model.Pod, error) {
	from := allPods
	from.LabelSelector, from.FromWatchCache = labels.Set(query.Labels).String(), query.FromWatchCache
	if query.Namespace != "" {
		from.Path = namespaced(coreAPI, query.Namespace, "pods")
	}
	if query.Node != "" {
		from.FieldSelector = onNode(query.Node)
	}
	return watch.List(ctx, c.api, from, trim.NewInterner().Pod)
}

func onNode(node string) string {
	return selectors.OneTermEqualSelector("spec.nodeName", node).String()
}

// Evict asks once, with the pod's UID as a precondition. A negative grace is the pod's own.
func (c *Cluster) Evict(ctx context.Context, pod *model.Pod, graceSeconds int) error {
	eviction := &policyv1.Eviction{
		TypeMeta:      metav1.TypeMeta{APIVersion: "policy/v1", Kind: "Eviction"},
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: podDeleteOptions(pod, graceSeconds),
	}
	return replacedIsGone(c.send(ctx, http.MethodPost, podPath(pod)+"/eviction", eviction, nil))
}

// DeletePod is Evict without regard for budgets.
func (c *Cluster) DeletePod(ctx context.Context, pod *model.Pod, graceSeconds int) error {
	return replacedIsGone(c.send(ctx, http.MethodDelete, podPath(pod), podDeleteOptions(pod, graceSeconds), nil))
}

func podPath(pod *model.Pod) string {
	return named(namespaced(coreAPI, pod.Namespace, "pods"), pod.Name)
}

func podDeleteOptions(pod *model.Pod, graceSeconds int) *metav1.DeleteOptions {
	options := deleteOptions(pod.UID)
	if graceSeconds >= 0 {
		options.GracePeriodSeconds = new(int64(graceSeconds))
	}
	return options
}
