package app

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/fleettui/fleettui/azure/prices"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/statefile"
)

const (
	// pricesEvery is how soon the console notices a size that is new to the fleet.
	pricesEvery = time.Second
	pricesLimit = 30 * time.Second
)

// newPriceBook is nil if prices are off.
func newPriceBook(options Options) (*prices.Book, error) {
	endpoint, settings := options.Config.PriceEndpoint(), options.Config.Prices
	if endpoint == "" || options.NoAzure {
		return nil, nil
	}
	return prices.New(prices.Options{
		Endpoint: endpoint, Currency: settings.Currency, Discount: settings.Fraction(),
		Cache: priceFile(filepath.Join(options.StateDir, "prices.json")), Transport: options.Transport, Log: options.Log,
	})
}

// priceFile is the cache of prices. Unlike a statefile.JSON it takes no lock, and is overwritten if it is damaged.
type priceFile string

func (f priceFile) Load() (saved prices.Saved, err error) {
	if err = statefile.ReadJSON(string(f), &saved); errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return saved, err
}

func (f priceFile) Store(saved prices.Saved) error {
	data, err := json.Marshal(saved)
	if err != nil {
		return err
	}
	return statefile.Replace(string(f), data, false)
}

// readPrices gives the store the bill's prices, and returns the state of their source.
func (a *App) readPrices(ctx context.Context, bill model.Bill) model.Source {
	fetched, err := a.Prices.Fetch(ctx, bill)
	source := model.Source{Feed: model.FeedPrices, State: model.StateAfter(err), Updated: fetched.Date, Note: fetched.Label()}
	if err != nil {
		source.Error = err.Error()
		if len(fetched.Rates) > 0 {
			source.State = model.SourcePartial
		}
	}
	if !fetched.Equal(a.Store.Snapshot().Prices) { // each update wakes the console
		a.Store.SetPrices(fetched)
	}
	return source
}

// loadPrices gives the machines in view their costs, by ctx's deadline.
func (a *App) loadPrices(ctx context.Context) {
	if a.Prices != nil {
		a.Store.SetSource(a.readPrices(ctx, a.Store.Snapshot().Bill()))
	}
}

// PriceOrphans gives the surveyed orphans their costs, or as many as can be had within model.DetailWait.
func (a *App) PriceOrphans(ctx context.Context) {
	if a.Prices == nil || a.keptLoaded.Load() {
		return
	}
	ctx, cancel := model.WithDetailWait(ctx)
	defer cancel()
	bill := model.Bill{}
	for _, orphan := range a.Store.Snapshot().Orphans {
		bill[orphan.Meter]++
	}
	a.Store.SetSource(a.readPrices(ctx, bill))
}

// followPrices keeps the costs current. The book decides when the service is asked.
func (a *App) followPrices(ctx context.Context) {
	var shown model.Source
	var seen *model.Snapshot
	var bill model.Bill
	for {
		if snapshot := a.Store.Snapshot(); snapshot != seen {
			seen, bill = snapshot, snapshot.Bill()
		}
		limited, cancel := context.WithTimeout(ctx, pricesLimit)
		source := a.readPrices(limited, bill)
		cancel()
		if source.State != shown.State || source.Error != shown.Error || !source.Updated.Equal(shown.Updated) {
			shown = source
			a.Store.SetSource(source)
		}
		if ops.Sleep(ctx, pricesEvery) != nil {
			return
		}
	}
}
