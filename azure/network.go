package azure

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"github.com/fleettui/fleettui/azure/armerror"
	"github.com/fleettui/fleettui/model"
)

// networkVersion is that of the SDK's clients.
const networkVersion = "2025-03-01"

type reference struct{ ID string }

func (r reference) id() model.ID { return idOf(&r.ID) }

// nicDocument stands in for the SDK's Interface, which drops managedBy: a sign that a NIC is in use.
type nicDocument struct {
	ID, Name, Location, ETag, ManagedBy string

	Tags       map[string]*string
	Properties struct {
		ProvisioningState, WorkloadType                     string
		VirtualMachine, PrivateEndpoint, PrivateLinkService reference
		HostedWorkloads, TapConfigurations                  []json.RawMessage
		IPConfigurations                                    []IPConfiguration
	}
}

// IPConfiguration is an entry of a NIC's ipConfigurations.
type IPConfiguration struct {
	Properties struct {
		PrivateIPAddress        string
		Subnet, PublicIPAddress reference
	}
}

func (d nicDocument) nic() *model.NIC {
	p := d.Properties
	nic := &model.NIC{
		Resource: resourceOf(&d.ID, &d.Name, &d.Location, text(&p.ProvisioningState), nil, d.Tags, &d.ETag),
		VM:       p.VirtualMachine.id(),
		HeldBy: NICHolders{
			Endpoint: p.PrivateEndpoint.ID, LinkService: p.PrivateLinkService.ID, Manager: d.ManagedBy, WorkloadType: p.WorkloadType,
			Workloads: len(p.HostedWorkloads), Taps: len(p.TapConfigurations),
		}.Describe(),
	}
	AddConfigurations(nic, p.IPConfigurations)
	return nic
}

// AddConfigurations gives a NIC its subnet and its private and public addresses.
func AddConfigurations(nic *model.NIC, configurations []IPConfiguration) {
	for _, configuration := range configurations {
		p := configuration.Properties
		if nic.Subnet == "" {
			nic.Subnet = p.Subnet.id()
		}
		if p.PrivateIPAddress != "" {
			nic.Addresses = append(nic.Addresses, model.Clean(p.PrivateIPAddress))
		}
		if p.PublicIPAddress.ID != "" {
			nic.PublicIPs = append(nic.PublicIPs, p.PublicIPAddress.id())
		}
	}
}

// NICHolders are the things other than a VM that can use a NIC.
type NICHolders struct {
	Endpoint, LinkService, Manager, WorkloadType string
	Workloads, Taps                              int
}

// Describe names what uses the NIC, or is "".
func (h NICHolders) Describe() string {
	switch {
	case h.Endpoint != "":
		return named("private endpoint", h.Endpoint)
	case h.LinkService != "":
		return named("private link service", h.LinkService)
	case h.Workloads > 0:
		return model.Count(h.Workloads, "hosted workload")
	case h.Manager != "":
		return named("managing resource", h.Manager)
	case h.WorkloadType != "":
		return named("workload", h.WorkloadType)
	case h.Taps > 0:
		return model.Count(h.Taps, "network tap")
	}
	return ""
}

// IPHolders are the things other than an IP configuration that can use a public IP.
type IPHolders struct{ Gateway, Prefix, Linked, Service string }

// Describe names what uses the address, or is "".
func (h IPHolders) Describe() string {
	switch {
	case h.Gateway != "":
		return named("NAT gateway", h.Gateway)
	case h.Prefix != "":
		return named("public IP prefix", h.Prefix)
	case h.Linked != "":
		return named("linked address", h.Linked)
	case h.Service != "":
		return named("service address", h.Service)
	}
	return ""
}

func named(kind, id string) string { return kind + " " + model.Clean(model.ID(id).Name()) }

// ReadNIC reads a network interface.
func (c *Client) ReadNIC(ctx context.Context, id model.ID) (*model.NIC, error) {
	if err := checkID(id, model.TypeNIC); err != nil {
		return nil, err
	}
	var document nicDocument
	if err := c.get(ctx, c.link(id, networkVersion), &document); err != nil {
		return nil, err
	}
	return document.nic(), nil
}

