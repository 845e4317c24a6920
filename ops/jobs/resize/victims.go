package resize

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/fleettui/fleettui/model"
)

// The Node annotations that steer a scale-in.
const (
	annotationDeleteFirst    = "fleettui.io/delete-first"
	annotationDeleteFirstAPI = "cluster.x-k8s.io/delete-machine"
	// annotationPriority is a whole number, 0 by default. Lower goes first.
	annotationPriority = "fleettui.io/priority"
)

// leavingTaints are those by which the autoscaler and Karpenter pick a node for removal.
var leavingTaints = []string{"ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler", "karpenter.sh/disrupted", "karpenter.sh/disruption"}

// deletePolicy orders the machines that nothing else tells apart.
type deletePolicy string

const (
	policyOldest deletePolicy = "oldest"
	policyNewest deletePolicy = "newest"
	policyRandom deletePolicy = "random"
)

// The ranks below each list what goes first, first.

// asked is what someone has asked for a machine. A scale-in never overrides it to make pods fit.
type asked int

const (
	askedToGo asked = iota
	notAsked
	askedToStay
)

// preparation is how far someone has prepared a node for removal.
type preparation int

const (
	annotated preparation = iota
	tainted
	cordonedEmpty
	cordoned
	unprepared
)

type condition int

const (
	failed condition = iota
	unready
	outdated
	healthy
	holdsData
)

// evidence is what is known of a machine beyond its own fields.
type evidence struct {
	empty       bool
	pinned      bool // a PersistentVolume's data is on it
	protections []string
}

type victim struct {
	evidence
	machine     *model.Machine
	asked       asked
	preparation preparation
	priority    int
	condition   condition
	serving     bool
	zone        int
	why         string
}

func judge(machine *model.Machine, known evidence, policy deletePolicy) *victim {
	v := &victim{
		evidence: known, machine: machine, asked: notAsked, preparation: unprepared, condition: healthy,
		serving: serves(machine.Node), why: fmt.Sprintf("the %s of its zone", policy),
	}
	if policy == policyRandom {
		v.why = "a random one of its zone"
	}
	switch {
	case machine.Phase == model.PhaseFailed || machine.Phase == model.PhaseNoVM:
		v.condition, v.why = failed, "it has failed"
	case !machine.Node.Ready():
		v.condition, v.why = unready, "it is not Ready"
	case known.pinned:
		v.condition = holdsData
	case len(machine.Drift) > 0:
		v.condition, v.why = outdated, "it is outdated"
	}
	if machine.Node != nil {
		v.readNode(machine.Node)
	}
	if len(known.protections) > 0 {
		v.asked, v.why = askedToStay, "a last resort: "+model.List(known.protections, 2)
	}
	return v
}

func (v *victim) readNode(node *model.Node) {
	if v.priority, _ = strconv.Atoi(node.Annotations[annotationPriority]); v.priority != 0 {
		v.why = fmt.Sprintf("%s is %d", annotationPriority, v.priority)
	}
	switch at := slices.IndexFunc(node.Taints, func(t model.Taint) bool { return slices.Contains(leavingTaints, t.Key) }); {
	case at >= 0:
		v.preparation, v.why = tainted, "it has the taint "+node.Taints[at].Key
	case node.Unschedulable && v.empty:
		v.preparation, v.why = cordonedEmpty, "it is cordoned and empty"
	case node.Unschedulable:
		v.preparation, v.why = cordoned, "it is cordoned"
	}
	for _, key := range []string{annotationDeleteFirst, annotationDeleteFirstAPI} {
		if value, set := node.Annotations[key]; set && value != "false" {
			v.asked, v.preparation, v.priority, v.why = askedToGo, annotated, 0, "it has the annotation "+key
		}
	}
}

// serves reports whether there is a Node and it takes new pods.
func serves(node *model.Node) bool {
	return node.Ready() && !node.Unschedulable && !slices.ContainsFunc(node.Taints, func(t model.Taint) bool {
		return t.Effect != model.PreferNoSchedule && slices.Contains(leavingTaints, t.Key)
	})
}

// ranking orders the machines of a scale-in.
type ranking struct {
	candidates []*victim // in the order of the delete policy
	population []int     // by zone
}

func rank(candidates []*victim, policy deletePolicy) ranking {
	r := ranking{candidates: candidates}
	zones := map[[2]string]int{}
	for _, v := range candidates {
		key := [2]string{v.machine.Region, v.machine.Zone}
		if _, seen := zones[key]; !seen {
			zones[key], r.population = len(zones), append(r.population, 0)
		}
		v.zone = zones[key]
		r.population[v.zone]++
	}
	slices.SortStableFunc(candidates, func(a, b *victim) int { return a.machine.Created.Compare(b.machine.Created) })
	switch policy {
	case policyNewest:
		slices.Reverse(candidates)
	case policyRandom:
		rand.Shuffle(len(candidates), func(i, j int) { candidates[i], candidates[j] = candidates[j], candidates[i] })
	}
	return r
}

// after gives the order in which machines go once the chosen have: among equals, from the zone that is then fullest.
func (r ranking) after(chosen []*victim) func(a, b *victim) int {
	population := slices.Clone(r.population)
	for _, v := range chosen {
		population[v.zone]--
	}
	return func(a, b *victim) int {
		return cmp.Or(cmp.Compare(a.asked, b.asked), cmp.Compare(a.preparation, b.preparation), cmp.Compare(a.priority, b.priority),
			cmp.Compare(a.condition, b.condition), population[b.zone]-population[a.zone])
	}
}

// takeFirst removes the first in that order from the machines.
func takeFirst(machines []*victim, order func(a, b *victim) int) (*victim, []*victim) {
	first := slices.MinFunc(machines, order)
	return first, slices.DeleteFunc(machines, func(v *victim) bool { return v == first })
}

// fill adds to the chosen, one at a time, until there are count of them or the rest run out.
func (r ranking) fill(chosen, rest []*victim, count int) []*victim {
	chosen, rest = slices.Clone(chosen), slices.Clone(rest)
	for len(chosen) < count && len(rest) > 0 {
		var next *victim
		next, rest = takeFirst(rest, r.after(chosen))
		chosen = append(chosen, next)
	}
	return chosen
}
