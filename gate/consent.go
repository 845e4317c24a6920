package gate

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/fleettui/fleettui/model"
)

// deadAfter is how long a node must have been NotReady before nothing counts on its kubelet.
const deadAfter = 5 * time.Minute

// Consent is what the user has agreed to lose with a machine.
type Consent struct {
	// LocalVolumes are the volumes that the plan named, under --delete-local-data. AnyLocalData is
	// that flag where a plan can name none: the job goes on looking, or may not list them.
	LocalVolumes []string
	AnyLocalData bool

	EmptyDir bool // --delete-emptydir-data
	BarePods bool // --force
	// Selector is --pod-selector. The pods outside it stop with their machine. Nil selects all.
	Selector labels.Selector
	// NewMachine is for a machine that the job has just made, and takes back. Under --delete-local-data,
	// so is one made after Planned, whose volumes no plan could have named.
	NewMachine bool
	Planned    time.Time
}

// WhyLeft says why a drain leaves the pod on its node, or "".
func (c Consent) WhyLeft(pod *model.Pod) string {
	switch {
	case pod.Mirror:
		return "mirror pod"
	case pod.Daemon():
		return "DaemonSet " + pod.Owner.Name
	case c.Selector != nil && !c.Selector.Matches(labels.Set(pod.Labels)):
		return "outside --pod-selector"
	}
	return ""
}

// Moves reports whether a drain takes the pod off its node.
func (c Consent) Moves(pod *model.Pod) bool { return c.WhyLeft(pod) == "" }

// LosesEmptyDir reports whether the pod has emptyDir data that the user has not given up.
func (c Consent) LosesEmptyDir(pod *model.Pod) bool {
	return pod.EmptyDir && !pod.Finished() && !c.EmptyDir
}

// LosesBarePod reports whether nothing would recreate the pod, and the user has not given it up.
func (c Consent) LosesBarePod(pod *model.Pod) bool {
	return pod.Owner == nil && !pod.Finished() && !c.BarePods
}

// Awaits reports whether a pod that has to move keeps its machine alive. On a dead node only
// one does that may still serve, may still be stopping, or needs a consent that is lacking.
func (c Consent) Awaits(pod *model.Pod, node *model.Node, now time.Time) bool {
	switch {
	case pod.Finished():
		return false
	case DeadFor(node, now) == 0:
		return true
	case pod.Terminating():
		return KubeletReports(node) && now.Before(pod.Deleted()) // still in its grace period
	}
	return pod.Ready || c.LosesEmptyDir(pod) || c.LosesBarePod(pod)
}

// DeadFor is how long the node has been NotReady, or 0 if it is Ready or may only have stumbled.
func DeadFor(node *model.Node, now time.Time) time.Duration {
	since := node.Condition("Ready").Since
	if since.IsZero() {
		since = node.Created
	}
	if node.Ready() || now.Sub(since) < deadAfter {
		return 0
	}
	return now.Sub(since)
}

// KubeletReports tells a sick kubelet from a silent one, whose Ready condition is Unknown.
func KubeletReports(node *model.Node) bool {
	return node.Ready() || node.Condition("Ready").Status == "False"
}

// Unconsented lists those of a machine's local volumes that the user has not given up.
func (c Consent) Unconsented(machine *model.Machine, node *model.Node, volumes []*model.Volume) []*model.Volume {
	return slices.DeleteFunc(slices.Clone(volumes), func(volume *model.Volume) bool {
		// A new machine's name may have been an earlier one's, and its empty disks may be on offer.
		madeSince := !c.Planned.IsZero() && machine.Created.After(c.Planned)
		return c.AnyLocalData || slices.Contains(c.LocalVolumes, volume.Name) ||
			(c.NewMachine || madeSince) && volume.Created.Before(machine.Created.Truncate(time.Second)) ||
			(c.NewMachine && node.NeverReady() || madeSince) && volume.Claim == ""
	})
}

// LocalVolumes lists the volumes whose data is on the node: those pinned to it, used or not, and the
// hostPath volumes with no affinity that its pods use. listNodes lists the cluster's, and is called only if needed.
func LocalVolumes(volumes []*model.Volume, node *model.Node, pods []*model.Pod, listNodes func() ([]*model.Node, error)) ([]*model.Volume, error) {
	var others []*model.Node
	elsewhere := func(volume *model.Volume) bool {
		mounted := volume.Local && len(volume.AnyOf) == 0 && slices.ContainsFunc(pods, volume.UsedBy)
		return !mounted && !volume.PinnedTo(node, others)
	}
	// With no other nodes to compare, every volume that might be pinned counts. Most machines have none.
	if volumes = slices.DeleteFunc(slices.Clone(volumes), elsewhere); len(volumes) == 0 {
		return nil, nil
	}
	others, err := listNodes()
	return slices.DeleteFunc(volumes, elsewhere), err
}

// NodeOrName is the node, or else one with only the machine's name: volumes outlive a deleted Node.
func NodeOrName(machine *model.Machine, node *model.Node) *model.Node {
	if node != nil {
		return node
	}
	return &model.Node{Name: machine.Name}
}
