package kubeapi

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// unschedulable is the condition that kube-scheduler gives a pod which fits nowhere. A pod of another scheduler gets none.
func (s *Server) unschedulable(pod *corev1.Pod) (condition corev1.PodCondition, given bool) {
	condition = corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}
	switch {
	case len(pod.Spec.SchedulingGates) > 0:
		condition.Reason, condition.Message = corev1.PodReasonSchedulingGated, "Scheduling is blocked due to non-empty scheduling gates"
	case pod.Spec.SchedulerName != "" && pod.Spec.SchedulerName != corev1.DefaultSchedulerName:
		return condition, false
	case len(s.placement.nodes) == 0:
		condition.Message = "no nodes available to schedule pods"
	default:
		condition.Message = fmt.Sprintf("0/%[1]d nodes are available: %[2]s. preemption: 0/%[1]d nodes are available: %[1]d Preemption is not helpful for scheduling.",
			len(s.placement.nodes), s.refusals(pod))
	}
	return condition, true
}

// refusals counts the nodes by the first filter that each fails, in kube-scheduler's order and words.
func (s *Server) refusals(pod *corev1.Pod) string {
	zones, bound := s.volumeZones(pod)
	if !bound {
		return "pod has unbound immediate PersistentVolumeClaims"
	}
	requests, affinity, counts := requestsOf(pod), nodeaffinity.GetRequiredNodeAffinity(pod), map[string]int{}
	for _, load := range s.placement.nodes {
		switch selected, _ := affinity.Match(load.node); {
		case load.node.Spec.Unschedulable && !admits(load.node, pod):
			counts["node(s) were unschedulable"]++
		case !admits(load.node, pod):
			counts["node(s) had untolerated taint(s)"]++
		case !selected:
			counts["node(s) didn't match Pod's node affinity/selector"]++
		case !load.hasRoom(requests):
			free := load.allocatable.plus(load.used, -1)
			for words, lacks := range map[string]bool{
				"Too many pods": free.pods < 1, "Insufficient cpu": requests.milliCPU > max(0, free.milliCPU),
				"Insufficient memory": requests.memory > max(0, free.memory), "Insufficient nvidia.com/gpu": requests.gpus > max(0, free.gpus),
			} {
				if lacks {
					counts[words]++
				}
			}
		case len(zones) > 0:
			counts["node(s) didn't match PersistentVolume's node affinity"]++
		}
	}
	var clauses []string
	for words, count := range counts {
		clauses = append(clauses, fmt.Sprint(count, " ", words))
	}
	slices.Sort(clauses)
	return strings.Join(clauses, ", ")
}
