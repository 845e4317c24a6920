package kubeapi

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	resourcehelper "k8s.io/component-helpers/resource"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
)

// amounts are the resources that the scheduler counts.
type amounts struct{ milliCPU, memory, gpus, pods int64 }

func amountsOf(list corev1.ResourceList) amounts {
	gpus := list["nvidia.com/gpu"]
	return amounts{list.Cpu().MilliValue(), list.Memory().Value(), gpus.Value(), list.Pods().Value()}
}

func requestsOf(pod *corev1.Pod) amounts {
	requests := amountsOf(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}))
	requests.pods = 1
	return requests
}

func (a amounts) plus(b amounts, times int64) amounts {
	return amounts{a.milliCPU + times*b.milliCPU, a.memory + times*b.memory, a.gpus + times*b.gpus, a.pods + times*b.pods}
}

// nodeLoad is what is bound to a node name. Its Node may not exist.
type nodeLoad struct {
	node              *corev1.Node
	allocatable, used amounts
	pods              sets.Set[key]
	replicas          map[types.UID]int64 // by controller
}

func (l *nodeLoad) hasRoom(wanted amounts) bool {
	free := l.allocatable.plus(l.used, -1)
	return wanted.milliCPU <= max(0, free.milliCPU) && wanted.memory <= max(0, free.memory) && wanted.gpus <= max(0, free.gpus) && wanted.pods <= free.pods
}

// placement is the scheduler's index of the cluster.
type placement struct {
	nodes   []*nodeLoad // those with a Node, oldest first
	byName  map[string]*nodeLoad
	pending sets.Set[key]
}

func (p *placement) load(node string) *nodeLoad {
	if p.byName[node] == nil {
		p.byName[node] = &nodeLoad{pods: sets.New[key](), replicas: map[types.UID]int64{}}
	}
	return p.byName[node]
}

func (p *placement) trackNode(name string, c change) {
	load := p.load(name)
	load.node, _ = c.after.(*corev1.Node)
	if load.node == nil {
		p.nodes = slices.DeleteFunc(p.nodes, func(other *nodeLoad) bool { return other == load })
		return
	}
	load.allocatable = amountsOf(load.node.Status.Allocatable)
	if c.before == nil {
		p.nodes = append(p.nodes, load)
	}
}

func (p *placement) trackPod(c change) {
	if pod, ok := c.before.(*corev1.Pod); ok {
		p.pending.Delete(keyOf(pod))
		if pod.Spec.NodeName != "" {
			p.load(pod.Spec.NodeName).pods.Delete(keyOf(pod))
			p.count(pod, -1)
		}
	}
	if pod, ok := c.after.(*corev1.Pod); ok {
		if pod.Spec.NodeName != "" {
			p.load(pod.Spec.NodeName).pods.Insert(keyOf(pod))
			p.count(pod, 1)
		} else if active(pod) {
			p.pending.Insert(keyOf(pod))
		}
	}
}

func (p *placement) count(pod *corev1.Pod, times int64) {
	if !finished(pod) {
		load := p.load(pod.Spec.NodeName)
		load.used = load.used.plus(requestsOf(pod), times)
		load.replicas[controllerUID(pod)] += times
	}
}

func controllerUID(pod *corev1.Pod) types.UID {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		return owner.UID
	}
	return ""
}

// launch stores a controller's new pod. One that is preloaded gets its node at once.
func (s *Server) launch(pod *corev1.Pod) {
	s.prepareNew(pods, pod)
	if s.startPod != nil && pod.Spec.NodeName == "" {
		pod.Spec.NodeName = s.chooseNode(pod)
	}
	if pod.Spec.NodeName != "" {
		s.assign(pod, pod.Spec.NodeName)
	}
	s.put(pods, pod)
}

func (s *Server) assign(pod *corev1.Pod, node string) {
	pod.Spec.NodeName = node
	setPodCondition(pod, corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionTrue})
	if load := s.placement.load(node); s.startPod != nil && load.node != nil && healthy(load.node) {
		s.startPod(pod)
	}
}

