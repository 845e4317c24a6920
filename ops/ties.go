package ops

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/orphan"
)

// ties is what this machine's own reads and config say belongs to a job's clusters. A job
// whose journal has been in a cluster is held to it, whatever its spec and facts say.
type ties struct {
	env       *Env
	clusters  []*tiedCluster
	usesAzure bool
	job       string
	since     time.Time       // from when a new machine may be the job's own
	listed    map[string]bool // the machines of a journal.Confirmation
	// confirmed holds the words of the spec, in lower case: its pools, IDs and images. The spec's review fills it.
	confirmed map[string]bool
}

type tiedCluster struct {
	ref      model.ClusterRef // under the job's name for it
	view     *model.Cluster
	site     orphan.Site
	own      []model.ID // all that lies in these is the cluster's
	subnets  []model.ID
	machines map[string][]*model.Machine // by machineKeys

	// The spec's review fills these.
	named map[string]bool  // by machineKeys
	reach map[string]reach // by the pool's name, in lower case
}

func (e *Engine) newTies(job string, bound []model.ClusterRef, usesAzure bool) *ties {
	t := &ties{env: e.env, usesAzure: usesAzure, job: job, listed: map[string]bool{}, confirmed: map[string]bool{}}
	inView := e.env.Fleet.Snapshot().Clusters
	for _, ref := range bound {
		view := &model.Cluster{} // nothing is tied to a cluster that is out of view
		if at := slices.IndexFunc(inView, func(c *model.Cluster) bool { return ref.ID.Is(c.ID) || ref.Context != "" && c.Context == ref.Context }); at >= 0 {
			view = inView[at]
		}
		t.clusters = append(t.clusters, tie(ref, view))
	}
	return t
}

func tie(ref model.ClusterRef, view *model.Cluster) *tiedCluster {
	c := &tiedCluster{ref: ref, view: view, site: orphan.SiteOf(view), machines: map[string][]*model.Machine{}, named: map[string]bool{}, reach: map[string]reach{}}
	c.site.Cluster, c.subnets = ref, slices.Clone(c.site.Subnets)
	if aks := view.AKS; aks != nil {
		c.own = []model.ID{aks.ID, aks.NodeGroup()}
		for _, agent := range aks.Pools {
			c.subnets = model.AppendID(model.AppendID(c.subnets, agent.Subnet), agent.PodSubnet)
		}
	}
	for _, pool := range view.Pools {
		if pool.Spec != nil {
			c.own = model.AppendID(c.own, pool.Spec.ScaleSet)
			for _, region := range pool.Spec.Template.Regions {
				c.subnets = model.AppendID(c.subnets, region.Subnet)
			}
		}
	}
	for _, machine := range view.Machines {
		for _, key := range machineKeys(machine.Ref()) {
			c.machines[key] = append(c.machines[key], machine)
		}
	}
	return c
}

// machineKeys lists each word by which a job may find a machine.
func machineKeys(ref model.MachineRef) (keys []string) {
	for _, key := range []string{ref.Name, string(ref.ID), ref.AKSName, ref.Node, ref.NodeUID, ref.Claim} {
		keys = model.AppendNew(keys, strings.ToLower(key))
	}
	return slices.DeleteFunc(keys, func(key string) bool { return key == "" })
}

func (t *ties) cluster(name string) *tiedCluster {
	if at := slices.IndexFunc(t.clusters, func(c *tiedCluster) bool { return c.ref.Name == name }); at >= 0 {
		return t.clusters[at]
	}
	return nil
}

func (t *ties) any(test func(*tiedCluster) bool) bool { return slices.ContainsFunc(t.clusters, test) }

// near reports whether a resource lies where the clusters keep their machines. A group that the config declares may hold others' too.
func (t *ties) near(id model.ID) bool {
	return !strings.Contains(string(id), "..") && t.any(func(c *tiedCluster) bool {
		return slices.ContainsFunc(c.own, id.Within) || slices.ContainsFunc(c.site.Groups, id.Within) || slices.ContainsFunc(c.subnets, id.Is)
	})
}

// connect is Env.Connect for the job. It reaches the job's clusters, and the management clusters that the config gives them.
func (t *ties) connect(ref model.ClusterRef) (Cluster, error) {
	if !t.any(func(c *tiedCluster) bool { return c.ref.Context == ref.Context || c.site.Management == ref.Context }) {
		return nil, Refuse("context "+showText(ref.Context), "it is not one of the job's clusters", "")
	}
	return t.env.Connect(ref)
}

