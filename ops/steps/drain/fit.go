package drain

import (
	"cmp"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// room is what a node that stays has free.
type room struct {
	node *model.Node
	free model.Amounts
	pods int
}

func (r *room) holds(want model.Amounts) bool {
	return r.pods > 0 && want.MilliCPU <= max(r.free.MilliCPU, 0) && want.Memory <= max(r.free.Memory, 0) && want.GPUs <= max(r.free.GPUs, 0)
}

func (r *room) take(want model.Amounts) { r.free, r.pods = r.free.Minus(want), r.pods-1 }

func roomOn(node *model.Node, load model.Load) room {
	return room{node, node.Allocatable.Minus(load.Requests), node.MaxPods - load.Pods}
}

func largestFirst(a, b *model.Pod) int {
	x, y := a.Requests, b.Requests
	return cmp.Or(cmp.Compare(y.GPUs, x.GPUs), cmp.Compare(y.MilliCPU, x.MilliCPU), cmp.Compare(y.Memory, x.Memory))
}

// reaches reports whether the volumes can all be used on the node.
func reaches(node *model.Node, volumes []*model.Volume) bool {
	return !slices.ContainsFunc(volumes, func(v *model.Volume) bool { return !model.MatchesAny(v.AnyOf, node.Labels) })
}

func (r *Report) warnOfFit(plan *ops.Plan) {
	var unplaced ops.Findings
	for _, m := range r.misfits {
		unplaced.Add(m.pod, "will not fit on the other nodes: "+m.why, "add a machine that suits first, unless an autoscaler will")
	}
	unplaced.Report(plan.Warn, mostNames)
}

// misfit is a pod that no other node takes.
type misfit struct{ pod, node, why string }

// pack places the pods on the other nodes, largest first. It knows nothing
// of pod affinity or spread constraints, so silence is no promise.
func (r *Report) pack() (misfits []misfit) {
	var nodes, closed []*model.Node
	for _, node := range r.judge.cache.CachedNodes() {
		switch {
		case slices.ContainsFunc(r.nodes, func(n *model.Node) bool { return n.Name == node.Name }):
		case node.Ready() && !node.Unschedulable:
			nodes = append(nodes, node)
		default:
			closed = append(closed, node)
		}
	}
	rooms := make([]*room, len(nodes))
	moving := slices.DeleteFunc(slices.Clone(r.all), func(v *PodVerdict) bool { return !v.moves() })
	slices.SortStableFunc(moving, func(a, b *PodVerdict) int { return largestFirst(a.Pod, b.Pod) })
	for _, v := range moving {
		if why := r.place(v.Pod, nodes, closed, rooms); why != "" {
			misfits = append(misfits, misfit{v.Pod.Ref(), v.Pod.Node, why})
		}
	}
	return misfits
}

// place takes room for the pod, or names the first test that no node passes. It fills in
// the room of a node only when the pod could go there, so a plan stops reading once all have a place.
// The closed nodes are those that are cordoned or not Ready.
func (r *Report) place(pod *model.Pod, nodes, closed []*model.Node, rooms []*room) string {
	volumes := r.volumes.of(pod)
	selects := func(node *model.Node) bool {
		return pod.Placement == nil || model.MatchesAny(pod.Placement.AnyOf, node.Labels)
	}
	suits := func(node *model.Node) bool { return selects(node) && reaches(node, volumes) }
	tests := []struct {
		passes  func(at int) bool
		failure string
	}{
		{func(at int) bool { return selects(nodes[at]) }, "none matches its node selector or affinity"},
		{func(at int) bool { return pod.Placement.Allows(nodes[at]) }, "those it selects have taints that it does not tolerate"},
		{func(at int) bool { return reaches(nodes[at], volumes) }, "none is in the zone of its volume"},
		{func(at int) bool {
			if empty := roomOn(nodes[at], model.Load{}); rooms[at] == nil && empty.holds(pod.Requests) {
				rooms[at] = new(roomOn(nodes[at], r.others.loadOf(nodes[at:])))
			}
			return rooms[at] != nil && rooms[at].holds(pod.Requests)
		}, "none has room for its requests"},
	}
	furthest := -1
	for at := range nodes {
		passed := 0
		for passed < len(tests) && tests[passed].passes(at) {
			passed++
		}
		if passed == len(tests) {
			rooms[at].take(pod.Requests)
			return ""
		}
		furthest = max(furthest, passed)
	}
	switch {
	case furthest < 0:
		return "none is Ready and uncordoned"
	case !slices.ContainsFunc(nodes, suits) && slices.ContainsFunc(closed, suits):
		return "those that it can run on are cordoned or not Ready"
	}
	return tests[furthest].failure
}
