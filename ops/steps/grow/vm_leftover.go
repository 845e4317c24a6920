package grow

import (
	"context"
	"fmt"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

const (
	// nicReservation is how long Azure holds a NIC for a VM whose create failed.
	nicReservation  = 180 * time.Second
	longestLeftWait = time.Minute
	// leftoverPatience is when a part that stays held is reported rather than waited for.
	leftoverPatience = 15 * time.Minute
)

// leftover is what remains to be deleted after a standalone VM's attempt. It
// has a record of its own, so that it outlives the slot's next attempt, a cancel
// and a restart.
type leftover struct {
	Token    string     `json:"token,omitempty"`
	Parts    []model.ID `json:"parts,omitempty"`
	Reserved []model.ID `json:"claims,omitempty"`
	Since    time.Time  `json:"since"`
}

const leftoverFact ops.Fact[leftover] = "grow/leftover"

// release records what a slot's attempt leaves: its token, and if it failed, its parts.
func (v *vmSupplier) release(slot *Slot, failed bool) error {
	if slot.Name == "" {
		return nil
	}
	vm := v.newVM(slot)
	left := leftover{Token: slot.Token, Reserved: append(parts(vm), vm.VMID()), Since: time.Now()}
	if failed {
		left.Parts = parts(vm)
	}
	v.leftovers[slot.Name] = left
	return leftoverFact.Set(v.job, slot.Name, left)
}

func (v *vmSupplier) clearLeftovers() error {
	for name, left := range v.leftovers {
		done, err := v.tasks.Drive("leftover "+name, func(ctx context.Context) error { return v.clear(ctx, name, left) })
		if err != nil {
			return fmt.Errorf("cleaning up after %s: %w", name, err)
		}
		if !done {
			continue
		}
		if err := v.job.SetReserved(false, left.Reserved...); err != nil {
			return err
		}
		delete(v.leftovers, name)
		if err := leftoverFact.Clear(v.job, name); err != nil {
			return err
		}
	}
	return nil
}

func (v *vmSupplier) clear(ctx context.Context, name string, left leftover) error {
	_, err := v.job.DoIdempotent(ctx, ops.Intent{Action: "delete-token", Target: name},
		ops.Plain(func(ctx context.Context) error { return v.cluster.DeleteToken(ctx, left.Token) }))
	for _, part := range left.Parts {
		if err == nil {
			err = v.deletePart(ctx, part, left.Since.Add(nicReservation))
		}
	}
	return err
}

func (v *vmSupplier) deletePart(ctx context.Context, id model.ID, reservedUntil time.Time) error {
	defer v.job.Release(string(id))
	began := time.Now()
	for backoff := time.Second; ; backoff = min(2*backoff, longestLeftWait) {
		receipt, err := v.job.DoIdempotent(ctx, ops.Intent{Action: "delete-part", Target: id.Name()},
			func(ctx context.Context) (model.Receipt, error) { return v.job.Cloud.Delete(ctx, id, "") })
		if err == nil {
			err = v.job.Await(ctx, receipt.Operation)
		}
		class := model.ClassOf(err)
		if err == nil {
			v.job.Fleet.Forget(id)
		}
		if class != model.FaultReserved && class != model.FaultInUse && class != model.FaultBusy || time.Since(began) > leftoverPatience {
			return err
		}
		wait, hold := backoff, ops.Hold{Reason: "Azure still holds the NICs of VMs that failed; they are deleted once it lets go"}
		if left := time.Until(reservedUntil); left > 0 {
			wait, hold.Until = min(wait, left), reservedUntil
		}
		v.job.Hold(string(id), hold)
		if err := ops.Sleep(ctx, wait); err != nil {
			return err
		}
	}
}
