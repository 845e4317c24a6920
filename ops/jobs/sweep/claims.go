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

// claimsTimeout keeps one cluster that hangs from holding up a survey of the rest.
const claimsTimeout = 25 * time.Second

var errNoContext = errors.New("it has no kubeconfig context")

// claimsReader asks everyone who might claim some of a site's suspects.
type claimsReader struct {
	env  *ops.Env
	site orphan.Site
	// nodes stands in for a list of the Nodes, in a survey that only informs.
	nodes    []*model.Node
	volumes  bool
	services bool
	pools    []string
}

// concern widens the reading to those who might claim the suspect.
func (r *claimsReader) concern(kind model.OrphanKind, name string) {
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

func (r *claimsReader) read(ctx context.Context) (*orphan.References, error) {
	bounded, cancel := context.WithTimeout(ctx, claimsTimeout)
	defer cancel()
	claims := orphan.NewReferences()
	err := r.askCluster(bounded, claims)
	if err != nil && bounded.Err() != nil && ctx.Err() == nil {
		err = &model.Fault{Class: model.FaultUnreachable, Message: "no answer in " + model.Short(claimsTimeout)}
	}
	if err == nil {
		err = r.askAKS(ctx, claims)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the claims of cluster %s: %w", r.site.Cluster.Name, err)
	}
	jobs := r.env.Jobs()
	claims.JournalsUnreadable = len(jobs.Unreadable) > 0
	for _, job := range jobs.Jobs {
		if !job.State.Final() {
			claims.AddJob(job.ID, string(job.State), job.Reserved)
		}
	}
	return claims, nil
}

func (r *claimsReader) askCluster(ctx context.Context, claims *orphan.References) error {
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
	claims.AddNodes(nodes)
	nodeClaims, err := ops.RetryBriefly(ctx, cluster.ListNodeClaims)
	if err != nil {
		return err
	}
	claims.AddNodeClaims(nodeClaims)
	if r.volumes {
		volumes, err := ops.RetryBriefly(ctx, cluster.ListVolumes)
		if err != nil {
			return err
		}
		claims.AddVolumes(volumes)
	}
	if r.services {
		// A role need not allow this list. The tags that the cloud provider puts on a Service's IP then stand in.
		switch services, err := ops.RetryBriefly(ctx, cluster.ListServices); {
		case err == nil:
			claims.AddServices(services)
		case model.ClassOf(err) != model.FaultForbidden && !gone(err):
			return err
		}
	}
	leases, err := ops.RetryBriefly(ctx, cluster.ListLeases)
	if err != nil {
		return err
	}
	claims.AddLeases(leases, time.Now())
	return r.askManagement(ctx, claims)
}

func (r *claimsReader) askManagement(ctx context.Context, claims *orphan.References) error {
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
	claims.AddManagedMachines(name, machines)
	return nil
}

func (r *claimsReader) askAKS(ctx context.Context, claims *orphan.References) error {
	for _, name := range r.pools {
		pool := model.PoolRef{Cluster: r.site.Cluster, Name: name, Kind: model.KindAKSMachines}
		state, err := ops.RetryBriefly(ctx, func(ctx context.Context) (model.PoolState, error) { return r.env.Cloud.ReadPool(ctx, pool) })
		if err != nil && !gone(err) {
			return fmt.Errorf("the machines of pool %s: %w", name, err)
		}
		claims.AddAKSMachines(name, state.Machines)
	}
	return nil
}
