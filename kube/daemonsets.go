package kube

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleettui/fleettui/kube/trim"
	"github.com/fleettui/fleettui/kube/watch"
	"github.com/fleettui/fleettui/model"
)

// ListDaemonSets lists the DaemonSets of every namespace.
func (c *Cluster) ListDaemonSets(ctx context.Context) ([]*model.DaemonSet, error) {
	return watch.List(ctx, c.api, watch.Collection[appsv1.DaemonSet]{Path: "/apis/apps/v1/daemonsets"}, trimDaemonSet)
}

func trimDaemonSet(set *appsv1.DaemonSet) *model.DaemonSet {
	placement := trim.Placement(&set.Spec.Template.Spec, true)
	placement.Tolerations = append(placement.Tolerations, daemonTolerations...)
	if set.Spec.Template.Spec.HostNetwork {
		placement.Tolerations = append(placement.Tolerations, model.Toleration{Key: corev1.TaintNodeNetworkUnavailable, Exists: true, Effect: model.NoSchedule})
	}
	return &model.DaemonSet{Namespace: set.Namespace, Name: set.Name, UID: string(set.UID), Placement: *placement}
}

// daemonTolerations are those that the DaemonSet controller adds to every pod.
var daemonTolerations = []model.Toleration{
	{Key: corev1.TaintNodeNotReady, Exists: true, Effect: model.NoExecute},
	{Key: corev1.TaintNodeUnreachable, Exists: true, Effect: model.NoExecute},
	{Key: corev1.TaintNodeDiskPressure, Exists: true, Effect: model.NoSchedule},
	{Key: corev1.TaintNodeMemoryPressure, Exists: true, Effect: model.NoSchedule},
	{Key: corev1.TaintNodePIDPressure, Exists: true, Effect: model.NoSchedule},
	{Key: corev1.TaintNodeUnschedulable, Exists: true, Effect: model.NoSchedule},
}
