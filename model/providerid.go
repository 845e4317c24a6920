package model

import (
	"path"
	"slices"
	"strings"
)

// ProviderVM is the VM that a providerID names, or "" if it names none in Azure.
// Installers differ in case and slashes, and in the form of a scale set's VM.
func ProviderVM(providerID string) ID {
	if isOtherProvider(providerID) {
		return ""
	}
	id := resourceIn(providerID)
	switch id.Type() {
	case TypeVM:
		return id
	case TypeInstance:
		return canonicalInstance(id)
	}
	return ""
}

// resourceIn is what follows any scheme, with the slashes of a resource ID.
func resourceIn(reference string) ID {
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

// providerName is the name of the machine in a providerID of any scheme.
func providerName(providerID string) string { return resourceIn(providerID).Name() }

// otherProviders are the providerID schemes of machines that are not Azure VMs.
var otherProviders = []string{
	"aks-nebius", "alicloud", "aws", "digitalocean", "equinixmetal", "gce", "hcloud", "ibm", "kwok", "linode", "metal3", "nutanix", "oci", "openstack", "scaleway", "vsphere",
}

func isOtherProvider(providerID string) bool {
	scheme, _ := splitProviderID(providerID)
	return slices.Contains(otherProviders, strings.ToLower(scheme))
}
