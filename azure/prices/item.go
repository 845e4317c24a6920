package prices

import (
	"maps"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
)

// item is a row of the price list. Its isPrimaryMeterRegion is no guide: the on-demand row can have it false.
type item struct {
	RetailPrice, TierMinimumUnits        float64
	CurrencyCode, UnitOfMeasure, Type    string
	ArmRegionName, ArmSkuName            string
	ProductName, SkuName, MeterName      string
	EffectiveStartDate, EffectiveEndDate string
}

// highestPrice is above any real one in any currency, and keeps a month of it within model.Money.
const highestPrice = 1e7

// inForce reports whether the row is a pay-as-you-go price that holds now, from the first unit.
func (i item) inForce(currency string, now time.Time) bool {
	start, _ := time.Parse(time.RFC3339, i.EffectiveStartDate) // a row without a date has no such limit
	end, _ := time.Parse(time.RFC3339, i.EffectiveEndDate)
	return i.RetailPrice > 0 && i.RetailPrice < highestPrice && i.TierMinimumUnits == 0 && i.Type == "Consumption" &&
		strings.EqualFold(i.CurrencyCode, currency) && !now.Before(start) && (end.IsZero() || !now.After(end))
}

// variantOf names one of a product's meters.
func variantOf(windows, spot bool) (variant string) {
	if variant = "regular"; spot {
		variant = "spot"
	}
	if windows {
		variant += " windows"
	}
	return variant
}

var diskProducts = map[byte]string{'p': "Premium SSD Managed Disks", 'e': "Standard SSD Managed Disks", 's': "Standard HDD Managed Disks"}

// variant says which of the product's meters the row is, if it is any.
func (i item) variant(of product) (variant string, ours bool) {
	variant = variantOf(false, false)
	switch of.kind {
	case model.MeterVM:
		variant = variantOf(strings.HasSuffix(i.ProductName, " Windows"), strings.HasSuffix(i.SkuName, " Spot"))
		ours = strings.EqualFold(i.ArmSkuName, of.sku) && i.UnitOfMeasure == "1 Hour" && !strings.HasSuffix(i.SkuName, " Low Priority") &&
			!strings.Contains(strings.ReplaceAll(i.ProductName, " ", ""), "CloudServices")
	case model.MeterDisk:
		ours = strings.EqualFold(i.MeterName, of.sku+" Disk") && i.UnitOfMeasure == "1/Month" && i.ProductName == diskProducts[of.sku[0]]
	case model.MeterPublicIP:
		ours = i.MeterName == "Standard IPv4 Static Public IP" && (i.UnitOfMeasure == "1 Hour" || i.UnitOfMeasure == "1/Hour")
	}
	return variant, ours && strings.EqualFold(i.ArmRegionName, of.region)
}

// ratesOf finds the product's prices, by variant. One on which two rows disagree is left out.
func ratesOf(p product, items []item, currency string, now time.Time) map[string]float64 {
	rates, ambiguous := map[string]float64{}, map[string]bool{}
	for _, row := range items {
		if variant, ours := row.variant(p); ours && row.inForce(currency, now) {
			if earlier, seen := rates[variant]; seen && earlier != row.RetailPrice {
				ambiguous[variant] = true
			}
			rates[variant] = row.RetailPrice
		}
	}
	maps.DeleteFunc(rates, func(variant string, _ float64) bool { return ambiguous[variant] })
	return rates
}
