package azure

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/fleettui/fleettui/azure/armerror"
	"github.com/fleettui/fleettui/model"
)

// The api-versions that the SDK's clients send. Its types would drop the fields that they do not know.
const (
	computeVersion = "2026-04-01"
	diskVersion    = "2026-03-02"
	aksVersion     = "2026-08-02-preview"
	// withInstanceView adds a VM's power state, and what its agent and extensions report.
	withInstanceView = "&$expand=instanceView"
)

var documentQueries = map[string]string{
	model.TypeCluster: aksVersion, model.TypeAgentPool: aksVersion, model.TypeAKSMachine: aksVersion,
	model.TypeVM: computeVersion + withInstanceView, model.TypeInstance: computeVersion + withInstanceView, model.TypeScaleSet: computeVersion,
	model.TypeDisk: diskVersion, model.TypeNIC: networkVersion, model.TypePublicIP: networkVersion, model.TypeSubnet: networkVersion,
}

// ReadDocument returns a resource's JSON as ARM gives it, with whatever secrets that holds.
func (c *Client) ReadDocument(ctx context.Context, id model.ID) ([]byte, error) {
	query, known := documentQueries[id.Type()]
	if !known {
		return nil, armerror.Invalid("fleettui does not read a "+quoted(id.Type()), "use `az resource show --ids ID`")
	}
	if err := checkID(id, id.Type()); err != nil {
		return nil, err
	}
	_, reply, err := c.send(ctx, http.MethodGet, c.link(id, query), nil)
	if id.Type() == model.TypeSubnet && model.ClassOf(err) == model.FaultForbidden {
		if subnet := c.subnetInNetwork(ctx, id); subnet != nil {
			return subnet, nil
		}
	}
	return reply, err
}

// subnetInNetwork serves a login that may read networks and not subnets, as the viewer role has it. It returns nil if it fails too.
func (c *Client) subnetInNetwork(ctx context.Context, id model.ID) []byte {
	var network struct {
		Properties struct{ Subnets []json.RawMessage }
	}
	if c.get(ctx, c.link(id.Parent(), networkVersion), &network) != nil {
		return nil
	}
	for _, document := range network.Properties.Subnets {
		var subnet struct{ ID model.ID }
		if json.Unmarshal(document, &subnet) == nil && subnet.ID.Is(id) {
			return document
		}
	}
	return nil
}
