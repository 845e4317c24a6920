package grow

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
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

// follow moves one slot on. machine is nil if Azure does not list it.
func (m *Provisioner) follow(ctx context.Context, slot *Slot, machine *model.Machine, seen *nodepool.Observation) error {
	switch {
	case slot.Stage == Cleaning:
		return m.clean(slot)
	case !slot.underWay():
		return nil
	case slot.Stage == Requested && m.order.Pool.Kind.Has(model.GrowsByVM):
		return m.followVMRequest(slot, machine)
	case machine != nil:
		return m.followMachine(ctx, slot, machine)
	case slot.Stage == Requested:
		return nil // the next request, or the raise, clears it up
	case m.order.Pool.Kind.Has(model.GrowsByCount) && slot.Machine.ID == "":
		if !m.raising() && m.matchLost(slot, seen) {
			return m.vanished(slot)
		}
		slot.waitsOn = "for its owner to make it"
		if m.overdue(slot) {
			return m.fail(slot, phaseProvision, &model.Fault{Class: model.FaultInvalid, Code: "NeverCreated",
				Message: "no machine appeared within " + model.Short(m.order.JoinTimeout)})
		}
	case slot.Machine.Name != "" || seen.Read.Sub(slot.Requested) > listLag:
		return m.vanished(slot)
	}
	return nil
}

func (m *Provisioner) followMachine(ctx context.Context, slot *Slot, machine *model.Machine) error {
	before := *slot
	slot.Machine = machine.Ref()
	state, fault := provisioning(machine)
	slot.waitsOn = m.lacks(slot, machine.Node)
	switch {
	case state == model.StateDeleting || machine.AKS != nil && machine.AKS.VMGone && state == model.StateSucceeded:
		return m.vanished(slot)
	case slot.waitsOn == "":
		// A machine that works is adopted, even if Azure reported its create as failed.
		return m.finish(slot, machine.Node)
	case slot.Dropping:
		slot.Stage = Cleaning
		m.job.Wake()
	case state == model.StateFailed:
		return m.failUnlessReady(ctx, slot, phaseProvision, fault)
	case m.overdue(slot):
		return m.failUnlessReady(ctx, slot, phaseJoin, &model.Fault{Class: model.FaultInvalid, Code: "JoinTimeout",
			Message: fmt.Sprintf("after %s it still waited %s", model.Short(m.order.JoinTimeout), slot.waitsOn)})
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
		if err := m.lift(slot.Offering); err != nil {
			return err
		}
	}
	return m.save(slot)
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
func (m *Provisioner) lacks(slot *Slot, node *model.Node) string {
	if node == nil {
		return "for its Node to join"
	}
	return m.order.Lacks(node, int64(m.order.choiceOf(slot.Offering).GPUs))
}

// Lacks says what a new node that should have that many GPUs waits for, as "for ...", or "" if it is fit for pods.
func (o *Spec) Lacks(node *model.Node, gpus int64) string {
	if !node.Ready() {
		return "for its Node to be Ready"
	}
	if node.Allocatable.GPUs < gpus {
		return fmt.Sprintf("for its GPUs: %d of %d", node.Allocatable.GPUs, gpus)
	}
	for _, taint := range node.Taints {
		declared := slices.ContainsFunc(o.Template.StartupTaints, func(t model.Taint) bool { return t.Key == taint.Key })
		if declared || slices.Contains(startupTaints, taint.Key) {
			return "for the start-up taint " + taint.Key + " to go"
		}
	}
	return ""
}

// overdue counts afresh after a freeze, during which a Node may have had nothing to join.
func (m *Provisioner) overdue(slot *Slot) bool {
	return min(time.Since(slot.Requested), time.Since(m.frozen)) > m.order.JoinTimeout
}

// finish gives a working node what its template declares, and counts it.
func (m *Provisioner) finish(slot *Slot, node *model.Node) error {
	template := m.order.Template
	if len(template.Labels)+len(template.Annotations)+len(template.Taints) > 0 {
		slot.waitsOn = "for its labels and taints"
		done, err := m.tasks.Drive("label "+node.Name, func(ctx context.Context) error {
			return m.job.EditNode(ctx, m.cluster, "apply-template", node.Name, node.UID, func(edit *model.NodeEdit) { edit.ApplyTemplate(template) })
		})
		if !done || err != nil {
			return err
		}
	}
	if err := m.lift(slot.Offering); err != nil {
		return err
	}
	if err := m.leave(slot, false); err != nil {
		return err
	}
	slot.Stage, slot.Fault, slot.waitsOn = Ready, nil, ""
	return m.save(slot)
}

// failUnlessReady looks for the Node directly, since a watch may lag.
func (m *Provisioner) failUnlessReady(ctx context.Context, slot *Slot, phase string, fault *model.Fault) error {
	node, err := m.readNode(ctx, slot.Machine.Name)
	if err != nil || node != nil && m.lacks(slot, node) == "" {
		return err
	}
	return m.fail(slot, phase, fault)
}

func (m *Provisioner) readNode(ctx context.Context, name string) (*model.Node, error) {
	node, err := ops.Retry(ctx, m.job, func(ctx context.Context) (*model.Node, error) { return m.cluster.ReadNode(ctx, name) })
	if model.ClassOf(err) == model.FaultNotFound {
		return nil, nil
	}
	return node, err
}

func (m *Provisioner) vanished(slot *Slot) error {
	if m.raising() {
		// A scale set that overprovisions takes some of its new instances back.
		slot.Stage, slot.Machine = Accepted, model.MachineRef{}
		return m.save(slot)
	}
	if m.order.Pool.Kind.Has(model.GrowsByVM) && slot.Machine.ID == "" {
		slot.Machine = m.vmRef(slot) // it may have left a Node, though no list ever showed it
	}
	return m.fail(slot, phaseProvision, &model.Fault{Class: model.FaultNotFound, Code: "MachineVanished",
		Message: "it was deleted or evicted before its Node was Ready"})
}
