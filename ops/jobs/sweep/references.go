package sweep

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/orphan"
	"github.com/fleettui/fleettui/ops"
)

var errNoContext = errors.New("it has no kubeconfig context")

// referenceReader asks everyone who might refer to some of a site's candidates.
type referenceReader struct {
	env  *ops.Env
	site orphan.Site
	// nodes stands in for a list of the Nodes, in a survey that only informs.
	nodes    []*model.Node
	volumes  bool
	services bool
	pools    []string
}

// concern widens the reading to those who might refer to the candidate.
func (r *referenceReader) concern(kind model.OrphanKind, name string) {
	r.volumes = r.volumes || kind == model.OrphanDisk
	r.services = r.services || kind == model.OrphanIP
	var pools []string
	if pool := orphan.MachinesPoolOf(name); isPart(kind) && pool != "" {
		pools = []string{pool}
	} else if kind == model.OrphanVM { // an AKS machine may refer to a VM of any name
		pools = r.site.MachinesPools
	}
	for _, pool := range pools {
		if r.site.Cluster.ID != "" && !slices.Contains(r.pools, pool) {
			r.pools = append(r.pools, pool)
		}
	}
}

func (r *referenceReader) read(ctx context.Context) (*orphan.References, error) {
	references := orphan.NewReferences()
	err := r.askCluster(ctx, references) // each request has a limit that tells a slow server from a dead one
	if err == nil {
		err = r.askAKS(ctx, references)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the claims of cluster %s: %w", r.site.Cluster.Name, err)
	}
	jobs := r.env.UnfinishedJobs()
	references.JournalsUnreadable = len(jobs.Unreadable) > 0
	for _, job := range jobs.Jobs {
		if !job.State.Final() {
			references.AddJob(job.ID, string(job.State), job.Reserved)
		}
	}
	return references, nil
}

func (r *referenceReader) askCluster(ctx context.Context, references *orphan.References) error {
	if r.site.Cluster.Context == "" {
		return errNoContext
	}
	cluster, err := r.env.Cluster(r.site.Cluster)
	if err != nil {
		return err
	}
	nodes := r.nodes
	if nodes == nil {
		if nodes, err = ops.RetryBriefly(ctx, cluster.ListNodes); err != nil {
			return err
		}
	}
	references.AddNodes(nodes)
	nodeClaims, err := ops.RetryBriefly(ctx, cluster.ListNodeClaims)
	if err != nil {
		return err
	}
	references.AddNodeClaims(nodeClaims)
	if r.volumes {
		volumes, err := ops.RetryBriefly(ctx, cluster.ListVolumes)
		if err != nil {
			return err
		}
		references.AddVolumes(volumes)
	}
	if r.services {
		// A role need not allow this list. The tags that the cloud provider puts on a Service's IP then stand in.
		switch services, err := ops.RetryBriefly(ctx, cluster.ListServices); {
		case err == nil:
			references.AddServices(services)
		case model.ClassOf(err) != model.FaultForbidden && !gone(err):
			return err
		}
	}
	leases, err := ops.RetryBriefly(ctx, cluster.ListLeases)
	if err != nil {
		return err
	}
	references.AddLeases(leases, time.Now())
	return r.askManagement(ctx, references)
}

func (r *referenceReader) askManagement(ctx context.Context, references *orphan.References) error {
	name := r.site.Management
	if name == "" {
		return nil
	}
	management, err := r.env.Cluster(model.ClusterRef{Name: name, Context: name})
	var machines []model.ManagedMachine
	if err == nil {
		machines, err = ops.RetryBriefly(ctx, management.ListManagedMachines)
	}
	if err != nil {
		return fmt.Errorf("management context %s: %w", name, err)
	}
	references.AddManagedMachines(name, machines)
	return nil
}

func (r *referenceReader) askAKS(ctx context.Context, references *orphan.References) error {
	for _, name := range r.pools {
		pool := model.PoolRef{Cluster: r.site.Cluster, Name: name, Kind: model.KindAKSMachines}
		state, err := ops.RetryBriefly(ctx, func(ctx context.Context) (model.PoolState, error) { return r.env.Cloud.ReadPool(ctx, pool) })
		if err != nil && !gone(err) {
			return fmt.Errorf("the machines of pool %s: %w", name, err)
		}
		references.AddAKSMachines(name, state.Machines)
	}
	return nil
}
