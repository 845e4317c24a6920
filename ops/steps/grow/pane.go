package grow

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

func (s Slot) label() string {
	return cmp.Or(s.Machine.Name, s.Name, fmt.Sprintf("machine %d", s.Index+1))
}

// Step is how a slot shows in the job's pane.
func (p *Provisioner) Step(slot Slot) ops.Step {
	step := ops.Step{Key: "grow " + slot.Key, Target: slot.label(), Stage: string(slot.Stage), State: ops.StepActive}
	if slot.waitsOn != "" {
		step.Detail = "waits " + slot.waitsOn
	}
	switch slot.Stage {
	case Wanted:
		step.State = ops.StepPending
	case Ready:
		step.State, step.Detail = ops.StepDone, Describe(slot.Offering)
	case Dropped:
		step.State = ops.StepSkipped
	case Failed:
		if step.State = ops.StepFailed; slot.Fault != nil { // a cluster's journal may have been edited
			step.Detail = slot.Fault.Error()
		}
	case Cleaning:
		if slot.Fault != nil {
			step.Detail = "is being removed after " + slot.Fault.Error()
		}
	}
	return step
}

// Table counts, for each offering, the machines that have reached each stage.
func (p *Provisioner) Table() ops.Table {
	counts := map[model.Offering][]int{}
	var offerings []model.Offering
	count := func(offering model.Offering, reached Stage, failed bool) {
		if counts[offering] == nil {
			counts[offering], offerings = make([]int, len(path)+1), append(offerings, offering)
		}
		for i := range slices.Index(path, reached) + 1 {
			counts[offering][i]++
		}
		if failed {
			counts[offering][len(path)]++
		}
	}
	for _, slot := range p.slots {
		for _, attempt := range slot.Past {
			count(attempt.Offering, attempt.Reached, true)
		}
		if slot.Stage.reached(Requested) {
			count(slot.Offering, slot.Stage, false)
		}
	}
	slices.SortFunc(offerings, func(a, b model.Offering) int { return cmp.Compare(Describe(a), Describe(b)) })
	table := ops.Table{Columns: []string{"size and zone", "requested", "accepted", "running", "joined", "ready", "failed"}}
	for _, offering := range offerings {
		row := []string{Describe(offering)}
		for _, n := range counts[offering] {
			row = append(row, strconv.Itoa(n))
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}
