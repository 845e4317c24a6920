package kubeapi

import (
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
)

func (s *Server) indexBudget(k key) {
	delete(s.selectors, k)
	if budget, ok := s.get(budgets, k).(*policyv1.PodDisruptionBudget); ok {
		// The selector was validated when it was written.
		s.selectors[k], _ = metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	}
}

// budgetsOf lists the disruption budgets that cover a pod.
func (s *Server) budgetsOf(pod *corev1.Pod) []key {
	var covering []key
	for k, selector := range s.selectors {
		if k.Namespace == pod.Namespace && selector.Matches(labels.Set(pod.Labels)) {
			covering = append(covering, k)
		}
	}
	return covering
}

func (s *Server) syncBudget(budget *policyv1.PodDisruptionBudget) {
	selector := s.selectors[keyOf(budget)]
	var covered []*corev1.Pod
	for k, obj := range s.tables[pods].objects {
		if k.Namespace == budget.Namespace && selector.Matches(labels.Set(obj.GetLabels())) {
			covered = append(covered, obj.(*corev1.Pod))
		}
	}

	status := *budget.Status.DeepCopy()
	condition := metav1.Condition{
		Type:               policyv1.DisruptionAllowedCondition,
		Status:             metav1.ConditionFalse,
		Reason:             policyv1.InsufficientPodsReason,
		ObservedGeneration: budget.Generation,
		LastTransitionTime: now(),
	}
	status.DisruptionsAllowed = 0
	if expected, desired, err := s.expectation(budget, covered); err != nil {
		condition.Reason, condition.Message = policyv1.SyncFailedReason, err.Error()
		condition.ObservedGeneration = status.ObservedGeneration
	} else {
		status.ObservedGeneration, status.ExpectedPods, status.DesiredHealthy = budget.Generation, expected, desired
		status.CurrentHealthy, status.DisruptedPods = health(covered, status.DisruptedPods)
		if expected > 0 && status.CurrentHealthy > desired {
			status.DisruptionsAllowed = status.CurrentHealthy - desired
			condition.Status, condition.Reason = metav1.ConditionTrue, policyv1.SufficientPodsReason
		}
	}
	meta.SetStatusCondition(&status.Conditions, condition)
	putStatus(s, budgets, budget, func(b *policyv1.PodDisruptionBudget) *policyv1.PodDisruptionBudgetStatus { return &b.Status }, status)
}

// health counts the healthy pods, and keeps the granted evictions that have yet to show.
func health(covered []*corev1.Pod, granted map[string]metav1.Time) (healthy int32, outstanding map[string]metav1.Time) {
	outstanding = map[string]metav1.Time{}
	for _, pod := range covered {
		if pod.DeletionTimestamp != nil {
			continue
		}
		if at, ok := granted[pod.Name]; ok && time.Since(at.Time) < disruptionTimeout {
			outstanding[pod.Name] = at
		} else if ready(pod) {
			healthy++
		}
	}
	return healthy, outstanding
}

// expectation works out how many pods there should be, and how many must be healthy.
func (s *Server) expectation(budget *policyv1.PodDisruptionBudget, covered []*corev1.Pod) (expected, desired int32, err error) {
	minimum, maximum := budget.Spec.MinAvailable, budget.Spec.MaxUnavailable
	switch {
	case minimum == nil && maximum == nil:
		return 0, 0, nil
	case minimum != nil && minimum.Type == intstr.Int:
		return int32(len(covered)), minimum.IntVal, nil
	}
	if expected, err = s.scaleOf(covered); err != nil {
		return 0, 0, err
	}
	if minimum != nil {
		available, err := intstr.GetScaledValueFromIntOrPercent(minimum, int(expected), true)
		return expected, int32(available), err
	}
	unavailable, err := intstr.GetScaledValueFromIntOrPercent(maximum, int(expected), true)
	return expected, max(0, expected-int32(unavailable)), err
}

// scaleOf adds up the replicas that the pods' controllers want. A pod with no controller adds none.
func (s *Server) scaleOf(covered []*corev1.Pod) (int32, error) {
	scales := map[types.UID]int32{}
	for _, pod := range covered {
		if metav1.GetControllerOfNoCopy(pod) == nil {
			continue
		}
		res, owner := s.controllerOf(pod)
		if res == replicaSets {
			if _, deployment := s.controllerOf(owner); deployment != nil {
				owner = deployment
			}
		}
		switch owner := owner.(type) {
		case *appsv1.Deployment:
			scales[owner.UID] = *owner.Spec.Replicas
		case *appsv1.ReplicaSet:
			scales[owner.UID] = *owner.Spec.Replicas
		case *appsv1.StatefulSet:
			scales[owner.UID] = *owner.Spec.Replicas
		default:
			return 0, fmt.Errorf("found no controller with a scale for the pods of %s", metav1.GetControllerOfNoCopy(pod).Name)
		}
	}
	var total int32
	for _, scale := range scales {
		total += scale
	}
	return total, nil
}
