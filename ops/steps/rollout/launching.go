package rollout

import (
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
)

// Karpenter reports drift on a NodeClaim, so a VM that no claim names yet is not known to be up to date.
// An upgrade plans such a machine as a target, waits for Karpenter's verdict, and keeps it if it has not drifted.

// launchWithin is how long Karpenter gives a machine to register.
const launchWithin = 15 * time.Minute

const (
	whyLaunching = "it is still launching, and goes only if Karpenter then reports it as drifted"
	notDrifted   = "it was still launching at the plan, and Karpenter does not report it as drifted"
)

// launching reports whether Karpenter may yet find that the machine has drifted from the start.
func launching(machine *model.Machine) bool {
	return len(machine.Drift) == 0 && (machine.Claim == nil || !machine.Claim.Ready) && time.Since(machine.Created) < launchWithin
}

// awaitsVerdict reports whether an old machine must wait for Karpenter to say whether it has drifted.
func (s *Spec) awaitsVerdict(name string, machine *model.Machine) bool {
	return slices.Contains(s.Launching, name) && launching(machine)
}

// spares reports whether an old machine has turned out to be up to date.
func (s *Spec) spares(name string, machine *model.Machine) bool {
	return slices.Contains(s.Launching, name) && len(machine.Drift) == 0 && !launching(machine)
}
