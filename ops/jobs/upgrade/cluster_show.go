package upgrade

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/controlplane"
)

const stateUpgrading = "upgrading"

// clusterSteps splits the indexes of the parts by cluster, in their order.
func (r *runner) clusterSteps() (clusters [][]int) {
	for i, p := range r.parts {
		if i == 0 || r.parts[i-1].pool().Cluster.Name != p.pool().Cluster.Name {
			clusters = append(clusters, nil)
		}
		clusters[len(clusters)-1] = append(clusters[len(clusters)-1], i)
	}
	return clusters
}

// showClusters gives each cluster a row with its hop and its pool. The lock is held.
func (r *runner) showClusters() {
	table := ops.Table{Columns: []string{"stage", "cluster", "hop", "pool", "state"}}
	clusters, done := r.clusterSteps(), 0
	for _, steps := range clusters {
		var hops, pools []string
		var hop, pool int // the latest that have begun, from 1
		var states []string
		for _, i := range steps {
			stored, state := r.spec.Parts[i], cmp.Or(r.states[r.parts[i].String()], stateWaiting)
			states = append(states, state)
			if stored.ControlPlane != nil {
				if hops = append(hops, stored.ControlPlane.Goal()); state != stateWaiting {
					hop = len(hops)
				}
			} else if pools = append(pools, stored.Pool.Name); state != stateWaiting {
				pool = len(pools)
			}
		}
		first, state := r.parts[steps[0]], clusterState(states)
		table.Rows = append(table.Rows, []string{strconv.Itoa(first.stage + 1), first.pool().Cluster.Name, position(hops, hop), position(pools, pool), state})
		if state == stateDone {
			done++
		}
	}
	for _, u := range r.spec.Unknown {
		table.Rows = append(table.Rows, []string{"-", u.Cluster, "-", "-", cmp.Or(r.states[u.name()], stateUnknown)})
	}
	r.job.Table(table)
	r.job.Report(table)
	r.job.Summary(fmt.Sprintf("%d of %s done", done, model.Count(len(clusters), "cluster")))
}

// position is such as "1/2 1.33": the nth of the steps, and its name.
func position(names []string, n int) string {
	switch {
	case len(names) == 0:
		return "-"
	case n == 0:
		return fmt.Sprintf("0/%d", len(names))
	}
	return fmt.Sprintf("%d/%d %s", n, len(names), names[n-1])
}

func clusterState(states []string) string {
	switch {
	case slices.Contains(states, stateFailed):
		return stateFailed
	case slices.Contains(states, stateLeftToAKS):
		return stateLeftToAKS
	case slices.Contains(states, stateRolling):
		return stateUpgrading
	case slices.Contains(states, stateUnknown):
		return stateUnknown
	case len(slices.Compact(slices.Clone(states))) == 1:
		return states[0]
	}
	return statePartly
}

// staysUpgraded says what a cancel leaves at a new version. found has the outcomes of each part.
func (r *runner) staysUpgraded(found [][]ops.TargetResult) string {
	var clusters []string
	for _, steps := range r.clusterSteps() {
		var names []string
		kept := map[string]string{}
		for _, i := range steps {
			stored, name, text := r.spec.Parts[i], "control plane", ""
			done := len(slices.DeleteFunc(slices.Clone(found[i]), ops.TargetResult.Undone))
			if stored.Turn != nil {
				name = "pool " + stored.Pool.Name
			}
			switch {
			case slices.ContainsFunc(found[i], func(t ops.TargetResult) bool { return t.Unknown }):
				text = name + " unknown"
			case done == 0 && stored.ControlPlane != nil && controlplane.CutShort(r.scope(r.parts[i])):
				text = name + ": " + found[i][0].Reason
			case done == 0:
				continue
			case stored.ControlPlane != nil:
				text = name + " at " + stored.ControlPlane.Goal()
			case done == len(found[i]):
				text = name + " at " + stored.Turn.Version
			default:
				text = fmt.Sprintf("%d of %s of %s at %s", done, model.Count(len(found[i]), "machine"), name, stored.Turn.Version)
			}
			names, kept[name] = model.AppendNew(names, name), text
		}
		if len(names) > 0 {
			texts := model.Map(names, func(name string) string { return kept[name] })
			clusters = append(clusters, r.parts[steps[0]].pool().Cluster.Name+": "+strings.Join(texts, ", "))
		}
	}
	if len(clusters) == 0 {
		return "no step had finished, so no control plane stays upgraded"
	}
	return "stays upgraded: " + strings.Join(clusters, "; ")
}
