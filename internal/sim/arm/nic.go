package arm

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"time"
)

type networkInterface struct {
	envelope
	Properties struct {
		ProvisioningState           string            `json:"provisioningState,omitempty"`
		ResourceGUID                string            `json:"resourceGuid,omitempty"`
		IPConfigurations            []ipConfiguration `json:"ipConfigurations,omitempty"`
		MACAddress                  string            `json:"macAddress,omitempty"`
		EnableAcceleratedNetworking bool              `json:"enableAcceleratedNetworking"`
		EnableIPForwarding          bool              `json:"enableIPForwarding"`
		NetworkSecurityGroup        *reference        `json:"networkSecurityGroup,omitempty"`
		VirtualMachine              *reference        `json:"virtualMachine,omitempty"`
		PrivateEndpoint             *reference        `json:"privateEndpoint,omitempty"`
		HostedWorkloads             []string          `json:"hostedWorkloads"`
		TapConfigurations           []reference       `json:"tapConfigurations"`
	} `json:"properties"`

	leases        []lease
	reservedFor   string
	reservedUntil time.Time
}

// lease is an address that a NIC holds.
type lease struct {
	subnet     *subnet
	holder, ip string
}

type ipConfiguration struct {
	ID         string `json:"id,omitempty"`
	Name       string `json:"name,omitempty"`
	Properties struct {
		ProvisioningState               string             `json:"provisioningState,omitempty"`
		PrivateIPAddress                string             `json:"privateIPAddress,omitempty"`
		PrivateIPAllocationMethod       string             `json:"privateIPAllocationMethod,omitempty"`
		PrivateIPAddressVersion         string             `json:"privateIPAddressVersion,omitempty"`
		Primary                         bool               `json:"primary"`
		Subnet                          *reference         `json:"subnet,omitempty"`
		PublicIPAddress                 *publicIPReference `json:"publicIPAddress,omitempty"`
		LoadBalancerBackendAddressPools []reference        `json:"loadBalancerBackendAddressPools,omitempty"`
	} `json:"properties"`
}

type publicIPReference struct {
	ID         string     `json:"id"`
	Properties attachment `json:"properties,omitzero"`
}

// attachment says what becomes of a resource when the VM that it serves is deleted.
type attachment struct {
	Primary      bool   `json:"primary,omitempty"`
	DeleteOption string `json:"deleteOption,omitempty"`
}

const (
	cascade = "Delete"
	detach  = "Detach"
)

func ipConfigurations(s *subnet, count int) []ipConfiguration {
	configurations := make([]ipConfiguration, count)
	for i := range configurations {
		configurations[i].Name = fmt.Sprint("ipconfig", i+1)
		configurations[i].Properties.Subnet = &reference{s.id}
	}
	return configurations
}

// newNIC adds a NIC that holds that many of a subnet's addresses.
func (c *Cloud) newNIC(id string, s *subnet, addresses int, tags map[string]string, created time.Time) *networkInterface {
	nic := &networkInterface{envelope: newEnvelope(id, s.network.Location, created)}
	nic.Tags = tags
	nic.Properties.IPConfigurations = ipConfigurations(s, addresses)
	c.connectNIC(nic)
	return nic
}

// connectNIC stores a NIC whose references are known to be good, and gives it its addresses.
func (c *Cloud) connectNIC(nic *networkInterface) {
	p := &nic.Properties
	p.ProvisioningState, p.ResourceGUID, p.HostedWorkloads, p.TapConfigurations = stateSucceeded, c.guid(), []string{}, []reference{}
	for i := range p.IPConfigurations {
		config := &p.IPConfigurations[i]
		config.ID = nic.ID + "/ipConfigurations/" + config.Name
		config.Properties.ProvisioningState, config.Properties.Primary = stateSucceeded, i == 0
		config.Properties.PrivateIPAllocationMethod, config.Properties.PrivateIPAddressVersion = "Dynamic", "IPv4"
		config.Properties.PrivateIPAddress = nic.lease(c.subnets[strings.ToLower(config.Properties.Subnet.ID)], config.ID)
		if ip := c.publicIPOf(*config); ip != nil {
			ip.Properties.IPConfiguration = &reference{config.ID}
			c.touch(ip)
		}
	}
	c.add(nic)
}

func (n *networkInterface) lease(s *subnet, holder string) string {
	ip := s.allocate(holder)
	n.leases = append(n.leases, lease{s, holder, ip})
	return ip
}

func (c *Cloud) publicIPOf(config ipConfiguration) *publicIP {
	if config.Properties.PublicIPAddress == nil {
		return nil
	}
	return find[*publicIP](c, config.Properties.PublicIPAddress.ID)
}

// removeNIC frees a NIC's addresses. Public IPs marked to go with the VM do so only when withVM is set.
func (c *Cloud) removeNIC(nic *networkInterface, withVM bool) {
	if nic.gone {
		return
	}
	for _, l := range nic.leases {
		l.subnet.release(l.holder, l.ip)
	}
	for _, config := range nic.Properties.IPConfigurations {
		switch ip := c.publicIPOf(config); {
		case ip == nil:
		case withVM && config.Properties.PublicIPAddress.Properties.DeleteOption == cascade:
			c.remove(ip)
		default:
			ip.Properties.IPConfiguration = nil
			c.touch(ip)
		}
	}
	c.remove(nic)
}

