package grow

import (
	"context"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

const (
	actionPutVM ops.Action = "put-vm"

	tokenIDLength     = 6
	tokenSecretLength = 16
	// tokenSlack keeps a token valid a little beyond the join timeout, for clocks that differ.
	tokenSlack = 5 * time.Minute
)

func (m *Provisioner) newVM(slot *Slot) model.NewVM {
	return model.NewVM{Group: m.order.Pool.Group, Name: slot.Name, Offering: slot.Offering, Template: m.order.Template, Tags: m.tags(slot)}
}

// vmRef names a slot's VM before any list has shown it.
func (m *Provisioner) vmRef(slot *Slot) model.MachineRef {
	return model.MachineRef{Name: slot.Name, ID: m.newVM(slot).VMID(), Zone: slot.Offering.Zone}
}

// parts lists what a VM may leave behind, in the order in which it can be deleted.
func parts(vm model.NewVM) []model.ID {
	ids := []model.ID{vm.NICID(), vm.DiskID()}
	if vm.Template.Build.PublicIP {
		ids = append(ids, vm.PublicIPID())
	}
	return ids
}

// followVMRequest sees a standalone VM's request through, from wherever it was left.
func (m *Provisioner) followVMRequest(slot *Slot, machine *model.Machine) error {
	vm, token, key := m.newVM(slot), slot.Token, "request "+slot.Key
	ref := m.vmRef(slot)
	sent, wasSent := m.job.Written(actionPutVM, slot.Name)
	var err error
	switch {
	case m.tasks.Has(key):
		var done bool
		if done, err = m.tasks.Drive(key, nil); !done {
			return nil
		}
	case machine != nil || wasSent && sent.Accepted():
	case slot.Dropping && wasSent:
		slot.Stage, slot.Machine = Cleaning, ref
		return m.save(slot)
	case slot.Dropping:
		return m.conclude(slot)
	case wasSent && !sent.Unclear() && (noRoom(sent.Outcome.Fault) || refusesAll(sent.Outcome.Fault)):
		err = sent.Outcome.Fault
	default:
		// The journal has the names of the VM and its parts before any of them exists.
		if err := m.job.Reserve(append(parts(vm), vm.VMID())...); err != nil {
			return err
		}
		_, _ = m.tasks.Drive(key, func(ctx context.Context) error { return m.createVM(ctx, vm, token) })
		return nil
	}
	fault := model.FaultOf(err)
	switch {
	case err == nil, fault != nil && fault.Unclear() && machine != nil:
		slot.Stage, slot.Requested, slot.waitsOn = Accepted, time.Now(), "for Azure to provision it"
		return m.save(slot)
	case fault == nil:
		return err
	case refusesAll(fault):
		if err := m.halt(fault); err != nil {
			return err
		}
	}
	// Even a clear refusal may answer the repeat of a PUT that got through, so the VM is removed as if it existed.
	if _, asked := m.job.Written(actionPutVM, slot.Name); asked {
		slot.Machine = ref
	}
	return m.fail(slot, phaseRequest, fault)
}

// createVM makes the token, the public IP, the NIC and the VM, each of which is harmless to make twice.
func (m *Provisioner) createVM(ctx context.Context, vm model.NewVM, tokenID string) error {
	token, err := m.ensureToken(ctx, tokenID, vm.Name)
	if err != nil {
		return err
	}
	if vm.UserData, err = m.userData(ctx, vm, token); err != nil {
		return err
	}
	if vm.Template.Build.PublicIP {
		if err := m.putPart(ctx, "put-public-ip", vm.PublicIPID(), vm, m.job.Cloud.PutPublicIP); err != nil {
			return err
		}
	}
	if err := m.putPart(ctx, "put-nic", vm.NICID(), vm, m.job.Cloud.PutNIC); err != nil {
		return err
	}
	intent := ops.Intent{Action: actionPutVM, Target: vm.Name, Detail: "(" + Describe(vm.Offering) + ")"}
	_, err = m.job.DoIdempotent(ctx, intent, func(ctx context.Context) (model.Receipt, error) {
		receipt, err := m.job.Cloud.PutVM(ctx, vm)
		if model.ClassOf(err) == model.FaultConflict {
			// Most likely an earlier send got through. If not, the conflict is the answer.
			if _, readErr := m.job.Cloud.ReadVM(ctx, vm.VMID()); model.ClassOf(readErr) != model.FaultNotFound {
				err = readErr
			}
		}
		return receipt, err
	})
	return err
}

func (m *Provisioner) putPart(ctx context.Context, action ops.Action, id model.ID, vm model.NewVM, put func(context.Context, model.NewVM) (model.Receipt, error)) error {
	// Once the VM has been asked for, its parts are there and may be attached.
	if _, asked := m.job.Written(actionPutVM, vm.Name); asked {
		return nil
	}
	return m.job.DoAndWait(ctx, ops.Intent{Action: action, Target: id.Name()}, m.order.JoinTimeout,
		func(ctx context.Context) (model.Receipt, error) { return put(ctx, vm) })
}

// ensureToken returns the machine's token, renewed if a long pause has used up its time.
func (m *Provisioner) ensureToken(ctx context.Context, id, machine string) (token model.BootstrapToken, err error) {
	fresh := model.BootstrapToken{
		ID: id, Secret: model.Secret(ops.Token(tokenSecretLength)), For: machine,
		Expires: time.Now().Add(m.order.JoinTimeout + tokenSlack),
	}
	_, err = m.job.DoIdempotent(ctx, ops.Intent{Action: "put-token", Target: machine}, ops.Plain(func(ctx context.Context) error {
		if token, err = m.cluster.EnsureToken(ctx, fresh); err != nil || time.Until(token.Expires) > m.order.JoinTimeout/2 {
			return err
		}
		if err := m.cluster.DeleteToken(ctx, id); err != nil {
			return err
		}
		fresh.Secret = token.Secret // a VM whose request was unclear may already hold it
		token, err = m.cluster.EnsureToken(ctx, fresh)
		return err
	}))
	return token, err
}