// schedule binds every pending pod that fits somewhere.
func (s *Server) schedule() {
	waiting := s.placement.pending.UnsortedList()
	slices.SortFunc(waiting, compareKeys)
	for _, k := range waiting {
		pod := s.get(pods, k).(*corev1.Pod)
		if node := s.chooseNode(pod); node != "" {
			pod = clone(pod)
			s.assign(pod, node)
			s.put(pods, pod)
		} else if len(pod.Status.Conditions) == 0 {
			if condition, given := s.unschedulable(pod); given {
				pod = clone(pod)
				setPodCondition(pod, condition)
				s.put(pods, pod)
			}
		}
	}
}

// chooseNode returns the best node for a pod, or "" if none will do. It
// prefers no PreferNoSchedule taint, then few replicas of the same controller,
// then few pods.
func (s *Server) chooseNode(pod *corev1.Pod) string {
	zones, bound := s.volumeZones(pod)
	if !bound || len(pod.Spec.SchedulingGates) > 0 || (pod.Spec.SchedulerName != "" && pod.Spec.SchedulerName != corev1.DefaultSchedulerName) {
		return ""
	}
	requests, affinity, owner := requestsOf(pod), nodeaffinity.GetRequiredNodeAffinity(pod), controllerUID(pod)
	var best string
	var bestScore [3]int64
	for _, load := range s.placement.nodes {
		node := load.node
		score := [3]int64{untolerated(node, pod.Spec.Tolerations, corev1.TaintEffectPreferNoSchedule), load.replicas[owner], load.used.pods}
		if best != "" && slices.Compare(score[:], bestScore[:]) >= 0 {
			continue
		}
		if selected, _ := affinity.Match(node); !selected || !load.hasRoom(requests) || !admits(node, pod) {
			continue
		}
		if !slices.ContainsFunc(zones, func(zone *nodeaffinity.NodeSelector) bool { return !zone.Match(node) }) {
			best, bestScore = node.Name, score
		}
	}
	return best
}

// volumeZones returns where the pod's volumes can attach, and whether all its claims are bound.
func (s *Server) volumeZones(pod *corev1.Pod) (zones []*nodeaffinity.NodeSelector, bound bool) {
	for _, source := range pod.Spec.Volumes {
		if source.PersistentVolumeClaim == nil {
			continue
		}
		claim, ok := s.get(claims, key{Namespace: pod.Namespace, Name: source.PersistentVolumeClaim.ClaimName}).(*corev1.PersistentVolumeClaim)
		if !ok {
			return nil, false
		}
		volume, ok := s.get(volumes, key{Name: claim.Spec.VolumeName}).(*corev1.PersistentVolume)
		if !ok {
			return nil, false
		}
		if affinity := volume.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
			zone, err := nodeaffinity.NewNodeSelector(affinity.Required)
			if err != nil {
				return nil, false
			}
			zones = append(zones, zone)
		}
	}
	return zones, true
}

// admits reports whether the node's cordon and taints let the pod on.
func admits(node *corev1.Node, pod *corev1.Pod) bool {
	tolerations := pod.Spec.Tolerations
	if node.Spec.Unschedulable && !tolerates(tolerations, &corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}) {
		return false
	}
	// In a full cluster the node lifecycle controller turns this condition into a taint.
	if !healthy(node) && !tolerates(tolerations, &corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule}) {
		return false
	}
	return untolerated(node, tolerations, corev1.TaintEffectNoSchedule)+untolerated(node, tolerations, corev1.TaintEffectNoExecute) == 0
}

func healthy(node *corev1.Node) bool {
	return !slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue
	})
}

// untolerated counts the node's taints of one effect that no toleration covers.
func untolerated(node *corev1.Node, tolerations []corev1.Toleration, effect corev1.TaintEffect) int64 {
	var count int64
	for i := range node.Spec.Taints {
		if taint := &node.Spec.Taints[i]; taint.Effect == effect && !tolerates(tolerations, taint) {
			count++
		}
	}
	return count
}

func tolerates(tolerations []corev1.Toleration, taint *corev1.Taint) bool {
	return corev1helpers.TolerationsTolerateTaint(klog.Logger{}, tolerations, taint, false)
}
