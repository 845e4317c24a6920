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

// Moves reports whether a drain takes the pod off its node.
func (c Consent) Moves(pod *model.Pod) bool {
	return !pod.Mirror && !pod.Daemon() && (c.Selector == nil || c.Selector.Matches(labels.Set(pod.Labels)))
}

// LosesEmptyDir reports whether the pod has emptyDir data that the user has not given up.
func (c Consent) LosesEmptyDir(pod *model.Pod) bool {
	return pod.EmptyDir && !pod.Finished() && !c.EmptyDir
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
		return MayBeStopping(pod, node, now)
	}
	return pod.Ready || c.LosesEmptyDir(pod) || pod.Owner == nil && !c.BarePods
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

// MayBeStopping reports whether the pod is in its grace period under a kubelet that still reports.
func MayBeStopping(pod *model.Pod, node *model.Node, now time.Time) bool {
	return KubeletReports(node) && now.Before(pod.Deleted)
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
// hostPath volumes with no affinity that its pods use. others are the cluster's nodes.
func LocalVolumes(volumes []*model.Volume, node *model.Node, others []*model.Node, pods []*model.Pod) []*model.Volume {
	var local []*model.Volume
	for _, volume := range volumes {
		if volume.PinnedTo(node, others) || volume.Local && len(volume.AnyOf) == 0 && slices.ContainsFunc(pods, volume.UsedBy) {
			local = append(local, volume)
		}
	}
	return local
}

// NodeOrName is the node, or else one with only the machine's name: volumes outlive a deleted Node.
func NodeOrName(machine *model.Machine, node *model.Node) *model.Node {
	if node != nil {
		return node
	}
	return &model.Node{Name: machine.Name}
}
