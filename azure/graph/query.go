package graph

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/to"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resourcegraph/armresourcegraph"

	"github.com/fleettui/fleettui/azure"
	"github.com/fleettui/fleettui/model"
)

// queries has the query of each feed that is model.FromGraph. The feed's own file adds it.
var queries = map[model.Feed]query{}

// query is a Resource Graph query, and the way to read its rows. The text is
// constant and the subscriptions go in the request. Only within adds outside text, and only plain names.
type query struct {
	text   string
	decode func(page json.RawMessage, shared *interner) (model.Resources, error)
}

// kql orders by id, without which pages would repeat and drop rows.
func kql(table, resourceType, filter string, columns ...string) string {
	return table + " | where type =~ '" + resourceType + "'" + filter +
		" | project id, name, location, tags, state = tostring(properties.provisioningState), " + strings.Join(columns, ", ") +
		" | order by id asc"
}

// column projects a property as text, which is "" where it is absent.
func column(name, property string) string { return name + " = tostring(properties." + property + ")" }

// queryReader reads one feed over one set of subscriptions.
type queryReader struct {
	query
	client *azure.Client
	sink   model.CloudSink
	source model.Source

	rows      int // in a page
	scopeSeen bool
}

// read makes one pass. The sink drops missing rows only after a pass that brought every page.
func (r *queryReader) read(ctx context.Context) error {
	pass := model.Pass{Feed: r.source.Feed, Subscriptions: r.source.Subscriptions, Scope: r.source.Scope, Started: time.Now()}
	pages, err := r.readPages(ctx, pass)
	switch {
	case err == nil:
		r.sink.EndPass(pass)
		r.source = model.Source{Feed: r.source.Feed, Subscriptions: pass.Subscriptions, Scope: pass.Scope, State: model.SourceLive, Updated: pass.Started}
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
// out in silence unless it can see none. Only the clusters feed checks, so that it is reported once.
func (r *queryReader) checkScope(ctx context.Context) error {
	if r.scopeSeen || r.source.Feed != model.FeedClusters || len(r.source.Subscriptions) < 2 {
		return nil
	}
	visible, err := r.client.Subscriptions(ctx)
	unseen := slices.DeleteFunc(slices.Clone(r.source.Subscriptions), func(id string) bool {
		// A list that failed proves nothing, and the next pass asks again.
		return err != nil || slices.ContainsFunc(visible, func(s azure.Subscription) bool { return strings.EqualFold(s.ID, id) })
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

func (r *queryReader) readPages(ctx context.Context, pass model.Pass) (pages int, err error) {
	shared, seen := newInterner(), map[string]bool{}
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
		case seen[token] || pages == azure.MaxPages:
			return pages, incomplete("repeated a page")
		}
		seen[token] = true
	}
}

func incomplete(how string) error {
	return &model.Fault{Class: model.FaultTransient, Message: "Resource Graph " + how + ", so rows may be missing", Remedy: "try again, or narrow the scope with --subscription"}
}

// page waits out a short throttle, which commands that run back to back will meet, and shrinks a page that is too large.
func (r *queryReader) page(ctx context.Context, token string) (queryPage, error) {
	deadline := time.Now().Add(throttleWait)
	for {
		answered := r.staleUnlessAnswered()
		page, err := r.fetch(ctx, token)
		answered()
		fault := faultOf(err)
		// A reply may hold 16 MB, which a few hundred leaked NICs with an address for each pod exceed.
		if strings.EqualFold(fault.Code, "ResponsePayloadTooLarge") && r.rows > 1 {
			r.rows = max(r.rows/4, 1)
			continue
		}
		if !throttleEndsBy(err, deadline) {
			return page, err
		}
		// Rows that are live stay so through a short wait. With none yet, the screen says why.
		if r.source.State != model.SourceLive {
			r.sink.SetSource(failed(r.source, err))
		}
		if err := pause(ctx, fault.RetryAfter); err != nil {
			return page, err
		}
	}
}

// staleUnlessAnswered marks a live source stale if a request takes longer than staleAfter. The request goes on,
// and the end of its pass sets the state again.
func (r *queryReader) staleUnlessAnswered() (answered func()) {
	if r.source.State != model.SourceLive {
		return func() {}
	}
	stale, marked := r.source, make(chan struct{})
	stale.State, stale.Error = model.SourceStale, "Resource Graph has not answered for "+model.Short(staleAfter)+"; check the network, and https://status.azure.com"
	timer := time.AfterFunc(staleAfter, func() {
		defer close(marked)
		r.sink.SetSource(stale)
	})
	return func() {
		if !timer.Stop() {
			<-marked
		}
	}
}

const maxRows = 1000 // the largest page

// queryPage leaves its rows encoded. The SDK's client would build a map for each.
type queryPage struct {
	Data            json.RawMessage
	SkipToken       string `json:"$skipToken"`
	ResultTruncated string
}

// fetch reads one page. No subscriptions means all that the login can see.
func (r *queryReader) fetch(ctx context.Context, skipToken string) (page queryPage, err error) {
	request := armresourcegraph.QueryRequest{
		Query: &r.text,
		Options: &armresourcegraph.QueryRequestOptions{
			ResultFormat: new(armresourcegraph.ResultFormatObjectArray),
			Top:          new(int32(r.rows)),
		},
	}
	if skipToken != "" {
		request.Options.SkipToken = &skipToken
	}
	if len(r.source.Subscriptions) > 0 {
		request.Subscriptions = to.SliceOfPtrs(r.source.Subscriptions...)
	}
	err = r.client.QueryGraph(ctx, request, &page)
	return page, err
}
