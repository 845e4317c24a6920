package azure

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"golang.org/x/sync/errgroup"

	"github.com/fleettui/fleettui/azure/armerror"
	"github.com/fleettui/fleettui/model"
)

// ReadVM reads a VM or a scale set instance, with its instance view.
func (c *Client) ReadVM(ctx context.Context, id model.ID) (*model.VM, error) {
	vm, err := c.getVM(ctx, id)
	if err == nil {
		c.addresses.fill(vm)
	}
	return vm, err
}

func (c *Client) getVM(ctx context.Context, id model.ID) (*model.VM, error) {
	view := new(armcompute.InstanceViewTypesInstanceView)
	if id.Type() == model.TypeInstance {
		reply, err := sdk(c, armcompute.NewVirtualMachineScaleSetVMsClient, id.Subscription()).
			Get(ctx, id.Group(), id.Parent().Name(), id.Name(), &armcompute.VirtualMachineScaleSetVMsClientGetOptions{Expand: view})
		if err != nil {
			return nil, armerror.Classify(err)
		}
		return instanceOf(&reply.VirtualMachineScaleSetVM), nil
	}
	if err := checkID(id, model.TypeVM); err != nil {
		return nil, err
	}
	reply, err := c.vms(id).Get(ctx, id.Group(), id.Name(), &armcompute.VirtualMachinesClientGetOptions{Expand: view})
	if err != nil {
		return nil, armerror.Classify(err)
	}
	return vmOf(&reply.VirtualMachine), nil
}

func (c *Client) vms(within model.ID) *armcompute.VirtualMachinesClient {
	return sdk(c, armcompute.NewVirtualMachinesClient, within.Subscription())
}

func (c *Client) listVMs(ctx context.Context, group model.ID, options *armcompute.VirtualMachinesClientListOptions) ([]*model.VM, error) {
	return collect(ctx, c.vms(group).NewListPager(group.Group(), options), func(page armcompute.VirtualMachinesClientListResponse) []*model.VM {
		return model.Map(present(page.Value), vmOf)
	})
}

// addStatuses gives VMs of one subscription their power state and fault. A
// group's list cannot carry instance views, and a read of each VM would not scale.
func (c *Client) addStatuses(ctx context.Context, vms []*model.VM) error {
	if len(vms) == 0 {
		return nil
	}
	wanted := make(map[model.ID]*model.VM, len(vms))
	for _, vm := range vms {
		wanted[vm.ID.Key()] = vm
	}
	pager := c.vms(vms[0].ID).NewListAllPager(&armcompute.VirtualMachinesClientListAllOptions{StatusOnly: new("true")})
	err := pagesUntil(ctx, pager, func(page armcompute.VirtualMachinesClientListAllResponse) bool {
		for _, status := range present(page.Value) {
			if key := idOf(status.ID).Key(); wanted[key] != nil {
				setStatuses(wanted[key], value(value(status.Properties).InstanceView).Statuses)
				delete(wanted, key)
			}
		}
		return len(wanted) == 0
	})
	if model.ClassOf(err) == model.FaultForbidden { // the login's roles are on resource groups only
		return c.readStatuses(ctx, vms)
	}
	return err
}

func (c *Client) readStatuses(ctx context.Context, vms []*model.VM) error {
	const atOnce = 8
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(atOnce)
	for _, vm := range vms {
		reads.Go(func() error {
			read, err := c.ReadVM(ctx, vm.ID)
			if err == nil {
				vm.Power, vm.Fault = read.Power, read.Fault
			} else if model.ClassOf(err) != model.FaultNotFound {
				return err
			}
			return nil
		})
	}
	return reads.Wait()
}

