package diagnose

import (
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/join"
)

// UnmatchedRemedy says how to end the doubt about a machine whose Unmatched is set.
const UnmatchedRemedy = "register the Node again with its VM's ID as providerID (azure:///subscriptions/…) or under its VM's host name; " +
	"if it runs elsewhere, give it the label " + model.LabelPool + " or topology.kubernetes.io/region of where it runs"

// WhyUnmatched says why it is not known whether the machines have Nodes.
func WhyUnmatched(machines ...*model.Machine) string {
	var nodes []*model.Node
	for _, m := range machines {
		nodes = append(nodes, m.Unmatched...)
	}
	return join.WhyUnmatched(nodes)
}

// UnmatchedIn lists the pool's machines that have no known Node, but might have one.
func UnmatchedIn(p *model.Pool) []*model.Machine {
	var machines []*model.Machine
	for _, m := range ailing(p) {
		if len(m.Unmatched) > 0 {
			machines = append(machines, m)
		}
	}
	return machines
}

func unmatchedProblems(s *model.Snapshot, pool *model.Pool) []*Problem {
	machines := UnmatchedIn(pool)
	if len(machines) == 0 {
		return nil
	}
	return []*Problem{{
		Key: pool.String() + "/unmatched", Severity: Warning, Kind: ProblemMachine, Cluster: pool.Cluster.Name, Pool: pool.Name,
		Machines: machines, Subject: subjectOf(machines), What: "no job will delete it: " + WhyUnmatched(machines...),
		Remedy: Remedy{Action: ActionInspect, Text: "give the Node its VM's providerID", Machines: s.RequestNames(machines), Pool: pool.String()},
	}}
}
