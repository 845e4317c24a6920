package drain

import (
	"fmt"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

var cordonTaint = model.Taint{Key: "node.kubernetes.io/unschedulable", Effect: model.NoSchedule}

// moves reports whether the drain stops the pod and a controller starts it elsewhere.
func (v *PodVerdict) moves() bool {
	return v.Verdict != Leave && v.Pod.Owner != nil && !v.Pod.Finished() && !v.Pod.Terminating()
}

// warn adds what may surprise the user and stops nothing.
func (r *Report) warn(plan *ops.Plan) {
	for _, node := range r.nodes {
		if why := whyDead(node, time.Now()); why != "" {
			plan.Warn(node.Name, fmt.Sprintf("%s, so the drain waits only %s and may not confirm that its pods stop", why, deadWaitOf(node)), "")
		}
	}
	r.warnOfProtections(plan)
	r.warnOfLastReplicas(plan)
	if pods := r.pods(func(v *PodVerdict) bool { return v.moves() && v.Pod.Placement.Tolerates(cordonTaint) }); len(pods) > 0 {
		plan.Warn(Some(pods), "tolerates the cordon, so it may land straight back", "narrow its tolerations, or leave it out with --pod-selector")
	}
	if pods := r.pods(func(v *PodVerdict) bool {
		return v.Verdict != Leave && len(v.Pod.HeldBy(time.Now())) > 0
	}); len(pods) > 0 {
		plan.Warn(Some(pods), "is terminating but held by a finalizer, and the drain waits until it is gone", "check the controller that owns the finalizer")
	}
}

// warnOfProtections makes one finding of all the Nodes, or all the pods, that are marked alike.
func (r *Report) warnOfProtections(plan *ops.Plan) {
	var marked ops.Findings
	for _, node := range r.nodes {
		for _, by := range node.ProtectedBy() {
			marked.Add(node.Name, "the Node has "+by.String(), "ask whoever set that; it does not stop a drain")
		}
	}
	now := time.Now()
	for _, v := range r.all {
		for _, by := range v.Pod.ProtectedBy(now) {
			if v.Verdict != Leave {
				marked.Add(v.Pod.Ref(), "has "+by.String(), "ask its owner; that does not stop an eviction")
			}
		}
	}
	marked.Report(plan.Warn, mostNames)
}

func (r *Report) warnOfLastReplicas(plan *ops.Plan) {
	serves := func(v *PodVerdict) bool { return v.moves() && v.Pod.Owner.Kind != "Job" }
	var pods []*model.Pod
	for _, v := range r.all {
		if serves(v) {
			pods = append(pods, v.Pod)
		}
	}
	replicated, nodeOf := r.others.replicated(pods), map[string]map[string]string{}
	for _, node := range r.nodes {
		var workloads []string
		for _, v := range r.verdicts[node.Name] {
			if !serves(v) || replicated[v.Pod.Owner.UID] || memo(nodeOf, v.Pod.Namespace, r.soleNodes)[v.Pod.Owner.UID] != node.Name {
				continue
			}
			workloads = model.AppendNew(workloads, workloadOf(v.Pod).String())
		}
		if len(workloads) > 0 {
			plan.Warn(node.Name, "holds every replica of "+Some(workloads), "add a replica on another node first to keep it serving")
		}
	}
}

// soleNodes gives, by owner, the one node that runs its pods, or "" if several do.
func (r *Report) soleNodes(namespace string) map[string]string {
	nodeOf := map[string]string{}
	for _, pod := range r.judge.podsIn(namespace) {
		if !isReplica(pod) {
			continue
		}
		if node, seen := nodeOf[pod.Owner.UID]; !seen {
			nodeOf[pod.Owner.UID] = pod.Node
		} else if node != pod.Node {
			nodeOf[pod.Owner.UID] = ""
		}
	}
	return nodeOf
}

func isReplica(pod *model.Pod) bool {
	return pod.Owner != nil && pod.Node != "" && !pod.Finished() && !pod.Terminating()
}
