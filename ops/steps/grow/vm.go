package grow

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
)

const (
	actionPutVM ops.Action = "put-vm"

	tokenIDLength     = 6
	tokenSecretLength = 16
	// tokenSlack keeps a token valid a little beyond the join timeout, for clocks that differ.
	tokenSlack = 5 * time.Minute
)

// vmSupplier makes standalone VMs one at a time, with their NICs and bootstrap tokens.
type vmSupplier struct {
	named
	join      atomic.Pointer[model.JoinInfo]
	leftovers map[string]leftover // by the VM's name
}

func (v *vmSupplier) settled() bool { return len(v.leftovers) == 0 }

func (v *vmSupplier) follow(ctx context.Context, slot *Slot, machine *model.Machine, seen *nodepool.Observation) error {
	if slot.Stage == Requested {
		return v.followRequest(slot, machine)
	}
	return v.followSlot(ctx, slot, machine, seen)
}

func (v *vmSupplier) request(_ context.Context, seen *nodepool.Observation) error {
	alone := func([]*batch, *Slot) *batch { return nil }
	err := v.requestWanted(seen, alone, func(slots []*Slot) error {
		slot := slots[0]
		slot.Token = ops.Token(tokenIDLength)
		if err := v.save(slot); err != nil {
			return err
		}
		return v.followRequest(slot, nil)
	})
	return errors.Join(err, v.clearLeftovers())
}

func (v *vmSupplier) vanished(slot *Slot) error {
	if slot.Machine.ID == "" {
		slot.Machine = v.vmRef(slot) // it may have left a Node, though no list ever showed it
	}
	return v.failVanished(slot)
}

func (v *vmSupplier) newVM(slot *Slot) model.NewVM {
	tags := v.tags()
	tags[model.TagCluster], tags[model.TagPool] = v.spec.Pool.Cluster.Name, v.spec.Pool.Name
	tags[model.TagCreated] = slot.Requested.UTC().Format(time.RFC3339)
	if version := v.spec.Template.Version; version != "" {
		tags[model.TagVersion] = version
	}
	return model.NewVM{Group: v.spec.Pool.Group, Name: slot.Name, Offering: slot.Offering, Template: v.spec.Template, Tags: tags}
}

// vmRef names a slot's VM before any list has shown it.
func (v *vmSupplier) vmRef(slot *Slot) model.MachineRef {
	return model.MachineRef{Name: slot.Name, ID: v.newVM(slot).VMID(), Zone: slot.Offering.Zone}
}

// parts lists what a VM may leave behind, in the order in which it can be deleted.
func parts(vm model.NewVM) []model.ID {
	ids := []model.ID{vm.NICID(), vm.DiskID()}
	if vm.Template.Build.PublicIP {
		ids = append(ids, vm.PublicIPID())
	}
	return ids
}

// followRequest sees a standalone VM's request through, from wherever it was left.
func (v *vmSupplier) followRequest(slot *Slot, machine *model.Machine) error {
	vm, token, key := v.newVM(slot), slot.Token, "request "+slot.Key
	ref := v.vmRef(slot)
	sent, wasSent := v.job.Written(actionPutVM, slot.Name)
	var err error
	switch {
	case v.tasks.Has(key):
		var done bool
		if done, err = v.tasks.Drive(key, nil); !done {
			return nil
		}
	case machine != nil || wasSent && sent.Accepted():
	case slot.Dropping && wasSent:
		slot.Stage, slot.Machine = Cleaning, ref
		return v.save(slot)
	case slot.Dropping:
		return v.conclude(slot)
	case wasSent && !sent.Unclear() && (noRoom(sent.Outcome.Fault) || refusesAll(sent.Outcome.Fault)):
		err = sent.Outcome.Fault
	default:
		// The journal has the names of the VM and its parts before any of them exists.
		if err := v.job.SetReserved(true, append(parts(vm), vm.VMID())...); err != nil {
			return err
		}
		_, _ = v.tasks.Drive(key, func(ctx context.Context) error { return v.createVM(ctx, vm, token) })
		return nil
	}
	fault := model.FaultOf(err)
	switch {
	case err == nil, fault != nil && fault.Unclear() && machine != nil:
		slot.accept()
		return v.save(slot)
	case fault == nil:
		return err
	case refusesAll(fault):
		if err := v.halt(fault); err != nil {
			return err
		}
	}
	// Even a clear refusal may answer the repeat of a PUT that got through, so the VM is removed as if it existed.
	if _, asked := v.job.Written(actionPutVM, slot.Name); asked {
		slot.Machine = ref
	}
	return v.fail(slot, phaseRequest, fault)
}

// createVM makes the token, the public IP, the NIC and the VM, each of which is harmless to make twice.
func (v *vmSupplier) createVM(ctx context.Context, vm model.NewVM, tokenID string) error {
	token, err := v.ensureToken(ctx, tokenID, vm.Name)
	if err != nil {
		return err
	}
	if vm.UserData, err = v.userData(ctx, vm, token); err != nil {
		return err
	}
	if vm.Template.Build.PublicIP {
		if err := v.putPart(ctx, "put-public-ip", vm.PublicIPID(), vm, v.job.Cloud.PutPublicIP); err != nil {
			return err
		}
	}
	if err := v.putPart(ctx, "put-nic", vm.NICID(), vm, v.job.Cloud.PutNIC); err != nil {
		return err
	}
	intent := ops.Intent{Action: actionPutVM, Target: vm.Name, Detail: "(" + Describe(vm.Offering) + ")"}
	_, err = v.job.DoIdempotent(ctx, intent, func(ctx context.Context) (model.Receipt, error) {
		receipt, err := v.job.Cloud.PutVM(ctx, vm)
		if model.ClassOf(err) == model.FaultConflict {
			// Most likely an earlier send got through. If not, the conflict is the answer.
			if _, readErr := v.job.Cloud.ReadVM(ctx, vm.VMID()); model.ClassOf(readErr) != model.FaultNotFound {
				err = readErr
			}
		}
		return receipt, err
	})
	return err
}

func (v *vmSupplier) putPart(ctx context.Context, action ops.Action, id model.ID, vm model.NewVM, put func(context.Context, model.NewVM) (model.Receipt, error)) error {
	// Once the VM has been asked for, its parts are there and may be attached.
	if _, asked := v.job.Written(actionPutVM, vm.Name); asked {
		return nil
	}
	return v.job.DoAndWait(ctx, ops.Intent{Action: action, Target: id.Name()}, v.spec.JoinTimeout,
		func(ctx context.Context) (model.Receipt, error) { return put(ctx, vm) })
}

// ensureToken returns the machine's token, renewed if a long pause has used up its time.
func (v *vmSupplier) ensureToken(ctx context.Context, id, machine string) (token model.BootstrapToken, err error) {
	fresh := model.BootstrapToken{
		ID: id, Secret: model.Secret(ops.Token(tokenSecretLength)), For: machine,
		Expires: time.Now().Add(v.spec.JoinTimeout + tokenSlack),
	}
	_, err = v.job.DoIdempotent(ctx, ops.Intent{Action: "put-token", Target: machine}, ops.Plain(func(ctx context.Context) error {
		if token, err = v.cluster.EnsureToken(ctx, fresh); err != nil || time.Until(token.Expires) > v.spec.JoinTimeout/2 {
			return err
		}
		if err := v.cluster.DeleteToken(ctx, id); err != nil {
			return err
		}
		fresh.Secret = token.Secret // a VM whose request was unclear may already hold it
		token, err = v.cluster.EnsureToken(ctx, fresh)
		return err
	}))
	return token, err
}
