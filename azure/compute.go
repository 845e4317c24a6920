package azure

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"golang.org/x/sync/errgroup"

	"github.com/fleettui/fleettui/model"
)

// ReadVM reads a VM or a scale set instance, with its instance view.
func (c *Client) ReadVM(ctx context.Context, id model.ID) (*model.VM, error) {
	view := new(armcompute.InstanceViewTypesInstanceView)
	if id.Type() == model.TypeInstance {
		reply, err := sdk(c, armcompute.NewVirtualMachineScaleSetVMsClient, id.Subscription()).
			Get(ctx, id.Group(), id.Parent().Name(), id.Name(), &armcompute.VirtualMachineScaleSetVMsClientGetOptions{Expand: view})
		if err != nil {
			return nil, classed(err)
		}
		return instanceOf(&reply.VirtualMachineScaleSetVM), nil
	}
	if err := checkID(id, model.TypeVM); err != nil {
		return nil, err
	}
	reply, err := c.vms(id).Get(ctx, id.Group(), id.Name(), &armcompute.VirtualMachinesClientGetOptions{Expand: view})
	if err != nil {
		return nil, classed(err)
	}
	return vmOf(&reply.VirtualMachine), nil
}

// ReadDisk reads a managed disk.
func (c *Client) ReadDisk(ctx context.Context, id model.ID) (*model.Disk, error) {
	if err := checkID(id, model.TypeDisk); err != nil {
		return nil, err
	}
	reply, err := sdk(c, armcompute.NewDisksClient, id.Subscription()).Get(ctx, id.Group(), id.Name(), nil)
	if err != nil {
		return nil, classed(err)
	}
	return diskOf(&reply.Disk), nil
}

func (c *Client) vms(within model.ID) *armcompute.VirtualMachinesClient {
	return sdk(c, armcompute.NewVirtualMachinesClient, within.Subscription())
}

func (c *Client) listVMs(ctx context.Context, group model.ID, options *armcompute.VirtualMachinesClientListOptions) ([]*model.VM, error) {
	var vms []*model.VM
	err := eachPage(ctx, c.vms(group).NewListPager(group.Group(), options), func(page armcompute.VirtualMachinesClientListResponse) {
		for _, vm := range present(page.Value) {
			vms = append(vms, vmOf(vm))
		}
	})
	return vms, err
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
		Resource: model.Resource{
			ID: idOf(in.ID), Name: text(in.Name), Location: region(value(in.Location)), State: text(p.ProvisioningState),
			Created: value(p.TimeCreated).UTC(), Tags: tagsOf(in.Tags), ETag: value(in.Etag),
		},
		UID:          text(p.VMID),
		ComputerName: text(value(p.OSProfile).ComputerName),
		ScaleSet:     idOf(value(p.VirtualMachineScaleSet).ID),
		Size:         text(value(p.HardwareProfile).VMSize),
		Zone:         text(first(in.Zones)),
		Spot:         isSpot(text(p.Priority)),
	}
	setParts(vm, value(p.StorageProfile), value(p.NetworkProfile))
	setStatuses(vm, value(p.InstanceView).Statuses)
	return vm
}

func instanceOf(in *armcompute.VirtualMachineScaleSetVM) *model.VM {
	p := value(in.Properties)
	vm := &model.VM{
		Resource: model.Resource{
			ID: idOf(in.ID), Name: text(in.Name), Location: region(value(in.Location)), State: text(p.ProvisioningState),
			Created: value(p.TimeCreated).UTC(), Tags: tagsOf(in.Tags), ETag: value(in.Etag),
		},
		UID:          text(p.VMID),
		ComputerName: text(value(p.OSProfile).ComputerName),
		ScaleSet:     idOf(in.ID).Parent(),
		Size:         cmp.Or(text(value(p.HardwareProfile).VMSize), text(value(in.SKU).Name)),
		Zone:         text(first(in.Zones)),
		StaleModel:   p.LatestModelApplied != nil && !*p.LatestModelApplied,
	}
	setParts(vm, value(p.StorageProfile), value(p.NetworkProfile))
	setStatuses(vm, value(p.InstanceView).Statuses)
	return vm
}

func isSpot(priority string) bool {
	return strings.EqualFold(priority, "Spot") || strings.EqualFold(priority, "Low")
}

func setParts(vm *model.VM, storage armcompute.StorageProfile, network armcompute.NetworkProfile) {
	vm.Image = imageOf(value(storage.ImageReference), vm.Tags)
	vm.OSDisk = idOf(value(value(storage.OSDisk).ManagedDisk).ID)
	for _, nic := range present(network.NetworkInterfaces) {
		vm.NICs = append(vm.NICs, idOf(nic.ID))
	}
}

