package azure

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"github.com/fleettui/fleettui/azure/armerror"
	"github.com/fleettui/fleettui/model"
)

// maxUserData is Azure's limit, before encoding.
const maxUserData = 65535

func tagsFor(vm model.NewVM) map[string]*string { return mapOf(mergeTags(vm.Template.Tags, vm.Tags)) }

// PutPublicIP creates the VM's public IP.
func (c *Client) PutPublicIP(ctx context.Context, vm model.NewVM) (model.Receipt, error) {
	id := vm.PublicIPID()
	if err := checkID(id, model.TypePublicIP); err != nil {
		return model.Receipt{}, err
	}
	body := armnetwork.PublicIPAddress{
		Location: &vm.Offering.Region,
		Zones:    listOf(vm.Offering.Zone),
		Tags:     tagsFor(vm),
		SKU:      &armnetwork.PublicIPAddressSKU{Name: new(armnetwork.PublicIPAddressSKUNameStandard)},
		Properties: &armnetwork.PublicIPAddressPropertiesFormat{
			PublicIPAllocationMethod: new(armnetwork.IPAllocationMethodStatic),
			PublicIPAddressVersion:   new(armnetwork.IPVersionIPv4),
		},
	}
	return write(ctx, func(ctx context.Context) (any, error) {
		return sdk(c, armnetwork.NewPublicIPAddressesClient, id.Subscription()).BeginCreateOrUpdate(ctx, id.Group(), id.Name(), body, nil)
	})
}

// PutNIC creates the VM's NIC. Its public IP, if the template asks for one, must exist.
func (c *Client) PutNIC(ctx context.Context, vm model.NewVM) (model.Receipt, error) {
	id, build := vm.NICID(), vm.Template.Build
	if err := checkID(id, model.TypeNIC); err != nil {
		return model.Receipt{}, err
	}
	subnet := vm.Template.SubnetIn(vm.Offering.Region)
	if subnet == "" {
		return model.Receipt{}, armerror.Invalid("the pool has no subnet in "+quoted(vm.Offering.Region), "add one to its regions in config")
	}
	address := &armnetwork.InterfaceIPConfigurationPropertiesFormat{
		Primary:                   new(true),
		PrivateIPAllocationMethod: new(armnetwork.IPAllocationMethodDynamic),
		Subnet:                    &armnetwork.Subnet{ID: new(string(subnet))},
	}
	for _, pool := range build.BackendPools {
		address.LoadBalancerBackendAddressPools = append(address.LoadBalancerBackendAddressPools, &armnetwork.BackendAddressPool{ID: new(string(pool))})
	}
	if build.PublicIP {
		address.PublicIPAddress = &armnetwork.PublicIPAddress{
			ID:         new(string(vm.PublicIPID())),
			Properties: &armnetwork.PublicIPAddressPropertiesFormat{DeleteOption: new(armnetwork.DeleteOptionsDelete)},
		}
	}
	properties := &armnetwork.InterfacePropertiesFormat{
		EnableIPForwarding: new(!build.NoIPForwarding),
		IPConfigurations:   []*armnetwork.InterfaceIPConfiguration{{Name: new("ipconfig1"), Properties: address}},
	}
	if build.SecurityGroup != "" {
		properties.NetworkSecurityGroup = &armnetwork.SecurityGroup{ID: new(string(build.SecurityGroup))}
	}
	body := armnetwork.Interface{Location: &vm.Offering.Region, Tags: tagsFor(vm), Properties: properties}
	receipt, err := write(ctx, func(ctx context.Context) (any, error) {
		return sdk(c, armnetwork.NewInterfacesClient, id.Subscription()).BeginCreateOrUpdate(ctx, id.Group(), id.Name(), body, nil)
	})
	// A policy's name and message are its author's, so they need not say what it objects to.
	if fault := model.FaultOf(err); fault != nil && fault.Class == model.FaultDenied && !build.NoIPForwarding {
		fault.Remedy = "the NIC has IP forwarding on; if that is what the policy denies, set ipForwarding: false on the pool in the config, which an overlay network allows; otherwise " + fault.Remedy
	}
	return receipt, err
}

// PutVM creates the VM on its NIC. If the VM exists, the fault is a conflict.
func (c *Client) PutVM(ctx context.Context, vm model.NewVM) (model.Receipt, error) {
	id := vm.VMID()
	if err := checkID(id, model.TypeVM); err != nil {
		return model.Receipt{}, err
	}
	body, err := vmBody(vm)
	if err != nil {
		return model.Receipt{}, err
	}
	return write(ctx, func(ctx context.Context) (any, error) {
		return c.vms(id).BeginCreateOrUpdate(ctx, id.Group(), id.Name(), body, &armcompute.VirtualMachinesClientBeginCreateOrUpdateOptions{IfNoneMatch: new("*")})
	})
}

