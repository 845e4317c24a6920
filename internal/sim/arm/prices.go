package arm

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fleettui/fleettui/internal/sim/odata"
	"github.com/fleettui/fleettui/internal/sim/scenario"
)

// pricesPath is the Retail Prices API. It is no part of ARM: it has no login, roles or shared limits.
const pricesPath = "/api/retail/prices"

// exchangeRates are made up, as are all of the simulator's own prices.
var exchangeRates = map[string]float64{"USD": 1, "EUR": 0.9, "GBP": 0.8, "CHF": 0.85, "AUD": 1.5, "CAD": 1.4, "INR": 85, "JPY": 150}

func (c *Cloud) listPrices(r *call) (reply, *failure) {
	currency := cmp.Or(strings.Trim(r.params.Get("currencyCode"), "'"), "USD")
	matches, err := odata.Parse(r.params.Get("$filter"))
	skip, skipErr := strconv.Atoi(cmp.Or(r.params.Get("$skip"), "0"))
	switch {
	case r.Method != http.MethodGet:
		return reply{}, fail(http.StatusMethodNotAllowed, "MethodNotAllowed", "The price list can only be read.")
	case r.Header.Get("Authorization") != "":
		// The real service would ignore it. Here a token that leaks fails a test.
		return reply{}, badRequest("UnexpectedToken", "The price list takes no login.")
	case err != nil || skipErr != nil || skip < 0:
		return reply{}, badRequest("BadRequest", "Invalid OData parameters supplied.")
	}
	items := c.scn.Prices
	if items == nil {
		if exchangeRates[currency] == 0 {
			return reply{}, badRequest("BadRequest", "The currency %s is not supported.", currency)
		}
		items = locked(c, func() []scenario.Document { return c.ownPrices(currency, r.params.Get("$filter")) })
	}
	found := []scenario.Document{}
	for _, item := range items {
		if matches(func(field string) string {
			text, _ := item[strings.Replace(field, "priceType", "type", 1)].(string)
			return text
		}) {
			found = append(found, item)
		}
	}
	skip = min(skip, len(found))
	end := min(skip+cmp.Or(c.scn.Azure.PageSize, 1000), len(found))
	page := map[string]any{"BillingCurrency": currency, "CustomerEntityId": "Default", "CustomerEntityType": "Retail", "Items": found[skip:end], "Count": end - skip, "NextPageLink": nil}
	if end < len(found) {
		r.params.Set("$skip", strconv.Itoa(end))
		page["NextPageLink"] = r.link(pricesPath, r.params)
	}
	return ok(page)
}

// ownPrices has the rows that a real reply has, those that a client must skip among them.
// It leaves out the sizes that a filter on size does not name, which keeps a request cheap.
func (c *Cloud) ownPrices(currency, filter string) (items []scenario.Document) {
	for _, location := range c.locationNames() {
		add := func(service, product, armSKU, sku, meter, unit string, usd float64) {
			price := math.Round(usd*exchangeRates[currency]*1e6) / 1e6
			items = append(items, scenario.Document{
				"currencyCode": currency, "tierMinimumUnits": 0, "retailPrice": price, "unitPrice": price, "armRegionName": location,
				"effectiveStartDate": c.started.AddDate(-1, 0, 0).Format(time.RFC3339), "meterName": meter, "productName": product, "skuName": sku,
				"serviceName": service, "unitOfMeasure": unit, "type": "Consumption", "isPrimaryMeterRegion": strings.HasSuffix(sku, " Spot"), "armSkuName": armSKU,
			})
		}
		for _, key := range slices.Sorted(maps.Keys(c.sizes)) {
			s := c.sizes[key]
			if strings.Contains(filter, "armSkuName eq") && !strings.Contains(filter, s.name) {
				continue
			}
			product, name := "Virtual Machines "+strings.TrimSuffix(s.family[len("standard"):], "Family")+" Series", strings.ReplaceAll(strings.TrimPrefix(s.name, "Standard_"), "_", " ")
			for _, priority := range []struct {
				suffix string
				share  float64
			}{{" Low Priority", 0.2}, {" Spot", 0.25}, {"", 1}} {
				sku := name + priority.suffix
				add("Virtual Machines", product, s.name, sku, sku, "1 Hour", s.hourly()*priority.share)
				add("Virtual Machines", product+" Windows", s.name, sku, sku, "1 Hour", (s.hourly()+0.046*float64(s.cores))*priority.share)
			}
		}
		for _, kind := range []struct {
			letter, product string
			perGiB          float64
		}{{"P", "Premium SSD", 0.15}, {"E", "Standard SSD", 0.075}, {"S", "Standard HDD", 0.045}} {
			for i, number := range []int{1, 2, 3, 4, 6, 10, 15, 20, 30, 40, 50, 60, 70, 80} {
				sku, monthly := fmt.Sprint(kind.letter, number, " LRS"), kind.perGiB*float64(int(4)<<i)
				add("Storage", kind.product+" Managed Disks", "", sku, sku+" Disk", "1/Month", monthly)
				add("Storage", kind.product+" Managed Disks", "", sku, sku+" Disk Mount", "1/Month", monthly/20)
			}
		}
		add("Virtual Network", "IP Addresses", "", "Basic", "Basic IPv4 Static Public IP", "1 Hour", 0.0036)
		add("Virtual Network", "IP Addresses", "", "Standard", "Standard IPv4 Static Public IP", "1 Hour", 0.005)
	}
	return items
}

// hourly is a Linux price in USD. A Standard_D4s_v5 costs 0.192; AMD takes a tenth off, and a local disk adds to it.
func (s size) hourly() float64 {
	price := 0.032*float64(s.cores) + 0.004*float64(s.memoryGiB) + 2*float64(s.gpus)
	if parts := sizeName.FindStringSubmatch(s.name); parts != nil {
		if strings.Contains(parts[3], "a") {
			price *= 0.9
		}
		if strings.Contains(parts[3], "d") {
			price *= 1.175
		}
	}
	return price
}

// seedEvictionRates fills Resource Graph's SpotResources, whose rows belong to no subscription and spell sizes in lower case.
func (c *Cloud) seedEvictionRates() {
	const kind = "microsoft.compute/skuspotevictionrate/location"
	bands := []string{"0-5", "5-10", "10-15", "15-20", "20+"}
	for location := range c.locations {
		for name := range c.sizes {
			c.graph.spot = append(c.graph.spot, map[string]any{
				"id": "/providers/Microsoft.Compute/skuSpotEvictionRate/" + name + "/location/" + location, "name": location, "type": kind, "location": location,
				"sku": map[string]any{"name": name}, "properties": map[string]any{"evictionRate": bands[hash(name+location)%uint64(len(bands))]},
			})
		}
	}
}
