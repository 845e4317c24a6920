package grow

import (
	"context"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
)

// mostRequests bounds the requests of one pass, so that failures are seen between passes.
const mostRequests = 32

// request sends what slow start allows of the wanted slots, on a pool whose machines we name.
func (m *Provisioner) request(ctx context.Context, seen *nodepool.Observation, machines map[string]*model.Machine) error {
	if m.order.Pool.Kind.Has(model.GrowsByBatch) {
		if err := m.resend(ctx, seen, machines); err != nil {
			return err
		}
	}
	wanted := m.inStage(Wanted)
	requests, single := m.allowance()
	if len(wanted) == 0 || requests <= 0 || time.Now().Before(m.busyUntil) || m.job.Frozen() {
		return nil
	}
	var err error
	if m.aside, err = nodepool.SetAside(m.job.Env); err != nil {
		return err
	}
	counts := m.spread(seen, machines)
	var batches []*batch
	for _, slot := range wanted {
		offering, found, fault := m.choose(slot, counts)
		if fault != nil {
			slot.Stage, slot.Fault = Failed, fault
			if err := m.save(slot); err != nil {
				return err
			}
		}
		if !found {
			continue
		}
		drafted := *slot
		drafted.Offering, drafted.Name = offering, m.freeName(slot, machines)
		into := m.batchWithRoom(batches, &drafted)
		if into == nil && len(batches) == requests || into != nil && single {
			break
		}
		if into == nil {
			m.requests++
			into = &batch{request: m.requests}
			batches = append(batches, into)
		}
		*slot = drafted
		slot.Request, slot.Sends = into.request, 0
		into.slots = append(into.slots, slot)
		machines[slot.Name] = nil // the name is taken
		counts[place{offering.Region, offering.Zone}]++
	}
	for _, b := range batches {
		if err := m.send(ctx, b.slots); err != nil {
			return err
		}
	}
	return nil
}

// batch is the slots of one request.
type batch struct {
	request int
	slots   []*Slot
	full    bool
}

func (m *Provisioner) batchWithRoom(batches []*batch, slot *Slot) *batch {
	if !m.order.Pool.Kind.Has(model.GrowsByBatch) {
		return nil
	}
	for _, b := range batches {
		if first := b.slots[0].Offering; b.full || first.Size != slot.Offering.Size || first.Spot != slot.Offering.Spot {
			continue
		}
		entries := m.batchMachines(append(slices.Clip(b.slots), slot))
		if b.full = m.job.Cloud.BatchRoom(m.order.Pool, entries) < len(entries); !b.full {
			return b
		}
	}
	return nil
}

// send records the slots as requested, with their names, and only then asks for them.
func (m *Provisioner) send(ctx context.Context, slots []*Slot) error {
	// A request before this one may have halted the rest, or found their offering out of stock.
	kept := slots[:0]
	for _, slot := range slots {
		_, aside := m.order.asideFor(m.aside, m.order.choiceOf(slot.Offering), slot.Offering.Zone)
		if slot.Stage == Wanted && (!aside || m.hunting()) && !time.Now().Before(m.busyUntil) {
			kept = append(kept, slot)
		} else {
			slot.Name = ""
		}
	}
	if len(kept) == 0 {
		return nil
	}
	for _, slot := range kept {
		slot.Stage, slot.Requested, slot.waitsOn = Requested, time.Now(), "for Azure to accept it"
		if m.order.Pool.Kind.Has(model.GrowsByVM) {
			slot.Token = ops.Token(tokenIDLength)
		}
		m.countStarted(slot)
	}
	if err := m.save(kept...); err != nil {
		return err
	}
	if m.order.Pool.Kind.Has(model.GrowsByVM) {
		return m.followVMRequest(kept[0], nil)
	}
	return m.putMachines(ctx, kept)
}

func (m *Provisioner) countStarted(slot *Slot) {
	if m.job.Metrics != nil {
		m.job.Metrics.CreateStarted(m.order.Pool, slot.Offering)
	}
}

// allowance is how many requests may go out now, and whether each must be for a single machine.
// One machine must become Ready first. Then each request that succeeds frees its
// own place and adds another, so their number doubles.
func (m *Provisioner) allowance() (requests int, single bool) {
	if !m.order.SlowStart {
		return mostRequests, false
	}
	succeeded, proven, underWay := map[int]bool{}, false, 0
	for _, slot := range m.slots {
		if slot.Stage.reached(Requested) {
			succeeded[slot.Request] = succeeded[slot.Request] || slot.Stage.reached(Running)
			proven = proven || slot.Stage == Ready
			underWay++
		}
	}
	if !proven {
		return 1 - underWay, true
	}
	requests = 1
	for _, ok := range succeeded {
		if ok {
			requests++
		} else {
			requests--
		}
	}
	return min(requests, mostRequests), false
}

// tags are the template's and our own. An AKS machine carries fewer, since each
// takes room in the batch header and its pool is known from its list.
func (m *Provisioner) tags(slot *Slot) model.Tags {
	tags := model.ApplyTags(nil, m.order.Template.Tags)
	tags[model.TagJob], tags[model.TagTemplate] = m.job.ID(), m.order.Template.Hash()
	if !m.order.Pool.Kind.Has(model.GrowsByVM) {
		return tags
	}
	tags[model.TagCluster], tags[model.TagPool] = m.order.Pool.Cluster.Name, m.order.Pool.Name
	tags[model.TagCreated] = slot.Requested.UTC().Format(time.RFC3339)
	if version := m.order.Template.Version; version != "" {
		tags[model.TagVersion] = version
	}
	return tags
}
