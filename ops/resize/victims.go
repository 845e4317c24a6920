package resize

import (
	"cmp"
	"fmt"
	"math"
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

// deletePolicy orders the machines that nothing else tells apart.
type deletePolicy string

const (
	policyOldest deletePolicy = "oldest"
	policyNewest deletePolicy = "newest"
	policyRandom deletePolicy = "random"
)

type condition int

const (
	failed condition = iota
	unready
	outdated
	healthy
)

type victim struct {
	machine   *model.Machine
	priority  int
	condition condition
	why       string
}

func judge(machine *model.Machine, policy deletePolicy) victim {
	v := victim{machine: machine, condition: healthy, why: fmt.Sprintf("the %s of its zone", policy)}
	if policy == policyRandom {
		v.why = "a random one of its zone"
	}
	switch {
	case machine.Phase == model.PhaseFailed || machine.Phase == model.PhaseNoVM:
		v.condition, v.why = failed, "it has failed"
	case !machine.Node.Ready():
		v.condition, v.why = unready, "it is not Ready"
	case len(machine.Drift) > 0:
		v.condition, v.why = outdated, "it is outdated"
	}
	if machine.Node == nil {
		return v
	}
	annotations := machine.Node.Annotations
	if v.priority, _ = strconv.Atoi(annotations[annotationPriority]); v.priority != 0 {
		v.why = fmt.Sprintf("%s is %d", annotationPriority, v.priority)
	}
	for _, key := range []string{annotationDeleteFirst, annotationDeleteFirstAPI} {
		if value, set := annotations[key]; set && value != "false" {
			v.priority, v.why = math.MinInt, "it has the annotation "+key
		}
	}
	return v
}

// pickVictims chooses machines one at a time, so that among equals each comes from the zone that is then fullest.
func pickVictims(machines []*model.Machine, count int, policy deletePolicy) []victim {
	type zone struct{ region, name string }
	var candidates []victim
	population := map[zone]int{}
	for _, machine := range machines {
		if machine.InAzure() && machine.Phase != model.PhaseDeleting {
			candidates = append(candidates, judge(machine, policy))
			population[zone{machine.Region, machine.Zone}]++
		}
	}
	slices.SortStableFunc(candidates, func(a, b victim) int { return a.machine.Created.Compare(b.machine.Created) })
	switch policy {
	case policyNewest:
		slices.Reverse(candidates)
	case policyRandom:
		rand.Shuffle(len(candidates), func(i, j int) { candidates[i], candidates[j] = candidates[j], candidates[i] })
	}
	var victims []victim
	for len(victims) < count && len(candidates) > 0 {
		next := slices.MinFunc(candidates, func(a, b victim) int {
			return cmp.Or(cmp.Compare(a.priority, b.priority), cmp.Compare(a.condition, b.condition),
				population[zone{b.machine.Region, b.machine.Zone}]-population[zone{a.machine.Region, a.machine.Zone}])
		})
		victims = append(victims, next)
		population[zone{next.machine.Region, next.machine.Zone}]--
		candidates = slices.DeleteFunc(candidates, func(v victim) bool { return v.machine == next.machine })
	}
	return victims
}
