package grow

import (
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
)

// Outcomes judges each of the count machines that a job was to make, by its final read of the pool or that read's
// error. With sizeReached the pool is as large as it should be, so a machine that is not there is not needed.
func (s *Spec) Outcomes(job *ops.Job, count int, seen *nodepool.Observation, readErr error, sizeReached bool) []ops.TargetResult {
	slots := make([]Slot, count)
	for i := range slots {
		slots[i] = Slot{Index: i, Stage: Wanted}
	}
	for _, slot := range slotFact.All(job) {
		if slot.Index < count {
			slots[slot.Index] = slot
		}
	}
	targets := make([]ops.TargetResult, count)
	for i, slot := range slots {
		target := ops.TargetResult{Name: slot.label(), ID: string(slot.Machine.ID), Group: s.Pool.String()}
		var machine *model.Machine
		if readErr == nil {
			machine = seen.Remains(slot.Machine)
		}
		asked := slot.Request > 0 || len(slot.Past) > 0 || slot.Stage.reached(Requested)
		switch {
		case readErr != nil && (slot.Stage.reached(Requested) || slot.Stage == Cleaning):
			target = job.Unread(target, readErr)
		case machine != nil && machine.Phase != model.PhaseDeleting && machine.Node.Ready() && slot.Stage == Ready:
			target = target.As(ops.Done, "Ready, as "+Describe(slot.Offering))
		case machine != nil:
			target = job.Undone(target, "it is "+string(machine.Phase), true)
		case sizeReached:
			target = target.AsUnneeded("the pool has its size without it")
		case slot.Stage == Ready:
			target = target.As(ops.Held, "it was Ready, and someone has removed it since")
		case slot.Fault != nil && asked:
			target = target.As(ops.Held, slot.Fault.Error())
		case slot.Fault != nil:
			target = target.As(ops.NotStarted, "it was not requested: "+slot.Fault.Error())
		default:
			target = job.Undone(target, "Azure does not list it", asked)
		}
		targets[i] = target
	}
	return targets
}
