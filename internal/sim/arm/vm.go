package arm

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

const maxUserDataBytes = 64 << 10

var (
	vmName         = regexp.MustCompile(`^[a-zA-Z0-9]([-_.a-zA-Z0-9]{0,62}[_a-zA-Z0-9])?$`)
	computerName   = regexp.MustCompile(`^[a-zA-Z0-9]([-.a-zA-Z0-9]{0,62}[a-zA-Z0-9])?$`)
	scaleSetFilter = regexp.MustCompile(`(?i)^'virtualMachineScaleSet/id' eq '([^']+)'$`)
)

func (c *Cloud) listVMs(r *call) (reply, *failure) {
	filter := scaleSetFilter.FindStringSubmatch(r.params.Get("$filter"))
	switch {
	case filter != nil:
		return serveList(c, r, slices.DeleteFunc(all[*virtualMachine](c, typeVM, parent(r.key, 3)), func(vm *virtualMachine) bool {
			set := vm.Properties.VirtualMachineScaleSet
			return set == nil || !strings.EqualFold(set.ID, filter[1])
		}))
	case r.expands("instanceView"):
		return reply{}, badRequest("BadRequest", "$expand=instanceView is only supported when a scale set $filter is applied.")
	}
	return c.list(r)
}

func (c *Cloud) getInstanceView(r *call) (reply, *failure) {
	vm := find[*virtualMachine](c, parent(r.id, 1))
	if vm == nil {
		return reply{}, notFound(parseAddress(parent(r.id, 1)))
	}
	return ok(vm.instanceView())
}

func (c *Cloud) putVM(r *call) (reply, *failure) {
	vm := &virtualMachine{}
	existing := cmp.Or(find[*virtualMachine](c, r.id), &virtualMachine{})
	if f := cmp.Or(r.decodeUpdate(vm, existing.ETag), checkLocation(&vm.envelope, existing.Location)); f != nil {
		return reply{}, f
	}
	r.adopt(&vm.envelope)
	vm.InstanceID = "" // Only a scale set gives one.
	if existing.ID != "" {
		return c.putExistingVM(r, existing, vm)
	}
	if f := c.checkNewVM(vm); f != nil {
		return reply{}, f
	}
	if f := c.checkOffering(vm.offer, 1); f != nil {
		c.reserve(vm.Properties.NetworkProfile.NetworkInterfaces, vm.ID)
		return reply{}, f
	}
	c.enrol(vm)
	c.addVM(vm)
	vm.creating = c.newOperation(vm)
	c.provision(vm, vm.creating.finish)
	r.track(vm.creating, vm.Location)
	return r.serve(http.StatusCreated, vm)
}

// enrol finds a new VM's cluster and pool by its tags, or failing those its cluster by its subnet.
func (c *Cloud) enrol(vm *virtualMachine) {
	if nic := find[*networkInterface](c, vm.Properties.NetworkProfile.NetworkInterfaces[0].ID); len(nic.leases) > 0 {
		vm.cluster = nic.leases[0].subnet.cluster
	}
	vm.cluster = cmp.Or(c.cluster(tagValue(vm.Tags, tagCluster)), vm.cluster)
	if vm.cluster == nil {
		return
	}
	defaults := kubeletSettings{version: vm.cluster.Version, needsToken: true}
	for _, p := range vm.cluster.pools {
		if p.Name == tagValue(vm.Tags, tagPool) && p.set == nil && !p.runsAKSImage() {
			vm.pool, defaults.version = p, p.version
		}
	}
	vm.kubelet = readUserData(vm.Properties.vmProfile, defaults)
}

// checkNewVM checks a VM's body, and fills in its offering and exact image version.
func (c *Cloud) checkNewVM(vm *virtualMachine) *failure {
	p := &vm.Properties
	s, known := c.sizes[strings.ToLower(p.HardwareProfile.VMSize)]
	os := p.StorageProfile.OSDisk
	switch {
	case !vmName.MatchString(vm.Name):
		return invalidParameter("The entity name '%s' is invalid according to its validation rule.", vm.Name)
	case !known:
		return invalidParameter("The value '%s' provided for the VM size is not valid.", p.HardwareProfile.VMSize)
	case len(vm.Zones) > 1:
		return invalidParameter("A virtual machine can be in one zone only.")
	case !computerName.MatchString(p.OSProfile.ComputerName):
		return invalidParameter("Linux host name '%s' must be 1 to 64 letters, digits, dots or hyphens.", p.OSProfile.ComputerName)
	case p.OSProfile.AdminUsername == "":
		return invalidParameter("Required parameter 'adminUsername' is missing (null).")
	case p.OSProfile.AdminPassword == "" && len(p.OSProfile.LinuxConfiguration.SSH.PublicKeys) == 0:
		return invalidParameter("Authentication using either SSH or by user name and password must be enabled in Linux profile.")
	case !p.spot() && (p.EvictionPolicy != "" || p.BillingProfile != nil):
		return invalidParameter("Eviction policy and billing profile can be set only on Azure Spot Virtual Machines.")
	case os.Name == "" && os.CreateOption == "":
	case os.CreateOption != "FromImage":
		return invalidParameter("Parameter 'osDisk.createOption' must be FromImage.")
	case find[*disk](c, resourceID(vm.subscription, vm.group, typeDisk, os.Name)) != nil:
		return fail(http.StatusConflict, "ConflictingUserInput", "Disk %s already exists in resource group %s. Only CreateOption.Attach is supported.", os.Name, vm.group)
	}
	vm.offer = offering{subscription: vm.subscription, location: vm.Location, zone: vm.zone(), size: s, spot: p.spot()}
	_, version, f := c.resolveImage(p.StorageProfile.ImageReference)
	p.StorageProfile.ImageReference.ExactVersion = version
	return cmp.Or(f, checkUserData(p.vmProfile), c.checkNICsFor(vm))
}

