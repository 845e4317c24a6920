package azure

import (
	"context"
	"errors"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
)

// maxPages ends a list whose links go round in a circle.
const maxPages = 2000

var errEndlessList = errors.New("a list has no last page")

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
			return classed(errEndlessList)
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
	var all []T
	for range maxPages {
		var page struct {
			Value    []T
			NextLink string
		}
		if err := c.get(ctx, link, &page); err != nil {
			return nil, err
		}
		all = append(all, page.Value...)
		if link = page.NextLink; link == "" {
			return all, nil
		}
	}
	return nil, classed(errEndlessList)
}
