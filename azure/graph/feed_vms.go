package graph

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/fleettui/fleettui/azure"
	"github.com/fleettui/fleettui/model"
)

var vmColumns = strings.Join([]string{
	"zone = tostring(zones[0])",
	column("created", "timeCreated"),
	column("uid", "vmId"),
	column("host", "osProfile.computerName"),
	column("vmSize", "hardwareProfile.vmSize"),
	column("power", "extended.instanceView.powerState.code"),
	column("os", "storageProfile.osDisk.osType"),
	"image = properties.storageProfile.imageReference",
}, ", ")

func init() {
	queries[model.FeedVMs] = query{kql("Resources", model.TypeVM, "", vmColumns,
		column("priority", "priority"),
		column("scaleSet", "virtualMachineScaleSet.id"),
		column("osDisk", "storageProfile.osDisk.managedDisk.id"),
		column("ephemeral", "storageProfile.osDisk.diffDiskSettings.option"),
		"nics = properties.networkProfile.networkInterfaces",
	), decodeVMs}
	queries[model.FeedInstances] = query{kql("ComputeResources", model.TypeInstance, "", vmColumns,
		"skuName = tostring(sku.name)",
		column("latestModel", "latestModelApplied"),
	), decodeVMs}
}

func decodeVMs(page json.RawMessage, shared *interner) (model.Resources, error) {
	type vmRow struct {
		row
		Zone, UID, Host, VMSize, SKUName, OS, Power, Priority, ScaleSet, OSDisk, Ephemeral, LatestModel string

		Image json.RawMessage
		NICs  []struct{ ID string }
	}
	vms, err := decodeRows(page, func(r *vmRow) *model.VM {
		vm := &model.VM{
			Resource:     r.resource(shared),
			UID:          model.Clean(r.UID),
			ComputerName: model.Clean(r.Host),
			ScaleSet:     model.ID(intern(r.ScaleSet)),
			Size:         intern(cmp.Or(r.VMSize, r.SKUName)),
			OS:           intern(r.OS),
			Zone:         intern(r.Zone),
			Spot:         azure.IsSpot(r.Priority),
			Power:        intern(strings.ToLower(model.ID(r.Power).Name())),
			StaleModel:   strings.EqualFold(r.LatestModel, "false"),
			OSDisk:       cleanID(r.OSDisk),
			EphemeralOS:  r.Ephemeral != "",
		}
		vm.Image = shared.imageOf(r.Image, vm.Tags)
		if strings.Count(r.ID, "/") == 10 { // an instance's ID lies below its scale set's
			vm.ScaleSet = vm.ID.Parent()
		}
		for _, nic := range r.NICs {
			vm.NICs = append(vm.NICs, cleanID(nic.ID))
		}
		return vm
	})
	return model.Resources{VMs: vms}, err
}
