package diagnose

import (
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/cause"
)

// manyMachines in one phase share a row even if their cause is not known, since they likely share it.
const manyMachines = 4

// reimageTime is how long a Node may be down in a healthy upgrade.
const reimageTime = 10 * time.Minute

// expects reports whether an ailment is a normal part of a change under way in the pool.
func expects(p *model.Pool, m *model.Machine, now time.Time) bool {
	if p.Lease == nil && !p.Agent.Upgrading() {
		return false
	}
	return m.Phase == model.PhaseNoNode || m.Phase == model.PhaseNoVM ||
		m.Phase == model.PhaseNotReady && now.Sub(m.Node.Condition("Ready").Since) < reimageTime
}

// stoppedOnPurpose reports whether a pool keeps machines that are off as a matter of course.
func stoppedOnPurpose(p *model.Pool, m *model.Machine) bool {
	return m.Phase == model.PhaseStopped && (m.Node == nil || p.Agent != nil && p.Agent.Deallocates)
}

// machineProblems has one row for each cause in a pool, and rows by phase for the machines with no known cause.
func machineProblems(s *model.Snapshot, pool *model.Pool) []*Problem {
	machines := ailing(pool)
	if len(machines) == 0 {
		return nil
	}
	evidence := cause.Evidence{Now: s.Taken, Cluster: s.Cluster(pool.Cluster.Name), Pool: pool}
	byPhase, sharing, causes := map[model.Phase][]*model.Machine{}, map[string][]*model.Machine{}, map[string]*cause.Cause{}
	for _, m := range machines {
		if !m.Phase.Ailing() && !m.Flagged() || expects(pool, m, s.Taken) || stoppedOnPurpose(pool, m) {
			continue
		}
		evidence.Machine = m
		switch c := cause.Of(evidence); {
		case c != nil && !c.Restates && m.Phase != model.PhaseDeleting:
			// The row speaks of the machine that comes first, which is the one whose time is shortest.
			if first := causes[c.Name]; first == nil || !model.Sooner(first.Due, c.Due).Equal(first.Due) {
				causes[c.Name], sharing[c.Name] = c, slices.Insert(sharing[c.Name], 0, m)
			} else {
				sharing[c.Name] = append(sharing[c.Name], m)
			}
		case m.Phase.Ailing():
			byPhase[m.Phase] = append(byPhase[m.Phase], m)
		}
	}

	var problems []*Problem
	add := func(key string, machines ...*model.Machine) *Problem {
		what, since := machines[0].Ailment()
		p := &Problem{
			Key: key, Severity: Warning, Kind: ProblemMachine, Cluster: pool.Cluster.Name, Pool: pool.Name, Machines: machines,
			Subject: subjectOf(machines), What: what, Since: since, Remedy: machineRemedy(s, pool, machines),
		}
		if slices.ContainsFunc(machines, func(m *model.Machine) bool { return m.Phase == model.PhaseNotReady || m.Phase == model.PhaseFailed }) {
			p.Severity = Critical
		}
		problems = append(problems, p)
		return p
	}
	for name, machines := range sharing {
		key := pool.String() + "/" + name
		if len(machines) == 1 {
			key = machines[0].Key // which it had before its cause was known
		}
		p, c := add(key, machines...), causes[name]
		p.Cause, p.What, p.Since, p.Due, p.Remedy = name, c.Text, c.Since, c.Due, RemedyFor(s, pool, machines, c)
		p.Pools, p.limit = []model.PoolRef{pool.PoolRef}, limitOf(s, pool, c, machines[0])
	}
	for phase, machines := range byPhase {
		if len(machines) >= manyMachines {
			for ailment, alike := range byCause(machines) {
				add(pool.String()+"/"+string(phase)+ailment, alike...)
			}
			continue
		}
		for _, m := range machines {
			add(m.Key, m)
		}
	}
	return problems
}

// inPlace has the jobs that carry out a fix and keep the machine. For any other fix the machine is replaced.
var inPlace = map[cause.Fix]Action{
	cause.FixDrain: ActionDrain, cause.FixRestart: ActionRestart, cause.FixReimage: ActionReimage, cause.FixRedeploy: ActionRedeploy,
}

