package prices

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fleettui/fleettui/model"
)

const (
	// keepFor is how long a price, or the lack of one, is used before it is fetched again.
	keepFor = 12 * time.Hour
	// restAfterFailure is how long the service is left alone after it has failed.
	restAfterFailure = time.Minute
	// slowFailure is how long a failure must take for other processes to be spared it.
	slowFailure    = time.Second
	requestsAtOnce = 4
)

// Options configure a Book. Endpoint and Currency are required.
type Options struct {
	Endpoint string
	Currency string
	Discount float64 // a fraction

	Cache     Cache // may be nil
	Transport http.RoundTripper
	Log       *slog.Logger
}

// Book has the prices that have been asked for. It is safe for concurrent use.
type Book struct {
	options  Options
	endpoint *url.URL
	loading  sync.Once
	fetching chan struct{} // holds a value while a Fetch asks the service

	mu    sync.Mutex
	known Saved
}

// New returns a Book. It does no I/O.
func New(options Options) (*Book, error) {
	endpoint, err := url.Parse(strings.TrimSuffix(strings.TrimRight(options.Endpoint, "/"), path) + path)
	if err != nil || endpoint.Host == "" {
		return nil, fmt.Errorf("prices.endpoint %q is not a URL; write it as https://HOST", options.Endpoint)
	}
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	if options.Transport == nil {
		options.Transport = &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, IdleConnTimeout: 30 * time.Second}
	}
	return &Book{
		options: options, endpoint: endpoint, fetching: make(chan struct{}, 1),
		known: Saved{Source: endpoint.String() + " " + options.Currency, Products: map[string]Entry{}},
	}, nil
}

// Host is where the prices come from.
func (b *Book) Host() string { return b.endpoint.Host }

// Fetch asks the service for those of the bill's prices that are missing or old. With an error, it still returns
// those that it has. After a failure it asks nothing for a while, and gives that failure again at once.
func (b *Book) Fetch(ctx context.Context, bill model.Bill) (*model.Prices, error) {
	b.loading.Do(b.load)
	err := b.refresh(ctx, bill)
	return b.pricesOf(bill), err
}

func (b *Book) refresh(ctx context.Context, bill model.Bill) error {
	if queries, err := b.due(bill); len(queries) == 0 {
		return err
	}
	if ctx.Err() != nil {
		return b.unreachable(ctx, ctx.Err())
	}
	select {
	case b.fetching <- struct{}{}:
		defer func() { <-b.fetching }()
	case <-ctx.Done():
		return b.unreachable(ctx, ctx.Err())
	}
	queries, err := b.due(bill) // the Fetch before may have brought them
	if len(queries) == 0 {
		return err
	}

	started := time.Now()
	var requests errgroup.Group
	requests.SetLimit(requestsAtOnce)
	rest, stop := context.WithCancel(ctx)
	defer stop()
	for _, q := range queries {
		requests.Go(func() error {
			if rest.Err() != nil {
				return nil // the failure that stopped them is the one to report
			}
			err := b.run(ctx, q)
			if err != nil {
				stop()
			}
			return err
		})
	}
	if err = requests.Wait(); err == nil && ctx.Err() != nil {
		err = b.unreachable(ctx, ctx.Err())
	}
	fault, slow := model.FaultOf(err), time.Since(started) >= slowFailure
	// A caller that left, or that had little time to give, has shown nothing about the service.
	if fault == nil || errors.Is(ctx.Err(), context.Canceled) || ctx.Err() != nil && !slow {
		b.save(nil)
		return err
	}
	outage := &Outage{Message: fault.Message, Throttled: fault.Class == model.FaultThrottled, Until: time.Now().Add(cmp.Or(fault.RetryAfter, restAfterFailure))}
	b.mu.Lock()
	b.known.Outage = outage
	b.mu.Unlock()
	if !slow && !outage.Throttled {
		outage = nil
	}
	b.save(outage)
	return err
}

// due lists the queries for what is missing or old. During an outage it gives that as an error instead.
func (b *Book) due(bill model.Bill) ([]query, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	wanted := map[product][]string{}
	for meter := range bill {
		if p, priced := productOf(meter); priced && !b.known.Products[p.key()].fresh() {
			wanted[p] = model.AppendNew(wanted[p], meter.SKU)
		}
	}
	if outage := b.known.Outage; len(wanted) > 0 && outage.lasts() {
		return nil, outage.fault()
	}
	return queriesFor(wanted), nil
}

func (b *Book) run(ctx context.Context, q query) error {
	items, err := b.list(ctx, q.filter())
	if err != nil {
		return err
	}
	now := time.Now()
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, p := range q.products {
		b.known.Products[p.key()] = Entry{Fetched: now.UTC(), Rates: ratesOf(p, items, b.options.Currency, now)}
	}
	return nil
}

func (b *Book) pricesOf(bill model.Bill) *model.Prices {
	prices := &model.Prices{Currency: b.options.Currency, Discount: b.options.Discount, Rates: map[model.Meter]model.Money{}}
	b.mu.Lock()
	defer b.mu.Unlock()
	for meter := range bill {
		p, _ := productOf(meter) // what has no price has no entry
		entry := b.known.Products[p.key()]
		if rate := entry.Rates[variantOf(meter.Windows, meter.Spot)]; rate > 0 {
			prices.Rates[meter] = model.MoneyOf(rate * (1 - b.options.Discount))
			prices.Date = model.Sooner(prices.Date, entry.Fetched)
		}
	}
	return prices
}
