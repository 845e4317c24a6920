package azure

import (
	"context"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"github.com/fleettui/fleettui/azure/armerror"
	"github.com/fleettui/fleettui/model"
)

// scaleSetDriver serves self-managed scale sets, Uniform or Flexible.
type scaleSetDriver struct{ client *Client }

func (c *Client) scaleSets(within model.ID) *armcompute.VirtualMachineScaleSetsClient {
	return sdk(c, armcompute.NewVirtualMachineScaleSetsClient, within.Subscription())
}

func (c *Client) getScaleSet(ctx context.Context, id model.ID) (*armcompute.VirtualMachineScaleSet, error) {
	if err := checkID(id, model.TypeScaleSet); err != nil {
		return nil, err
	}
	reply, err := c.scaleSets(id).Get(ctx, id.Group(), id.Name(), nil)
	return &reply.VirtualMachineScaleSet, armerror.Classify(err)
}

func (c *Client) readScaleSet(ctx context.Context, id model.ID) (model.PoolState, error) {
	reply, err := c.getScaleSet(ctx, id)
	if err != nil {
		return model.PoolState{}, err
	}
	state := model.PoolState{ScaleSet: scaleSetOf(reply)}
	if state.ScaleSet.Flexible {
		state.VMs, err = c.listVMs(ctx, id, &armcompute.VirtualMachinesClientListOptions{
			Filter: new("'virtualMachineScaleSet/id' eq " + odataString(string(state.ScaleSet.ID))),
			Expand: new(armcompute.ExpandTypeForListVMsInstanceView),
		})
		return state, err
	}
	pager := sdk(c, armcompute.NewVirtualMachineScaleSetVMsClient, id.Subscription()).
		NewListPager(id.Group(), id.Name(), &armcompute.VirtualMachineScaleSetVMsClientListOptions{Expand: new("instanceView")})
	err = eachPage(ctx, pager, func(page armcompute.VirtualMachineScaleSetVMsClientListResponse) {
		for _, instance := range present(page.Value) {
			vm := instanceOf(instance)
			vm.Spot = state.ScaleSet.Spot
			state.VMs = append(state.VMs, vm)
		}
	})
	return state, err
}

func (d scaleSetDriver) read(ctx context.Context, pool model.PoolRef) (model.PoolState, error) {
	return d.client.readScaleSet(ctx, pool.ScaleSet)
}

// change sends a PATCH, since a PUT of what was read would drop the model's secrets.
func (d scaleSetDriver) change(ctx context.Context, pool model.PoolRef, change model.PoolChange) (model.Receipt, error) {
	if change.Min != nil || change.Upgrade != nil || change.Version != "" {
		return model.Receipt{}, cannot(pool, "be given a minimum, upgrade settings or a Kubernetes version")
	}
	set, err := d.client.getScaleSet(ctx, pool.ScaleSet)
	if err != nil {
		return model.Receipt{}, err
	}
	if err := checkETag(pool, change.ETag, value(set.Etag)); err != nil {
		return model.Receipt{}, err
	}
	if err := checkGrows(pool, change, int(value(value(set.SKU).Capacity))); err != nil {
		return model.Receipt{}, err
	}
	var update armcompute.VirtualMachineScaleSetUpdate
	if change.Count != nil {
		update.SKU = new(value(set.SKU))
		update.SKU.Capacity = new(int64(*change.Count))
	}
	if change.Image != "" {
		if mode := value(value(value(set.Properties).UpgradePolicy).Mode); mode != "" && mode != armcompute.UpgradeModeManual {
			return model.Receipt{}, armerror.Invalid("the upgrade policy of scale set "+pool.ScaleSet.Name()+" is "+string(mode)+", so Azure would reimage its instances without a drain",
				"set it with az vmss update --set upgradePolicy.mode=Manual")
		}
		image, err := referenceTo(change.Image)
		if err != nil {
			return model.Receipt{}, err
		}
		update.Properties = &armcompute.VirtualMachineScaleSetUpdateProperties{
			VirtualMachineProfile: &armcompute.VirtualMachineScaleSetUpdateVMProfile{
				StorageProfile: &armcompute.VirtualMachineScaleSetUpdateStorageProfile{ImageReference: image},
			},
		}
	}
	return d.update(ctx, pool.ScaleSet, update, set.Etag)
}

