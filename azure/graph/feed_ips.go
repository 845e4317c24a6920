package graph

import (
	"encoding/json"

	"github.com/fleettui/fleettui/azure"
	"github.com/fleettui/fleettui/model"
)

var ipColumns = []string{
	column("address", "ipAddress"),
	column("ipVersion", "publicIPAddressVersion"),
	"ipSku = tostring(sku.name)",
	"ipTier = tostring(sku.tier)",
	column("attachedTo", "ipConfiguration.id"),
	column("gateway", "natGateway.id"),
	column("prefix", "publicIPPrefix.id"),
	column("linked", "linkedPublicIPAddress.id"),
	column("service", "servicePublicIPAddress.id"),
}

func init() {
	queries[model.FeedPublicIPs] = query{kql("Resources", model.TypePublicIP, "", ipColumns...), decodePublicIPs}
}

func decodePublicIPs(page json.RawMessage, shared *interner) (model.Resources, error) {
	type ipRow struct {
		row
		azure.IPHolders
		Address, AttachedTo, IPSKU, IPTier, IPVersion string
	}
	ips, err := decodeRows(page, func(r *ipRow) *model.PublicIP {
		return &model.PublicIP{
			Resource: r.resource(shared), Address: model.Clean(r.Address), AttachedTo: cleanID(r.AttachedTo), HeldBy: r.Describe(),
			SKU: intern(r.IPSKU), Tier: intern(r.IPTier), Version: intern(r.IPVersion),
		}
	})
	return model.Resources{PublicIPs: ips}, err
}
