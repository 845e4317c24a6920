package ops

import (
	"context"
	"maps"
	"time"

	"github.com/fleettui/fleettui/model"
)

// PriceList gives Azure's list prices. They only add detail: no plan or job decides by them.
type PriceList interface {
	// Fetch returns the prices that it has of the bill's meters, even with an error, and never nil.
	Fetch(ctx context.Context, bill model.Bill) (*model.Prices, error)
}

// PricesOf is as many of the bill's prices as can be had within the limit. It is nil if prices are off.
func (e *Env) PricesOf(ctx context.Context, bill model.Bill, limit time.Duration) *model.Prices {
	if e.Prices == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	prices, _ := e.Prices.Fetch(ctx, bill) // what is missing shows as unknown
	return prices
}

// Cost is what the pools or resources that a job changes cost before it and after it.
type Cost struct {
	Currency      string                   `json:"currency"`
	PerHourBefore model.Maybe[model.Money] `json:"perHourBefore"`
	PerHourAfter  model.Maybe[model.Money] `json:"perHourAfter"`
	Basis         string                   `json:"basis"` // as Prices.Label words it
}

// AddCost adds what one pool, or one set of resources, is billed for before the job and after it.
// The engine looks the prices up, and fills in Cost. A plan whose bills are the same shows none.
func (p *Plan) AddCost(before, after model.Bill) {
	p.before, p.after = p.before.Plus(before), p.after.Plus(after)
}

func (e *Engine) costOf(ctx context.Context, plan *Plan) *Cost {
	if plan.Empty() || maps.Equal(plan.before, plan.after) {
		return nil
	}
	prices := e.env.PricesOf(ctx, plan.before.Plus(plan.after), model.DetailWait)
	if prices == nil {
		return nil
	}
	return &Cost{Currency: prices.Currency, PerHourBefore: prices.Hourly(plan.before).Exact(), PerHourAfter: prices.Hourly(plan.after).Exact(), Basis: prices.Label()}
}

// Saving is what the resources that a job deleted had cost. Journals hold it.
type Saving struct {
	Currency string                   `json:"currency"`
	PerMonth model.Maybe[model.Money] `json:"perMonth"`
	AtLeast  model.Money              `json:"atLeast"` // the sum of the prices that are known
}
