package arm

import (
	"cmp"
	"fmt"
	"net/http"
	"time"
)

type sku struct {
	Name     string `json:"name,omitempty"`
	Tier     string `json:"tier,omitempty"`
	Capacity *int   `json:"capacity,omitempty"`
}

type disk struct {
	envelope
	SKU        sku `json:"sku,omitzero"`
	Properties struct {
		OSType                  string        `json:"osType,omitempty"`
		CreationData            *creationData `json:"creationData,omitempty"`
		DiskSizeGB              int           `json:"diskSizeGB,omitempty"`
		TimeCreated             time.Time     `json:"timeCreated,omitzero"`
		ProvisioningState       string        `json:"provisioningState,omitempty"`
		DiskState               string        `json:"diskState,omitempty"`
		LastOwnershipUpdateTime time.Time     `json:"LastOwnershipUpdateTime,omitzero"`
	} `json:"properties"`
}

type creationData struct {
	CreateOption string `json:"createOption,omitempty"`
}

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

// newOSDisk makes the managed disk that a VM's storage profile asks for. It takes the VM's tags.
func (c *Cloud) newOSDisk(vm *virtualMachine) {
	os := &vm.Properties.StorageProfile.OSDisk
	os.ManagedDisk.ID = resourceID(vm.subscription, vm.group, typeDisk, os.Name)
	d := &disk{envelope: newEnvelope(os.ManagedDisk.ID, vm.Location, vm.created), SKU: sku{Name: os.ManagedDisk.StorageAccountType}}
	d.Tags, d.Zones, d.ManagedBy = merged(vm.Tags), vm.Zones, vm.ID
	p := &d.Properties
	p.OSType, p.CreationData, p.DiskSizeGB = os.OSType, &creationData{"FromImage"}, os.DiskSizeGB
	p.TimeCreated, p.LastOwnershipUpdateTime, p.ProvisioningState, p.DiskState = d.created, d.created, stateSucceeded, "Attached"
	c.add(d)
}

func (c *Cloud) setDiskState(d *disk, state, managedBy string) {
	d.ManagedBy, d.Properties.DiskState, d.Properties.LastOwnershipUpdateTime = managedBy, state, time.Now().UTC()
	c.touch(d)
}

// absent answers the delete of something that does not exist.
func absent() (reply, *failure) { return reply{status: http.StatusNoContent}, nil }

func (c *Cloud) deleteSlowly(r *call, doomed resource, state *string, remove func()) (reply, *failure) {
	*state = stateDeleting
	c.touch(doomed)
	op := c.newOperation(doomed)
	c.after(c.scn.Azure.DeleteLatency, func() {
		remove()
		op.finish(nil)
	})
	return r.accepted(op, doomed.head().Location)
}

func (c *Cloud) deleteDisk(r *call) (reply, *failure) {
	d := find[*disk](c, r.id)
	if d == nil {
		return absent()
	}
	if d.ManagedBy != "" || !matchesIfSet(d.Properties.DiskState, "Unattached") {
		return reply{}, notAllowed("Disk %s is in state %s, or attached to VM '%s'.", d.Name, d.Properties.DiskState, d.ManagedBy)
	}
	return c.deleteSlowly(r, d, &d.Properties.ProvisioningState, func() { c.remove(d) })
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

func (c *Cloud) deleteGeneric(r *call) (reply, *failure) {
	found := c.resources[r.key]
	if found == nil {
		return absent()
	}
	c.remove(found)
	return reply{status: http.StatusOK}, nil
}
