package azure

import (
	"context"
	"errors"
	"net/http"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
)

// maxPages ends a list whose links go round in a circle.
const maxPages = 2000

// eachPage reads a list to its end.
func eachPage[T any](ctx context.Context, pager *runtime.Pager[T], take func(T)) error {
	return pagesUntil(ctx, pager, func(page T) bool {
		take(page)
		return false
	})
}

// pagesUntil reads a list until take has seen enough.
func pagesUntil[T any](ctx context.Context, pager *runtime.Pager[T], take func(T) (enough bool)) error {
	for pages := 0; pager.More(); pages++ {
		if pages == maxPages {
			return classed(errors.New("a list has no last page"))
		}
		page, err := pager.NextPage(ctx)
		if err != nil {
			return classed(err)
		}
		if take(page) {
			break
		}
	}
	return nil
}

// list reads every page of a list that the SDK's clients do not serve.
func list[T any](ctx context.Context, c *Client, link string) ([]T, error) {
	type page struct {
		Value    []T
		NextLink string
	}
	pager := runtime.NewPager(runtime.PagingHandler[page]{
		More: func(last page) bool { return last.NextLink != "" },
		Fetcher: func(ctx context.Context, last *page) (next page, err error) {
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
	var all []T
	if err := eachPage(ctx, pager, func(p page) { all = append(all, p.Value...) }); err != nil {
		return nil, err
	}
	return all, nil
}
