package sweep

import (
	"cmp"
	"context"
	"fmt"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// cost is what a target cost in a month when it was chosen. A target has none if it is free, or if prices were off.
type cost struct {
	Currency string                   `json:"currency"`
	PerMonth model.Maybe[model.Money] `json:"perMonth"`
}

func (c choice) bill() model.Bill {
	bill := model.Bill{}
	for _, f := range c.taken {
		bill[f.Meter]++
	}
	return bill
}

// targets are the findings that are taken, each with its cost.
func (c choice) targets(ctx context.Context, env *ops.Env) []target {
	prices := env.PricesOf(ctx, c.bill(), model.DetailWait)
	return model.Map(c.taken, func(f finding) target {
		t := f.target()
		if prices != nil && f.Meter.Kind != model.MeterFree {
			t.Cost = &cost{prices.Currency, prices.PerMonth(f.Meter)}
		}
		return t
	})
}

// saving adds up what the job has deleted, with the parts that went with their VMs. It is nil if none of that was billed.
func saving(job *ops.Job) *ops.Saving {
	var total model.Total[model.Money]
	currency := ""
	for _, r := range results.All(job) {
		if r.Cost == nil || r.Outcome != outcomeDeleted && (r.Outcome != outcomeGone || r.After == "") {
			continue
		}
		// A standing sweep may be resumed with another currency, and those do not add up.
		if currency = cmp.Or(currency, r.Cost.Currency); currency != r.Cost.Currency {
			return nil
		}
		total = total.Add(r.Cost.PerMonth)
	}
	if currency == "" {
		return nil
	}
	return &ops.Saving{Currency: currency, PerMonth: total.Exact(), AtLeast: total.Sum}
}

// describeSaving ends a summary.
func describeSaving(saved *ops.Saving) string {
	switch {
	case saved == nil:
		return ""
	case saved.PerMonth.IsKnown():
		return fmt.Sprintf(", which saves %s %s a month at list prices", saved.PerMonth, saved.Currency)
	case saved.AtLeast > 0:
		return fmt.Sprintf(", which saves at least %s %s a month at list prices", saved.AtLeast, saved.Currency)
	}
	return ", which saves an unknown amount"
}
