package grow

import (
	"time"

	"github.com/fleettui/fleettui/ops"
)

const holdRequests = "grow requests"

// showWait says why machines are not being asked for. Their steps are pending, which a pane does not show.
func (p *Provisioner) showWait() {
	wanted := p.inStage(Wanted)
	switch {
	case len(wanted) == 0:
		p.job.Release(holdRequests)
	case time.Now().Before(p.busyUntil):
		p.job.Hold(holdRequests, ops.Hold{Reason: "the pool is busy with another operation, so the request is sent again", Until: p.busyUntil})
	case p.starved && p.keepsTrying():
		p.job.Hold(holdRequests, ops.Hold{Reason: "no size has stock or quota; --keep-trying asks again until its time is up", Until: p.tryingEnds()})
	case p.starved:
		p.job.Hold(holdRequests, ops.Hold{Reason: "the quota or the subnet is full until the machines that failed are removed"})
	case p.spec.SlowStart && p.supplier.picksOffering() && len(p.inStage(Ready)) == 0:
		p.job.Hold(holdRequests, ops.Hold{Reason: "the first machine must be Ready before the rest are requested"})
	default:
		p.job.Release(holdRequests)
	}
}
