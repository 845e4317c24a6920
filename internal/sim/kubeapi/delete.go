package kubeapi

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// deleteOptions reads the options of a delete or an eviction.
func (c *call) deleteOptions() (*metav1.DeleteOptions, error) {
	options := &metav1.DeleteOptions{}
	if c.Subresource == "eviction" {
		eviction := &policyv1.Eviction{DeleteOptions: options}
		if err := c.decode(eviction); err != nil {
			return nil, err
		}
		if eviction.Name != c.Name {
			return nil, apierrors.NewBadRequest("name in URL does not match name in Eviction object")
		}
		if eviction.DeleteOptions != nil {
			options = eviction.DeleteOptions
		}
		return options, nil
	}
	if len(c.body) == 0 {
		return options, nil
	}
	return options, c.decode(options)
}

func (s *Server) delete(c *call) (runtime.Object, error) {
	options, err := c.deleteOptions()
	if err != nil {
		return nil, err
	}
	obj, err := s.find(c.res, c.key())
	if err != nil {
		return nil, err
	}
	if err := checkPreconditions(c.res, obj, options.Preconditions); err != nil || c.DryRun {
		return obj, err
	}
	if policy := options.PropagationPolicy; policy != nil && *policy != metav1.DeletePropagationBackground {
		return nil, apierrors.NewBadRequest("the simulator deletes dependents only in the background")
	}
	return s.remove(c.res, obj, options.GracePeriodSeconds), nil
}

func checkPreconditions(res *resource, obj object, wanted *metav1.Preconditions) error {
	var cause error
	switch {
	case wanted == nil:
		return nil
	case wanted.UID != nil && *wanted.UID != obj.GetUID():
		cause = fmt.Errorf("the UID in the precondition (%s) does not match the UID in record (%s). The object might have been deleted and then recreated", *wanted.UID, obj.GetUID())
	case wanted.ResourceVersion != nil && *wanted.ResourceVersion != obj.GetResourceVersion():
		cause = fmt.Errorf("the ResourceVersion in the precondition (%s) does not match the ResourceVersion in record (%s). The object might have been modified", *wanted.ResourceVersion, obj.GetResourceVersion())
	default:
		return nil
	}
	return apierrors.NewConflict(res.groupResource(), obj.GetName(), cause)
}

// remove deletes an object, or marks it as terminating while a grace period or
// a finalizer holds it. A second delete can only shorten the grace period.
func (s *Server) remove(res *resource, obj object, requestedGrace *int64) object {
	grace := gracePeriod(obj, requestedGrace)
	start := now().Time
	if deadline := obj.GetDeletionTimestamp(); deadline != nil {
		previous := *obj.GetDeletionGracePeriodSeconds()
		if grace >= previous {
			return obj
		}
		start = deadline.Add(-time.Duration(previous) * time.Second)
	}
	marked := clone(obj)
	marked.SetDeletionTimestamp(&metav1.Time{Time: start.Add(time.Duration(grace) * time.Second)})
	marked.SetDeletionGracePeriodSeconds(&grace)
	if released(marked) {
		s.erase(res, keyOf(obj))
	} else {
		s.put(res, marked)
	}
	return marked
}

// gracePeriod is zero for all but a pod that a kubelet has to stop.
func gracePeriod(obj object, requested *int64) int64 {
	pod, ok := obj.(*corev1.Pod)
	switch {
	case !ok || pod.Spec.NodeName == "" || finished(pod):
		return 0
	case requested == nil && pod.DeletionGracePeriodSeconds != nil:
		return *pod.DeletionGracePeriodSeconds
	case requested == nil:
		return *pod.Spec.TerminationGracePeriodSeconds
	case *requested < 0:
		return 1
	}
	return *requested
}

// released reports whether nothing holds a terminating object any longer.
func released(obj object) bool {
	return obj.GetDeletionTimestamp() != nil && *obj.GetDeletionGracePeriodSeconds() == 0 && len(obj.GetFinalizers()) == 0
}
