package prices

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/azure"
	"github.com/fleettui/fleettui/model"
)

// product is what is fetched and cached as one: a size with all its meters, a disk tier, or a region's public IPs.
type product struct {
	kind   model.MeterKind
	region string
	sku    string // in lower case
}

func (p product) key() string { return fmt.Sprintf("%d/%s/%s", p.kind, p.region, p.sku) }

// plainName is all that may go into a filter. A Node's labels are outside text.
var plainName = regexp.MustCompile(`^[\w -]{0,80}$`)

func productOf(meter model.Meter) (product, bool) {
	p := product{meter.Kind, azure.RegionName(meter.Region), strings.ToLower(meter.SKU)}
	return p, meter.Kind != model.MeterUnknown && meter.Kind != model.MeterFree && p.region != "" && plainName.MatchString(p.region) && plainName.MatchString(p.sku)
}

// spellingsPerQuery keeps a filter short. The API publishes no limit.
const spellingsPerQuery = 8

// query is one request, for products of one kind in one region.
type query struct {
	products  []product
	spellings []string // of their SKUs
}

// queriesFor groups products, given with the ways in which their SKUs were spelt.
func queriesFor(wanted map[product][]string) (queries []query) {
	for _, p := range slices.SortedFunc(maps.Keys(wanted), func(a, b product) int { return strings.Compare(a.key(), b.key()) }) {
		spellings := slices.Sorted(slices.Values(wanted[p]))
		if p.kind == model.MeterVM {
			spellings = model.AppendNew(spellings, conventional(p.sku))
		}
		if last := len(queries) - 1; last < 0 || queries[last].products[0].kind != p.kind || queries[last].products[0].region != p.region ||
			len(queries[last].spellings)+len(spellings) > spellingsPerQuery {
			queries = append(queries, query{})
		}
		q := &queries[len(queries)-1]
		q.products, q.spellings = append(q.products, p), append(q.spellings, spellings...)
	}
	return queries
}

func (q query) filter() string {
	anyOf := func(field string) string {
		return "(" + strings.Join(model.Map(q.spellings, func(sku string) string { return field + " eq '" + sku + "'" }), " or ") + ")"
	}
	what := "serviceName eq 'Virtual Network' and productName eq 'IP Addresses'"
	switch q.products[0].kind {
	case model.MeterVM:
		what = "serviceName eq 'Virtual Machines' and " + anyOf("armSkuName")
	case model.MeterDisk:
		what = "serviceName eq 'Storage' and " + anyOf("skuName")
	}
	return what + " and priceType eq 'Consumption' and armRegionName eq '" + q.products[0].region + "'"
}

var (
	series    = regexp.MustCompile(`^[a-z]+`)
	lowerPart = regexp.MustCompile(`^(v\d+|cc)$`)
)

// conventional spells a lower-case size as Azure's naming convention does, such as Standard_NC24ads_A100_v4.
// The API's filter minds case, while AKS and scale sets keep a size as their user typed it.
func conventional(size string) string {
	parts := strings.Split(size, "_")
	for i, part := range parts {
		switch {
		case part == "" || lowerPart.MatchString(part):
		case i == 0 || part == "promo":
			parts[i] = strings.ToUpper(part[:1]) + part[1:]
		case i == 1:
			parts[i] = series.ReplaceAllStringFunc(part, strings.ToUpper)
		default:
			parts[i] = strings.ToUpper(part)
		}
	}
	return strings.Join(parts, "_")
}
