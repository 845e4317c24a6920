package azure

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resourcegraph/armresourcegraph"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"github.com/fleettui/fleettui/azure/armerror"
	"github.com/fleettui/fleettui/azure/ratelimit"
	"github.com/fleettui/fleettui/model"
)

func (c *Client) link(path model.ID, apiVersion string) string {
	return c.endpoint + (&url.URL{Path: string(path)}).EscapedPath() + "?api-version=" + apiVersion
}

// send makes a request that the SDK has no client for, or whose reply its types cut short.
func (c *Client) send(ctx context.Context, method, link string, body any) (status int, reply []byte, err error) {
	request, err := runtime.NewRequest(ctx, method, link)
	if err != nil {
		return 0, nil, armerror.Invalid("the request has no valid URL", "check the resource ID")
	}
	request.Raw().Header.Set("Accept", "application/json")
	if body != nil {
		if err := runtime.MarshalAsJSON(request, body); err != nil {
			return 0, nil, armerror.Classify(err)
		}
	}
	response, err := c.pipeline.Do(request)
	if err != nil {
		return 0, nil, armerror.Classify(err)
	}
	defer func() { _ = response.Body.Close() }()
	reply, err = runtime.Payload(response)
	return response.StatusCode, reply, armerror.Classify(err)
}

func (c *Client) get(ctx context.Context, link string, into any) error {
	_, reply, err := c.send(ctx, http.MethodGet, link, nil)
	if err != nil {
		return err
	}
	return armerror.Classify(json.Unmarshal(reply, into))
}

// QueryGraph sends one Resource Graph query, and decodes the reply into page.
func (c *Client) QueryGraph(ctx context.Context, query armresourcegraph.QueryRequest, page any) error {
	_, reply, err := c.send(ctx, http.MethodPost, c.link(ratelimit.GraphPath, "2024-04-01"), query)
	if err != nil {
		return err
	}
	return armerror.Classify(json.Unmarshal(reply, page))
}

// withHeader adds a header that the SDK has no option for, unless it is empty.
func withHeader(ctx context.Context, name, value string) context.Context {
	if value == "" {
		return ctx
	}
	header := http.Header{}
	header.Set(name, value)
	return policy.WithHTTPHeader(ctx, header)
}

// checkID keeps a malformed ID, or one of another type, out of a URL.
func checkID(id model.ID, wantType string) error {
	if _, err := model.ParseID(string(id), wantType); err != nil {
		message, remedy, _ := strings.Cut(model.Clean(err.Error()), "; ")
		return armerror.Invalid(message, remedy)
	}
	return nil
}

// MaxPages ends a list whose links go round in a circle.
const MaxPages = 2000

// eachPage reads a list to its end.
func eachPage[T any](ctx context.Context, pager *runtime.Pager[T], take func(T)) error {
	return pagesUntil(ctx, pager, func(page T) bool {
		take(page)
		return false
	})
}

// collect joins what is taken from each page of a list. It is nil for an empty list, and after an error.
func collect[Page, T any](ctx context.Context, pager *runtime.Pager[Page], take func(Page) []T) (all []T, err error) {
	if err := eachPage(ctx, pager, func(page Page) { all = append(all, take(page)...) }); err != nil {
		return nil, err
	}
	return all, nil
}

// pagesUntil reads a list until take has seen enough.
func pagesUntil[T any](ctx context.Context, pager *runtime.Pager[T], take func(T) (enough bool)) error {
	for pages := 0; pager.More(); pages++ {
		if pages == MaxPages {
			return armerror.Classify(errors.New("a list has no last page"))
		}
		page, err := pager.NextPage(ctx)
		if err != nil {
			return armerror.Classify(err)
		}
		if take(page) {
			break
		}
	}
	return nil
}

// list reads every page of a list that the SDK's clients do not serve.
func list[T any](ctx context.Context, c *Client, link string) ([]T, error) {
	return collect(ctx, newPager[T](c, link), func(p listPage[T]) []T { return p.Value })
}

type listPage[T any] struct {
	Value    []T
	NextLink string
}

func newPager[T any](c *Client, link string) *runtime.Pager[listPage[T]] {
	return runtime.NewPager(runtime.PagingHandler[listPage[T]]{
		More: func(last listPage[T]) bool { return last.NextLink != "" },
		Fetcher: func(ctx context.Context, last *listPage[T]) (next listPage[T], err error) {
			if last != nil {
				// A link may be relative, and its query may hold bare spaces.
				request, err := runtime.NewRequestForNextLink(ctx, http.MethodGet, c.endpoint, last.NextLink)
				if err != nil {
					return next, err
				}
				link = request.Raw().URL.String()
			}
			err = c.get(ctx, link, &next)
			return next, err
		},
	})
}
