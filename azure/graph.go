package azure

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/to"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resourcegraph/armresourcegraph"

	"github.com/fleettui/fleettui/model"
)

const (
	graphPath    = "/providers/Microsoft.ResourceGraph/resources"
	graphVersion = "2024-04-01"
	graphRows    = 1000 // the largest page
)

// graphPage leaves its rows encoded. The SDK's client would build a map for each.
type graphPage struct {
	Data            json.RawMessage
	SkipToken       string `json:"$skipToken"`
	ResultTruncated string
}

// queryGraph reads one page. No subscriptions means all that the login can see.
func (c *Client) queryGraph(ctx context.Context, query string, subscriptions []string, skipToken string, rows int) (graphPage, error) {
	request := armresourcegraph.QueryRequest{
		Query: &query,
		Options: &armresourcegraph.QueryRequestOptions{
			ResultFormat: new(armresourcegraph.ResultFormatObjectArray),
			Top:          new(int32(rows)),
			SkipToken:    optional(skipToken),
		},
	}
	if len(subscriptions) > 0 {
		request.Subscriptions = to.SliceOfPtrs(subscriptions...)
	}
	var page graphPage
	_, reply, err := c.send(ctx, http.MethodPost, c.link(model.ID(graphPath), graphVersion), request)
	if err != nil {
		return page, err
	}
	return page, classed(json.Unmarshal(reply, &page))
}
