package grow

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
)

// batchSupplier puts AKS machines, many in one request.
type batchSupplier struct{ named }

func (batchSupplier) release(*Slot, bool) error { return nil }

func (batchSupplier) settled() bool { return true }

func (b batchSupplier) vanished(slot *Slot) error { return b.failVanished(slot) }

func (b batchSupplier) follow(ctx context.Context, slot *Slot, machine *model.Machine, seen *nodepool.Observation) error {
	return b.followSlot(ctx, slot, machine, seen)
}

func (b batchSupplier) request(ctx context.Context, seen *nodepool.Observation) error {
	if err := b.resend(ctx, seen); err != nil {
		return err
	}
	return b.requestWanted(seen, b.withRoom, func(slots []*Slot) error {
		if err := b.save(slots...); err != nil {
			return err
		}
		return b.putMachines(ctx, slots)
	})
}

// withRoom finds a batch of the slot's size and priority whose header has room for it.
func (b batchSupplier) withRoom(batches []*batch, slot *Slot) *batch {
	for _, open := range batches {
		if first := open.slots[0].Offering; open.full || first.Size != slot.Offering.Size || first.Spot != slot.Offering.Spot {
			continue
		}
		entries := b.batchMachines(append(slices.Clip(open.slots), slot))
		if open.full = b.job.Cloud.BatchRoom(b.spec.Pool, entries) < len(entries); !open.full {
			return open
		}
	}
	return nil
}

// batchMachines gives the machines few tags, since each takes room in the batch header and AKS's list names their pool.
func (b batchSupplier) batchMachines(slots []*Slot) []model.BatchMachine {
	entries, tags := make([]model.BatchMachine, len(slots)), b.tags()
	for i, slot := range slots {
		entries[i] = model.BatchMachine{Name: slot.Name, Zone: slot.Offering.Zone, Tags: tags}
	}
	return entries
}

// putMachines sends one PUT, and never repeats it: a replay would report the machines that started as failed.
func (b batchSupplier) putMachines(ctx context.Context, slots []*Slot) error {
	first := slots[0]
	batch := model.MachineBatch{Template: b.spec.Template, Size: first.Offering.Size, Spot: first.Offering.Spot, Machines: b.batchMachines(slots)}
	var result model.BatchResult
	intent := ops.Intent{Action: "put-machines", Target: first.Name, Detail: fmt.Sprintf("(%s of %s)", model.Count(len(slots), "machine"), batch.Size)}
	_, err := b.job.Do(ctx, intent, func(ctx context.Context) (receipt model.Receipt, err error) {
		result, err = b.job.Cloud.PutMachines(ctx, b.spec.Pool, batch)
		return result.Receipt, err
	})
	whole := model.FaultOf(err)
	if err != nil && (whole == nil || ctx.Err() != nil) {
		return err
	}
	b.watch.Refresh()
	for _, slot := range slots {
		fault := whole
		if fault == nil {
			fault = result.Refused[slot.Name]
		}
		if err := b.answer(slot, fault); err != nil {
			return err
		}
	}
	if whole != nil && refusesAll(whole) {
		return b.halt(whole)
	}
	return nil
}

// answer applies what Azure said of one slot's request.
func (b batchSupplier) answer(slot *Slot, fault *model.Fault) error {
	switch {
	case fault == nil:
		slot.accept()
	case fault.Class == model.FaultBusy && slot.Sends == 0:
		b.busyUntil = time.Now().Add(busyWait)
		slot.reset()
		slot.waitsOn = "for the pool: " + fault.Error()
	case fault.Unclear() || fault.Class == model.FaultConflict || fault.Class == model.FaultBusy || fault.Class == model.FaultThrottled:
		slot.Fault, slot.Requested, slot.waitsOn = fault, time.Now(), "for Azure to say whether it started"
		slot.Sends++
	default:
		return b.fail(slot, phaseRequest, fault)
	}
	return b.save(slot)
}

// resend asks again, by the same names, for the machines of unclear requests that the list lacks.
func (b batchSupplier) resend(ctx context.Context, seen *nodepool.Observation) error {
	machines, again := byName(seen), map[int][]*Slot{}
	for _, slot := range b.slots {
		var err error
		switch {
		case machines[slot.Name] != nil || !unanswered(slot, seen):
		case slot.Dropping && mayArrive(slot.Fault, slot.Requested, seen):
			slot.waitsOn = "for Azure to say whether it started"
		case slot.Dropping:
			err = b.conclude(slot)
		case slot.Sends >= mostSends:
			err = b.fail(slot, phaseRequest, slot.Fault)
		default:
			slot.Requested = time.Now()
			again[slot.Request] = append(again[slot.Request], slot)
			err = b.save(slot)
		}
		if err != nil {
			return err
		}
	}
	for _, request := range slices.Sorted(maps.Keys(again)) {
		if err := b.putMachines(ctx, again[request]); err != nil {
			return err
		}
	}
	return nil
}
