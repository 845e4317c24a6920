package azure

import (
	"cmp"
	"context"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	"github.com/fleettui/fleettui/azure/armerror"
	"github.com/fleettui/fleettui/model"
)

// ListGroup lists a group's VMs, NICs, disks or public IPs.
func (c *Client) ListGroup(ctx context.Context, group model.ID, resourceType string) (all model.Resources, err error) {
	switch resourceType {
	case model.TypeVM:
		all.VMs, err = c.listVMs(ctx, group, nil)
	case model.TypeNIC:
		all.NICs, err = c.listNICs(ctx, c.link(group+"/providers/Microsoft.Network/networkInterfaces", networkVersion))
	case model.TypeDisk:
		pager := sdk(c, armcompute.NewDisksClient, group.Subscription()).NewListByResourceGroupPager(group.Group(), nil)
		all.Disks, err = collect(ctx, pager, func(page armcompute.DisksClientListByResourceGroupResponse) []*model.Disk {
			return model.Map(present(page.Value), diskOf)
		})
	case model.TypePublicIP:
		pager := sdk(c, armnetwork.NewPublicIPAddressesClient, group.Subscription()).NewListPager(group.Group(), nil)
		all.PublicIPs, err = collect(ctx, pager, func(page armnetwork.PublicIPAddressesClientListResponse) []*model.PublicIP {
			return model.Map(present(page.Value), publicIPOf)
		})
	default:
		err = armerror.Invalid("cannot list "+quoted(resourceType), "list VMs, NICs, disks or public IPs")
	}
	return all, err
}

// CreationTimes gives ARM's creation time for the resources of a group, by ID.Key.
func (c *Client) CreationTimes(ctx context.Context, group model.ID) (map[model.ID]time.Time, error) {
	times := map[model.ID]time.Time{}
	pager := sdk(c, armresources.NewClient, group.Subscription()).
		NewListByResourceGroupPager(group.Group(), &armresources.ClientListByResourceGroupOptions{Expand: new("createdTime")})
	err := eachPage(ctx, pager, func(page armresources.ClientListByResourceGroupResponse) {
		for _, resource := range present(page.Value) {
			if resource.CreatedTime != nil {
				times[idOf(resource.ID).Key()] = resource.CreatedTime.UTC()
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return times, nil
}

// Delete deletes a NIC, disk or public IP. Only NICs and public IPs take an ETag.
func (c *Client) Delete(ctx context.Context, id model.ID, etag string) (model.Receipt, error) {
	if err := checkID(id, cmp.Or(id.Type(), "resource")); err != nil {
		return model.Receipt{}, err
	}
	subscription, group, name := id.Subscription(), id.Group(), id.Name()
	return goneIsDone(write(ctx, func(ctx context.Context) (any, error) {
		switch id.Type() {
		case model.TypeDisk:
			return sdk(c, armcompute.NewDisksClient, subscription).BeginDelete(ctx, group, name, nil)
		case model.TypeNIC:
			return sdk(c, armnetwork.NewInterfacesClient, subscription).BeginDelete(withHeader(ctx, "If-Match", etag), group, name, nil)
		case model.TypePublicIP:
			return sdk(c, armnetwork.NewPublicIPAddressesClient, subscription).BeginDelete(withHeader(ctx, "If-Match", etag), group, name, nil)
		}
		return nil, armerror.Invalid("will not delete a "+id.Type(), "give the ID of a NIC, disk or public IP")
	}))
}

func goneIsDone(receipt model.Receipt, err error) (model.Receipt, error) {
	if model.ClassOf(err) == model.FaultNotFound {
		return model.Receipt{RequestID: model.FaultOf(err).RequestID}, nil
	}
	return receipt, err
}

// ReadDisk reads a managed disk.
func (c *Client) ReadDisk(ctx context.Context, id model.ID) (*model.Disk, error) {
	if err := checkID(id, model.TypeDisk); err != nil {
		return nil, err
	}
	reply, err := sdk(c, armcompute.NewDisksClient, id.Subscription()).Get(ctx, id.Group(), id.Name(), nil)
	if err != nil {
		return nil, armerror.Classify(err)
	}
	return diskOf(&reply.Disk), nil
}

func diskOf(in *armcompute.Disk) *model.Disk {
	p := value(in.Properties)
	return &model.Disk{
		Resource:  resourceOf(in.ID, in.Name, in.Location, text(p.ProvisioningState), p.TimeCreated, in.Tags, nil),
		VM:        cmp.Or(idOf(in.ManagedBy), idOf(first(in.ManagedByExtended))),
		DiskState: text(p.DiskState),
		OS:        text(p.OSType),
		SizeGB:    number(p.DiskSizeGB),
		SKU:       text(value(in.SKU).Name),
		Tier:      text(p.Tier),
		Detached:  value(p.LastOwnershipUpdateTime).UTC(),
	}
}
