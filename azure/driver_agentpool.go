package azure

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	aks "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"

	"github.com/fleettui/fleettui/azure/armerror"
	"github.com/fleettui/fleettui/model"
)

// agentPoolDriver serves the pools whose machines AKS makes: aks-scaleset and aks-vms.
type agentPoolDriver struct{ aksDriver }

func (d agentPoolDriver) get(ctx context.Context, pool model.PoolRef) (aks.ManagedClusterAgentPoolProfileProperties, error) {
	if err := checkAKS(pool); err != nil {
		return aks.ManagedClusterAgentPoolProfileProperties{}, err
	}
	reply, err := d.client.agentPools(pool).Get(ctx, pool.Cluster.ID.Group(), pool.Cluster.ID.Name(), pool.Name, nil)
	return value(reply.Properties), armerror.Classify(err)
}

func (d agentPoolDriver) read(ctx context.Context, pool model.PoolRef) (model.PoolState, error) {
	properties, err := d.get(ctx, pool)
	if err != nil {
		return model.PoolState{}, err
	}
	machines := d.client.machineLists.of(pool)
	cached := len(machines) > 0
	if !cached {
		if machines, err = d.client.ListMachines(ctx, pool); err != nil {
			return model.PoolState{}, err
		}
	}
	state, err := d.readCompute(ctx, pool, value(first(machines)).VM)
	if err != nil {
		d.client.machineLists.set(pool, nil) // the pool may have been made again, with another scale set
		if model.ClassOf(err) != model.FaultForbidden {
			return model.PoolState{}, err
		}
		// A role on the cluster is enough for az aks, so AKS's own list stands in for the VMs.
		if err = nil; cached {
			machines, err = d.client.ListMachines(ctx, pool)
		}
		return model.PoolState{Agent: agentPoolOf(pool.Name, properties), Machines: markHidden(machines), VMsHidden: true}, err
	}
	if known, complete := machinesOf(state.VMs, machines); cached && complete {
		machines = known
	} else if cached {
		machines, err = d.client.ListMachines(ctx, pool)
	}
	d.client.machineLists.set(pool, machines)
	state.Agent, state.Machines = agentPoolOf(pool.Name, properties), machines
	return state, err
}

// readCompute finds the pool's VMs. The ID of any one of them, in sample, gives the scale set or group where the pool's reference lacks it.
func (d agentPoolDriver) readCompute(ctx context.Context, pool model.PoolRef, sample model.ID) (model.PoolState, error) {
	set, group := pool.ScaleSet, pool.Group
	if sample.Type() == model.TypeInstance {
		set = sample.Parent()
	}
	if group == "" && sample != "" {
		group = model.GroupID(sample.Subscription(), sample.Group())
	}
	switch {
	case set != "":
		return d.client.readScaleSet(ctx, set)
	case group == "":
		return model.PoolState{}, nil
	case pool.Kind == model.KindAKSVMs:
		vms, err := d.client.readVMs(ctx, group, func(vm *model.VM) bool { return inAgentPool(vm.Tags, pool) })
		return model.PoolState{VMs: vms}, err
	}
	err := eachPage(ctx, d.client.scaleSets(group).NewListPager(group.Group(), nil), func(page armcompute.VirtualMachineScaleSetsClientListResponse) {
		for _, candidate := range present(page.Value) {
			if inAgentPool(TagsOf(candidate.Tags), pool) {
				set = idOf(candidate.ID)
			}
		}
	})
	if err != nil || set == "" {
		return model.PoolState{}, err
	}
	return d.client.readScaleSet(ctx, set)
}

// ProbeGroup reads a page of a resource group's scale sets, to prove that the login may.
func (c *Client) ProbeGroup(ctx context.Context, group model.ID) error {
	_, err := c.scaleSets(group).NewListPager(group.Group(), nil).NextPage(ctx)
	return armerror.Classify(err)
}

func inAgentPool(tags model.Tags, pool model.PoolRef) bool {
	return strings.EqualFold(cmp.Or(tags.Get("aks-managed-poolName"), tags.Get("poolName")), pool.Name)
}