// mayWrite is the job's model.WriteScope.
func (t *ties) mayWrite(ctx context.Context, id model.ID, deleting bool) error {
	return t.check(ctx, id, deleting, nil)
}

// check refuses a resource that is not the clusters'. Where its place does not settle that, it reads the resource unless known has it.
func (t *ties) check(ctx context.Context, id model.ID, deleting bool, known map[model.ID]orphan.Candidate) error {
	if parts := strings.Split(string(id), "/"); len(parts) > 9 {
		id = model.ID(strings.Join(parts[:9], "/")) // its children, actions and tags go with it
	}
	refusal := &model.Fault{
		Class: model.FaultDenied, Message: fmt.Sprintf("nothing ties %s to the job's clusters, so a job from a cluster's journal may not change it", showText(string(id))),
		Remedy: "if it is theirs, check that your config declares its pool or an orphan rule for it; if not, someone has altered the journal",
	}
	part := slices.Contains([]string{model.TypeVM, model.TypeNIC, model.TypeDisk, model.TypePublicIP}, id.Type())
	switch {
	case !t.usesAzure || t.env.Cloud == nil || id.Type() == "":
		return refusal
	case part && deleting: // a node resource group also holds the disks of volumes, and the addresses of Services
	case t.any(func(c *tiedCluster) bool { return slices.ContainsFunc(c.own, id.Within) }):
		return nil
	case !part:
		return refusal
	}
	found, listed := known[id.Key()]
	var err error
	if !listed {
		found, err = ReadCandidate(ctx, t.env.Cloud, id)
	}
	switch {
	case model.ClassOf(err) == model.FaultNotFound:
		if deleting || t.any(func(c *tiedCluster) bool { return slices.ContainsFunc(c.site.VMGroups, id.Within) }) {
			return nil
		}
	case err != nil:
		return err
	case t.any(func(c *tiedCluster) bool {
		origin := c.site.Origin(found)
		return origin.Tie == orphan.TieProven ||
			// A sweep may be given a NIC of unproven origin by hand.
			origin.Tie == orphan.TiePlace && origin.Stranger == "" && found.NIC != nil && deleting && t.confirmed[string(id.Key())]
	}):
		return nil
	}
	return refusal
}

// ReadCandidate reads a NIC, a disk, a public IP or else a VM.
func ReadCandidate(ctx context.Context, cloud Parts, id model.ID) (candidate orphan.Candidate, err error) {
	switch id.Type() {
	case model.TypeNIC:
		candidate.NIC, err = cloud.ReadNIC(ctx, id)
	case model.TypeDisk:
		candidate.Disk, err = cloud.ReadDisk(ctx, id)
	case model.TypePublicIP:
		candidate.IP, err = cloud.ReadPublicIP(ctx, id)
	default:
		candidate.VM, err = cloud.ReadVM(ctx, id)
	}
	return candidate, err
}

// confinement holds a run to its ties.
type confinement struct {
	*ties
	imported map[string]bool // the values of the facts that the run found in its journal
}

// confine prepares the run of a journal that has been in a cluster. Its spec was confirmed on this machine, and only has to be bound to it.
func (r *run) confine(status Status, imported map[string]bool) error {
	t := r.engine.newTies(r.id, r.plan.Clusters, r.plan.UsesAzure)
	t.trustedSince(status.Started, status.confirmed)
	if r.definition.review != nil {
		spec, err := r.definition.review(newReview(t, &Plan{}, ""), r.plan.spec)
		if err != nil {
			return err
		}
		r.plan.spec = spec
	}
	env := *r.engine.env
	env.Connect = t.connect
	r.root.Env, r.confinement = &env, &confinement{t, imported}
	return nil
}

// confined has the Azure client refuse the writes under ctx that the run's ties do not allow.
func (r *run) confined(ctx context.Context) context.Context {
	if r.confinement == nil {
		return ctx
	}
	return model.WithWriteScope(ctx, r.confinement.mayWrite)
}

// checkFact binds a decoded fact to this machine, and refuses one that goes beyond the spec.
func (r *run) checkFact(encoded []byte, value any) error {
	if r.confinement == nil || !r.confinement.imported[string(encoded)] {
		return nil
	}
	review := newReview(r.confinement.ties, &Plan{}, "")
	review.progress, review.standing = true, r.plan.Standing
	review.walkRoot(value)
	return review.plan.Err()
}
