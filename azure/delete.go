package azure

import (
	"cmp"
	"context"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"github.com/fleettui/fleettui/model"
)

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
		return nil, invalid("will not delete a "+id.Type(), "give the ID of a NIC, disk or public IP")
	}))
}

func goneIsDone(receipt model.Receipt, err error) (model.Receipt, error) {
	if model.ClassOf(err) == model.FaultNotFound {
		return model.Receipt{RequestID: model.FaultOf(err).RequestID}, nil
	}
	return receipt, err
}
