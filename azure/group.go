package azure

import (
	"context"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	"github.com/fleettui/fleettui/model"
)

// ListGroup lists a group's VMs, NICs, disks or public IPs.
func (c *Client) ListGroup(ctx context.Context, group model.ID, resourceType string) (model.Resources, error) {
	var all model.Resources
	var err error
	switch resourceType {
	case model.TypeVM:
		all.VMs, err = c.listVMs(ctx, group, nil)
	case model.TypeNIC:
		var documents []nicDocument
		documents, err = list[nicDocument](ctx, c, c.link(group+"/providers/Microsoft.Network/networkInterfaces", networkVersion))
		for _, document := range documents {
			all.NICs = append(all.NICs, document.nic())
		}
	case model.TypeDisk:
		pager := sdk(c, armcompute.NewDisksClient, group.Subscription()).NewListByResourceGroupPager(group.Group(), nil)
		err = eachPage(ctx, pager, func(page armcompute.DisksClientListByResourceGroupResponse) {
			for _, disk := range present(page.Value) {
				all.Disks = append(all.Disks, diskOf(disk))
			}
		})
	case model.TypePublicIP:
		pager := sdk(c, armnetwork.NewPublicIPAddressesClient, group.Subscription()).NewListPager(group.Group(), nil)
		err = eachPage(ctx, pager, func(page armnetwork.PublicIPAddressesClientListResponse) {
			for _, ip := range present(page.Value) {
				all.PublicIPs = append(all.PublicIPs, publicIPOf(ip))
			}
		})
	default:
		err = invalid("cannot list "+quoted(resourceType), "list VMs, NICs, disks or public IPs")
	}
	if err != nil {
		return model.Resources{}, err
	}
	return all, nil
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
