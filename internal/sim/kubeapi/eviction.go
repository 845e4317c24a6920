package kubeapi

import (
	"fmt"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// disruptionTimeout is how long a budget counts a granted eviction whose pod is still there.
const disruptionTimeout = 2 * time.Minute

// evict follows the real server's order: the budget is charged before the
// preconditions are checked, so an eviction with a stale UID can be refused
// with 429, or use up a disruption and then fail with 409.
func (s *Server) evict(c *call) (runtime.Object, error) {
	options, err := c.deleteOptions()
	if err != nil {
		return nil, err
	}
	obj, err := s.find(pods, c.key())
	if err != nil {
		return nil, err
	}
	pod := obj.(*corev1.Pod)
	if !finished(pod) && pod.Status.Phase != corev1.PodPending && pod.DeletionTimestamp == nil {
		if err := s.chargeBudget(pod, c.DryRun); err != nil {
			return nil, err
		}
	}
	if err := checkPreconditions(pods, pod, options.Preconditions); err != nil {
		return nil, err
	}
	if !c.DryRun {
		pod = clone(pod)
		if setPodCondition(pod, corev1.PodCondition{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: "EvictionByEvictionAPI", Message: "Eviction API: evicting"}) {
			s.put(pods, pod)
		}
		s.remove(pods, pod, options.GracePeriodSeconds)
	}
	return success(http.StatusCreated), nil
}

func (s *Server) chargeBudget(pod *corev1.Pod, dryRun bool) error {
	covering := s.budgetsOf(pod)
	if len(covering) == 0 {
		return nil
	}
	if len(covering) > 1 {
		return statusError(http.StatusInternalServerError, metav1.StatusReasonUnknown, "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.")
	}
	budget := s.get(budgets, covering[0]).(*policyv1.PodDisruptionBudget)
	status := budget.Status
	if !ready(pod) {
		policy := budget.Spec.UnhealthyPodEvictionPolicy
		if (policy != nil && *policy == policyv1.AlwaysAllow) || (status.CurrentHealthy >= status.DesiredHealthy && status.DesiredHealthy > 0) {
			return nil
		}
	}
	if status.ObservedGeneration < budget.Generation {
		return budgetRefusal(10, fmt.Sprintf("The disruption budget %s is still being processed by the server.", budget.Name))
	}
	if status.DisruptionsAllowed == 0 {
		return budgetRefusal(0, fmt.Sprintf("The disruption budget %s needs %d healthy pods and has %d currently", budget.Name, status.DesiredHealthy, status.CurrentHealthy))
	}
	if dryRun {
		return nil
	}
	budget = clone(budget)
	budget.Status.DisruptionsAllowed--
	if budget.Status.DisruptedPods == nil {
		budget.Status.DisruptedPods = map[string]metav1.Time{}
	}
	budget.Status.DisruptedPods[pod.Name] = now()
	s.put(budgets, budget)
	recount := func() { s.wake(task{res: budgets, key: covering[0]}) }
	recount()
	s.after(disruptionTimeout, recount)
	return nil
}

func budgetRefusal(retryAfterSeconds int, cause string) error {
	err := apierrors.NewTooManyRequests("Cannot evict pod as it would violate the pod's disruption budget.", retryAfterSeconds)
	err.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: policyv1.DisruptionBudgetCause, Message: cause}}
	return err
}
