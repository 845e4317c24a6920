package grow

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
)

const (
	// A request with no clear answer is sent again only when a list, read this long
	// after it, lacks the machines. The wait doubles each time.
	unclearWait = time.Second
	mostSends   = 5
	// strayWait is how long a request that got no reply at all may still be on its way to Azure.
	strayWait = 15 * time.Second
	busyWait  = 3 * time.Second
)

func (m *Provisioner) batchMachines(slots []*Slot) []model.BatchMachine {
	entries, tags := make([]model.BatchMachine, len(slots)), m.tags(slots[0])
	for i, slot := range slots {
		entries[i] = model.BatchMachine{Name: slot.Name, Zone: slot.Offering.Zone, Tags: tags}
	}
	return entries
}

// putMachines sends one PUT, and never repeats it: a replay would report the machines that started as failed.
func (m *Provisioner) putMachines(ctx context.Context, slots []*Slot) error {
	first := slots[0]
	batch := model.MachineBatch{Template: m.order.Template, Size: first.Offering.Size, Spot: first.Offering.Spot, Machines: m.batchMachines(slots)}
	var result model.BatchResult
	intent := ops.Intent{Action: "put-machines", Target: first.Name, Detail: fmt.Sprintf("(%s of %s)", model.Count(len(slots), "machine"), batch.Size)}
	_, err := m.job.Do(ctx, intent, func(ctx context.Context) (receipt model.Receipt, err error) {
		result, err = m.job.Cloud.PutMachines(ctx, m.order.Pool, batch)
		return result.Receipt, err
	})
	whole := model.FaultOf(err)
	if err != nil && (whole == nil || ctx.Err() != nil) {
		return err
	}
	m.watch.Refresh()
	for _, slot := range slots {
		fault := whole
		if fault == nil {
			fault = result.Refused[slot.Name]
		}
		if err := m.answer(slot, fault); err != nil {
			return err
		}
	}
	if whole != nil && refusesAll(whole) {
		return m.halt(whole)
	}
	return nil
}

// refusesAll reports whether any request like the one that met this fault would meet it too.
func refusesAll(fault *model.Fault) bool {
	return slices.Contains([]model.FaultClass{model.FaultInvalid, model.FaultForbidden, model.FaultLocked, model.FaultDenied, model.FaultNotFound}, fault.Class)
}

// answer applies what Azure said of one slot's request.
func (m *Provisioner) answer(slot *Slot, fault *model.Fault) error {
	switch {
	case fault == nil:
		slot.Stage, slot.Requested, slot.waitsOn = Accepted, time.Now(), "for Azure to provision it"
	case fault.Class == model.FaultBusy && slot.Sends == 0:
		m.busyUntil = time.Now().Add(busyWait)
		*slot = Slot{MachineRequest: slot.MachineRequest, Index: slot.Index, Stage: Wanted, Past: slot.Past, waitsOn: "for the pool: " + fault.Error()}
	case fault.Unclear() || fault.Class == model.FaultConflict || fault.Class == model.FaultBusy || fault.Class == model.FaultThrottled:
		slot.Fault, slot.Requested, slot.waitsOn = fault, time.Now(), "for Azure to say whether it started"
		slot.Sends++
	default:
		return m.fail(slot, phaseRequest, fault)
	}
	return m.save(slot)
}

// unanswered reports whether a read shows that the slot's request, whose outcome was unclear, came to nothing.
func unanswered(slot *Slot, seen *nodepool.Observation) bool {
	return slot.Stage == Requested && seen.Read.Sub(slot.Requested) >= unclearWait<<slot.Sends
}

// mayArrive reports whether a request sent at that time could yet take effect, unseen by this read.
func mayArrive(fault *model.Fault, sent time.Time, seen *nodepool.Observation) bool {
	silent := fault == nil || fault.Class == model.FaultUnreachable || fault.Status == http.StatusGatewayTimeout
	return silent && seen.Read.Sub(sent) < strayWait
}

// resend asks again, by the same names, for the machines of unclear requests that the list lacks.
func (m *Provisioner) resend(ctx context.Context, seen *nodepool.Observation, machines map[string]*model.Machine) error {
	again := map[int][]*Slot{}
	for _, slot := range m.slots {
		var err error
		switch {
		case machines[slot.Name] != nil || !unanswered(slot, seen):
		case slot.Dropping && mayArrive(slot.Fault, slot.Requested, seen):
			slot.waitsOn = "for Azure to say whether it started"
		case slot.Dropping:
			err = m.conclude(slot)
		case slot.Sends >= mostSends:
			err = m.fail(slot, phaseRequest, slot.Fault)
		default:
			slot.Requested = time.Now()
			again[slot.Request] = append(again[slot.Request], slot)
			err = m.save(slot)
		}
		if err != nil {
			return err
		}
	}
	for _, request := range slices.Sorted(maps.Keys(again)) {
		if err := m.putMachines(ctx, again[request]); err != nil {
			return err
		}
	}
	return nil
}
