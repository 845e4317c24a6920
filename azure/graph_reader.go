package azure

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
)

// graphReader reads one feed over one set of subscriptions.
type graphReader struct {
	graphFeed
	client *Client
	sink   model.CloudSink
	source model.Source

	rows      int // in a page
	scopeSeen bool
}

// read makes one pass. Only a whole one lets the sink drop rows.
func (r *graphReader) read(ctx context.Context) error {
	pass := model.Pass{Feed: r.feed, Subscriptions: r.source.Subscriptions, Started: time.Now()}
	pages, err := r.readPages(ctx, pass)
	switch {
	case err == nil:
		r.sink.EndPass(pass)
		r.source = model.Source{Feed: r.feed, Subscriptions: pass.Subscriptions, State: model.SourceLive, Updated: pass.Started}
		if err = r.checkScope(ctx); err != nil {
			r.source.State, r.source.Error = model.SourcePartial, err.Error()
		}
	case errors.Is(ctx.Err(), context.Canceled):
		return err
	default:
		if r.source = failed(r.source, err); pages > 0 {
			r.source.State = model.SourcePartial
		}
	}
	r.sink.SetSource(r.source)
	return err
}

// checkScope finds subscriptions that the login cannot see. The graph leaves them
// out in silence unless it can see none. One feed's word is enough to tell the user.
func (r *graphReader) checkScope(ctx context.Context) error {
	if r.scopeSeen || r.feed != model.FeedClusters || len(r.source.Subscriptions) < 2 {
		return nil
	}
	visible, err := r.client.Subscriptions(ctx)
	unseen := slices.DeleteFunc(slices.Clone(r.source.Subscriptions), func(id string) bool {
		// A list that failed proves nothing, and the next pass asks again.
		return err != nil || slices.ContainsFunc(visible, func(s Subscription) bool { return strings.EqualFold(s.ID, id) })
	})
	if len(unseen) == 0 {
		r.scopeSeen = err == nil
		return nil
	}
	return &model.Fault{
		Class: model.FaultForbidden, Message: "this login cannot see subscription " + model.Clean(model.List(unseen, 3)),
		Remedy: "check the ID and the tenant; `az account list` shows those it can",
	}
}

func (r *graphReader) readPages(ctx context.Context, pass model.Pass) (pages int, err error) {
	shared, seen := newSharing(), map[string]bool{}
	for token := ""; ; {
		page, err := r.page(ctx, token)
		if err != nil {
			return pages, err
		}
		resources, err := r.decode(page.Data, shared)
		if err != nil {
			return pages, err
		}
		r.sink.AddPage(pass, resources)
		pages++
		switch token = page.SkipToken; {
		case token == "" && page.ResultTruncated == "true":
			return pages, incomplete("cut the list short")
		case token == "":
			return pages, nil
		case seen[token] || pages == maxPages:
			return pages, incomplete("repeated a page")
		}
		seen[token] = true
	}
}

func incomplete(how string) error {
	return &model.Fault{Class: model.FaultTransient, Message: "Resource Graph " + how + ", so rows may be missing", Remedy: "try again, or narrow the scope with --subscription"}
}

// page waits out a short throttle, as commands run back to back will meet, rather than lose the pass.
func (r *graphReader) page(ctx context.Context, token string) (graphPage, error) {
	deadline := time.Now().Add(throttlePatience)
	for {
		page, err := r.client.queryGraph(ctx, r.query, r.source.Subscriptions, token, r.rows)
		fault := value(model.FaultOf(err))
		// A reply may hold 16 MB, which a few hundred leaked NICs with an address for each pod exceed.
		if strings.EqualFold(fault.Code, "ResponsePayloadTooLarge") && r.rows > 1 {
			r.rows = max(r.rows/4, 1)
			continue
		}
		if !passesBy(err, deadline) {
			return page, err
		}
		// Rows that are live stay so through a short wait. With none yet, the screen says why.
		if r.source.State != model.SourceLive {
			r.sink.SetSource(failed(r.source, err))
		}
		if err := sleep(ctx, fault.RetryAfter); err != nil {
			return page, err
		}
	}
}
