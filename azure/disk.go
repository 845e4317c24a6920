package azure

import (
	"cmp"
	"context"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"github.com/fleettui/fleettui/model"
)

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