func vmOf(in *armcompute.VirtualMachine) *model.VM {
	p := value(in.Properties)
	vm := &model.VM{
		Resource:     resourceOf(in.ID, in.Name, in.Location, text(p.ProvisioningState), p.TimeCreated, in.Tags, in.Etag),
		UID:          text(p.VMID),
		ComputerName: text(value(p.OSProfile).ComputerName),
		ScaleSet:     idOf(value(p.VirtualMachineScaleSet).ID),
		Size:         text(value(p.HardwareProfile).VMSize),
		Zone:         text(first(in.Zones)),
		Spot:         IsSpot(text(p.Priority)),
	}
	storage := value(p.StorageProfile)
	vm.Image = ImageOf(value(storage.ImageReference), vm.Tags)
	vm.OS = text(value(storage.OSDisk).OSType)
	vm.OSDisk = idOf(value(value(storage.OSDisk).ManagedDisk).ID)
	vm.EphemeralOS = value(storage.OSDisk).DiffDiskSettings != nil
	vm.DetachesOS = strings.EqualFold(text(value(storage.OSDisk).DeleteOption), "Detach")
	for _, disk := range present(storage.DataDisks) {
		vm.DataDisks = append(vm.DataDisks, idOf(value(disk.ManagedDisk).ID))
	}
	for _, nic := range present(value(p.NetworkProfile).NetworkInterfaces) {
		vm.NICs = append(vm.NICs, idOf(nic.ID))
	}
	setStatuses(vm, value(p.InstanceView).Statuses)
	return vm
}

// instanceOf converts a scale set's instance, which has a VM's fields under another type.
func instanceOf(in *armcompute.VirtualMachineScaleSetVM) *model.VM {
	p := value(in.Properties)
	vm := vmOf(&armcompute.VirtualMachine{
		ID: in.ID, Name: in.Name, Location: in.Location, Zones: in.Zones, Tags: in.Tags, Etag: in.Etag,
		Properties: &armcompute.VirtualMachineProperties{
			ProvisioningState: p.ProvisioningState, TimeCreated: p.TimeCreated, VMID: p.VMID,
			OSProfile: p.OSProfile, HardwareProfile: p.HardwareProfile, StorageProfile: p.StorageProfile, NetworkProfile: p.NetworkProfile,
		},
	})
	vm.ScaleSet = vm.ID.Parent()
	vm.Size = cmp.Or(vm.Size, text(value(in.SKU).Name))
	vm.StaleModel = p.LatestModelApplied != nil && !*p.LatestModelApplied
	switch policy := value(p.ProtectionPolicy); {
	case value(policy.ProtectFromScaleSetActions):
		vm.Protection = "protectFromScaleSetActions"
	case value(policy.ProtectFromScaleIn):
		vm.Protection = "protectFromScaleIn"
	}
	setStatuses(vm, value(p.InstanceView).Statuses)
	return vm
}

// IsSpot reports whether a priority is Spot, or Low, its older name.
func IsSpot(priority string) bool {
	return strings.EqualFold(priority, "Spot") || strings.EqualFold(priority, "Low")
}

// setStatuses reads codes such as PowerState/running and ProvisioningState/failed/AllocationFailed.
func setStatuses(vm *model.VM, statuses []*armcompute.InstanceViewStatus) {
	for _, status := range present(statuses) {
		code := strings.Split(text(status.Code), "/")
		if strings.EqualFold(code[0], "ProvisioningState") {
			vm.Provisioned = value(status.Time).UTC()
		}
		switch {
		case len(code) == 2 && strings.EqualFold(code[0], "PowerState"):
			vm.Power = strings.ToLower(code[1])
		case len(code) >= 2 && strings.EqualFold(code[0], "ProvisioningState") && strings.EqualFold(code[1], "failed"):
			vm.Fault = armerror.Body{Code: first(code[2:]), Message: cmp.Or(value(status.Message), value(status.DisplayStatus))}.Fault(0)
		}
	}
}

// readVMs lists a group's VMs that are members, with their power state and fault.
func (c *Client) readVMs(ctx context.Context, group model.ID, member func(*model.VM) bool) ([]*model.VM, error) {
	vms, err := c.listVMs(ctx, group, nil)
	if err != nil {
		return nil, err
	}
	vms = slices.DeleteFunc(vms, func(vm *model.VM) bool { return !member(vm) })
	return vms, c.addStatuses(ctx, vms)
}
