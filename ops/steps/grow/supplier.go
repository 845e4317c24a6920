package grow

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/nodepool"
)

// supplier is one way to get machines from Azure. Each pass of a Provisioner calls observe, follow for each slot, and request.
type supplier interface {
	// observe takes the steps that concern the whole pool.
	observe(context.Context, *nodepool.Observation) error
	// follow moves one slot on. The machine is nil if Azure does not list it.
	follow(context.Context, *Slot, *model.Machine, *nodepool.Observation) error
	// request asks for the wanted slots' machines.
	request(context.Context, *nodepool.Observation) error
	// vanished handles a slot whose machine went before it was Ready.
	vanished(*Slot) error
	// release lets go of what a slot's attempt needed beside its machine.
	release(slot *Slot, failed bool) error
	// settled reports whether nothing is left to do beside the slots.
	settled() bool
	// picksOffering reports whether a slot that found no room can try another size, zone or region.
	picksOffering() bool

	// locate returns a look-up of each slot's machine, which gives nil if the observation lacks it.
	locate(*nodepool.Observation) func(*Slot) *model.Machine
	// unassigned lists the machines that have appeared for slots that have none yet.
	unassigned(*nodepool.Observation) []*model.Machine
	// tagged reports whether the machine bears the job's ID.
	tagged(*model.Machine) bool
}

func newSupplier(p *Provisioner) supplier {
	switch kind := p.spec.Pool.Kind; {
	case kind.Has(model.GrowsByCount):
		return &countSupplier{Provisioner: p, lowered: time.Now()}
	case kind.Has(model.GrowsByVM):
		return &vmSupplier{named: named{p, longestVMName}, leftovers: leftoverFact.All(p.job)}
	}
	return batchSupplier{named{p, longestMachineName}} // the client refuses a batch for any other kind
}

const (
	// A request with no clear answer is sent again only when a list, read this long
	// after it, lacks the machines. The wait doubles each time.
	unclearWait = time.Second
	mostSends   = 5
	// strayWait is how long a request that got no reply at all may still be on its way to Azure.
	strayWait = 15 * time.Second
	busyWait  = 3 * time.Second
)

// refusesAll reports whether any request like the one that met this fault would meet it too.
func refusesAll(fault *model.Fault) bool {
	return slices.Contains([]model.FaultClass{model.FaultInvalid, model.FaultForbidden, model.FaultLocked, model.FaultDenied, model.FaultNotFound}, fault.Class)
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
