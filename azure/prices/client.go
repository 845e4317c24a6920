// Package prices reads list prices from the Azure Retail Prices API, and keeps them for 12 hours.
//
// The API takes no login, so this package has no credential and shares no pipeline with the ARM client.
package prices

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/fleettui/fleettui/azure/armerror"
	"github.com/fleettui/fleettui/azure/pipeline"
	"github.com/fleettui/fleettui/model"
)

const (
	path       = "/api/retail/prices"
	apiVersion = "2023-01-01-preview"
	// One query asks for a few dozen rows, and a page holds 1000.
	maxPages = 20
	maxReply = 16 << 20
	// usualThrottle is the wait after a 429 that names none.
	usualThrottle = time.Minute
	// longestThrottle keeps a wrong header from switching prices off for days.
	longestThrottle = time.Hour

	remedy = "allow that host, or set prices.enabled to false in the config"
)

type page struct {
	BillingCurrency string
	Items           []item
	NextPageLink    string
}

// list reads every row that the OData filter matches.
func (b *Book) list(ctx context.Context, filter string) ([]item, error) {
	link := *b.endpoint
	query := url.Values{"api-version": {apiVersion}, "currencyCode": {"'" + b.options.Currency + "'"}, "$filter": {filter}}
	link.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
	var items []item
	for next, pages := &link, 0; pages < maxPages; pages++ {
		read, err := b.get(ctx, next)
		if err != nil {
			return nil, err
		}
		for _, row := range read.Items {
			row.CurrencyCode = cmp.Or(row.CurrencyCode, read.BillingCurrency)
			items = append(items, row)
		}
		if read.NextPageLink == "" {
			return items, nil
		}
		if next, err = url.Parse(read.NextPageLink); err != nil || next.User != nil || pipeline.Origin(next) != pipeline.Origin(b.endpoint) {
			return nil, b.fault(model.FaultInvalid, "links to a next page on another host")
		}
		next.RawQuery = strings.ReplaceAll(next.RawQuery, " ", "%20")
	}
	return nil, b.fault(model.FaultInvalid, "gives pages without end")
}

// get follows no redirect.
func (b *Book) get(ctx context.Context, link *url.URL) (read page, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, link.String(), nil)
	if err != nil {
		return read, b.fault(model.FaultInvalid, "cannot be asked: "+armerror.Brief(err.Error()))
	}
	request.Header.Set("User-Agent", "fleettui")
	started := time.Now()
	response, err := b.options.Transport.RoundTrip(request)
	if err != nil {
		b.options.Log.Debug("prices", "took", time.Since(started), "error", err)
		return read, b.unreachable(ctx, err)
	}
	defer func() { _ = response.Body.Close() }()
	b.options.Log.Debug("prices", "took", time.Since(started), "status", response.StatusCode, "filter", link.Query().Get("$filter"))
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusTooManyRequests:
		fault := b.fault(model.FaultThrottled, "is throttling requests")
		fault.Remedy, fault.RetryAfter = "", throttleOf(response.Header)
		return read, fault
	default:
		return read, b.fault(model.FaultTransient, fmt.Sprintf("answered with status %d", response.StatusCode))
	}
	err = json.NewDecoder(http.MaxBytesReader(nil, response.Body, maxReply)).Decode(&read)
	switch {
	case err != nil && ctx.Err() != nil:
		return read, b.unreachable(ctx, err)
	case err != nil || read.Items == nil:
		return read, b.fault(model.FaultInvalid, "did not answer with a list of prices")
	}
	return read, nil
}

func throttleOf(header http.Header) time.Duration {
	seconds, err := strconv.Atoi(cmp.Or(header.Get("x-ms-ratelimit-retailprices-retry-after"), header.Get("Retry-After")))
	if err != nil || seconds <= 0 {
		return usualThrottle
	}
	return time.Duration(min(seconds, int(longestThrottle.Seconds()))) * time.Second
}

func (b *Book) unreachable(ctx context.Context, err error) *model.Fault {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return b.fault(model.FaultUnreachable, "did not answer in time")
	}
	return b.fault(model.FaultUnreachable, "cannot be reached: "+armerror.Brief(err.Error()))
}

func (b *Book) fault(class model.FaultClass, what string) *model.Fault {
	return &model.Fault{Class: class, Message: "the price service at " + b.endpoint.Host + " " + what, Remedy: remedy}
}
