package rollout

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/steps/grow"
	"github.com/fleettui/fleettui/ops/steps/rollout/pace"
)

// act journals what was decided. The Provisioner and the retirements' tasks then carry it out.
func (r *runner) act(v *poolState, decision pace.Decision) error {
	for _, name := range decision.Strand {
		machine := v.olds[name]
		r.left[name] = fmt.Sprintf("%s was left alone: pod %s is tied to zone %s, where no new machine could be had", name, r.pods.nodes[machine.Node.Name].tiedBy, machine.Zone)
		r.job.Logf("%s", r.left[name])
		r.job.Wake()
	}
	for _, request := range decision.Create {
		if err := r.provisioner.Want(r.request(v, request)); err != nil {
			return err
		}
	}
	for _, chosen := range decision.Retire {
		ref := v.olds[chosen.Name].Ref()
		ref.Name = chosen.Name
		old := v.Olds[slices.IndexFunc(v.Olds, func(old pace.Old) bool { return old.Name == chosen.Name })]
		if err := r.record(chosen.Name, retirement{Machine: ref, Stage: stageDraining, Cover: chosen.Cover, Pods: old.Pods, Down: !old.Available}); err != nil {
			return err
		}
	}
	for _, key := range decision.Trim {
		var err error
		if spare := v.news[key]; spare.making {
			err = r.provisioner.Drop(key)
		} else {
			err = r.record(key, retirement{Machine: spare.machine.Ref(), Stage: stageDraining, New: true})
		}
		if err != nil {
			return err
		}
	}
	return r.driveRetirements()
}

func (r *runner) request(v *poolState, wanted pace.MachineRequest) grow.MachineRequest {
	request := grow.MachineRequest{Key: wanted.For + keySeparator + strconv.Itoa(len(r.provisioner.Slots())+1), Zone: wanted.Zone}
	if old := v.olds[wanted.For]; old != nil {
		request.Size = old.Size
		if wanted.Zone == old.Zone {
			request.Region = old.Region
		}
	}
	return request
}

// noteFailed counts a slot's failure once. A zone that is out of stock is no fault of the goal's.
func (r *runner) noteFailed(slot grow.Slot) {
	if r.noted[slot.Key] {
		return
	}
	r.noted[slot.Key] = true
	if slot.Fault.Class == model.FaultCapacity && slot.Zone != "" {
		r.job.Logf("zone %s has no capacity: %v", slot.Zone, slot.Fault)
		r.outOfStock[slot.Zone] = true
		return
	}
	r.noteFailure("a new machine failed: "+slot.Fault.Error(), true)
}

func (r *runner) noteFailure(what string, ofNew bool) {
	r.failures++
	r.job.Logf("failure %d, of %d allowed: %s", r.failures, r.bounds.MaxFailures, what)
	switch {
	case r.halt != nil:
	case ofNew && len(r.passed) < r.bounds.Canary && !r.undoing:
		r.halt = errors.New("the canary failed: " + what)
	case r.failures > r.bounds.MaxFailures:
		r.halt = fmt.Errorf("%s, which is more than --max-failures %d; the last: %s", model.Count(r.failures, "failure"), r.bounds.MaxFailures, what)
	}
}
