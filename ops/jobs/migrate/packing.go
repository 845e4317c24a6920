package migrate

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// demand is a pod that needs a place in the new pool.
type demand struct {
	pod   *model.Pod
	disks int
	zones []int // those that it may use, by their place in the pool's list
}

// space is what a new node has free.
type space struct {
	zone        int
	free        model.Amounts
	pods, disks int
}

// shortage is what keeps a pod off a node.
type shortage int

// The shortages, from the furthest from fitting.
const (
	noNode shortage = iota
	noResources
	noPodSlot
	noDiskSlot
	fits
)

func (s *space) offer(d demand) shortage {
	switch left := s.free.Minus(d.pod.Requests); {
	case !slices.Contains(d.zones, s.zone):
		return noNode
	case left.MilliCPU < 0 || left.Memory < 0 || left.GPUs < 0:
		return noResources
	case s.pods <= 0:
		return noPodSlot
	case s.disks < d.disks:
		return noDiskSlot
	}
	return fits
}

// pack gives each pod the first node that takes it, or with spread the emptiest. It returns those left over, by their place.
func pack(spaces []space, demands []demand, spread bool) map[int]shortage {
	spaces, left := slices.Clone(spaces), map[int]shortage{}
	for i, d := range demands {
		var best *space
		nearest := noNode
		for n := range spaces {
			at := &spaces[n]
			offer := at.offer(d)
			if nearest = max(nearest, offer); offer == fits && (best == nil || spread && at.pods > best.pods) {
				best = at
			}
		}
		if best == nil {
			left[i] = nearest
			continue
		}
		best.free, best.pods, best.disks = best.free.Minus(d.pod.Requests), best.pods-1, best.disks-d.disks
	}
	return left
}

// checkPacking refuses a new pool that has too little room for the pods, beside its DaemonSets.
func (p *planner) checkPacking(stranded *ops.Findings, sample *model.Node, nodes []*model.Node, demands []demand) {
	like := nodes[0]
	if more := like.Allocatable.Minus(sample.Allocatable); more.MilliCPU >= 0 && more.Memory >= 0 && more.GPUs >= 0 && like.MaxPods >= sample.MaxPods &&
		p.newSize.DataDisks >= p.oldSize.DataDisks && p.New.Count >= p.Capacity.Olds && slices.Equal(p.New.Zones, p.Old.Zones) {
		return // the pods fit as they lie now, which a heuristic might not find
	}
	empty := space{free: like.Allocatable, pods: like.MaxPods, disks: cmp.Or(p.newSize.DataDisks, math.MaxInt)}
	for _, pod := range p.report.PodsOn(sample.Name) {
		if pod.Daemon() && !pod.Finished() {
			empty.free, empty.pods = empty.free.Minus(pod.Requests), empty.pods-1
		}
	}
	empty.free.GPUs = max(empty.free.GPUs, 0)
	spaces := slices.Repeat([]space{empty}, min(p.New.Count, mostNodes))
	for i := range spaces {
		spaces[i].zone = i % len(nodes)
	}
	slices.SortStableFunc(demands, func(a, b demand) int {
		x, y := a.pod.Requests, b.pod.Requests
		return cmp.Or(len(a.zones)-len(b.zones), cmp.Compare(y.GPUs, x.GPUs), cmp.Compare(y.MilliCPU, x.MilliCPU), cmp.Compare(y.Memory, x.Memory), b.disks-a.disks)
	})
	left := pack(spaces, demands, true)
	if len(left) > 0 {
		if tight := pack(spaces, demands, false); len(tight) < len(left) {
			left = tight
		}
	}
	pool := fmt.Sprintf("%d × %s", p.New.Count, p.New.Size)
	for i, d := range demands {
		lack, unplaced := left[i]
		alone := empty
		alone.zone = d.zones[0]
		switch ref := d.pod.Ref(); {
		case !unplaced:
		case alone.offer(d) == noResources:
			stranded.Add(ref, "too little room: it requests more than a node of "+p.New.Size+" has", "choose a larger size")
		case lack == noDiskSlot:
			stranded.Add(ref, fmt.Sprintf("too few disk slots: %s take %d data disks each", pool, p.newSize.DataDisks), "choose a size that takes more, or raise --count")
		case lack == noPodSlot:
			stranded.Add(ref, fmt.Sprintf("too little room: %s run %d pods each, DaemonSets included", pool, like.MaxPods), "raise --max-pods or --count")
		default:
			stranded.Add(ref, "too little room for its requests on "+pool, "raise --count, or choose a larger size")
		}
	}
}
