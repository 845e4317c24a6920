package drain

import (
	"slices"
	"time"

	"github.com/fleettui/fleettui/gate"
	"github.com/fleettui/fleettui/model"
)

// deadWait is how long the drain of a dead node waits for its pods.
const deadWait = 30 * time.Second

// whyDead says why the node cannot be expected to stop its pods, or "". A Ready node always can, whatever else ails it.
func whyDead(node *model.Node, now time.Time) string {
	if dead := gate.DeadFor(node, now); dead > 0 {
		return "it has been NotReady for " + model.Short(dead)
	}
	return ""
}

func deadWaitOf(node *model.Node) string {
	if gate.KubeletReports(node) {
		return "for each pod's grace period"
	}
	return model.Short(deadWait)
}

// checkDead is asked on every pass, since a node can die or come back in mid-drain.
func (n *nodeDrain) checkDead(now time.Time) {
	why := whyDead(n.node, now)
	if why != "" && n.dead == "" {
		n.deadSince = n.clock.elapsed
		n.job.Logf("%s: %s, so its drain waits only %s", n.node.Name, why, deadWaitOf(n.node))
	}
	n.dead = why
}

func (r *Report) dead(node string) bool {
	at := slices.IndexFunc(r.nodes, func(n *model.Node) bool { return n.Name == node })
	return at >= 0 && whyDead(r.nodes[at], time.Now()) != ""
}
