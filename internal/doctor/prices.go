package doctor

import (
	"context"
	"fmt"

	"github.com/fleettui/fleettui/azure/prices"
	"github.com/fleettui/fleettui/model"
)

// prices reads those of the sizes in use. The price list needs no login and no role, only a way out to its host.
func (c *checks) prices(ctx context.Context, book *prices.Book, snapshot *model.Snapshot) {
	if book == nil {
		c.add(OK, "prices", "switched off, so costs are unknown", "")
		return
	}
	ctx, cancel := context.WithTimeout(ctx, model.DetailWait)
	defer cancel()
	bill := snapshot.Bill()
	found, err := book.Fetch(ctx, bill)
	if err != nil {
		c.fault(Warning, "prices", err)
		return
	}
	detail := fmt.Sprintf("%s, from %s", found.Label(), book.Host())
	if lacking := found.Hourly(bill).Lacks; lacking > 0 {
		detail += "; none for " + model.Count(lacking, "machine")
	} else if len(found.Rates) == 0 {
		detail = "no machine to price, so " + book.Host() + " was not asked"
	}
	c.add(OK, "prices", detail, "")
}
