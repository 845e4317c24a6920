package arm

import (
	"cmp"
	"strings"

	"github.com/fleettui/fleettui/internal/sim/scenario"
)

// identity is how the VM's Node says which machine it is.
func (vm *virtualMachine) identity() scenario.NodeIdentity {
	if vm.pool == nil {
		return scenario.NodeIdentity{}
	}
	return vm.pool.Nodes
}

// nodeName is the lower-cased host name, unless the pool overrides it as --hostname-override does.
func (vm *virtualMachine) nodeName() string {
	host := strings.ReplaceAll(strings.ToLower(vm.Properties.OSProfile.ComputerName), "_", "-")
	uid := vm.Properties.VMID
	return strings.NewReplacer("{host}", host, "{random}", uid[max(len(uid)-8, 0):]).Replace(cmp.Or(vm.identity().Name, "{host}"))
}

func (vm *virtualMachine) providerID() string {
	template := cmp.Or(vm.identity().ProviderID, "azure://{id}")
	if template == scenario.None {
		return ""
	}
	id := strings.Replace(vm.ID, "/"+vm.group+"/", "/"+strings.ToLower(vm.group)+"/", 1)
	instance := id
	if set := vm.Properties.VirtualMachineScaleSet; set != nil {
		instance = set.ID + "/virtualMachines/" + vm.Name
	}
	return strings.NewReplacer("{id}", id, "{ID}", strings.ToUpper(id), "{instance}", instance, "{node}", vm.node).Replace(template)
}

// systemUUID is the SMBIOS UUID, which is the vmId. A generation 1 VM gives its first three fields in the other byte order.
func (vm *virtualMachine) systemUUID() string {
	id := vm.Properties.VMID
	switch vm.identity().SystemUUID {
	case scenario.None:
		return ""
	case scenario.Swapped:
		return id[6:8] + id[4:6] + id[2:4] + id[:2] + "-" + id[11:13] + id[9:11] + "-" + id[16:18] + id[14:16] + id[18:]
	}
	return id
}
