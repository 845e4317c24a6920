package graph

import (
	"encoding/json"

	"github.com/fleettui/fleettui/azure"
	"github.com/fleettui/fleettui/model"
)

func init() {
	// A node's NIC can hold an address for each pod, so only unattached NICs bring them all.
	queries[model.FeedNICs] = query{kql("Resources", model.TypeNIC, "",
		column("vm", "virtualMachine.id"),
		column("subnet", "ipConfigurations[0].properties.subnet.id"),
		column("address", "ipConfigurations[0].properties.privateIPAddress"),
		column("publicIp", "ipConfigurations[0].properties.publicIPAddress.id"),
		"configurations = iff(isnull(properties.virtualMachine), tostring(properties.ipConfigurations), '')",
		"manager = managedBy",
		column("endpoint", "privateEndpoint.id"),
		column("linkService", "privateLinkService.id"),
		column("workloadType", "workloadType"),
		"workloads = array_length(properties.hostedWorkloads)",
		"taps = array_length(properties.tapConfigurations)",
	), decodeNICs}
}

func decodeNICs(page json.RawMessage, shared *interner) (model.Resources, error) {
	type nicRow struct {
		row
		azure.NICHolders
		VM, Subnet, Address, PublicIP, Configurations string
	}
	nics, err := decodeRows(page, func(r *nicRow) *model.NIC {
		nic := &model.NIC{Resource: r.resource(shared), VM: cleanID(r.VM), HeldBy: r.Describe(), Subnet: model.ID(intern(r.Subnet))}
		var configurations []azure.IPConfiguration
		if r.Configurations == "" || json.Unmarshal([]byte(r.Configurations), &configurations) != nil {
			configurations = make([]azure.IPConfiguration, 1)
			configurations[0].Properties.PrivateIPAddress = r.Address
			configurations[0].Properties.PublicIPAddress.ID = r.PublicIP
		}
		azure.AddConfigurations(nic, configurations)
		return nic
	})
	return model.Resources{NICs: nics}, err
}
