package scenario

import "strings"

// NodeIdentity is how a pool's Nodes say which machine they are. The zero value is as on AKS.
type NodeIdentity struct {
	// none, or a template. {id} is the VM's ID, {ID} the same in upper case, {instance} its ID below its Flexible scale set, and {node}
	// the Node's name. A karpenter pool cannot set it. The default is azure://{id}.
	ProviderID string `yaml:"providerID"`
	// A template. {host} is the VM's computerName in lower case, and {random} is eight characters that differ for each VM. The default
	// is {host}.
	Name string `yaml:"name"`
	// swapped for the byte order of a generation 1 VM, or none. The default is the VM's vmId.
	SystemUUID string `yaml:"systemUUID"`
	// none for Nodes that report no InternalIP. The default is the NIC's address.
	Address string `yaml:"address"`
}

// The words that a NodeIdentity takes.
const (
	None    = "none"
	Swapped = "swapped"
)

func (n NodeIdentity) check(kind Kind, c checker) {
	c.refuseIf(n.ProviderID != "" && kind == Karpenter, "providerID", "Karpenter finds its VMs by their providerID; remove this")
	c.refuseIf(n.Name != "" && !strings.Contains(n.Name, "{host}") && !strings.Contains(n.Name, "{random}"), "name", "every Node would have this name; put {host} or {random} in it")
	oneOf(c, "systemUUID", n.SystemUUID, Swapped, None)
	oneOf(c, "address", n.Address, None)
}
