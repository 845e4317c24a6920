package drain

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// shouldRelist reports whether a direct listing is due: sooner while the cache disagrees with
// the last one, and at once when it shows the Node gone or uncordoned.
func (n *nodeDrain) shouldRelist() bool {
	cached := n.cluster.CachedNode(n.machine.Node)
	intact := cached != nil && cached.UID == n.machine.NodeUID && cached.Unschedulable
	changed := n.cordoned && !intact
	n.cordoned = intact
	if intact {
		n.node = cached
	}
	every := relistEvery
	if len(n.unseen) > 0 || !intact {
		every = tick
	}
	return changed || time.Since(n.listed) >= every
}

// observe finds the pods on the node: from the cache, corrected by the last direct listing.
func (n *nodeDrain) observe(ctx context.Context, direct bool) error {
	if direct {
		return n.relist(ctx)
	}
	n.present = n.present[:0]
	for _, pod := range n.cluster.CachedPodsOn(n.machine.Node) {
		delete(n.unseen, pod.UID)
		if !n.vanished[pod.UID] {
			n.present = append(n.present, pod)
		}
	}
	for _, pod := range n.unseen {
		n.present = append(n.present, pod)
	}
	return nil
}

// relist reads the Node and its pods directly, and notes where the cache differs.
func (n *nodeDrain) relist(ctx context.Context) error {
	node, err := n.ReadNode(ctx, n.machine)
	switch {
	case err != nil:
		return err
	case node == nil:
		n.result.NodeGone = true
		n.job.DropSteps(n.machine.Name)
		return nil
	case !node.Unschedulable:
		return fmt.Errorf("someone uncordoned %s during its drain; resume the job to cordon it again", node.Name)
	}
	cached := n.cluster.CachedPodsOn(node.Name)
	pods, err := ops.Retry(ctx, n.job, func(ctx context.Context) ([]*model.Pod, error) { return n.cluster.ListPodsOn(ctx, node.Name) })
	if err != nil {
		return fmt.Errorf("reading the pods of %s: %w", node.Name, err)
	}
	n.node, n.present, n.listed, n.unseen = node, pods, time.Now(), map[string]*model.Pod{}
	for _, pod := range pods {
		n.unseen[pod.UID] = pod
		delete(n.vanished, pod.UID)
	}
	for _, pod := range cached {
		if n.unseen[pod.UID] == nil {
			n.vanished[pod.UID] = true
		}
		delete(n.unseen, pod.UID)
	}
	// A newcomer may bring a volume that was made after the volumes were listed.
	for _, pod := range pods {
		if n.byUID[pod.UID] == nil && n.started && slices.ContainsFunc(pod.Claims(), func(claim string) bool { return n.volumes[pod.Namespace+"/"+claim] == nil }) {
			return n.readVolumes(ctx)
		}
	}
	return nil
}