// mendsInPlace reports whether the action's job would take these machines with no option.
// An AKS node is never offered one, since replacing it is the supported way.
func mendsInPlace(pool *model.Pool, machines []*model.Machine, action model.VMAction) bool {
	if !pool.Allows(model.Restartable) || pool.Kind.Has(model.MadeByAKS) {
		return false
	}
	serving := false
	for _, m := range machines {
		if vm := m.VM; vm == nil || vm.Off() || vm.State == model.StateCreating || len(m.Unmatched) > 0 || action.Strands(pool.Kind, vm) {
			return false
		}
		serving = serving || m.Node.Ready()
	}
	// One that serves may go down only while the rest of its pool is up.
	return !serving || !slices.ContainsFunc(pool.Machines, func(m *model.Machine) bool { return m.Unavailable(pool.Agent) && !slices.Contains(machines, m) })
}

// RemedyFor is the job that mends machines of one pool which share a cause. The cause may be nil.
func RemedyFor(s *model.Snapshot, pool *model.Pool, machines []*model.Machine, c *cause.Cause) Remedy {
	remedy := machineRemedy(s, pool, machines)
	if c == nil {
		return remedy
	}
	action, keeps := inPlace[c.Fix]
	serving := machines[0].Node.Ready()
	switch {
	case c.Fix == cause.FixNone:
		remedy.Action, remedy.Text = ActionInspect, c.Advice
	case action == ActionDrain && serving, keeps && action != ActionDrain && mendsInPlace(pool, machines, model.VMAction(action)):
		remedy.Action, remedy.Text = action, string(action)
	case remedy.Action == ActionInspect && serving:
		// Whoever owns the machine, its pods can be moved out of harm's way.
		remedy.Action, remedy.Text = ActionDrain, "drain"
	case remedy.Action == ActionRepair && slices.ContainsFunc(machines, func(m *model.Machine) bool { return !m.Phase.Ailing() }):
		remedy.Action, remedy.Text = ActionReplace, "replace" // repair would pass over those that are not down
	}
	if job := drainedBy(machines); job != "" && remedy.Action == ActionDrain {
		remedy.Action, remedy.Text = ActionInspect, "job "+job+" has drained it"
	}
	if c.Coming && remedy.Action != ActionInspect {
		remedy.Text = strings.Replace(remedy.Text, string(remedy.Action), string(remedy.Action)+" ahead of it", 1)
	}
	return remedy
}

const withResume = ", with --resume-failed-upgrade"

// drainedBy names a drain job that ran to its end, if each of the machines still has the cordon of one.
func drainedBy(machines []*model.Machine) (job string) {
	for _, m := range machines {
		if !m.Cordoned() {
			return ""
		}
		keepers := m.Node.Keepers()
		at := slices.IndexFunc(keepers, func(id string) bool { return strings.HasPrefix(id, string(ActionDrain)+"-") })
		if at < 0 {
			return ""
		}
		job = keepers[at]
	}
	return job
}

func machineRemedy(s *model.Snapshot, pool *model.Pool, machines []*model.Machine) Remedy {
	remedy := Remedy{Action: ActionReplace, Text: "replace", Machines: s.RequestNames(machines), Pool: pool.String()}
	switch first := machines[0]; {
	case !pool.Allows(model.Deletable) && pool.Owner == model.OwnerUnknown:
		remedy.Action, remedy.Text = ActionInspect, "see the machine"
	case !pool.Allows(model.Deletable):
		remedy.Action, remedy.Text = ActionInspect, "mend it through "+pool.Owner
	case pool.Kind.Has(model.NodeClaims) && first.Claim == nil && first.InAzure():
		remedy.Action, remedy.Text = ActionInspect, "Karpenter deletes a VM that has no NodeClaim; if it stays, sweep it"
	case pool.Kind.Has(model.GrowsOnDemand): // its dead nodes use up the disruption budget that a replacement would wait for
		remedy.Action, remedy.Text = ActionDelete, "delete"
	case len(machines) >= manyMachines && pool.Allows(model.Replaceable) && repairWouldAct(pool, machines, s.Taken):
		remedy.Action, remedy.Text = ActionRepair, "repair the pool"
	case pool.Undeclared() || first.Phase == model.PhaseNoVM && !first.InAzure():
		remedy.Action, remedy.Text = ActionDelete, "delete"
	}
	// A new machine takes a write to the pool, which needs consent while its last operation is cut short.
	if agent := pool.Agent; (remedy.Action == ActionReplace || remedy.Action == ActionRepair) && pool.Kind.Has(model.RolledByAKS) &&
		agent != nil && (agent.State == model.StateFailed || agent.State == model.StateCanceled) {
		remedy.Text += withResume
	}
	return remedy
}
