package kubeapi

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// podQuarantine is how long the pods of a deleted Node are kept, in case it comes back.
const podQuarantine = 40 * time.Second

// task asks an object's controller to look at it. The zero task runs the scheduler.
type task struct {
	res  *resource
	key  key
	node string // limits a DaemonSet's task to one node
}

var controllerKinds = map[string]*resource{
	deployments.kind:  deployments,
	replicaSets.kind:  replicaSets,
	statefulSets.kind: statefulSets,
	daemonSets.kind:   daemonSets,
}

func (s *Server) wake(t task) {
	if !s.queued.Has(t) {
		s.queued.Insert(t)
		s.queue = append(s.queue, t)
	}
}

// settle runs the controllers until none has anything left to do.
func (s *Server) settle() {
	for len(s.queue) > 0 {
		t := s.queue[0]
		s.queue = s.queue[1:]
		s.queued.Delete(t)
		if t.res == nil {
			s.schedule()
			continue
		}
		switch obj := s.get(t.res, t.key).(type) {
		case *appsv1.Deployment:
			s.syncDeployment(obj)
		case *appsv1.ReplicaSet:
			s.syncReplicaSet(obj)
		case *appsv1.StatefulSet:
			s.syncStatefulSet(obj)
		case *appsv1.DaemonSet:
			s.syncDaemonSet(obj, t.node)
		case *policyv1.PodDisruptionBudget:
			s.syncBudget(obj)
		}
	}
}

// react keeps the indexes up to date and wakes the controllers that a change concerns.
func (s *Server) react(res *resource, c change) {
	obj := c.after
	if obj == nil {
		obj = c.before
		s.collectGarbage(res, obj)
	}
	respecified := c.before == nil || c.after == nil || c.before.GetGeneration() != c.after.GetGeneration()

	switch res {
	case pods:
		s.placement.trackPod(c)
		s.wake(task{})
		for _, version := range []object{c.before, c.after} {
			if pod, ok := version.(*corev1.Pod); ok {
				s.wakeOwner(pod, pod.Spec.NodeName)
				for _, budget := range s.budgetsOf(pod) {
					s.wake(task{res: budgets, key: budget})
				}
			}
		}
	case nodes:
		s.placement.trackNode(obj.GetName(), c)
		s.wake(task{})
		for _, set := range s.list(daemonSets, everything) {
			s.wake(task{daemonSets, keyOf(set), obj.GetName()})
		}
	case claims, volumes:
		s.wake(task{})
	case budgets:
		if respecified {
			s.indexBudget(keyOf(obj))
			s.wake(task{res: budgets, key: keyOf(obj)})
		}
	case deployments, replicaSets, statefulSets, daemonSets:
		s.wakeOwner(obj, "")
		if respecified {
			s.wake(task{res: res, key: keyOf(obj)})
		}
	}
}

func (s *Server) wakeOwner(obj object, node string) {
	if res, owner := s.controllerOf(obj); owner != nil {
		if res != daemonSets {
			node = ""
		}
		s.wake(task{res, keyOf(owner), node})
	}
}

// controllerOf returns the workload that controls obj, or nil.
func (s *Server) controllerOf(obj object) (*resource, object) {
	reference := metav1.GetControllerOfNoCopy(obj)
	if reference == nil || controllerKinds[reference.Kind] == nil {
		return nil, nil
	}
	res := controllerKinds[reference.Kind]
	owner := s.get(res, key{Namespace: obj.GetNamespace(), Name: reference.Name})
	if owner == nil || owner.GetUID() != reference.UID {
		return nil, nil
	}
	return res, owner
}

// collectGarbage deletes what a deleted object leaves behind.
func (s *Server) collectGarbage(res *resource, gone object) {
	for _, r := range s.dependentsOf(gone) {
		if dependent := s.get(r.res, r.key); dependent != nil {
			s.remove(r.res, dependent, nil)
		}
	}
	if res == nodes {
		s.after(podQuarantine, func() { s.collectPods(gone.GetName()) })
	}
}

// collectPods deletes the pods of a Node that is gone, with no kubelet to confirm it.
func (s *Server) collectPods(node string) {
	if s.get(nodes, key{Name: node}) != nil {
		return
	}
	for _, pod := range s.podsOn(node) {
		if !finished(pod) {
			pod = clone(pod)
			pod.Status.Phase = corev1.PodFailed
			s.put(pods, pod)
		}
		s.remove(pods, pod, nil)
	}
}

// podsOn returns the pods bound to a node, in name order.
func (s *Server) podsOn(node string) []*corev1.Pod {
	load := s.placement.byName[node]
	if load == nil {
		return nil
	}
	keys := load.pods.UnsortedList()
	slices.SortFunc(keys, compareKeys)
	found := make([]*corev1.Pod, len(keys))
	for i, k := range keys {
		found[i] = s.get(pods, k).(*corev1.Pod)
	}
	return found
}
