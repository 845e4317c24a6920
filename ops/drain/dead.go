package drain

import (
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
)

const (
	// deadAfter is how long a node must have been broken before a drain stops counting on its kubelet.
	deadAfter = 5 * time.Minute
	// deadWait is how long the drain of such a node waits for its pods.
	deadWait = 30 * time.Second
)

// whyDead says why the node cannot be expected to stop its pods, or "".
func whyDead(node *model.Node, now time.Time) string {
	since := node.Condition("Ready").Since
	if since.IsZero() {
		since = node.Created
	}
	if !node.Ready() && now.Sub(since) >= deadAfter {
		return "it has been NotReady for " + model.Short(now.Sub(since))
	}
	if readOnly := node.Condition("ReadonlyFilesystem"); readOnly.Status == "True" && now.Sub(readOnly.Since) >= deadAfter {
		return "its file system has been read-only for " + model.Short(now.Sub(readOnly.Since))
	}
	return ""
}

// checkDead is asked on every pass, since a node can die or come back in mid-drain.
func (n *nodeDrain) checkDead(now time.Time) {
	why := whyDead(n.node, now)
	if why != "" && n.dead == "" {
		n.deadSince = n.clock.elapsed
		n.job.Logf("%s: %s, so its drain waits only %s", n.node.Name, why, model.Short(deadWait))
	}
	n.dead = why
}

func (r *Report) dead(node string) bool {
	at := slices.IndexFunc(r.nodes, func(n *model.Node) bool { return n.Name == node })
	return at >= 0 && whyDead(r.nodes[at], time.Now()) != ""
}
