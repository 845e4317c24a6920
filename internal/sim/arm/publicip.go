package arm

import (
	"cmp"
	"fmt"
	"net/http"
)

type publicIP struct {
	envelope
	SKU        sku `json:"sku,omitzero"`
	Properties struct {
		ProvisioningState        string     `json:"provisioningState,omitempty"`
		IPAddress                string     `json:"ipAddress,omitempty"`
		PublicIPAddressVersion   string     `json:"publicIPAddressVersion,omitempty"`
		PublicIPAllocationMethod string     `json:"publicIPAllocationMethod,omitempty"`
		DeleteOption             string     `json:"deleteOption,omitempty"`
		IPConfiguration          *reference `json:"ipConfiguration,omitempty"`
		NATGateway               *reference `json:"natGateway,omitempty"`
	} `json:"properties"`
}

func (c *Cloud) putPublicIP(r *call) (reply, *failure) {
	ip := &publicIP{}
	existing := cmp.Or(find[*publicIP](c, r.id), &publicIP{})
	if f := cmp.Or(r.decodeUpdate(ip, existing.ETag), checkLocation(&ip.envelope, existing.Location)); f != nil {
		return reply{}, f
	}
	switch {
	case existing.Properties.ProvisioningState == stateDeleting:
		return reply{}, busyDeleting(r.id)
	case existing.ID != "":
		existing.Tags = ip.Tags
		c.touch(existing)
		return c.servePut(r, http.StatusOK, existing)
	case matchesIfSet(ip.SKU.Name, "Standard") && ip.Properties.PublicIPAllocationMethod != "Static":
		return reply{}, badRequest("StandardSkuPublicIpAddressesMustBeStatic", "Standard sku publicIp %s must have AllocationMethod set to Static.", r.id)
	}
	r.adopt(&ip.envelope)
	p := &ip.Properties
	p.ProvisioningState, p.PublicIPAddressVersion, p.IPConfiguration = stateSucceeded, "IPv4", nil
	p.IPAddress = fmt.Sprintf("198.18.%d.%d", c.random.IntN(256), 1+c.random.IntN(254)) // A range kept for testing.
	c.add(ip)
	return c.servePut(r, http.StatusCreated, ip)
}

func (c *Cloud) deletePublicIP(r *call) (reply, *failure) {
	ip := find[*publicIP](c, r.id)
	if ip == nil {
		return absent()
	}
	if f := r.precondition(ip.ETag); f != nil {
		return reply{}, f
	}
	if user := cmp.Or(ip.Properties.IPConfiguration, ip.Properties.NATGateway); user != nil {
		return reply{}, badRequest("PublicIPAddressCannotBeDeleted", "Public IP address %s can not be deleted since it is still allocated to resource %s.", ip.ID, user.ID)
	}
	return c.deleteSlowly(r, ip, &ip.Properties.ProvisioningState, func() { c.remove(ip) })
}
