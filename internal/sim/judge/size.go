package judge

import (
	"slices"
	"time"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/sim/scenario"
)

type pool struct {
	name      string
	state     string
	count     int
	machines  map[string]*machine // by keyOf
	deletedBy map[string]*Job
	grownBy   *Job // AKS makes a VM some time after the request that raises the count.
	changes   []resize

	exists bool  // It is an agent pool that AKS has.
	copyOf *pool // The pool whose place it is to take, and whose limits it shares.
	needed bool  // Someone other than its migration has emptied the pool that it copies, so a cancel may keep it.

	renamesNodes bool // Its Nodes are not named after their hosts.
	takesVersion bool // Its Kubernetes version is not its image's, or another owner's business.

	// A scale that succeeds settles the size. The rest is what has been asked or done since, or is unfinished.
	settled        int
	asks           []*Job
	added, removed int // By outsiders, and as excused.
}

// resize is one change of a pool's count.
type resize struct {
	at time.Time
	by *Job
	to int
}

func newPool(truth arm.Pool, vms []arm.VM) *pool {
	p := &pool{
		name: truth.Spec.Name, state: truth.State, count: truth.Count, settled: truth.Count, renamesNodes: truth.Spec.Nodes.Name != "",
		takesVersion: truth.Spec.Kind != scenario.ScaleSet && truth.Spec.Kind != scenario.Foreign,
		machines:     map[string]*machine{}, deletedBy: map[string]*Job{},
	}
	for _, vm := range vms {
		p.machines[keyOf(vm)] = &machine{VM: vm}
	}
	return p
}

func (p *pool) settle() {
	p.settled, p.added, p.removed = p.count, 0, 0
	p.asks = slices.DeleteFunc(p.asks, func(job *Job) bool { return job.ended })
}

// limits are the least and the most machines that the asks allow, in whatever order they take effect.
func (p *pool) limits() (least, most int) {
	least, most = p.settled, p.settled
	fewer, more, named := p.removed, p.added, map[string]bool{}
	for _, job := range p.asks {
		if job.To != nil {
			least, most = min(least, *job.To), max(most, *job.To)
		}
		more += job.Add
		if !job.ended {
			fewer, more = fewer+job.Unavailable, more+job.Surge
		}
		for _, vm := range job.Machines {
			if job.Deletes {
				named[keyOf(vm)] = true
			}
		}
	}
	return least - fewer - len(named), most + more
}

func (j *Judge) observeCount(p *pool, count int, gone []*machine, by *Job) {
	change := count - p.count
	if change == 0 {
		return
	}
	j.notef("  %s takes %s from %d to %d", by, p.name, p.count, count)
	p.count, p.changes = count, append(p.changes, resize{time.Now(), by, count})
	if p.copyOf != nil {
		j.checkCopy(p, change, by)
		return
	}
	for _, other := range j.pools {
		if other.copyOf == p && other.exists && count == 0 && (by == nil || by.Into != other.name) {
			other.needed = true
		}
	}
	if by == nil {
		p.added, p.removed = p.added+max(change, 0), p.removed+max(-change, 0)
		if _, most := p.limits(); change > 0 {
			p.askOnTop(count, most)
		}
		return
	}
	least, most := p.limits()
	if by.Add > 0 && by.added == 0 && change > 0 {
		p.askOnTop(count-change+by.Add, most)
		least, most = p.limits()
	}
	by.added += change
	if change > 0 && count > most {
		j.failf(Size, "%s takes %s to %d machines, and nobody asked for more than %d", by, p.name, count, most)
	}
	if change > 0 || count >= least {
		return
	}
	// A job may take back a machine that it made, and one that an outsider broke may go before its replacement comes.
	excused := 0
	for _, m := range gone {
		if m.madeBy == by || by.To == nil && !j.live(m) {
			excused++
		}
	}
	if count+excused < least {
		j.failf(Size, "%s takes %s to %d machines, and nobody asked for fewer than %d", by, p.name, count, least)
	}
	p.removed += min(excused, least-count)
}

// checkCopy holds a migration's two pools, whose machines are of one capacity, to the limits of the first.
func (j *Judge) checkCopy(p *pool, change int, by *Job) {
	if _, most := p.copyOf.limits(); by != nil && change > 0 && p.count+p.copyOf.count > most {
		j.failf(Size, "%s takes %s and %s to %d machines, and nobody asked for more than %d", by, p.copyOf.name, p.name, p.count+p.copyOf.count, most)
	}
}

// askOnTop is for a create or an outsider, who asks for more machines than the pool has. If that
// includes the surge of an unfinished rollout, the surge has become part of the size asked for.
func (p *pool) askOnTop(asked, most int) {
	surge := 0
	for _, job := range p.asks {
		if !job.ended {
			surge += job.Surge
		}
	}
	p.added += min(max(asked-(most-surge), 0), surge)
}

// checkRecord holds the count that is stored for a declared pool to the same limits, since later jobs go by it.
func (j *Judge) checkRecord(p *pool, count int, by *Job) {
	j.notef("  %s records %d as the count of %s", by, count, p.name)
	if least, most := p.limits(); count < least || count > most {
		j.failf(Size, "%s records %d as the count of %s, and what was asked for is from %d to %d", by, count, p.name, least, most)
	}
}

// resizedByOthers reports whether anyone but the job has changed the count at or after a moment.
func (p *pool) resizedByOthers(job *Job, moment time.Time) bool {
	return slices.ContainsFunc(p.changes, func(r resize) bool { return r.by != job && !r.at.Before(moment) })
}
