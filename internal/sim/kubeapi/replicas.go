package kubeapi

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/rand"
)

// newPod makes a pod from a workload's template.
func newPod(res *resource, owner object, template *corev1.PodTemplateSpec) *corev1.Pod {
	template = template.DeepCopy()
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			GenerateName:    owner.GetName() + "-",
			Namespace:       owner.GetNamespace(),
			Labels:          template.Labels,
			Annotations:     template.Annotations,
			Finalizers:      template.Finalizers,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, res.gvk())},
		},
		Spec: template.Spec,
	}
}

func countReady(candidates []*corev1.Pod) int32 {
	var count int32
	for _, pod := range candidates {
		if active(pod) && ready(pod) {
			count++
		}
	}
	return count
}

// putStatus stores obj with a new status, if that is a change.
func putStatus[T object, S any](s *Server, res *resource, obj T, statusOf func(T) *S, status S) {
	if !equality.Semantic.DeepEqual(statusOf(obj), &status) {
		obj = clone(obj)
		*statusOf(obj) = status
		s.put(res, obj)
	}
}

// syncDeployment keeps a ReplicaSet for the current template. After a change
// of template, an old replica goes for each new one that becomes ready.
func (s *Server) syncDeployment(d *appsv1.Deployment) {
	hash := templateHash(&d.Spec.Template)
	name := d.Name + "-" + hash
	if s.get(replicaSets, key{Namespace: d.Namespace, Name: name}) == nil {
		s.insert(replicaSets, newReplicaSet(d, name, hash))
	}
	current := s.get(replicaSets, key{Namespace: d.Namespace, Name: name}).(*appsv1.ReplicaSet)
	stillNeeded := max(0, *d.Spec.Replicas-current.Status.ReadyReplicas)
	status := appsv1.DeploymentStatus{ObservedGeneration: d.Generation, UpdatedReplicas: current.Status.Replicas}
	for _, set := range owned[*appsv1.ReplicaSet](s, d) {
		wanted := *d.Spec.Replicas
		if set.Name != name {
			wanted = min(*set.Spec.Replicas, stillNeeded)
			stillNeeded -= wanted
		}
		if wanted != *set.Spec.Replicas {
			set = clone(set)
			set.Spec.Replicas = &wanted
			set.Generation++
			s.put(replicaSets, set)
		}
		status.Replicas += set.Status.Replicas
		status.ReadyReplicas += set.Status.ReadyReplicas
	}
	status.AvailableReplicas = status.ReadyReplicas
	status.UnavailableReplicas = max(0, *d.Spec.Replicas-status.ReadyReplicas)
	putStatus(s, deployments, d, func(d *appsv1.Deployment) *appsv1.DeploymentStatus { return &d.Status }, status)
}

func templateHash(template *corev1.PodTemplateSpec) string {
	// The generated encoder is deterministic, and has no way to fail.
	encoded, _ := template.Marshal()
	sum := fnv.New32a()
	_, _ = sum.Write(encoded)
	return rand.SafeEncodeString(fmt.Sprint(sum.Sum32()))
}

func newReplicaSet(d *appsv1.Deployment, name, hash string) *appsv1.ReplicaSet {
	spec := d.Spec.DeepCopy()
	hashLabel := labels.Set{appsv1.DefaultDeploymentUniqueLabelKey: hash}
	spec.Template.Labels = labels.Merge(spec.Template.Labels, hashLabel)
	if spec.Selector != nil {
		spec.Selector.MatchLabels = labels.Merge(spec.Selector.MatchLabels, hashLabel)
	}
	return &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{
			Name:            name,
			Namespace:       d.Namespace,
			Labels:          spec.Template.Labels,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(d, deployments.gvk())},
		},
		Spec: appsv1.ReplicaSetSpec{Replicas: spec.Replicas, Selector: spec.Selector, Template: spec.Template},
	}
}

func (s *Server) syncReplicaSet(set *appsv1.ReplicaSet) {
	replicas := slices.DeleteFunc(owned[*corev1.Pod](s, set), func(pod *corev1.Pod) bool { return !active(pod) })
	wanted := max(0, int(*set.Spec.Replicas))
	for len(replicas) < wanted {
		pod := newPod(replicaSets, set, &set.Spec.Template)
		s.launch(pod)
		replicas = append(replicas, pod)
	}
	if len(replicas) > wanted {
		slices.SortStableFunc(replicas, func(a, b *corev1.Pod) int { return cmp.Compare(usefulness(b), usefulness(a)) })
		for _, surplus := range replicas[wanted:] {
			s.remove(pods, surplus, nil)
		}
		replicas = replicas[:wanted]
	}
	readyCount := countReady(replicas)
	putStatus(s, replicaSets, set, func(set *appsv1.ReplicaSet) *appsv1.ReplicaSetStatus { return &set.Status }, appsv1.ReplicaSetStatus{
		ObservedGeneration:   set.Generation,
		Replicas:             int32(wanted),
		FullyLabeledReplicas: int32(wanted),
		ReadyReplicas:        readyCount,
		AvailableReplicas:    readyCount,
	})
}

// usefulness ranks pods for a scale-down, which takes the lowest first.
func usefulness(pod *corev1.Pod) int {
	switch {
	case pod.Spec.NodeName == "":
		return 0
	case !ready(pod):
		return 1
	}
	return 2
}

// syncStatefulSet recreates a pod under its name once the old one is gone.
func (s *Server) syncStatefulSet(set *appsv1.StatefulSet) {
	ordered := set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
	wanted := make([]string, max(0, *set.Spec.Replicas))
	for ordinal := range wanted {
		wanted[ordinal] = set.Name + "-" + strconv.Itoa(ordinal)
	}
	for _, name := range wanted {
		pod, exists := s.get(pods, key{Namespace: set.Namespace, Name: name}).(*corev1.Pod)
		if !exists {
			pod = s.newStatefulPod(set, name)
			s.launch(pod)
		} else if finished(pod) {
			s.remove(pods, pod, nil)
		}
		if ordered && (!active(pod) || !ready(pod)) {
			break
		}
	}
	replicas := owned[*corev1.Pod](s, set)
	for _, pod := range replicas {
		if !slices.Contains(wanted, pod.Name) {
			s.remove(pods, pod, nil)
		}
	}
	count, readyCount := int32(len(replicas)), countReady(replicas)
	putStatus(s, statefulSets, set, func(set *appsv1.StatefulSet) *appsv1.StatefulSetStatus { return &set.Status }, appsv1.StatefulSetStatus{
		ObservedGeneration: set.Generation,
		Replicas:           count,
		CurrentReplicas:    count,
		UpdatedReplicas:    count,
		ReadyReplicas:      readyCount,
		AvailableReplicas:  readyCount,
	})
}

// newStatefulPod makes the pod of that name, and any claims that it lacks.
func (s *Server) newStatefulPod(set *appsv1.StatefulSet, name string) *corev1.Pod {
	pod := newPod(statefulSets, set, &set.Spec.Template)
	pod.Name = name
	pod.Labels = labels.Merge(pod.Labels, labels.Set{appsv1.StatefulSetPodNameLabel: name})
	for _, template := range set.Spec.VolumeClaimTemplates {
		claim := template.DeepCopy()
		claim.Name, claim.Namespace = template.Name+"-"+name, set.Namespace
		if s.get(claims, keyOf(claim)) == nil {
			s.insert(claims, claim)
		}
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{
			Name:         template.Name,
			VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}},
		})
	}
	return pod
}
