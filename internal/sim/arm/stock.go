package arm

import (
	"cmp"
	"net/http"

	"github.com/fleettui/fleettui/internal/sim/scenario"
)

// offering is what a create asks Azure for.
type offering struct {
	subscription, location, zone string
	size                         size
	spot                         bool
}

func (o offering) coveredBy(s scenario.Stockout) bool {
	return matchesIfSet(s.Size, o.size.name) && matchesIfSet(s.Zone, o.zone) &&
		matchesIfSet(scenario.Region(s.Location), o.location) && (o.spot || !s.SpotOnly)
}

// AddStockout takes an offering out of stock.
func (c *Cloud) AddStockout(s scenario.Stockout) {
	c.update(func() { c.stockouts = append(c.stockouts, s) })
}

// ClearStockouts puts everything back in stock.
func (c *Cloud) ClearStockouts() { c.update(func() { c.stockouts = nil }) }

// outOfStock returns the failure that allocating the offering would meet, if any.
func (c *Cloud) outOfStock(o offering) *failure {
	for _, s := range c.stockouts {
		if !o.coveredBy(s) || s.Left > 0 {
			continue
		}
		code, where := "AllocationFailed", "region"
		if o.zone != "" {
			code, where = "ZonalAllocationFailed", "zone"
		}
		if s.Code == "SkuNotAvailable" {
			return skuNotAvailable(o)
		}
		return fail(http.StatusConflict, cmp.Or(s.Code, code),
			"Allocation failed. We do not have sufficient capacity for the requested VM size in this %s.", where)
	}
	return nil
}

func (c *Cloud) takeStock(o offering) *failure {
	if f := c.outOfStock(o); f != nil {
		return f
	}
	for i, s := range c.stockouts {
		if o.coveredBy(s) {
			c.stockouts[i].Left--
		}
	}
	return nil
}
