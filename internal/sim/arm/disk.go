package arm

import (
	"time"
)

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
