package judge

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const (
	markPrefix = "fleettui.io/"
	shield     = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	// aksShieldReason comes with the shields that AKS sets, and leaves behind when it is aborted.
	aksShieldReason = "kubernetes.azure.com/azure-cluster-autoscaler-scale-down-disabled-reason"
)

// CheckClean looks for what jobs have left behind. Call it once all have ended.
func (j *Judge) CheckClean() {
	unattached := j.unattached()
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, n := range j.nodes {
		if mark := n.mark(); mark != "" {
			j.failf(Cleanup, "%s is left with %s", n.Name, mark)
		}
	}
	for _, p := range j.pools {
		if p.copyOf != nil {
			continue
		}
		if _, most := p.limits(); p.count > most {
			j.failf(Cleanup, "%s is left with %d machines, and nobody asked for more than %d", p.name, p.count, most)
		}
	}
	// Nothing can take back what a job was making when its journal was deleted.
	if slices.ContainsFunc(j.jobs, func(job *Job) bool { return !job.lost.IsZero() }) {
		return
	}
	for _, p := range j.pools {
		if p.copyOf != nil && p.exists && p.copyOf.exists && !p.needed {
			j.failf(Cleanup, "%s is left beside %s", p.name, p.copyOf.name)
		}
	}
	for _, id := range unattached {
		if !j.strays[id] {
			j.failf(Cleanup, "%s has leaked", id)
		}
	}
	for name, exists := range j.tokens {
		if exists {
			j.failf(Cleanup, "the Secret %s has leaked", name)
		}
	}
}

// mark describes something that a job has put on the Node and should have taken off, or is empty.
func (n *node) mark() string {
	// A job that lost its journal cannot say whether it had finished.
	kept := n.Spec.Unschedulable && (n.keptFor != "" || n.cordonBy == nil || n.cordonBy.Cordons && !n.cordonBy.lost.IsZero())
	if n.Spec.Unschedulable && !kept {
		return "the cordon of " + n.cordonBy.name
	}
	for key, value := range n.Annotations {
		name, ours := strings.CutPrefix(key, markPrefix)
		// The note of a cordon for good stays with it, and outlives it if a person uncordons with kubectl.
		if ours && name != "applied" && (!strings.HasPrefix(name, "cordon") || !n.everKept) || key == shield && n.Annotations[aksShieldReason] == "" {
			return "the annotation " + key + "=" + value
		}
	}
	if at := slices.IndexFunc(n.Spec.Taints, func(t corev1.Taint) bool { return strings.HasPrefix(t.Key, markPrefix) }); at >= 0 {
		return "the taint " + n.Spec.Taints[at].Key
	}
	return ""
}