// ReadPublicIP reads a public IP address.
func (c *Client) ReadPublicIP(ctx context.Context, id model.ID) (*model.PublicIP, error) {
	if err := checkID(id, model.TypePublicIP); err != nil {
		return nil, err
	}
	reply, err := sdk(c, armnetwork.NewPublicIPAddressesClient, id.Subscription()).Get(ctx, id.Group(), id.Name(), nil)
	if err != nil {
		return nil, armerror.Classify(err)
	}
	return publicIPOf(&reply.PublicIPAddress), nil
}

func publicIPOf(in *armnetwork.PublicIPAddress) *model.PublicIP {
	p := value(in.Properties)
	return &model.PublicIP{
		Resource:   resourceOf(in.ID, in.Name, in.Location, text(p.ProvisioningState), nil, in.Tags, in.Etag),
		Address:    text(p.IPAddress),
		SKU:        text(value(in.SKU).Name),
		Tier:       text(value(in.SKU).Tier),
		Version:    text(p.PublicIPAddressVersion),
		AttachedTo: idOf(value(p.IPConfiguration).ID),
		HeldBy: IPHolders{
			Gateway: value(value(p.NatGateway).ID), Prefix: value(value(p.PublicIPPrefix).ID),
			Linked: value(value(p.LinkedPublicIPAddress).ID), Service: value(value(p.ServicePublicIPAddress).ID),
		}.Describe(),
	}
}

// SubnetUsage says how many of a subnet's addresses are taken.
func (c *Client) SubnetUsage(ctx context.Context, subnet model.ID) (model.SubnetUsage, error) {
	if err := checkID(subnet, model.TypeSubnet); err != nil {
		return model.SubnetUsage{}, err
	}
	usages, err := c.NetworkUsage(ctx, subnet.Parent())
	if err != nil {
		return model.SubnetUsage{}, err
	}
	for _, usage := range usages {
		if usage.ID.Is(subnet) {
			return usage, nil
		}
	}
	return model.SubnetUsage{}, armerror.NotFound("network " + subnet.Parent().Name() + " reports no subnet " + subnet.Name())
}

// NetworkUsage says how many addresses are taken in each subnet of a virtual network.
func (c *Client) NetworkUsage(ctx context.Context, network model.ID) ([]model.SubnetUsage, error) {
	var usages []model.SubnetUsage
	pager := sdk(c, armnetwork.NewVirtualNetworksClient, network.Subscription()).NewListUsagePager(network.Group(), network.Name(), nil)
	err := eachPage(ctx, pager, func(page armnetwork.VirtualNetworksClientListUsageResponse) {
		for _, usage := range present(page.Value) {
			if value(usage.Limit) >= 0 { // a gateway subnet reports -1
				usages = append(usages, model.SubnetUsage{ID: idOf(usage.ID), Used: int(value(usage.CurrentValue)), Limit: int(value(usage.Limit))})
			}
		}
	})
	return usages, err
}

// NodeSubnet is the subnet that AKS made for a cluster that was given none.
func (c *Client) NodeSubnet(ctx context.Context, cluster *model.AKSCluster) (model.ID, error) {
	var subnets []model.ID
	pager := sdk(c, armnetwork.NewVirtualNetworksClient, cluster.ID.Subscription()).NewListPager(cluster.NodeResourceGroup, nil)
	err := eachPage(ctx, pager, func(page armnetwork.VirtualNetworksClientListResponse) {
		for _, network := range present(page.Value) {
			for _, subnet := range present(value(network.Properties).Subnets) {
				subnets = append(subnets, idOf(subnet.ID))
			}
		}
	})
	if err != nil {
		return "", err
	}
	// AKS adds further subnets for gateways and virtual nodes.
	for _, subnet := range subnets {
		if len(subnets) == 1 || strings.EqualFold(subnet.Name(), "aks-subnet") {
			return subnet, nil
		}
	}
	return "", armerror.NotFound("resource group " + cluster.NodeResourceGroup + " holds no subnet that AKS made")
}
