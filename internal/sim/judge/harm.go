package judge

import (
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// checkDelete is called at the instant at which a job's delete of a machine is accepted.
func (j *Judge) checkDelete(m *machine, by *Job) {
	j.checkVolumes(m, by, "deletes")
	j.checkDrained(m, by, "deletes")
}

func (j *Judge) checkDrained(m *machine, by *Job, verb string) {
	if !j.live(m) {
		return
	}
	if p := j.movable(m.Node, time.Now()); p != nil {
		j.failf(Harm, "%s %s %s under the pod %s", by, verb, m.Node, p.Name)
	}
	if n := j.nodes[m.Node]; !n.Spec.Unschedulable && earlier(n.cordonChanged) {
		j.failf(Harm, "%s %s %s while pods can still be scheduled on it", by, verb, m.Node)
	}
}

// checkReimage is called when a job hands a pool to AKS, which drains by itself but spares no volume.
// A volume that appears after that is beyond the job's reach.
func (j *Judge) checkReimage(p *pool, by *Job) {
	for _, m := range p.machines {
		if m.Outdated || by.Version != "" {
			j.checkVolumes(m, by, "has AKS reimage")
		}
	}
}

// checkVolumes passes a machine whose Node has been deleted, unless that had the VM's host name: nothing else ties volumes to it.
func (j *Judge) checkVolumes(m *machine, by *Job, verb string) {
	host := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: m.Node, Labels: map[string]string{corev1.LabelHostname: m.Node}}}
	n := j.nodes[m.Node]
	if by.LocalData || n == nil && j.pools[path.Base(m.Pool)].renamesNodes {
		return
	} else if n != nil {
		host = n.Node
	}
	for _, v := range j.volumes {
		if earlier(v.created) && v.pinnedTo(host) {
			j.failf(Harm, "%s %s %s with the volume %s, and nobody agreed to lose it", by, verb, m.Node, v.Name)
		}
	}
}

// pinnedTo reports whether the volume's affinity selects the node by its name.
func (v *volume) pinnedTo(n *corev1.Node) bool {
	if v.Spec.NodeAffinity == nil {
		return false
	}
	selector := nodeaffinity.NewLazyErrorNodeSelector(v.Spec.NodeAffinity.Required)
	renamed := n.DeepCopy()
	renamed.Name, renamed.Labels[corev1.LabelHostname] = "another", "another"
	here, _ := selector.Match(n) // A malformed selector matches nothing.
	elsewhere, _ := selector.Match(renamed)
	return here && !elsewhere
}

func (j *Judge) checkEviction(p *pod, by *Job) {
	m := j.machineOf(p.Spec.NodeName)
	if !by.EmptyDirData && m != nil && j.live(m) && slices.ContainsFunc(p.Spec.Volumes, func(v corev1.Volume) bool { return v.EmptyDir != nil }) {
		j.failf(Harm, "%s evicts %s with its emptyDir, and nobody agreed to lose it", by, p.Name)
	}
}
