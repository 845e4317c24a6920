package grow

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/nodepool"
)

// listLag is how long a list may leave out a machine that Azure has accepted.
const listLag = time.Minute

// The phases in which a create can fail, as the metrics name them.
const (
	phaseRequest   = "request"
	phaseProvision = "provision"
	phaseJoin      = "join"
)

// startupTaints are set on a node until its agents have made it fit for pods.
var startupTaints = []string{
	"node.cloudprovider.kubernetes.io/uninitialized",
	"node.kubernetes.io/not-ready",
	"node.kubernetes.io/network-unavailable",
	"node.cilium.io/agent-not-ready",
}

// followSlot moves a slot through the stages that all suppliers share.
func (p *Provisioner) followSlot(ctx context.Context, slot *Slot, machine *model.Machine, seen *nodepool.Observation) error {
	if slot.inherited {
		slot.inherited = false
		if err := p.keepIfWorking(ctx, slot, machine, seen); err != nil {
			return err
		}
	}
	switch {
	case slot.Stage == Cleaning:
		return p.clean(slot)
	case !slot.underWay():
		return nil
	case machine != nil:
		return p.followMachine(ctx, slot, machine)
	case slot.Stage == Requested:
		return nil // the supplier finds out whether Azure took the request
	case slot.Machine.Name != "" || seen.Read.Sub(slot.Requested) > listLag:
		return p.supplier.vanished(slot)
	}
	return nil
}

func (p *Provisioner) followMachine(ctx context.Context, slot *Slot, machine *model.Machine) error {
	before := *slot
	slot.Machine = machine.Ref()
	state, fault := provisioning(machine)
	slot.waitsOn = p.lacks(slot, machine.Node)
	switch {
	case state == model.StateDeleting || machine.AKS != nil && machine.AKS.VMGone && state == model.StateSucceeded:
		return p.supplier.vanished(slot)
	case slot.waitsOn == "":
		// A machine that works is adopted, even if Azure reported its create as failed.
		return p.finish(slot, machine.Node)
	case slot.Dropping:
		slot.Stage = Cleaning
		p.job.Wake()
	case state == model.StateFailed:
		return p.failUnlessReady(ctx, slot, phaseProvision, fault)
	case p.overdue(slot, p.passBegan):
		return p.failUnlessReady(ctx, slot, phaseJoin, &model.Fault{Class: model.FaultInvalid, Code: "JoinTimeout",
			Message: fmt.Sprintf("after %s it still waited %s", model.Short(p.spec.JoinTimeout), slot.waitsOn)})
	case machine.Node != nil:
		slot.Stage = Joined
	case state == model.StateSucceeded:
		slot.Stage = Running
	default:
		slot.Stage, slot.waitsOn = Accepted, "for Azure to provision it"
	}
	if slot.Stage == before.Stage && slot.Machine == before.Machine {
		return nil
	}
	if slot.Stage.reached(Running) && !before.Stage.reached(Running) {
		if err := p.lift(slot.Offering); err != nil {
			return err
		}
	}
	return p.save(slot)
}

func provisioning(machine *model.Machine) (state string, fault *model.Fault) {
	if machine.VM != nil {
		state, fault = machine.VM.State, machine.VM.Fault
	} else {
		state, fault = machine.AKS.State, machine.AKS.Fault
	}
	return state, cmp.Or(fault, &model.Fault{Class: model.FaultInvalid, Code: "ProvisioningFailed", Message: "Azure gave no reason"})
}

// lacks says what the slot's node still waits for, or "" if it counts.
func (p *Provisioner) lacks(slot *Slot, node *model.Node) string {
	if node == nil {
		return "for its Node to join"
	}
	return p.spec.Lacks(node, slot.Offering.Size, int64(p.spec.choiceOf(slot.Offering).GPUs))
}

// Lacks says what a new node, whose size has that many GPUs, waits for, as "for ...", or "" if it is fit for pods.
func (s *Spec) Lacks(node *model.Node, size string, gpus int64) string {
	if !node.Ready() {
		return "for its Node to be Ready"
	}
	if lacks := s.lacksDevices(node, size, gpus); lacks != "" {
		return lacks
	}
	for _, taint := range node.Taints {
		declared := slices.ContainsFunc(s.Template.StartupTaints, func(t model.Taint) bool { return t.Key == taint.Key })
		if declared || slices.Contains(startupTaints, taint.Key) {
			return "for the start-up taint " + taint.Key + " to go"
		}
	}
	return ""
}

// overdue goes by when the slot was observed and not by the clock, since a call in between may have hung for long.
// It counts afresh after a freeze, during which a Node may have had nothing to join.
func (p *Provisioner) overdue(slot *Slot, observed time.Time) bool {
	return min(observed.Sub(slot.Requested), observed.Sub(p.frozen)) > p.spec.JoinTimeout
}

// finish gives a working node what its template declares, and counts it.
func (p *Provisioner) finish(slot *Slot, node *model.Node) error {
	template := p.spec.Template
	if len(template.Labels)+len(template.Annotations)+len(template.Taints) > 0 {
		slot.waitsOn = "for its labels and taints"
		done, err := p.tasks.Drive("label "+node.Name, func(ctx context.Context) error {
			return p.job.EditNode(ctx, p.cluster, "apply-template", node.Name, node.UID, func(edit *model.NodeEdit) { edit.ApplyTemplate(template) })
		})
		if !done || err != nil {
			return err
		}
	}
	if err := p.lift(slot.Offering); err != nil {
		return err
	}
	if err := p.supplier.release(slot, false); err != nil {
		return err
	}
	slot.Stage, slot.Fault, slot.waitsOn = Ready, nil, ""
	return p.save(slot)
}

// failUnlessReady looks for the Node directly, since a watch may lag.
func (p *Provisioner) failUnlessReady(ctx context.Context, slot *Slot, phase string, fault *model.Fault) error {
	node, err := p.drainer.NodeNamed(ctx, slot.Machine.Name)
	if err != nil || node != nil && p.lacks(slot, node) == "" {
		return err
	}
	return p.fail(slot, phase, fault)
}

func (p *Provisioner) failVanished(slot *Slot) error {
	return p.fail(slot, phaseProvision, &model.Fault{Class: model.FaultNotFound, Code: "MachineVanished",
		Message: "it was deleted or evicted before its Node was Ready"})
}
