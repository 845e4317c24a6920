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
	Token  string     `json:"token,omitempty"`
	Parts  []model.ID `json:"parts,omitempty"`
	Claims []model.ID `json:"claims,omitempty"`
	Since  time.Time  `json:"since"`
}

const leftoverFact ops.Fact[leftover] = "grow/leftover"

// leave records what a slot's attempt leaves: its token, and if it failed, its parts.
func (m *Provisioner) leave(slot *Slot, failed bool) error {
	if !m.order.Pool.Kind.Has(model.GrowsByVM) || slot.Name == "" {
		return nil
	}
	vm := m.newVM(slot)
	left := leftover{Token: slot.Token, Claims: append(parts(vm), vm.VMID()), Since: time.Now()}
	if failed {
		left.Parts = parts(vm)
	}
	m.leftovers[slot.Name] = left
	return leftoverFact.Set(m.job, slot.Name, left)
}

func (m *Provisioner) clearLeftovers() error {
	for name, left := range m.leftovers {
		done, err := m.tasks.Drive("leftover "+name, func(ctx context.Context) error { return m.clear(ctx, name, left) })
		if err != nil {
			return fmt.Errorf("cleaning up after %s: %w", name, err)
		}
		if !done {
			continue
		}
		if err := m.job.Unreserve(left.Claims...); err != nil {
			return err
		}
		delete(m.leftovers, name)
		if err := leftoverFact.Clear(m.job, name); err != nil {
			return err
		}
	}
	return nil
}

func (m *Provisioner) clear(ctx context.Context, name string, left leftover) error {
	_, err := m.job.DoIdempotent(ctx, ops.Intent{Action: "delete-token", Target: name},
		ops.Plain(func(ctx context.Context) error { return m.cluster.DeleteToken(ctx, left.Token) }))
	for _, part := range left.Parts {
		if err == nil {
			err = m.deletePart(ctx, part, left.Since.Add(nicReservation))
		}
	}
	return err
}

func (m *Provisioner) deletePart(ctx context.Context, id model.ID, reservedUntil time.Time) error {
	defer m.job.Release(string(id))
	began := time.Now()
	for backoff := time.Second; ; backoff = min(2*backoff, longestLeftWait) {
		receipt, err := m.job.DoIdempotent(ctx, ops.Intent{Action: "delete-part", Target: id.Name()},
			func(ctx context.Context) (model.Receipt, error) { return m.job.Cloud.Delete(ctx, id, "") })
		if err == nil {
			err = m.job.Await(ctx, receipt.Operation)
		}
		class := model.ClassOf(err)
		if err == nil {
			m.job.Fleet.Forget(id)
		}
		if class != model.FaultReserved && class != model.FaultInUse && class != model.FaultBusy || time.Since(began) > leftoverPatience {
			return err
		}
		wait, hold := backoff, ops.Hold{Reason: "Azure still holds the NICs of VMs that failed; they are deleted once it lets go"}
		if left := time.Until(reservedUntil); left > 0 {
			wait, hold.Until = min(wait, left), reservedUntil
		}
		m.job.Hold(string(id), hold)
		if err := ops.Sleep(ctx, wait); err != nil {
			return err
		}
	}
}
