package scenario

import "strings"

// NodeIdentity is how a pool's Nodes say which machine they are. The zero value is as on AKS.
type NodeIdentity struct {
	// ProviderID is None, or a template with {id}, {ID}, {instance} and {node}.
	ProviderID string `yaml:"providerID"`
	// Name is a template with {host} and {random}.
	Name string `yaml:"name"`
	// SystemUUID is Swapped or None.
	SystemUUID string `yaml:"systemUUID"`
	// Address is None for Nodes that report no InternalIP.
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