// setStatuses reads codes such as PowerState/running and ProvisioningState/failed/AllocationFailed.
func setStatuses(vm *model.VM, statuses []*armcompute.InstanceViewStatus) {
	for _, status := range present(statuses) {
		code := strings.Split(text(status.Code), "/")
		switch {
		case len(code) == 2 && strings.EqualFold(code[0], "PowerState"):
			vm.Power = strings.ToLower(code[1])
		case len(code) >= 2 && strings.EqualFold(code[0], "ProvisioningState") && strings.EqualFold(code[1], "failed"):
			vm.Fault = problem{Code: first(code[2:]), Message: cmp.Or(value(status.Message), value(status.DisplayStatus))}.fault(0)
		}
	}
}

func scaleSetOf(in *armcompute.VirtualMachineScaleSet) *model.ScaleSet {
	p := value(in.Properties)
	profile := value(p.VirtualMachineProfile)
	nic := value(value(first(value(profile.NetworkProfile).NetworkInterfaceConfigurations)).Properties)
	set := &model.ScaleSet{
		Resource: model.Resource{
			ID: idOf(in.ID), Name: text(in.Name), Location: region(value(in.Location)), State: text(p.ProvisioningState),
			Created: value(p.TimeCreated).UTC(), Tags: tagsOf(in.Tags), ETag: value(in.Etag),
		},
		Capacity:      int(value(value(in.SKU).Capacity)),
		Size:          text(value(in.SKU).Name),
		Zones:         texts(in.Zones),
		Spot:          isSpot(text(profile.Priority)),
		Flexible:      strings.EqualFold(text(p.OrchestrationMode), "Flexible"),
		Overprovision: value(p.Overprovision),
		UpgradeMode:   text(value(p.UpgradePolicy).Mode),
		Subnet:        idOf(value(value(value(first(nic.IPConfigurations)).Properties).Subnet).ID),
	}
	set.Image = imageOf(value(value(profile.StorageProfile).ImageReference), set.Tags)
	return set
}

func diskOf(in *armcompute.Disk) *model.Disk {
	p := value(in.Properties)
	return &model.Disk{
		Resource: model.Resource{
			ID: idOf(in.ID), Name: text(in.Name), Location: region(value(in.Location)), State: text(p.ProvisioningState),
			Created: value(p.TimeCreated).UTC(), Tags: tagsOf(in.Tags),
		},
		VM:        cmp.Or(idOf(in.ManagedBy), idOf(first(in.ManagedByExtended))),
		DiskState: text(p.DiskState),
		OS:        text(p.OSType),
		SizeGB:    number(p.DiskSizeGB),
		Detached:  value(p.LastOwnershipUpdateTime).UTC(),
	}
}

// AKS publishes its node images in galleries of its own, and again in community galleries.
var (
	aksGallery   = regexp.MustCompile(`(?i)/resourceGroups/AKS-[^/]+/providers/Microsoft\.Compute/galleries/(AKS[^/]+)/images/(?:windows-)?([^/]+)/versions/([^/]+)$`)
	aksCommunity = regexp.MustCompile(`(?i)^/CommunityGalleries/(AKS[a-z]+)-[0-9a-f-]{36}/images/([^/]+)/versions/([^/]+)$`)
)

func imageOf(reference armcompute.ImageReference, tags model.Tags) model.Image {
	image := model.Image(cmp.Or(text(reference.ID), text(reference.CommunityGalleryImageID), text(reference.SharedGalleryImageID)))
	if image == "" && value(reference.Publisher) != "" {
		image = model.Image(text(reference.Publisher) + ":" + text(reference.Offer) + ":" + text(reference.SKU) + ":" + cmp.Or(text(reference.Version), "latest"))
	}
	if exact := text(reference.ExactVersion); exact != "" && image != "" && image.Version() == "" {
		image = image.At(exact)
	}
	match := aksGallery.FindStringSubmatch(string(image))
	// A VM of ours keeps the spelling of its template, to which it is compared.
	if match == nil && tags.Get(model.TagPool) == "" {
		match = aksCommunity.FindStringSubmatch(string(image))
	}
	if match != nil {
		return model.Image(strings.Join(match[1:], "-"))
	}
	return image
}

func referenceTo(image model.Image) (*armcompute.ImageReference, error) {
	version := cmp.Or(image.Version(), "latest")
	switch image.Source() {
	case model.ImageGallery:
		if image.Version() == "" {
			image = image.Family()
		}
		return &armcompute.ImageReference{ID: new(string(image))}, nil
	case model.ImageCommunity:
		return &armcompute.ImageReference{CommunityGalleryImageID: new(string(image.At(version)))}, nil
	case model.ImageMarketplace:
		if urn := strings.Split(string(image.Family()), ":"); len(urn) == 3 {
			return &armcompute.ImageReference{Publisher: &urn[0], Offer: &urn[1], SKU: &urn[2], Version: &version}, nil
		}
	case model.ImageAKS:
	}
	return nil, invalid("a VM cannot be made from the image "+quoted(image), imageForms)
}

const imageForms = "give a gallery ID, a community gallery ID or PUBLISHER:OFFER:SKU:VERSION"
