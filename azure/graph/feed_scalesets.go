package graph

import (
	"encoding/json"
	"strings"

	"github.com/fleettui/fleettui/azure"
	"github.com/fleettui/fleettui/model"
)

func init() {
	queries[model.FeedScaleSets] = query{kql("Resources", model.TypeScaleSet, "", "zones", "sku",
		column("created", "timeCreated"),
		column("priority", "virtualMachineProfile.priority"),
		column("orchestration", "orchestrationMode"),
		column("overprovision", "overprovision"),
		column("upgradeMode", "upgradePolicy.mode"),
		column("subnet", "virtualMachineProfile.networkProfile.networkInterfaceConfigurations[0].properties.ipConfigurations[0].properties.subnet.id"),
		"image = properties.virtualMachineProfile.storageProfile.imageReference",
	), decodeScaleSets}
}

func decodeScaleSets(page json.RawMessage, shared *interner) (model.Resources, error) {
	type scaleSetRow struct {
		row
		Priority, Orchestration, Overprovision, UpgradeMode, Subnet string

		Zones []string
		Image json.RawMessage
		SKU   struct {
			Name     string
			Capacity int
		}
	}
	sets, err := decodeRows(page, func(r *scaleSetRow) *model.ScaleSet {
		resource := r.resource(shared)
		for i, zone := range r.Zones {
			r.Zones[i] = intern(zone)
		}
		return &model.ScaleSet{
			Resource:      resource,
			Capacity:      r.SKU.Capacity,
			Size:          intern(r.SKU.Name),
			Zones:         r.Zones,
			Spot:          azure.IsSpot(r.Priority),
			Flexible:      strings.EqualFold(r.Orchestration, "Flexible"),
			Overprovision: strings.EqualFold(r.Overprovision, "true"),
			UpgradeMode:   intern(r.UpgradeMode),
			Image:         shared.imageOf(r.Image, resource.Tags),
			Subnet:        cleanID(r.Subnet),
		}
	})
	return model.Resources{ScaleSets: sets}, err
}
