package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/gate"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/journal"
)

// clockSkew is how much older than a job a machine of its own may seem.
const clockSkew = 5 * time.Minute

// reach is which machines of a pool a job may drain or delete, beyond those that its spec names.
type reach int

const (
	reachNamed reach = iota
	reachMade        // those that it makes
	reachAll
)

// trustedSince holds the job to what was confirmed on this machine. started is the journal's word,
// which counts only if this machine has the same first line from elsewhere: its own plan, or its pod's template.
func (t *ties) trustedSince(started time.Time, confirmed *journal.Confirmation) {
	if t.since = started; confirmed != nil {
		t.since = confirmed.Time
		for _, name := range confirmed.Machines {
			t.listed[name] = true
		}
	}
}

func (c *tiedCluster) listedName(machine string) string { return c.ref.Name + "/" + machine }

// names reports whether the job's spec names the machine.
func (c *tiedCluster) names(m *model.Machine) bool {
	return slices.ContainsFunc(machineKeys(m.Ref()), func(key string) bool { return c.named[key] })
}

// mayRemove reports whether the job may drain, delete or wipe a machine. No fact has a say in that.
func (t *ties) mayRemove(c *tiedCluster, m *model.Machine) bool {
	reach := c.reach[strings.ToLower(m.Pool)]
	return c.names(m) || t.listed[c.listedName(m.Name)] || reach == reachAll || reach == reachMade && t.mayHaveMade(m)
}

// mayHaveMade goes by what Azure says. The instances of a scale set have no tags of their own, and so only their age.
func (t *ties) mayHaveMade(m *model.Machine) bool {
	tagsKnown := m.Kind.Has(model.GrowsByVM) && m.VM != nil ||
		m.Kind.Has(model.GrowsByBatch) && m.AKS != nil && (len(m.AKS.Tags) > 0 || m.AKS.State == model.StateSucceeded)
	return t.young(m.Created) && (!tagsKnown || m.Tags().Get(model.TagJob) == t.job)
}

func (t *ties) young(created time.Time) bool {
	return created.IsZero() || !created.Before(t.since.Add(-clockSkew))
}

// mayEmpty is mayRemove for a Node that has just been read.
func (t *ties) mayEmpty(node *model.Node) bool {
	fleet := t.env.Fleet.Snapshot()
	for _, c := range t.clusters {
		for _, m := range cmp.Or(fleet.Cluster(c.view.Name), c.view).Machines {
			if m.Node != nil && m.Node.UID == node.UID {
				return t.mayRemove(c, m)
			}
		}
	}
	// The watch has yet to show it, so its pool is not known.
	return t.young(node.Created) || t.any(func(c *tiedCluster) bool { return t.mayRemove(c, &model.Machine{Name: node.Name, Node: node}) })
}

const notConfirmed = "the job's spec does not name it, no plan that was confirmed here listed it, and the job has not made it since"

// CheckConfirmed comes before a Node is drained or deleted. It refuses one that only a journal from a cluster leads to.
func (j *Job) CheckConfirmed(ctx context.Context, cluster Nodes, machine model.MachineRef) error {
	if j.run.confinement == nil {
		return nil
	}
	node, err := Retry(ctx, j, func(ctx context.Context) (*model.Node, error) { return cluster.ReadNode(ctx, machine.Node) })
	switch {
	case model.ClassOf(err) == model.FaultNotFound:
	case err != nil:
		return fmt.Errorf("reading Node %s: %w", machine.Node, err)
	case machine.NodeUID != "" && machine.NodeUID != node.UID: // the write will not find it
	case !j.run.confinement.mayEmpty(node):
		return Refuse(node.Name, notConfirmed, alteredRemedy)
	}
	return nil
}

// checkConfirmed is CheckConfirmed for the machines at the gate. Those in no pool are a sweep's, which proves each orphan again.
func (r *run) checkConfirmed(request gate.Request) error {
	if r.confinement == nil || request.Pool.Name == "" {
		return nil
	}
	c := r.confinement.cluster(request.Pool.Cluster.Name)
	for _, m := range request.Machines {
		if c == nil || !r.confinement.mayRemove(c, m) {
			return Refuse(m.Name, notConfirmed, alteredRemedy)
		}
	}
	return nil
}
