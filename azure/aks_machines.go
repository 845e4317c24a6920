package azure

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"
	"sync"

	aks "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"

	"github.com/fleettui/fleettui/azure/pipeline"
	"github.com/fleettui/fleettui/model"
)

func (c *Client) machines(pool model.PoolRef) *aks.MachinesClient {
	return sdk(c, aks.NewMachinesClient, pool.Cluster.ID.Subscription())
}

// ListMachines reads AKS's list of a pool's machines.
func (c *Client) ListMachines(ctx context.Context, pool model.PoolRef) ([]*model.AKSMachine, error) {
	if err := checkAKS(pool); err != nil {
		return nil, err
	}
	if pool.Kind.Has(model.MachineResources) {
		// Without it, a machine whose VM was evicted still reads as running.
		ctx = pipeline.WithQuery(ctx, url.Values{"$expand": {"instanceView"}})
	}
	pager := c.machines(pool).NewListPager(pool.Cluster.ID.Group(), pool.Cluster.ID.Name(), pool.Name, nil)
	return collect(ctx, pager, func(page aks.MachinesClientListResponse) []*model.AKSMachine {
		return model.Map(present(page.Value), machineOf)
	})
}

// ListHiddenMachines is ListMachines for a pool whose VMs the login cannot see.
func (c *Client) ListHiddenMachines(ctx context.Context, pool model.PoolRef) ([]*model.AKSMachine, error) {
	machines, err := c.ListMachines(ctx, pool)
	return markHidden(machines), err
}

func markHidden(machines []*model.AKSMachine) []*model.AKSMachine {
	for _, machine := range machines {
		machine.VMHidden = true
	}
	return machines
}

func machineOf(in *aks.Machine) *model.AKSMachine {
	p := value(in.Properties)
	kubernetes, status := value(p.Kubernetes), value(p.Status)
	machine := &model.AKSMachine{
		ID:       idOf(in.ID),
		Name:     text(in.Name),
		VM:       idOf(p.ResourceID),
		NodeName: text(kubernetes.NodeName),
		Size:     text(value(p.Hardware).VMSize),
		Zone:     text(first(in.Zones)),
		Spot:     IsSpot(text(p.Priority)),
		Image:    model.Image(text(p.NodeImageVersion)),
		Version:  cmp.Or(text(kubernetes.CurrentOrchestratorVersion), text(kubernetes.OrchestratorVersion)),
		State:    text(p.ProvisioningState),
		VMGone:   value(status.VMState) == aks.VMStateDeleted,
		Created:  value(status.CreationTimestamp).UTC(),
		Tags:     TagsOf(p.Tags),
		ETag:     value(p.ETag),
	}
	if value(status.DriftAction) == aks.DriftActionRecreate {
		machine.Drift = cmp.Or(text(status.DriftReason), "AKS asks for it to be recreated")
	}
	if status.ProvisioningError != nil || machine.State == model.StateFailed {
		machine.Fault = errorBodyOf(value(status.ProvisioningError)).Fault(0)
	}
	return machine
}

// aksDriver is embedded in the drivers of AKS's pools, which all delete machines by one call.
type aksDriver struct {
	unsupported
	client *Client
}

func (d aksDriver) remove(ctx context.Context, pool model.PoolRef, machines []model.MachineRef) (model.Receipt, error) {
	names, err := d.client.machineNames(ctx, pool, machines)
	if err != nil || len(names) == 0 {
		return model.Receipt{}, err
	}
	receipt, err := write(ctx, func(ctx context.Context) (any, error) {
		return d.client.agentPools(pool).BeginDeleteMachines(ctx, pool.Cluster.ID.Group(), pool.Cluster.ID.Name(), pool.Name,
			aks.AgentPoolDeleteMachinesParameter{MachineNames: names}, nil)
	})
	if fault := model.FaultOf(err); fault != nil && strings.Contains(fault.Message, "Cannot find any valid machines") {
		return model.Receipt{RequestID: fault.RequestID}, nil
	}
	return receipt, err
}

// machineNames leaves out machines that are gone: what AKS does with a partly valid list is not documented.
func (c *Client) machineNames(ctx context.Context, pool model.PoolRef, machines []model.MachineRef) ([]*string, error) {
	if len(machines) == 1 && machines[0].AKSName != "" {
		return listOf(machines[0].AKSName), checkAKS(pool)
	}
	listed, err := c.ListMachines(ctx, pool)
	var names []*string
	for _, have := range listed {
		if slices.ContainsFunc(machines, func(ref model.MachineRef) bool { return refersTo(ref, have) }) {
			names = append(names, &have.Name)
		}
	}
	return names, err
}

func refersTo(ref model.MachineRef, machine *model.AKSMachine) bool {
	switch {
	case ref.AKSName != "":
		return strings.EqualFold(ref.AKSName, machine.Name)
	case ref.ID != "":
		return ref.ID.Is(machine.VM)
	}
	return strings.EqualFold(ref.Name, machine.Name) || ref.Name != "" && strings.EqualFold(ref.Name, machine.NodeName)
}

// machineLists caches the machines lists of the pools that AKS rolls. Such a list only gives
// AKS's name for each VM, which never changes, and it costs two calls or more of the one
// a second that AKS allows a subscription.
type machineLists struct{ byPool sync.Map }

func poolKey(pool model.PoolRef) model.ID { return pool.Cluster.ID.Key() + model.ID("/"+pool.Name) }

func (l *machineLists) of(pool model.PoolRef) []*model.AKSMachine {
	cached, _ := l.byPool.Load(poolKey(pool))
	machines, _ := cached.([]*model.AKSMachine)
	return machines
}

func (l *machineLists) set(pool model.PoolRef, machines []*model.AKSMachine) {
	l.byPool.Store(poolKey(pool), slices.Clone(machines))
}

// machinesOf picks each VM's machine from a cached list, and reports whether every VM has one.
func machinesOf(vms []*model.VM, listed []*model.AKSMachine) (machines []*model.AKSMachine, complete bool) {
	byVM := make(map[model.ID]*model.AKSMachine, len(listed))
	for _, machine := range listed {
		byVM[machine.VM.Key()] = machine
	}
	for _, vm := range vms {
		machine := byVM[vm.ID.Key()]
		if machine == nil {
			return nil, false
		}
		machines = append(machines, machine)
	}
	return machines, true
}