func (c *Cloud) attachNIC(nic *networkInterface, vmID string) {
	nic.Properties.VirtualMachine = &reference{vmID}
	nic.Properties.MACAddress = strings.ReplaceAll(fmt.Sprintf("00 0D 3A % X", []byte(c.guid()[:3])), " ", "-")
	c.touch(nic)
}

func missingReference(id, from string) *failure {
	return badRequest("InvalidResourceReference",
		"Resource %s referenced by resource %s was not found. Please make sure that the referenced resource exists, and that both resources are in the same region.", id, from)
}

func busyDeleting(id string) *failure {
	f := fail(http.StatusTooManyRequests, "RetryableErrorDueToAnotherOperation", "Operation DeleteOperation is updating resource %s. The call can be retried.", id)
	f.retryAfter = time.Second
	return f
}

func (c *Cloud) putNIC(r *call) (reply, *failure) {
	nic := &networkInterface{}
	existing := cmp.Or(find[*networkInterface](c, r.id), &networkInterface{})
	if f := cmp.Or(r.decodeUpdate(nic, existing.ETag), checkLocation(&nic.envelope, existing.Location)); f != nil {
		return reply{}, f
	}
	r.adopt(&nic.envelope)
	if f := c.checkNIC(nic, existing); f != nil {
		return reply{}, f
	}
	status := http.StatusCreated
	nic.Properties.VirtualMachine, nic.Properties.PrivateEndpoint = existing.Properties.VirtualMachine, existing.Properties.PrivateEndpoint
	if existing.ID != "" {
		status = http.StatusOK
		nic.created, nic.reservedFor, nic.reservedUntil = existing.created, existing.reservedFor, existing.reservedUntil
		c.removeNIC(existing, false)
	}
	c.connectNIC(nic)
	return c.servePut(r, status, nic)
}

func (c *Cloud) checkNIC(nic, existing *networkInterface) *failure {
	if existing.Properties.ProvisioningState == stateDeleting {
		return busyDeleting(nic.ID)
	}
	if len(nic.Properties.IPConfigurations) == 0 {
		return badRequest("NetworkInterfaceMustHaveAtLeastOneIpConfiguration", "Network interface %s must have at least one IP configuration.", nic.ID)
	}
	wanted := map[*subnet]int{}
	for _, l := range existing.leases {
		wanted[l.subnet]--
	}
	for _, config := range nic.Properties.IPConfigurations {
		if config.Name == "" || config.Properties.Subnet == nil {
			return badRequest("InvalidRequestFormat", "Each IP configuration of %s needs a name and a subnet.", nic.ID)
		}
		s := c.subnets[strings.ToLower(config.Properties.Subnet.ID)]
		if s == nil || s.network.Location != nic.Location || s.network.subscription != nic.subscription {
			return missingReference(config.Properties.Subnet.ID, nic.ID)
		}
		wanted[s]++
		if f := s.checkRoom(wanted[s]); f != nil {
			return f
		}
		switch ip := c.publicIPOf(config); {
		case config.Properties.PublicIPAddress == nil:
		case ip == nil || ip.Location != nic.Location:
			return missingReference(config.Properties.PublicIPAddress.ID, nic.ID)
		case ip.Properties.IPConfiguration != nil && !within(strings.ToLower(ip.Properties.IPConfiguration.ID), nic.key):
			return badRequest("PublicIPAddressInUse", "Public IP address %s is already allocated to %s.", ip.ID, ip.Properties.IPConfiguration.ID)
		}
	}
	return nil
}

// checkFree reports why a NIC cannot be deleted, or given to the VM with that ID.
func (n *networkInterface) checkFree(vmID string) *failure {
	switch p := n.Properties; {
	case p.VirtualMachine != nil && !strings.EqualFold(p.VirtualMachine.ID, vmID):
		return badRequest("NicInUse", "Network Interface %s is used by existing resource %s. In order to delete the network interface, it must be dissociated from the resource.", n.ID, p.VirtualMachine.ID)
	case p.PrivateEndpoint != nil:
		return badRequest("NicInUseWithPrivateEndpoint", "Network interface %s cannot be deleted because it is currently in use with an private endpoint (%s).", n.ID, p.PrivateEndpoint.ID)
	case time.Now().Before(n.reservedUntil) && !strings.EqualFold(n.reservedFor, vmID):
		return badRequest("NicReservedForAnotherVm", "Nic(s) in request is reserved for another Virtual Machine for 180 seconds. Please provide another nic(s) or retry after 180 seconds. Reserved VM: %s", n.reservedFor)
	}
	return nil
}

// reserveNICs holds the NICs that a failed VM PUT named.
func (c *Cloud) reserveNICs(r *call) {
	var vm virtualMachine
	if r.decode(&vm) == nil {
		c.reserve(vm.Properties.NetworkProfile.NetworkInterfaces, r.id)
	}
}

func (c *Cloud) reserve(nics []nicReference, vmID string) {
	for _, ref := range nics {
		if nic := find[*networkInterface](c, ref.ID); nic != nil && nic.checkFree(vmID) == nil {
			nic.reservedFor, nic.reservedUntil = vmID, time.Now().Add(c.scn.Azure.NICReservation)
		}
	}
}

func (c *Cloud) deleteNIC(r *call) (reply, *failure) {
	nic := find[*networkInterface](c, r.id)
	if nic == nil {
		return absent()
	}
	if f := cmp.Or(r.precondition(nic.ETag), nic.checkFree("")); f != nil {
		return reply{}, f
	}
	return c.deleteSlowly(r, nic, &nic.Properties.ProvisioningState, func() { c.removeNIC(nic, false) })
}
