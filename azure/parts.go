package azure

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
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

// Locks lists the locks on a group, above it and within it.
func (c *Client) Locks(ctx context.Context, group model.ID) ([]model.Lock, error) {
	const suffix = "/providers/Microsoft.Authorization/locks"
	documents, err := list[struct {
		ID, Name   string
		Properties struct{ Level string }
	}](ctx, c, c.link(group+suffix, "2020-05-01"))
	var locks []model.Lock
	for _, document := range documents {
		lock := model.Lock{Name: text(&document.Name), Scope: group, Level: text(&document.Properties.Level)}
		// A lock's ID is its scope, the suffix and its name.
		if scope := idOf(&document.ID).Parent().Parent(); scope != "" {
			lock.Scope = scope
		}
		locks = append(locks, lock)
	}
	return locks, err
}

// Delete deletes a VM, NIC, disk or public IP. Only NICs and public IPs take an ETag.
func (c *Client) Delete(ctx context.Context, id model.ID, etag string) (model.Receipt, error) {
	if err := checkID(id, cmp.Or(id.Type(), "resource")); err != nil {
		return model.Receipt{}, err
	}
	subscription, group, name := id.Subscription(), id.Group(), id.Name()
	receipt, err := write(ctx, func(ctx context.Context) (any, error) {
		switch id.Type() {
		case model.TypeVM:
			return c.vms(id).BeginDelete(ctx, group, name, nil)
		case model.TypeDisk:
			return sdk(c, armcompute.NewDisksClient, subscription).BeginDelete(ctx, group, name, nil)
		case model.TypeNIC:
			return sdk(c, armnetwork.NewInterfacesClient, subscription).BeginDelete(withHeader(ctx, "If-Match", etag), group, name, nil)
		case model.TypePublicIP:
			return sdk(c, armnetwork.NewPublicIPAddressesClient, subscription).BeginDelete(withHeader(ctx, "If-Match", etag), group, name, nil)
		}
		return nil, invalid("will not delete a "+id.Type(), "give the ID of a VM, NIC, disk or public IP")
	})
	if model.ClassOf(err) == model.FaultNotFound {
		return model.Receipt{RequestID: model.FaultOf(err).RequestID}, nil
	}
	return receipt, err
}

// withHeader adds a header that the SDK has no option for, unless it is empty.
func withHeader(ctx context.Context, name, value string) context.Context {
	if value == "" {
		return ctx
	}
	header := http.Header{}
	header.Set(name, value)
	return policy.WithHTTPHeader(ctx, header)
}

// checkID keeps a malformed ID, or one of another type, out of a URL.
func checkID(id model.ID, wantType string) error {
	if _, err := model.ParseID(string(id), wantType); err != nil {
		message, remedy, _ := strings.Cut(model.Clean(err.Error()), "; ")
		return invalid(message, remedy)
	}
	return nil
}

func notFound(message string) *model.Fault {
	return &model.Fault{Class: model.FaultNotFound, Message: message, Remedy: remedies[model.FaultNotFound]}
}

func quoted[T ~string](text T) string { return strconv.Quote(string(text)) }