func (d scaleSetDriver) update(ctx context.Context, id model.ID, update armcompute.VirtualMachineScaleSetUpdate, etag *string) (model.Receipt, error) {
	return write(ctx, func(ctx context.Context) (any, error) {
		return d.client.scaleSets(id).BeginUpdate(ctx, id.Group(), id.Name(), update, &armcompute.VirtualMachineScaleSetsClientBeginUpdateOptions{IfMatch: etag})
	})
}

// remove reads the instances first, since their IDs are reused.
func (d scaleSetDriver) remove(ctx context.Context, pool model.PoolRef, machines []model.MachineRef) (model.Receipt, error) {
	vms, err := d.reread(ctx, pool, machines)
	if err != nil {
		return model.Receipt{}, err
	}
	var instances []*string
	for _, vm := range vms {
		if vm.State != model.StateDeleting && slices.ContainsFunc(machines, func(ref model.MachineRef) bool { return sameVM(ref, vm) }) {
			instances = append(instances, new(vm.ID.Name()))
		}
	}
	if len(instances) == 0 {
		return model.Receipt{}, nil
	}
	id := pool.ScaleSet
	return write(ctx, func(ctx context.Context) (any, error) {
		return d.client.scaleSets(id).BeginDeleteInstances(ctx, id.Group(), id.Name(), armcompute.VirtualMachineScaleSetVMInstanceRequiredIDs{InstanceIDs: instances}, nil)
	})
}

// reread reads a few instances one by one, which spares the set's lists. Those that are gone are left out.
func (d scaleSetDriver) reread(ctx context.Context, pool model.PoolRef, machines []model.MachineRef) (vms []*model.VM, err error) {
	const few = 5
	if len(machines) > few || slices.ContainsFunc(machines, func(ref model.MachineRef) bool { return ref.ID == "" || ref.UID == "" }) {
		state, err := d.read(ctx, pool)
		return state.VMs, err
	}
	for _, ref := range machines {
		vm, err := d.client.ReadVM(ctx, ref.ID)
		if err == nil {
			vms = append(vms, vm)
		} else if model.ClassOf(err) != model.FaultNotFound {
			return nil, err
		}
	}
	return vms, nil
}

// retag tags the set itself for a Uniform instance, which has no tags, NIC or extensions of its own.
func (d scaleSetDriver) retag(ctx context.Context, pool model.PoolRef, machine model.MachineRef, tags retagger) (model.Receipt, error) {
	if machine.ID.Type() == model.TypeVM {
		return d.client.retagVM(ctx, machine.ID, tags)
	}
	set, err := d.client.getScaleSet(ctx, pool.ScaleSet)
	if err != nil {
		return model.Receipt{}, err
	}
	wanted, changed := tags.apply(set.Tags)
	if !changed {
		return model.Receipt{}, nil
	}
	return d.update(ctx, pool.ScaleSet, armcompute.VirtualMachineScaleSetUpdate{Tags: wanted}, set.Etag)
}

func scaleSetOf(in *armcompute.VirtualMachineScaleSet) *model.ScaleSet {
	p := value(in.Properties)
	profile := value(p.VirtualMachineProfile)
	nic := value(value(first(value(profile.NetworkProfile).NetworkInterfaceConfigurations)).Properties)
	set := &model.ScaleSet{
		Resource:      resourceOf(in.ID, in.Name, in.Location, text(p.ProvisioningState), p.TimeCreated, in.Tags, in.Etag),
		Capacity:      int(value(value(in.SKU).Capacity)),
		Size:          text(value(in.SKU).Name),
		Zones:         texts(in.Zones),
		Spot:          IsSpot(text(profile.Priority)),
		Flexible:      strings.EqualFold(text(p.OrchestrationMode), "Flexible"),
		Overprovision: value(p.Overprovision),
		UpgradeMode:   text(value(p.UpgradePolicy).Mode),
		Subnet:        idOf(value(value(value(first(nic.IPConfigurations)).Properties).Subnet).ID),
	}
	set.Image = ImageOf(value(value(profile.StorageProfile).ImageReference), set.Tags)
	return set
}
