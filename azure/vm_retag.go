package azure

import (
	"context"
	"maps"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"github.com/fleettui/fleettui/azure/armerror"
	"github.com/fleettui/fleettui/model"
)

// retagVM does the VM itself last, so that its tags are right only once its parts' are.
func (c *Client) retagVM(ctx context.Context, id model.ID, tags retagger) (model.Receipt, error) {
	if err := checkID(id, model.TypeVM); err != nil {
		return model.Receipt{}, err
	}
	if err := c.retagExtensions(ctx, id, tags); err != nil {
		return model.Receipt{}, err
	}
	reply, err := c.vms(id).Get(ctx, id.Group(), id.Name(), nil)
	if err != nil {
		return model.Receipt{}, armerror.Classify(err)
	}
	for _, nic := range vmOf(&reply.VirtualMachine).NICs {
		if err := c.retagNIC(ctx, nic, tags); err != nil {
			return model.Receipt{}, err
		}
	}
	wanted, changed := tags.apply(reply.Tags)
	if !changed {
		return model.Receipt{}, nil
	}
	return write(ctx, func(ctx context.Context) (any, error) {
		return c.vms(id).BeginUpdate(ctx, id.Group(), id.Name(), armcompute.VirtualMachineUpdate{Tags: wanted},
			&armcompute.VirtualMachinesClientBeginUpdateOptions{IfMatch: reply.Etag})
	})
}

func (c *Client) retagExtensions(ctx context.Context, vm model.ID, tags retagger) error {
	extensions := sdk(c, armcompute.NewVirtualMachineExtensionsClient, vm.Subscription())
	listed, err := extensions.List(ctx, vm.Group(), vm.Name(), nil)
	if err != nil {
		return armerror.Classify(err)
	}
	for _, extension := range present(listed.Value) {
		wanted, changed := tags.apply(extension.Tags)
		if !changed {
			continue
		}
		receipt, err := write(ctx, func(ctx context.Context) (any, error) {
			return extensions.BeginUpdate(ctx, vm.Group(), vm.Name(), value(extension.Name), armcompute.VirtualMachineExtensionUpdate{Tags: wanted}, nil)
		})
		if err == nil {
			err = c.awaitOperation(ctx, receipt)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Client) retagNIC(ctx context.Context, id model.ID, tags retagger) error {
	interfaces := sdk(c, armnetwork.NewInterfacesClient, id.Subscription())
	reply, err := interfaces.Get(ctx, id.Group(), id.Name(), nil)
	if err != nil {
		return armerror.Classify(err)
	}
	if wanted, changed := tags.apply(reply.Tags); changed {
		_, err = write(ctx, func(ctx context.Context) (any, error) {
			return interfaces.UpdateTags(ctx, id.Group(), id.Name(), armnetwork.TagsObject{Tags: wanted}, nil)
		})
	}
	return err
}

// retagger computes a resource's tags from those it has.
type retagger func(model.Tags) model.Tags

func (compute retagger) apply(current map[string]*string) (wanted map[string]*string, changed bool) {
	tags := model.Tags{}
	maps.Copy(tags, compute(rawTags(current)))
	return mapOf(tags), !maps.Equal(tags, rawTags(current))
}
