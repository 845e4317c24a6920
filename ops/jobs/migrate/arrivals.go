package migrate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/grow"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

// arrival follows one of the target's machines. A resume checks each machine afresh.
type arrival struct {
	machine model.MachineRef
	lacking time.Time // since when it has lacked something, or zero
	fit     time.Time // since when it has lacked nothing, or zero
	passed  bool
	// failed machines are removed.
	failed, removed bool
}

// readTarget judges the target's machines, whether the Provisioner asked for them or the pool was
// created with them. In a cancel it also counts the old pool's originals, which need pass nothing.
func (v *mover) readTarget(ctx context.Context, s *reading, seen *nodepool.Observation) (originals int, err error) {
	slots, unmatched := map[string]grow.Slot{}, 0
	for _, slot := range v.provisioner.Slots() {
		switch {
		case slot.Stage == grow.Failed && !v.noted[slot.Key]:
			v.noted[slot.Key] = true
			v.noteFailure("a new machine failed: "+slot.Fault.Error(), !v.proven())
		case slot.Stage == grow.Cleaning:
			s.clearing++
		case !slot.Over() && slot.Machine.ID == "":
			unmatched++
			s.awaited = cmp.Or(s.awaited, "a new machine "+cmp.Or(v.provisioner.Step(slot).Detail, "is "+string(slot.Stage)))
		}
		if slot.Machine.Name != "" && (!slot.Over() || slot.Stage == grow.Ready) {
			slots[slot.Machine.Name] = slot
		}
	}
	s.unlisted = max(v.provisioner.Unseen(seen), 0)
	s.targetInAzure, s.targetComing = seen.InAzure()+s.unlisted, s.unlisted
	own := v.provisioner.Own(seen)
	for _, machine := range seen.Machines {
		slot, ordered := slots[machine.Name]
		gone, _ := oldsFact.Get(v.job, machine.Name)
		switch a := v.arrivals[machine.Name]; {
		case slot.Stage == grow.Cleaning || a != nil && a.failed:
		case v.undoing && gone.Stage == stageDone && gone.Machine.Is(machine): // a watch that lags
		case v.undoing && !ordered && !slices.ContainsFunc(own, func(ref model.MachineRef) bool { return ref.Is(machine) }):
			if machine.InAzure() && machine.Phase != model.PhaseDeleting {
				originals, s.passed = originals+1, append(s.passed, machine)
			}
		default:
			// The Provisioner sees to a machine until its Node is Ready.
			if err := v.judge(ctx, s, machine, ordered && slot.Stage != grow.Ready || !ordered && unmatched > 0 || aheadOfAzure(machine, seen)); err != nil {
				return 0, err
			}
		}
	}
	s.targetPassed = len(s.passed)
	return originals, v.removeFailed(s)
}

func (v *mover) judge(ctx context.Context, s *reading, machine *model.Machine, provisioning bool) error {
	a, now := v.arrivals[machine.Name], time.Now()
	if a == nil {
		a = &arrival{}
		v.arrivals[machine.Name] = a
	}
	a.machine = machine.Ref()
	lacks := ""
	if !a.passed || machine.Phase != model.PhaseRunning || machine.Cordoned() {
		var err error
		if lacks, err = v.readiness.Lacks(ctx, machine, int64(v.order.Choices[0].GPUs)); err != nil {
			return err
		}
	}
	if lacks == "" {
		if a.lacking = (time.Time{}); a.fit.IsZero() {
			a.fit = now
		}
		if due := a.fit.Add(v.bounds.MinReady); !a.passed && now.Before(due) {
			lacks = "for its Node to stay Ready for " + model.Short(v.bounds.MinReady)
			v.wakeAt(due)
		}
	} else if a.fit, a.passed = (time.Time{}), false; a.lacking.IsZero() || v.job.Frozen() || machine.Cordoned() && machine.Node.Ready() {
		a.lacking = now // a cordon is someone's choice, and no fault of the machine's
	}
	lost := !machine.InAzure() || machine.Phase == model.PhaseDeleting || machine.Node != nil && machine.Node.HeldBy(v.job.ID(), model.MarkTerminating)
	switch {
	case lacks == "" && machine.InAzure():
		if !a.passed {
			a.passed, v.progressed = true, now
		}
		s.passed = append(s.passed, machine)
		v.job.Step(ops.Step{Target: machine.Name, State: ops.StepDone, Stage: "ready"})
	case provisioning || !lost && !rollout.Dead(machine) && (a.lacking.IsZero() || now.Sub(a.lacking) < v.bounds.JoinTimeout):
		if machine.InAzure() {
			s.targetComing++
		}
		s.awaited = machine.Name + " waits " + lacks
		v.job.Step(ops.Step{Target: machine.Name, State: ops.StepActive, Stage: "joining", Detail: "waits " + lacks})
	case lost:
		v.job.Logf("new machine %s was lost, and another takes its place", machine.Name)
		a.failed = true
	default:
		what := fmt.Sprintf("new machine %s is %s, and still waited %s", machine.Name, machine.Phase, lacks)
		v.noteFailure(what, !v.proven())
		// A System pool cannot lose its only machine. It stays for a look, and goes with its pool.
		if a.failed = v.Old.Mode != model.ModeSystem || s.targetInAzure > 1; !a.failed {
			v.job.Step(ops.Step{Target: machine.Name, State: ops.StepFailed, Stage: "joining", Detail: what})
			v.halt = cmp.Or(v.halt, fmt.Errorf("the only machine of pool %s failed: %s", v.target.pool, what))
		}
	}
	return nil
}

func (v *mover) removeFailed(s *reading) error {
	for name, a := range v.arrivals {
		if !a.failed || a.removed {
			continue
		}
		machine := a.machine
		done, err := v.tasks.Drive("failed "+name, func(ctx context.Context) error { return v.target.remover.Machine(ctx, machine) })
		if err != nil {
			return fmt.Errorf("removing new machine %s: %w", name, err)
		}
		if a.removed = done; !done {
			s.clearing++
			continue
		}
		v.target.watch.Refresh()
		v.job.DropSteps(name)
		v.job.Step(ops.Step{Target: name, State: ops.StepSkipped, Stage: "removed", Detail: "a new machine that failed"})
	}
	return nil
}

// wakeAt makes sure of a pass at that time, or earlier.
func (v *mover) wakeAt(at time.Time) {
	if at.Before(v.alarmAt) || !v.alarmAt.After(time.Now()) {
		v.alarmAt = at
		v.alarm.Reset(time.Until(at))
	}
}
