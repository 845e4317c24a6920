package repair

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/model/join"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

// The defaults of Request.
const (
	DefaultUnhealthyFor = diagnose.RepairAfter
	DefaultAKSGrace     = diagnose.RepairAfterAKS
)

// DefaultMaxUnhealthy always allows one machine, however small the pool.
var DefaultMaxUnhealthy = fmt.Sprintf("%d%%", diagnose.RepairMostPercent)

// conditionNotReady stands for a Ready condition that is not True.
const conditionNotReady = "NotReady"

// DefaultConditions count as unhealthy unless the request names others.
var DefaultConditions = []string{conditionNotReady, "KernelDeadlock", "ReadonlyFilesystem", "DiskPressure", "NetworkUnavailable"}

// policy says which machines a repair replaces.
type policy struct {
	Conditions   []string      `json:"conditions"`
	UnhealthyFor time.Duration `json:"unhealthyFor"`
	AKSGrace     time.Duration `json:"aksGrace,omitempty"`
	MaxUnhealthy string        `json:"maxUnhealthy,omitempty"`
}

func newPolicy(request Request) (policy, error) {
	p := policy{
		MaxUnhealthy: request.MaxUnhealthy,
		Conditions:   request.Conditions,
		UnhealthyFor: *cmp.Or(request.UnhealthyFor, new(DefaultUnhealthyFor)),
		AKSGrace:     *cmp.Or(request.AKSGrace, new(DefaultAKSGrace)),
	}
	switch {
	case slices.Contains(p.Conditions, "Ready"):
		return p, ops.Usagef("--condition names a Node condition that is unhealthy when True, such as DiskPressure; for a node that is not Ready, write %s", conditionNotReady)
	case len(p.Conditions) == 0:
		p.Conditions = DefaultConditions
	}
	return p, nil
}

func (p policy) mostUnhealthy(machines int) int {
	if p.MaxUnhealthy == "" {
		return max(rollout.RoundDown(DefaultMaxUnhealthy, machines), 1)
	}
	return rollout.RoundDown(p.MaxUnhealthy, machines)
}

// ailment is what is wrong with one machine.
type ailment struct {
	machine *model.Machine
	what    string
	due     time.Time // from when it is replaced; zero if nothing dates it
	waits   string    // what the time until then is for
}

// lacksNode reports whether the machine has a VM and no Node. Nothing tells how long that has been so.
func (a ailment) lacksNode() bool { return a.machine.Node == nil && a.machine.Phase != model.PhaseNoVM }

// confirmAfter is how long a state that nothing dates, such as a missing Node or
// a pool that is short, must be seen to last before a repair acts on it.
const confirmAfter = time.Minute

// undated reports whether only the job's own sightings can tell how long the ailment has lasted.
func (a ailment) undated() bool { return a.due.IsZero() || a.lacksNode() }

// sightings holds when each ailing machine was first seen to be so, by name.
type sightings map[string]time.Time

// keep dates the ailments that are new, and forgets those that are over.
func (s sightings) keep(ailing []ailment, now time.Time) sightings {
	kept := sightings{}
	for _, a := range ailing {
		kept[a.machine.Name] = cmp.Or(s[a.machine.Name], now)
	}
	return kept
}

// chart is a pool's health at one moment.
type chart struct {
	ailing  []ailment // those that serve nothing first
	stopped []*model.Machine
	deleted []*model.Machine // by a job that has yet to remove their Nodes
	unknown []*model.Machine // a Ready Node might be theirs
	members int              // not counting those that are stopped or going
}

func (p policy) examine(machines []*model.Machine, now time.Time) chart {
	var c chart
	for _, machine := range machines {
		switch {
		case machine.Phase == model.PhaseDeleting:
		case deletedByJob(machine):
			c.deleted = append(c.deleted, machine)
		case machine.Phase == model.PhaseStopped:
			c.stopped = append(c.stopped, machine)
		case len(machine.Unmatched) > 0:
			c.members++
			c.unknown = append(c.unknown, machine)
		default:
			c.members++
			if found, ailing := p.diagnose(machine, now); ailing {
				c.ailing = append(c.ailing, found)
			}
		}
	}
	serves := func(a ailment) int {
		if a.machine.Node.Ready() {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(c.ailing, func(a, b ailment) int { return cmp.Or(serves(a)-serves(b), a.due.Compare(b.due)) })
	return c
}

func deletedByJob(m *model.Machine) bool {
	return !m.InAzure() && m.Node != nil && m.Node.MarkedBy(model.MarkTerminating) != ""
}

func (p policy) diagnose(m *model.Machine, now time.Time) (ailment, bool) {
	found := ailment{machine: m, waits: "it may recover"}
	switch {
	case m.Phase == model.PhaseNoVM:
		found.what = "it has lost its VM"
		// When AKS scales in, the Node outlives the VM for a moment.
		if m.Kind.Has(model.RolledByAKS) && m.Node != nil {
			found.due, found.waits = now.Add(p.UnhealthyFor), "AKS may remove its Node"
			if !m.Node.Ready() {
				found.due = m.Node.Condition("Ready").Since.Add(p.UnhealthyFor)
			}
		}
	case m.Phase == model.PhaseNoNode:
		found.what = "it never joined, or its Node was deleted"
	case m.Phase == model.PhaseFailed && m.Node == nil:
		found.what, found.due, found.waits = "it failed to provision", m.Created.Add(join.JoinTime), "it may yet join"
	case m.Node != nil && m.Phase != model.PhaseJoining:
		for _, name := range p.Conditions {
			if next, holds := p.condition(m, name, now); holds && (found.what == "" || next.due.Before(found.due)) {
				found = next
			}
		}
	}
	return found, found.what != ""
}

func (p policy) condition(m *model.Machine, name string, now time.Time) (ailment, bool) {
	condition, wait, waits := m.Node.Condition(name), p.UnhealthyFor, "it may recover"
	holds := condition.Status == "True"
	if name == conditionNotReady {
		condition, holds = m.Node.Condition("Ready"), !m.Node.Ready()
		// AKS repairs nothing but NotReady.
		if m.Kind.Has(model.MadeByAKS) && p.AKSGrace > wait {
			wait, waits = p.AKSGrace, "it is left to AKS's node auto-repair"
		}
	}
	since := condition.Since
	if since.IsZero() {
		since = m.Node.Created
	}
	return ailment{m, fmt.Sprintf("%s for %s", name, model.Short(now.Sub(since))), since.Add(wait), waits}, holds
}

// epidemic refuses when so much of the pool is unhealthy that new machines would
// likely fare no better. Spot machines that Azure took back say nothing of that.
func (p policy) epidemic(pool model.PoolRef, c chart) error {
	var names []string
	for _, a := range c.ailing {
		if !a.machine.Spot || a.machine.Phase != model.PhaseNoVM {
			names = append(names, a.machine.Name)
		}
	}
	most := p.mostUnhealthy(c.members)
	if len(names) <= most {
		return nil
	}
	return ops.Refuse("pool "+pool.String(),
		fmt.Sprintf("%d of its %s are unhealthy (%s), more than the %d allowed, so the cause is likely not the machines", len(names), model.Count(c.members, "machine"), model.List(names, 3), most),
		fmt.Sprintf("check the network, the API server and recent changes; to repair anyway, pass --max-unhealthy %d", len(names)))
}
