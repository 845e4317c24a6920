package resize

import (
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
)

// choice is what a scale-in's choice of machines rested on, by machine name.
type choice struct {
	Serving     []string `json:"serving,omitempty"`     // those that stay, and took pods
	Unprotected []string `json:"unprotected,omitempty"` // those that go, and that nobody had marked to stay
}

func newChoice(seen *nodepool.Observation, victims []*victim) (c choice) {
	going := map[*model.Machine]bool{}
	for _, v := range victims {
		if going[v.machine] = true; len(v.protections) == 0 {
			c.Unprotected = append(c.Unprotected, v.machine.Name)
		}
	}
	for _, machine := range seen.Machines {
		if !going[machine] && serves(machine.Node) {
			c.Serving = append(c.Serving, machine.Name)
		}
	}
	return c
}

// changed says why the plan would now choose otherwise, or "". Once the job has
// begun, a node that stays and no longer takes pods stops it only if it was the last.
func (c choice) changed(cluster ops.Cache, seen *nodepool.Observation, begun bool) string {
	var closed []string
	for _, machine := range seen.Machines {
		if machine.Phase == model.PhaseDeleting || machine.Node == nil {
			continue
		}
		if !serves(machine.Node) && slices.Contains(c.Serving, machine.Name) {
			closed = append(closed, machine.Name)
		}
		if !slices.Contains(c.Unprotected, machine.Name) {
			continue
		}
		if reasons := model.WhyProtected(machine.Node, cluster.CachedPodsOn(machine.Node.Name), time.Now(), nil); len(reasons) > 0 {
			return machine.Name + " is now to stay: " + reasons[0]
		}
		if machine.VM != nil && machine.VM.Protection != "" {
			return machine.Name + " now has the instance protection " + machine.VM.Protection
		}
	}
	if len(closed) > 0 && (!begun || len(closed) == len(c.Serving)) {
		return "the pods were to move to " + model.List(closed, 3) + ", which is now cordoned or not Ready"
	}
	return ""
}
