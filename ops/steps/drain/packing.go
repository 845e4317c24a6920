package drain

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/fleettui/fleettui/gate"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// Packing tells whether the pods of some nodes would fit on the rest, by the rules of a plan's
// warning. It packs replicas together, so that many choices of nodes can be tried.
type Packing struct {
	// Steps counts the work done so far, for callers that bound a search.
	Steps int

	cache   ops.Cache
	volumes volumeIndex
	rooms   []room         // by name
	roomOf  map[string]int // by node
	allowed map[constraints][]int
	shapes  map[shapeKey]*shape
	podsOn  map[string][]*shape
}

// constraints is what decides on which nodes a pod may run.
type constraints struct {
	placement *model.Placement
	volumes   string // their node affinities
}

type shapeKey struct {
	constraints
	requests model.Amounts
}

// shape stands for all the pods that the scheduler would treat alike.
type shape struct {
	example *model.Pod
	order   int   // breaks ties
	rooms   []int // those that it may use
}

// NewPacking keeps the cluster watched until ctx ends. The fresh Nodes override the watch's copies.
func NewPacking(ctx context.Context, cluster ops.Cluster, plan *ops.Plan, fresh []*model.Node, volumes []*model.Volume) (*Packing, error) {
	if err := watchForPlan(ctx, cluster, plan); err != nil {
		return nil, err
	}
	p := &Packing{
		cache: cluster, volumes: indexVolumes(volumes), roomOf: map[string]int{},
		allowed: map[constraints][]int{}, shapes: map[shapeKey]*shape{}, podsOn: map[string][]*shape{},
	}
	nodes := map[string]*model.Node{}
	for _, node := range slices.Concat(cluster.CachedNodes(), fresh) {
		nodes[node.Name] = node
	}
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		if node := nodes[name]; node.Ready() && !node.Unschedulable {
			p.roomOf[name], p.rooms = len(p.rooms), append(p.rooms, roomOn(node, cluster.CachedLoad(name)))
		}
	}
	return p, nil
}

// Empty reports whether a drain would find no running pod to stop on the node.
func (p *Packing) Empty(node *model.Node) bool {
	return !slices.ContainsFunc(p.cache.CachedPodsOn(node.Name), stops)
}

func stops(pod *model.Pod) bool {
	return gate.Consent{}.Moves(pod) && !pod.Finished() && !pod.Terminating()
}

// Unplaced is a pod that would have nowhere to run without those nodes, or nil. The
// pods of a node that is not Ready do not count: keeping it would not keep them running.
func (p *Packing) Unplaced(going []*model.Node) *model.Pod {
	rooms, counts := slices.Clone(p.rooms), map[*shape]int{}
	p.Steps += len(rooms)
	for _, node := range going {
		if at, open := p.roomOf[node.Name]; open {
			rooms[at].pods = 0
		}
		if node.Ready() {
			for _, s := range memo(p.podsOn, node.Name, p.shapesOn) {
				counts[s]++
				p.Steps++
			}
		}
	}
	for _, s := range slices.SortedFunc(maps.Keys(counts), func(a, b *shape) int {
		return cmp.Or(largestFirst(a.example, b.example), a.order-b.order)
	}) {
		left := counts[s]
		for i := 0; i < len(s.rooms) && left > 0; i++ {
			p.Steps++
			for at := &rooms[s.rooms[i]]; left > 0 && at.holds(s.example.Requests); left-- {
				at.take(s.example.Requests)
			}
		}
		if left > 0 {
			return p.podLike(s, going)
		}
	}
	return nil
}

// podLike prefers a pod of the going nodes to the example, which may run elsewhere.
func (p *Packing) podLike(s *shape, going []*model.Node) *model.Pod {
	for _, node := range going {
		if at := slices.Index(p.podsOn[node.Name], s); at >= 0 {
			if pods := p.moving(node.Name); at < len(pods) {
				return pods[at]
			}
		}
	}
	return s.example
}

func (p *Packing) moving(node string) []*model.Pod {
	return slices.DeleteFunc(p.cache.CachedPodsOn(node), func(pod *model.Pod) bool { return !stops(pod) || pod.Owner == nil })
}

func (p *Packing) shapesOn(node string) []*shape {
	var shapes []*shape
	for _, pod := range p.moving(node) {
		volumes, key := p.volumes.of(pod), shapeKey{constraints{placement: pod.Placement}, pod.Requests}
		for _, volume := range volumes {
			key.volumes += fmt.Sprintf("%#v", volume.AnyOf)
		}
		shapes = append(shapes, memo(p.shapes, key, func(shapeKey) *shape {
			return &shape{example: pod, order: len(p.shapes), rooms: memo(p.allowed, key.constraints, func(constraints) (rooms []int) {
				for i, at := range p.rooms {
					if pod.Placement.Allows(at.node) && reaches(at.node, volumes) {
						rooms = append(rooms, i)
					}
				}
				return rooms
			})}
		}))
	}
	return shapes
}
