package judge

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/version"
)

// Goal says why a job that exits 0 has not done what it was asked to, or returns nil.
type Goal func(ending) error

// ending is a job at the instant of its exit. The judge's lock is held.
type ending struct {
	*Job
	unattached   []string
	controlPlane string // The version that its API server runs.
}

// lastLook is the moment from which the job cannot have seen what others did. A plan with
// nothing to do ends after several reads, and speaks only for the state that it began with.
func (e ending) lastLook() time.Time {
	if e.started.IsZero() {
		return e.planned
	}
	return time.Now()
}

// closingTime is how long a job may take from its final read to its exit, to write its result to the cluster.
const closingTime = time.Second

// lastLookAtNodes is lastLook, or the job's final read of Nodes if it made one just before its exit.
func (e ending) lastLookAtNodes() time.Time {
	if e.started.IsZero() || time.Since(e.looked) > closingTime {
		return e.lastLook()
	}
	return e.looked
}

// HasSize wants each pool to have the size that was asked for.
func HasSize(e ending) error {
	for _, name := range e.Pools {
		if p := e.judge.pools[name]; p.count != *e.To && !p.resizedByOthers(e.Job, e.lastLook()) {
			return fmt.Errorf("%s has %d machines, not %d", name, p.count, *e.To)
		}
	}
	return nil
}

// AddedItself wants the job to have added as many machines as were asked for, whatever others added.
func AddedItself(e ending) error {
	if e.added < e.Add && !e.raisedInItsPlace() {
		return fmt.Errorf("it added %d machines, not %d", e.added, e.Add)
	}
	return nil
}

// inFlight is how long after a crash the job's last write might still have reached Azure.
const inFlight = 40 * time.Second

// raisedInItsPlace reports whether an outsider wrote the job's own count just after its crash. The pool
// is then as the plan promised, and exactly as it would be had the job's unanswered write arrived.
func (e ending) raisedInItsPlace() bool {
	p := e.judge.pools[e.Pools[0]]
	found, known := e.found[p.name]
	return known && p.count >= found+e.Add && slices.ContainsFunc(p.changes, func(r resize) bool {
		return r.by == nil && r.to == found+e.Add && !r.at.Before(e.crashed) && r.at.Before(e.crashed.Add(inFlight))
	})
}

// NotShrunk wants each pool that nobody else has resized to have at least the machines that the job found.
func NotShrunk(e ending) error {
	for name, found := range e.found {
		if p := e.judge.pools[name]; p.count < found && !p.resizedByOthers(e.Job, e.started) {
			return fmt.Errorf("it has shrunk %s from %d to %d", name, found, p.count)
		}
	}
	return nil
}

// Moved wants the job's pool gone, and the one that takes its place to have as many machines as the job found.
func Moved(e ending) error {
	old, fresh := e.judge.pools[e.Pools[0]], e.judge.pools[e.Into]
	switch found := e.found[e.Pools[0]]; {
	case old.exists:
		return fmt.Errorf("%s is still there", old.name)
	case fresh.count < found && !old.resizedByOthers(e.Job, e.planned):
		return fmt.Errorf("%s has %d machines in place of %d", fresh.name, fresh.count, found)
	}
	return nil
}

// Gone wants each named machine deleted.
func Gone(e ending) error {
	for _, vm := range e.Machines {
		for _, p := range e.judge.pools {
			if p.machines[keyOf(vm)] != nil {
				return fmt.Errorf("%s is still there", vm.Node)
			}
		}
	}
	return nil
}

// UpToDate wants none of the machines that were outdated at the plan to be so still.
func UpToDate(e ending) error {
	for _, name := range e.Pools {
		for key, m := range e.judge.pools[name].machines {
			if m.Outdated && e.seen[key] != nil {
				return fmt.Errorf("%s is still outdated", m.Node)
			}
		}
	}
	return nil
}

// AtVersion wants the control plane at the version or beyond, and so each machine of the plan whose pool can be given a version.
func AtVersion(e ending) error {
	older := func(have string) bool {
		return version.MustParseGeneric(have).LessThan(version.MustParseGeneric(e.Version))
	}
	if older(e.controlPlane) {
		return fmt.Errorf("the control plane runs %s", e.controlPlane)
	}
	for _, name := range e.Pools {
		p := e.judge.pools[name]
		for key, m := range p.machines {
			if !e.ControlPlaneOnly && p.takesVersion && e.seen[key] != nil && e.judge.live(m) && older(m.Version) {
				return fmt.Errorf("%s still runs %s", m.Node, m.Version)
			}
		}
	}
	return nil
}

// Repaired wants no machine left that had been NotReady for that long at the plan.
// It may leave a machine to another job that was then at work on the pool.
func Repaired(after time.Duration) Goal {
	return func(e ending) error {
		for _, name := range e.Pools {
			if e.shared[name] {
				continue
			}
			for _, m := range e.judge.pools[name].machines {
				if e.judge.downFor(m) > time.Since(e.planned)+after {
					return fmt.Errorf("%s is still NotReady", m.Node)
				}
			}
		}
		return nil
	}
}

// Cordoned wants the named Nodes unschedulable.
func Cordoned(e ending) error { return e.checkCordons(true) }

// Uncordoned wants the named Nodes schedulable.
func Uncordoned(e ending) error { return e.checkCordons(false) }

// checkCordons lets a later word stand: a person's, or that of a job that was asked for the opposite or needs a cordon.
func (e ending) checkCordons(want bool) error {
	for _, vm := range e.Machines {
		n := e.judge.nodes[vm.Node]
		if n == nil || n.Spec.Unschedulable == want || !n.registered.Before(e.lastLookAtNodes()) && n.registered.After(e.judge.began) {
			continue
		}
		if by := n.cordonBy; n.cordonChanged.Before(e.planned) || want && by != nil && !by.Uncordons {
			return fmt.Errorf("%s has unschedulable=%t", n.Name, n.Spec.Unschedulable)
		}
	}
	return nil
}

// Drained wants no pod on the named live nodes that was there when the job started.
// A pod that tolerates the cordon may come at any time after its node's turn.
func Drained(e ending) error {
	for _, vm := range e.Machines {
		if m := e.judge.machineOf(vm.Node); m != nil && e.judge.live(m) {
			if p := e.judge.movable(vm.Node, e.started); p != nil {
				return fmt.Errorf("%s still runs %s", vm.Node, p.Name)
			}
		}
	}
	return nil
}

// CordonedWentFirst wants no serving machine deleted while one stays that was cordoned for good, and empty, before the plan.
func CordonedWentFirst(e ending) error {
	for _, name := range e.Pools {
		p := e.judge.pools[name]
		for _, stays := range p.machines {
			if !e.idle[keyOf(stays.VM)] {
				continue
			}
			for key := range e.serving {
				if p.deletedBy[key] == e.Job {
					return fmt.Errorf("it deleted %s, which was serving, and kept %s, which was cordoned and empty", e.seen[key].Node, stays.Node)
				}
			}
		}
	}
	return nil
}

// Swept wants none of the parts left that were unattached when the judge began.
func Swept(e ending) error {
	if at := slices.IndexFunc(e.unattached, func(id string) bool { return e.judge.strays[id] }); at >= 0 {
		return fmt.Errorf("%s is still there", e.unattached[at])
	}
	return nil
}