func checkUserData(p vmProfile) *failure {
	for _, encoded := range []string{p.UserData, p.OSProfile.CustomData} {
		if data, err := base64.StdEncoding.DecodeString(encoded); err != nil || len(data) > maxUserDataBytes {
			return invalidParameter("User data and custom data must be in Base64 encoding and at most 64 KB.")
		}
	}
	return nil
}

func (c *Cloud) checkNICsFor(vm *virtualMachine) *failure {
	if len(vm.Properties.NetworkProfile.NetworkInterfaces) == 0 {
		return badRequest("VirtualMachineMustHaveAtLeastOneNetworkInterface", "Virtual machine %s must have at least one network interface.", vm.ID)
	}
	for _, ref := range vm.Properties.NetworkProfile.NetworkInterfaces {
		nic := find[*networkInterface](c, ref.ID)
		if nic == nil || nic.Location != vm.Location || nic.Properties.ProvisioningState == stateDeleting {
			return missingReference(ref.ID, vm.ID)
		}
		if f := nic.checkFree(vm.ID); f != nil {
			return f
		}
	}
	return nil
}

// putExistingVM makes a repeated create harmless. It tries again if the first one was never allocated.
func (c *Cloud) putExistingVM(r *call, vm, body *virtualMachine) (reply, *failure) {
	unchangeable := func(property string) (reply, *failure) {
		return reply{}, fail(http.StatusConflict, "PropertyChangeNotAllowed", "Changing property '%s' is not allowed.", property)
	}
	had, wants := vm.Properties, body.Properties
	had.StorageProfile.ImageReference.ExactVersion, wants.StorageProfile.ImageReference.ExactVersion = "", ""
	switch {
	case vm.deleting():
		return reply{}, markedForDeletion(vm)
	case vm.zone() != body.zone():
		return unchangeable("zones")
	case had.spot() != wants.spot():
		return unchangeable("priority")
	case !strings.EqualFold(had.HardwareProfile.VMSize, wants.HardwareProfile.VMSize):
		return unchangeable("vmSize")
	case had.StorageProfile.ImageReference != wants.StorageProfile.ImageReference:
		return unchangeable("imageReference")
	case wants.OSProfile.CustomData != "" && had.OSProfile.CustomData != wants.OSProfile.CustomData:
		return unchangeable("customData")
	}
	vm.Tags = body.Tags
	if wants.UserData != "" {
		vm.Properties.UserData = wants.UserData
		vm.kubelet = readUserData(vm.Properties.vmProfile, vm.kubelet)
	}
	c.touch(vm)
	switch {
	case had.ProvisioningState == stateFailed && vm.power == "":
		vm.creating = c.newOperation(vm)
		c.setState(vm, stateCreating, "")
		c.provision(vm, vm.creating.finish)
		r.track(vm.creating, vm.Location)
	case vm.creating != nil && !vm.creating.done():
		r.track(vm.creating, vm.Location)
	}
	return r.serve(http.StatusOK, vm)
}

func markedForDeletion(vm *virtualMachine) *failure {
	return notAllowed("The operation is not allowed on VM '%s' since the VM is marked for deletion.", vm.Name)
}

// updateVM decodes a change to a VM that exists, and applies its tags.
func (c *Cloud) updateVM(r *call, body *virtualMachine) (*virtualMachine, *failure) {
	vm := find[*virtualMachine](c, r.id)
	if vm == nil {
		return nil, notFound(r.address)
	}
	if f := r.decodeUpdate(body, vm.ETag); f != nil {
		return nil, f
	}
	if vm.deleting() {
		return nil, markedForDeletion(vm)
	}
	if body.Tags != nil {
		vm.Tags = body.Tags
	}
	c.touch(vm)
	return vm, nil
}

// patchVM changes tags and delete options.
func (c *Cloud) patchVM(r *call) (reply, *failure) {
	var body virtualMachine
	vm, f := c.updateVM(r, &body)
	if f != nil {
		return reply{}, f
	}
	os := &vm.Properties.StorageProfile.OSDisk
	os.DeleteOption = cmp.Or(body.Properties.StorageProfile.OSDisk.DeleteOption, os.DeleteOption)
	nics := vm.Properties.NetworkProfile.NetworkInterfaces
	for _, wanted := range body.Properties.NetworkProfile.NetworkInterfaces {
		if i := slices.IndexFunc(nics, func(n nicReference) bool { return strings.EqualFold(n.ID, wanted.ID) }); i >= 0 {
			nics[i].Properties = wanted.Properties
		}
	}
	return r.serve(http.StatusOK, vm)
}

// putInstance changes an instance's tags and protection policy.
func (c *Cloud) putInstance(r *call) (reply, *failure) {
	var body virtualMachine
	vm, f := c.updateVM(r, &body)
	if f != nil {
		return reply{}, f
	}
	vm.Properties.ProtectionPolicy = body.Properties.ProtectionPolicy
	return r.serve(http.StatusOK, vm)
}

func (c *Cloud) deleteVM(r *call) (reply, *failure) {
	vm := find[*virtualMachine](c, r.id)
	if vm == nil {
		return absent()
	}
	op := c.newOperation(vm)
	c.destroy(vm, op.finish)
	return r.accepted(op, vm.Location)
}