func vmBody(vm model.NewVM) (armcompute.VirtualMachine, error) {
	build := vm.Template.Build
	image, err := referenceTo(vm.Template.Image)
	if err != nil {
		return armcompute.VirtualMachine{}, err
	}
	if len(vm.UserData) > maxUserData {
		return armcompute.VirtualMachine{}, armerror.Invalid(fmt.Sprintf("the cloud-init text is %d bytes, and Azure takes %d", len(vm.UserData), maxUserData), "shorten it")
	}
	// cloud-init runs customData. Agents on the VM read userData from the metadata service.
	userData := optional(base64.StdEncoding.EncodeToString([]byte(vm.UserData)))
	p := &armcompute.VirtualMachineProperties{
		HardwareProfile: &armcompute.HardwareProfile{VMSize: new(armcompute.VirtualMachineSizeTypes(vm.Offering.Size))},
		StorageProfile:  &armcompute.StorageProfile{ImageReference: image, OSDisk: osDisk(vm)},
		OSProfile:       osProfile(vm, userData),
		UserData:        userData,
		NetworkProfile: &armcompute.NetworkProfile{NetworkInterfaces: []*armcompute.NetworkInterfaceReference{{
			ID:         new(string(vm.NICID())),
			Properties: &armcompute.NetworkInterfaceReferenceProperties{Primary: new(true), DeleteOption: new(armcompute.DeleteOptionsDelete)},
		}}},
	}
	if vm.Offering.Spot {
		// A deallocated VM would hold its quota and never come back. A price of -1 is up to the on-demand one.
		p.Priority, p.EvictionPolicy = new(armcompute.VirtualMachinePriorityTypesSpot), new(armcompute.VirtualMachineEvictionPolicyTypesDelete)
		p.BillingProfile = &armcompute.BillingProfile{MaxPrice: new(-1.0)}
	}
	if build.SecurityType != "" {
		p.SecurityProfile = &armcompute.SecurityProfile{
			SecurityType: new(armcompute.SecurityTypes(build.SecurityType)),
			UefiSettings: &armcompute.UefiSettings{SecureBootEnabled: new(true), VTpmEnabled: new(true)},
		}
	}
	body := armcompute.VirtualMachine{Location: &vm.Offering.Region, Zones: listOf(vm.Offering.Zone), Tags: tagsFor(vm), Properties: p}
	if len(build.Identities) > 0 {
		identities := map[string]*armcompute.UserAssignedIdentitiesValue{}
		for _, identity := range build.Identities {
			identities[string(identity)] = &armcompute.UserAssignedIdentitiesValue{}
		}
		body.Identity = &armcompute.VirtualMachineIdentity{Type: new(armcompute.ResourceIdentityTypeUserAssigned), UserAssignedIdentities: identities}
	}
	return body, nil
}

func osProfile(vm model.NewVM, customData *string) *armcompute.OSProfile {
	user := cmp.Or(vm.Template.Build.AdminUser, "azureuser")
	ssh := &armcompute.SSHConfiguration{}
	for _, key := range vm.Template.Build.SSHKeys {
		ssh.PublicKeys = append(ssh.PublicKeys, &armcompute.SSHPublicKey{Path: new("/home/" + user + "/.ssh/authorized_keys"), KeyData: &key})
	}
	return &armcompute.OSProfile{
		ComputerName:       &vm.Name,
		AdminUsername:      &user,
		CustomData:         customData,
		LinuxConfiguration: &armcompute.LinuxConfiguration{DisablePasswordAuthentication: new(true), SSH: ssh},
	}
}

func osDisk(vm model.NewVM) *armcompute.OSDisk {
	build := vm.Template.Build
	managed := &armcompute.ManagedDiskParameters{}
	disk := &armcompute.OSDisk{
		Name:         new(vm.DiskID().Name()),
		CreateOption: new(armcompute.DiskCreateOptionTypesFromImage),
		DeleteOption: new(armcompute.DiskDeleteOptionTypesDelete),
		DiskSizeGB:   optional(int32(build.OSDiskGB)),
		Caching:      new(armcompute.CachingTypesReadWrite),
		ManagedDisk:  managed,
	}
	switch {
	case strings.EqualFold(build.OSDiskType, "Ephemeral"):
		disk.Caching = new(armcompute.CachingTypesReadOnly)
		disk.DiffDiskSettings = &armcompute.DiffDiskSettings{Option: new(armcompute.DiffDiskOptionsLocal)}
	case !strings.EqualFold(build.OSDiskType, "Managed"):
		managed.StorageAccountType = optional(armcompute.StorageAccountTypes(build.OSDiskType))
	}
	if build.EncryptionSet != "" {
		managed.DiskEncryptionSet = &armcompute.DiskEncryptionSetParameters{ID: new(string(build.EncryptionSet))}
	}
	if build.SecurityType == string(armcompute.SecurityTypesConfidentialVM) {
		managed.SecurityProfile = &armcompute.VMDiskSecurityProfile{SecurityEncryptionType: new(armcompute.SecurityEncryptionTypesVMGuestStateOnly)}
	}
	return disk
}
