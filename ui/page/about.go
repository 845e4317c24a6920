package page

import (
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/pending"
	"github.com/fleettui/fleettui/ops/workload"
)

// PodRef names a pod in its row's cluster. Node is "" until it has one.
type PodRef struct{ Namespace, Name, Node string }

// Pod is the pod that a row stands for. That of a pending workload is its oldest.
func (s Subject) Pod() (PodRef, bool) {
	switch v := s.Value.(type) {
	case *workload.NodePod:
		return PodRef{v.Namespace, v.Name, v.Node}, true
	case *workload.Pod:
		return PodRef{v.Namespace, v.Name, v.Node}, true
	case *pending.Group:
		if len(v.Pods) > 0 {
			return PodRef{Namespace: v.Namespace, Name: v.Pods[0]}, true
		}
	}
	return PodRef{}, false
}

// OneMachine is the machine of a row, or of a problem that only one has, as the fleet now shows it. It is nil for any other row.
func (s Subject) OneMachine(f *Fleet) *model.Machine {
	m := s.Machine
	if m == nil && s.Problem != nil && s.Problem.Subnet == "" && len(s.Problem.Machines) == 1 {
		m = s.Problem.Machines[0]
	}
	if m != nil {
		if now := f.Machine(m.Cluster, m.Key); now != nil {
			return now
		}
	}
	return m
}

// Node names the Node that a row is or runs on, or is "".
func (s Subject) Node(f *Fleet) string {
	if m := s.OneMachine(f); m != nil && m.Node != nil {
		return m.Name
	}
	if s.Orphan != nil && s.Orphan.Kind == model.OrphanNode {
		return s.Orphan.Name
	}
	pod, _ := s.Pod()
	return pod.Node
}

// ClusterRef is the row's cluster. Of one that has left the fleet it has only the name.
func (s Subject) ClusterRef(f *Fleet) model.ClusterRef {
	if cluster := f.Cluster(s.Cluster); cluster != nil {
		return cluster.ClusterRef
	}
	return model.ClusterRef{Name: s.Cluster}
}
