package drain

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/gate"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// volumeIndex finds PersistentVolumes by their claim.
type volumeIndex map[string]*model.Volume

func indexVolumes(volumes []*model.Volume) volumeIndex {
	index := make(volumeIndex, len(volumes))
	for _, volume := range volumes {
		if volume.Claim != "" {
			index[volume.Claim] = volume
		}
	}
	return index
}

func (x volumeIndex) of(pod *model.Pod) []*model.Volume {
	var volumes []*model.Volume
	for _, claim := range pod.Claims() {
		if volume := x[pod.Namespace+"/"+claim]; volume != nil {
			volumes = append(volumes, volume)
		}
	}
	return volumes
}

func (x volumeIndex) singleAttach(pod *model.Pod) []*model.Volume {
	return slices.DeleteFunc(x.of(pod), func(v *model.Volume) bool { return !v.SingleAttach })
}

// readVolumes goes on without them if the user may not list them: the plan said so.
func (n *nodeDrain) readVolumes(ctx context.Context) error {
	volumes, err := ops.Retry(ctx, n.job, func(ctx context.Context) ([]*model.Volume, error) {
		volumes, err := n.cluster.ListVolumes(ctx)
		if model.ClassOf(err) != model.FaultForbidden {
			return volumes, err
		}
		// An API server that has just started forbids everything for a moment.
		if missing, _ := n.cluster.Lacks(ctx, model.Permission{Verb: "list", Resource: "persistentvolumes"}); len(missing) == 0 {
			return nil, &model.Fault{Class: model.FaultTransient, Message: err.Error()}
		}
		return nil, nil
	})
	if err != nil {
		return fmt.Errorf("reading the volumes: %w", err)
	}
	n.volumes = indexVolumes(volumes)
	return nil
}

// inStatus reports whether the Node's status lists the volume, which is all
// there is to go by when VolumeAttachments cannot be watched.
func inStatus(node *model.Node, volume *model.Volume) bool {
	return volume.Handle != "" && slices.Contains(node.Attached, "kubernetes.io/csi/"+volume.Driver+"^"+volume.Handle)
}

// attachedHere also gives the attacher's complaint, if it has one.
func (n *nodeDrain) attachedHere(volume *model.Volume) (attached bool, complaint string) {
	attachments, _ := n.cluster.CachedAttachments(volume.Name)
	for _, attachment := range attachments {
		if attachment.Node == n.node.Name {
			return true, attachment.Error
		}
	}
	return inStatus(n.node, volume), ""
}

func (n *nodeDrain) attachedElsewhere(volume *model.Volume) bool {
	attachments, err := n.cluster.CachedAttachments(volume.Name)
	if err != nil {
		return slices.ContainsFunc(n.cluster.CachedNodes(), func(node *model.Node) bool { return inStatus(node, volume) })
	}
	return slices.ContainsFunc(attachments, func(a model.Attachment) bool { return a.Attached })
}

// inUse reports whether a pod on the node keeps the volume attached.
func (n *nodeDrain) inUse(volume *model.Volume) bool {
	return slices.ContainsFunc(n.present, func(pod *model.Pod) bool { return slices.Contains(n.volumes.of(pod), volume) })
}

// noteDisks remembers which of a pod's disks are attached while it can still be seen.
func (n *nodeDrain) noteDisks(m *move) {
	for _, volume := range n.volumes.singleAttach(m.pod) {
		m.serial = true
		if attached, _ := n.attachedHere(volume); attached && !m.hasDisk(volume) {
			m.disks = append(m.disks, volume)
		}
	}
}

func (m *move) hasDisk(volume *model.Volume) bool {
	return slices.ContainsFunc(m.disks, func(v *model.Volume) bool { return v.Name == volume.Name })
}

// adoptStrayDisks waits for disks whose pods went before this drain, or this attempt at it, began.
func (n *nodeDrain) adoptStrayDisks(now time.Time) {
	for claim, volume := range n.volumes {
		if attached, _ := n.attachedHere(volume); !attached || !volume.SingleAttach || n.inUse(volume) {
			continue
		}
		if !slices.ContainsFunc(n.moves, func(m *move) bool { return m.stage != stageGone && m.hasDisk(volume) }) {
			n.moves = append(n.moves, &move{name: "claim " + claim, stage: stageDetaching, since: now, serial: true, disks: []*model.Volume{volume}})
		}
	}
}

// followDisks takes a pod that is gone through the detach and reattach of its disks.
func (n *nodeDrain) followDisks(m *move, now time.Time) error {
	if m.stage == stageDetaching {
		// The last pod to use a disk waits for it. The volumes may have been listed again since it was noted.
		m.disks = slices.DeleteFunc(m.disks, func(v *model.Volume) bool { return n.inUse(n.volumes[v.Claim]) })
		for _, volume := range m.disks {
			attached, complaint := n.attachedHere(volume)
			if !attached {
				continue
			}
			m.detail, m.until = "volume "+volume.Name+" is still attached", m.since.Add(n.rules.DetachTimeout)
			if complaint != "" {
				m.detail += ": " + complaint
			}
			if now.Before(m.until) {
				return nil
			}
			m.blocked = true
			return &TimeoutError{Node: n.node.Name, Goal: "detach its disks", Limit: n.rules.DetachTimeout, Waiting: []string{m.name + ": " + m.detail}}
		}
		m.enter(stageReattaching, now)
	}
	for _, volume := range m.disks {
		if !m.wantsBack(volume) || n.attachedElsewhere(volume) {
			continue
		}
		m.detail, m.until = "volume "+volume.Name+" is not yet attached to another node", m.since.Add(n.rules.ReattachTimeout)
		if now.Before(m.until) {
			return nil
		}
		warning := fmt.Sprintf("volume %s was not attached to another node within %s", volume.Name, model.Short(n.rules.ReattachTimeout))
		n.job.Logf("warning: %s: %s", m.name, warning)
		n.result.Warnings = append(n.result.Warnings, m.name+": "+warning)
		m.enter(stageGone, now)
		m.detail = "warning: " + warning
		return nil
	}
	m.enter(stageGone, now)
	return nil
}

// wantsBack reports whether a successor will ask for the volume. A generic
// ephemeral one is named after its pod, and is deleted with it.
func (m *move) wantsBack(volume *model.Volume) bool {
	return m.pod != nil && m.recreated && !strings.HasPrefix(volume.Claim, m.pod.Ref()+"-")
}

// checkLocalData spares the pods of a machine whose delete the gate would refuse after their eviction.
func (n *nodeDrain) checkLocalData() error {
	if n.Consent.NewMachine || len(n.volumes) == 0 {
		return nil
	}
	claimed := n.Consent.Unconsented(&model.Machine{Created: n.node.Created}, n.node, slices.Collect(maps.Values(n.volumes)))
	local, err := gate.LocalVolumes(claimed, n.node, n.present, func() ([]*model.Node, error) { return n.cluster.CachedNodes(), nil })
	if len(local) > 0 {
		return gate.LocalData(n.machine.Name, local)
	}
	return err
}

// stranded reports whether a volume keeps the pod's successor from starting on any other node.
func (n *nodeDrain) stranded(pod *model.Pod) bool {
	return pod.Node == n.node.Name && slices.ContainsFunc(n.volumes.of(pod), func(volume *model.Volume) bool {
		return volume.PinnedTo(n.node, nil) && volume.PinnedTo(n.node, n.cluster.CachedNodes())
	})
}
