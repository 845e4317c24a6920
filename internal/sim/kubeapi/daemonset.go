package kubeapi

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// daemonTolerations let a DaemonSet's pods onto nodes that are cordoned or unwell.
var daemonTolerations = []corev1.Toleration{
	{Key: corev1.TaintNodeNotReady, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute},
	{Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute},
	{Key: corev1.TaintNodeDiskPressure, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule},
	{Key: corev1.TaintNodeMemoryPressure, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule},
	{Key: corev1.TaintNodePIDPressure, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule},
	{Key: corev1.TaintNodeUnschedulable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule},
}

var hostNetworkToleration = corev1.Toleration{Key: corev1.TaintNodeNetworkUnavailable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule}

// syncDaemonSet looks after the set's pod on one node, or on all if none is named.
func (s *Server) syncDaemonSet(set *appsv1.DaemonSet, only string) {
	template := set.Spec.Template
	template.Spec.Tolerations = slices.Concat(template.Spec.Tolerations, daemonTolerations)
	if template.Spec.HostNetwork {
		template.Spec.Tolerations = append(template.Spec.Tolerations, hostNetworkToleration)
	}
	affinity := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: template.Spec})
	for _, load := range s.placement.nodes {
		if only == "" || only == load.node.Name {
			s.syncDaemonPod(set, &template, affinity, load.node)
		}
	}
	// The count waits for the last of a burst of tasks, or a new set would take quadratic time.
	if slices.ContainsFunc(s.queue, func(t task) bool { return t.res == daemonSets && t.key == keyOf(set) }) {
		return
	}

	status := appsv1.DaemonSetStatus{ObservedGeneration: set.Generation}
	for r := range s.dependents[set.UID] {
		if pod, ok := s.get(r.res, r.key).(*corev1.Pod); ok && s.get(nodes, key{Name: pod.Spec.NodeName}) != nil {
			status.DesiredNumberScheduled++
			if active(pod) && ready(pod) {
				status.NumberReady++
			}
		}
	}
	status.CurrentNumberScheduled = status.DesiredNumberScheduled
	status.UpdatedNumberScheduled = status.DesiredNumberScheduled
	status.NumberAvailable = status.NumberReady
	status.NumberUnavailable = status.DesiredNumberScheduled - status.NumberReady
	putStatus(s, daemonSets, set, func(set *appsv1.DaemonSet) *appsv1.DaemonSetStatus { return &set.Status }, status)
}

func (s *Server) syncDaemonPod(set *appsv1.DaemonSet, template *corev1.PodTemplateSpec, affinity nodeaffinity.RequiredNodeAffinity, node *corev1.Node) {
	selected, _ := affinity.Match(node)
	mayStay := selected && untolerated(node, template.Spec.Tolerations, corev1.TaintEffectNoExecute) == 0
	for k := range s.placement.byName[node.Name].pods {
		if pod := s.get(pods, k).(*corev1.Pod); metav1.IsControlledBy(pod, set) {
			if !mayStay || finished(pod) {
				s.remove(pods, pod, nil)
			}
			return
		}
	}
	if mayStay && untolerated(node, template.Spec.Tolerations, corev1.TaintEffectNoSchedule) == 0 {
		pod := newPod(daemonSets, set, template)
		pod.Spec.NodeName = node.Name
		s.launch(pod)
	}
}