func (d agentPoolDriver) change(ctx context.Context, pool model.PoolRef, change model.PoolChange) (model.Receipt, error) {
	p, err := d.get(ctx, pool)
	if err != nil {
		return model.Receipt{}, err
	}
	etag := p.ETag
	if err := checkETag(pool, change.ETag, value(etag)); err != nil {
		return model.Receipt{}, err
	}
	if err := resize(&p, pool, change); err != nil {
		return model.Receipt{}, err
	}
	if change.Upgrade != nil {
		setUpgrade(&p, *change.Upgrade)
	}
	if change.Version != "" {
		// A snapshot in the PUT would ask for its version and image, so it goes, as in the CLI's upgrade.
		p.OrchestratorVersion, p.CreationData = &change.Version, nil
	}
	// An image in a PUT asks for a rollback, so the one that was read is never sent back.
	p.NodeImageVersion = optional(string(change.Image))
	dropStatus(&p)
	return write(ctx, func(ctx context.Context) (any, error) {
		return d.client.agentPools(pool).BeginCreateOrUpdate(ctx, pool.Cluster.ID.Group(), pool.Cluster.ID.Name(), pool.Name,
			aks.AgentPool{Properties: &p}, &aks.AgentPoolsClientBeginCreateOrUpdateOptions{IfMatch: etag})
	})
}

// resize applies a change's count or minimum, which each type of pool keeps in a place of its own.
func resize(p *aks.ManagedClusterAgentPoolProfileProperties, pool model.PoolRef, change model.PoolChange) error {
	now := agentPoolOf(pool.Name, *p)
	scale := value(value(p.VirtualMachinesProfile).Scale)
	most := *cmp.Or(change.Max, &now.Max)
	switch {
	case change.Autoscale != nil:
		return switchAutoscaler(p, pool, change)
	case change.Min != nil && !now.Autoscaled:
		return armerror.Invalid("pool "+pool.String()+" has no autoscaler, and so no minimum", "set its count")
	case change.Min != nil && most < now.Max && most < now.Count:
		return armerror.Stale(fmt.Sprintf("pool %s has a count of %d, and under a maximum of %d AKS would choose machines to delete", pool, now.Count, most))
	case change.Min != nil && *change.Min > most:
		return armerror.Invalid(fmt.Sprintf("a minimum of %d is above the maximum of pool %s, %d", *change.Min, pool, most), "raise the maximum with `az aks nodepool update`")
	case change.Min != nil && len(scale.Autoscale) > 0:
		first := present(scale.Autoscale)[0] // a change of the maximum goes to the first size
		first.MaxCount = new(int32(number(first.MaxCount) + most - now.Max))
		left := *change.Min - now.Min
		for _, auto := range present(scale.Autoscale) {
			step := min(max(left, -number(auto.MinCount)), number(auto.MaxCount)-number(auto.MinCount))
			auto.MinCount, left = new(int32(number(auto.MinCount)+step)), left-step
		}
	case change.Min != nil:
		// The count stays as read, since AKS may refuse to scale such a pool. Its autoscaler makes up the minimum.
		p.MinCount, p.MaxCount = new(int32(*change.Min)), new(int32(most))
	case change.Count == nil:
	case now.Autoscaled:
		return armerror.Invalid("the autoscaler sets the count of pool "+pool.String(), "raise its minimum with --raise-min")
	case *change.Count < now.Count:
		return checkGrows(pool, change, now.Count)
	case len(present(scale.Manual)) > 0:
		first := present(scale.Manual)[0] // growth goes to the first size
		first.Count = new(int32(number(first.Count) + *change.Count - now.Count))
	default:
		p.Count = new(int32(*change.Count))
	}
	return nil
}

// setUpgrade replaces the settings that model.UpgradeSettings names.
func setUpgrade(p *aks.ManagedClusterAgentPoolProfileProperties, to model.UpgradeSettings) {
	settings := value(p.UpgradeSettings)
	setOrReset(&settings.MaxSurge, to.MaxSurge, "10%")
	setOrReset(&settings.MaxUnavailable, to.MaxUnavailable, "0")
	setOrReset(&settings.DrainTimeoutInMinutes, int32(to.DrainTimeoutMinutes), 30)
	setOrReset(&settings.NodeSoakDurationInMinutes, int32(to.SoakMinutes), 0)
	setOrReset(&settings.UndrainableNodeBehavior, aks.UndrainableNodeBehavior(to.Undrainable), aks.UndrainableNodeBehaviorSchedule)
	p.UpgradeSettings = &settings
}

// setOrReset writes AKS's default where a setting is to become unset, since AKS keeps a setting that a PUT leaves out.
func setOrReset[T comparable](setting **T, wanted, byDefault T) {
	var unset T
	if wanted != unset {
		*setting = &wanted
	} else if value(*setting) != unset {
		*setting = &byDefault
	}
}
