package model

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// ID is an Azure resource ID as its source spelled it. Sources disagree on
// case, so compare IDs with Is and index them by Key.
type ID string

// Key is the ID in the one spelling that maps use.
func (id ID) Key() ID { return ID(strings.ToLower(string(id))) }

// Is reports whether both IDs name one resource. An empty ID names none.
func (id ID) Is(other ID) bool { return id != "" && strings.EqualFold(string(id), string(other)) }

// Subscription is the subscription that holds the resource.
func (id ID) Subscription() string { return id.segment(2) }

// Group is the resource group that holds the resource.
func (id ID) Group() string { return id.segment(4) }

// Name is the last segment.
func (id ID) Name() string { return string(id[strings.LastIndexByte(string(id), '/')+1:]) }

// Parent drops the last type and name: a subnet's network, an instance's scale set.
func (id ID) Parent() ID {
	for range 2 {
		id = id[:max(strings.LastIndexByte(string(id), '/'), 0)]
	}
	return id
}

// Within reports whether id is scope itself or lies below it.
func (id ID) Within(scope ID) bool {
	return len(id) >= len(scope) && id[:len(scope)].Is(scope) && (len(id) == len(scope) || id[len(scope)] == '/')
}

// Type is the lower-cased resource type, such as
// microsoft.network/virtualnetworks/subnets, or "" for a malformed ID.
func (id ID) Type() string {
	parts := strings.Split(string(id.Key()), "/")
	if len(parts) < 9 || len(parts)%2 == 0 || parts[0] != "" ||
		parts[1] != "subscriptions" || parts[3] != "resourcegroups" || parts[5] != "providers" {
		return ""
	}
	resourceType := parts[6]
	for i, part := range parts[1:] {
		if part == "" || part == "." || part == ".." {
			return ""
		}
		if i >= 6 && i%2 == 0 {
			resourceType += "/" + part
		}
	}
	return resourceType
}

func (id ID) segment(index int) string {
	for part := range strings.SplitSeq(string(id), "/") {
		if index == 0 {
			return part
		}
		index--
	}
	return ""
}

// Resource types, as ID.Type spells them.
const (
	TypeCluster    = "microsoft.containerservice/managedclusters"
	TypeAgentPool  = TypeCluster + "/agentpools"
	TypeAKSMachine = TypeAgentPool + "/machines"
	TypeVM         = "microsoft.compute/virtualmachines"
	TypeScaleSet   = "microsoft.compute/virtualmachinescalesets"
	TypeInstance   = "microsoft.compute/virtualmachinescalesets/virtualmachines"
	TypeDisk       = "microsoft.compute/disks"
	TypeNIC        = "microsoft.network/networkinterfaces"
	TypePublicIP   = "microsoft.network/publicipaddresses"
	TypeSubnet     = "microsoft.network/virtualnetworks/subnets"
)

// ParseID checks that text is a whole resource ID of the wanted type.
func ParseID(text, wantType string) (ID, error) {
	id := ID(text)
	switch got := id.Type(); {
	case got == "" || strings.ContainsAny(text, "?#%\\") || Clean(text) != text:
		return "", fmt.Errorf("%q is not an Azure resource ID; write it in full, as /subscriptions/ID/resourceGroups/GROUP/providers/NAMESPACE/TYPE/NAME", text)
	case !strings.EqualFold(got, wantType):
		return "", fmt.Errorf("%q is the ID of a %s; give the ID of a %s", text, got, wantType)
	}
	return id, nil
}

// GroupID is the ID of a resource group.
func GroupID(subscription, group string) ID {
	return ID("/subscriptions/" + subscription + "/resourceGroups/" + group)
}

// ProviderVM is the VM that a providerID names, or "" if it names none in Azure.
// Installers differ in case and slashes, and in the form of a scale set's VM.
func ProviderVM(providerID string) ID {
	if IsOtherProvider(providerID) {
		return ""
	}
	id := ResourceIn(providerID)
	switch id.Type() {
	case TypeVM:
		return id
	case TypeInstance:
		return canonicalInstance(id)
	}
	return ""
}

// ResourceIn is what follows any scheme, with the slashes of a resource ID.
func ResourceIn(reference string) ID {
	_, rest := splitProviderID(reference)
	if !strings.HasPrefix(rest, "/") {
		rest = "/" + rest
	}
	if strings.Contains(rest, "//") && !strings.Contains(rest, "/.") {
		rest = path.Clean(rest)
	}
	return ID(rest)
}

func splitProviderID(providerID string) (scheme, rest string) {
	providerID = strings.TrimRight(strings.TrimSpace(providerID), "/")
	scheme, rest, found := strings.Cut(providerID, ":/")
	if !found {
		return "", providerID
	}
	return scheme, strings.TrimPrefix(rest, "/")
}

// canonicalInstance is the ID by which Azure lists a VM below a scale set. A Uniform instance
// goes by its number, though its name is SET_NUMBER. A Flexible one is a standalone VM.
func canonicalInstance(id ID) ID {
	const flexibleSuffix = 8 // hexadecimal digits, which may all be decimal
	isNumber := func(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
	name, set := id.Name(), id.Parent()
	if isNumber(name) {
		return id
	}
	if number, found := cutPrefixFold(name, set.Name()+"_"); found && isNumber(number) && len(number) < flexibleSuffix {
		return set + "/virtualMachines/" + ID(number)
	}
	return set.Parent() + "/virtualMachines/" + ID(name)
}

// ProviderName is the name of the machine in a providerID of any scheme.
func ProviderName(providerID string) string { return ResourceIn(providerID).Name() }

// otherProviders are the providerID schemes of machines that are not Azure VMs.
var otherProviders = []string{
	"aks-nebius", "alicloud", "aws", "digitalocean", "equinixmetal", "gce", "hcloud", "ibm", "kwok", "linode", "metal3", "nutanix", "oci", "openstack", "scaleway", "vsphere",
}

// IsOtherProvider reports whether a providerID is known to be another cloud's.
func IsOtherProvider(providerID string) bool {
	scheme, _ := splitProviderID(providerID)
	return slices.Contains(otherProviders, strings.ToLower(scheme))
}

// GroupOf is the Key of the resource group in a Key, or "".
func GroupOf(key ID) ID {
	group, _, _ := strings.Cut(string(key), "/providers/")
	return ID(group)
}

// AppendID adds an ID, unless it is empty or the list has it in any spelling.
func AppendID(ids []ID, id ID) []ID {
	if id == "" || slices.ContainsFunc(ids, id.Is) {
		return ids
	}
	return append(ids, id)
}
