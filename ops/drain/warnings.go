package drain

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

const annotationDoNotDisrupt = "karpenter.sh/do-not-disrupt"

var cordonTaint = model.Taint{Key: "node.kubernetes.io/unschedulable", Effect: model.NoSchedule}

// moves reports whether the drain stops the pod and a controller starts it elsewhere.
func (v *PodVerdict) moves() bool {
	return v.Verdict != Leave && v.Pod.Owner != nil && !v.Pod.Finished() && !v.Pod.Terminating()
}

// warn adds what may surprise the user and stops nothing.
func (r *Report) warn(plan *ops.Plan) {
	for _, node := range r.nodes {
		if why := whyDead(node, time.Now()); why != "" {
			plan.Warn(node.Name, fmt.Sprintf("%s, so the drain waits only %s and may not confirm that its pods stop", why, model.Short(deadWait)), "")
		}
		if node.Annotations[annotationDoNotDisrupt] == "true" {
			plan.Warn(node.Name, "the Node is marked "+annotationDoNotDisrupt, "ask whoever marked it; the mark does not stop a drain")
		}
	}
	r.warnOfLastReplicas(plan)
	for _, rule := range []struct {
		match           func(*PodVerdict) bool
		problem, remedy string
	}{
		{
			func(v *PodVerdict) bool { return v.moves() && v.Pod.Placement.Tolerates(cordonTaint) },
			"tolerates the cordon, so it may land straight back", "narrow its tolerations, or leave it out with --pod-selector",
		}, {
			func(v *PodVerdict) bool { return v.Pod.DoNotDisrupt && !v.Pod.Finished() },
			"is marked " + annotationDoNotDisrupt, "ask its owner; the mark does not stop an eviction",
		}, {
			func(v *PodVerdict) bool { return v.Pod.NotSafe && !v.Pod.Finished() },
			`is marked cluster-autoscaler.kubernetes.io/safe-to-evict: "false"`, "ask its owner; the mark does not stop an eviction",
		}, {
			func(v *PodVerdict) bool { return v.Pod.Terminating() && len(v.Pod.Finalizers) > 0 },
			"is terminating but held by a finalizer, and the drain waits until it is gone", "check the controller that owns the finalizer",
		},
	} {
		if pods := r.pods(func(v *PodVerdict) bool { return v.Verdict != Leave && rule.match(v) }); len(pods) > 0 {
			plan.Warn(Some(pods), rule.problem, rule.remedy)
		}
	}
}

func (r *Report) warnOfLastReplicas(plan *ops.Plan) {
	homes := map[string]map[string]string{}
	for _, node := range r.nodes {
		var workloads []string
		for _, v := range r.verdicts[node.Name] {
			if !v.moves() || v.Pod.Owner.Kind == "Job" || memo(homes, v.Pod.Namespace, r.soleHomes)[v.Pod.Owner.UID] != node.Name {
				continue
			}
			if name := workloadOf(v.Pod).String(); !slices.Contains(workloads, name) {
				workloads = append(workloads, name)
			}
		}
		if len(workloads) > 0 {
			plan.Warn(node.Name, "holds every replica of "+Some(workloads), "add a replica on another node first to keep it serving")
		}
	}
}

// soleHomes gives, by owner, the one node that runs its pods, or "" if several do.
func (r *Report) soleHomes(namespace string) map[string]string {
	homes := map[string]string{}
	for _, pod := range r.judge.podsIn(namespace) {
		if pod.Owner == nil || pod.Node == "" || pod.Finished() || pod.Terminating() {
			continue
		}
		if home, seen := homes[pod.Owner.UID]; !seen {
			homes[pod.Owner.UID] = pod.Node
		} else if home != pod.Node {
			homes[pod.Owner.UID] = ""
		}
	}
	return homes
}

// room is what a node that stays has free.
type room struct {
	node *model.Node
	free model.Amounts
	pods int
}

func (r *room) holds(want model.Amounts) bool {
	return r.pods > 0 && want.MilliCPU <= max(r.free.MilliCPU, 0) && want.Memory <= max(r.free.Memory, 0) && want.GPUs <= max(r.free.GPUs, 0)
}

// warnOfFit packs the pods onto the other nodes, largest first. It knows nothing
// of pod affinity or spread constraints, so silence is no promise.
func (r *Report) warnOfFit(plan *ops.Plan) {
	var rooms []*room
	for _, node := range r.judge.cache.CachedNodes() {
		going := slices.ContainsFunc(r.nodes, func(n *model.Node) bool { return n.Name == node.Name })
		if !going && node.Ready() && !node.Unschedulable {
			load := r.judge.cache.CachedLoad(node.Name)
			rooms = append(rooms, &room{node, node.Allocatable.Minus(load.Requests), node.MaxPods - load.Pods})
		}
	}
	slices.SortFunc(rooms, func(a, b *room) int { return cmp.Compare(a.node.Name, b.node.Name) })
	moving := slices.DeleteFunc(slices.Clone(r.all), func(v *PodVerdict) bool { return !v.moves() })
	slices.SortStableFunc(moving, func(a, b *PodVerdict) int {
		x, y := a.Pod.Requests, b.Pod.Requests
		return cmp.Or(cmp.Compare(y.GPUs, x.GPUs), cmp.Compare(y.MilliCPU, x.MilliCPU), cmp.Compare(y.Memory, x.Memory))
	})
	var reasons []string
	homeless := map[string][]string{}
	for _, v := range moving {
		if why := r.place(v.Pod, rooms); why != "" {
			if homeless[why] == nil {
				reasons = append(reasons, why)
			}
			homeless[why] = append(homeless[why], v.Pod.Ref())
		}
	}
	for _, why := range reasons {
		plan.Warn(Some(homeless[why]), "will not fit on the other nodes: "+why, "add a machine that suits first, unless an autoscaler will")
	}
}

// place takes room for the pod, or names the first test that no node passes.
func (r *Report) place(pod *model.Pod, rooms []*room) string {
	volumes := r.volumes.of(pod)
	tests := []struct {
		passes  func(*room) bool
		failure string
	}{
		{func(at *room) bool {
			return pod.Placement == nil || model.MatchesAny(pod.Placement.AnyOf, at.node.Labels)
		}, "none matches its node selector or affinity"},
		{func(at *room) bool { return pod.Placement.Allows(at.node) }, "those it selects have taints that it does not tolerate"},
		{func(at *room) bool {
			return !slices.ContainsFunc(volumes, func(v *model.Volume) bool { return !model.MatchesAny(v.AnyOf, at.node.Labels) })
		}, "none is in the zone of its volume"},
		{func(at *room) bool { return at.holds(pod.Requests) }, "none has room for its requests"},
	}
	furthest := -1
	for _, at := range rooms {
		passed := 0
		for passed < len(tests) && tests[passed].passes(at) {
			passed++
		}
		if passed == len(tests) {
			at.free, at.pods = at.free.Minus(pod.Requests), at.pods-1
			return ""
		}
		furthest = max(furthest, passed)
	}
	if furthest < 0 {
		return "none is Ready and uncordoned"
	}
	return tests[furthest].failure
}
