package azure

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resourcegraph/armresourcegraph"

	"github.com/fleettui/fleettui/model"
)

// kqlWord is all that may be put into a query's text.
var kqlWord = regexp.MustCompile(`^[\w-]+$`)

// SpotEvictionRates gives the share of spot VMs that Azure evicts in an hour, by size in lower case,
// as a band of percentages such as 0-5 or 20+. Some tenants are shown none.
func (c *Client) SpotEvictionRates(ctx context.Context, location string, sizes []string) (map[string]string, error) {
	location = RegionName(location)
	sizes = slices.DeleteFunc(slices.Clone(sizes), func(size string) bool { return !kqlWord.MatchString(size) })
	if len(sizes) == 0 || !kqlWord.MatchString(location) {
		return nil, nil
	}
	// The rows belong to no subscription, so the request names none.
	query := "SpotResources | where type =~ 'microsoft.compute/skuspotevictionrate/location' and location =~ '" + location + "'" +
		" and tostring(sku.name) in~ ('" + strings.Join(sizes, "', '") + "') | project size = tostring(sku.name), rate = tostring(properties.evictionRate)"
	var page struct{ Data []struct{ Size, Rate string } }
	err := c.QueryGraph(ctx, armresourcegraph.QueryRequest{Query: &query, Options: &armresourcegraph.QueryRequestOptions{
		ResultFormat: new(armresourcegraph.ResultFormatObjectArray), Top: new(int32(1000)),
	}}, &page)
	rates := map[string]string{}
	for _, row := range page.Data {
		rates[strings.ToLower(row.Size)] = model.Clean(row.Rate)
	}
	return rates, err
}
