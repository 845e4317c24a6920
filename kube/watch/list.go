// Package watch keeps trimmed copies of Kubernetes collections up to date.
//
// A Collection names the objects. A Reflector lists and watches one, and a Group
// keeps a cluster's Reflectors running through failures and reports their state.
//
// client-go's Reflector decodes every field of every object, and shows none before
// it has them all. docs/performance.md compares the two.
package watch

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/kube/apiclient"
	"github.com/fleettui/fleettui/kube/wire"
)

const pageSize = 2000

// Collection says where objects of the API type W are, and how much of each is wanted.
type Collection[W any] struct {
	Path          string
	LabelSelector string
	FieldSelector string
	Keep          wire.Fields // nil keeps all
	FirstPage     int         // its size, when smaller than the others
}

// List reads a whole collection and trims each object.
func List[W, T any](ctx context.Context, api *apiclient.Client, from Collection[W], trim func(*W) T) ([]T, error) {
	var items []T
	if _, err := from.walk(ctx, api, func(object *W) { items = append(items, trim(object)) }, func() {}); err != nil {
		return nil, err
	}
	return items, nil
}

func (l Collection[W]) request() apiclient.Request {
	query := url.Values{}
	if l.LabelSelector != "" {
		query.Set("labelSelector", l.LabelSelector)
	}
	if l.FieldSelector != "" {
		query.Set("fieldSelector", l.FieldSelector)
	}
	return apiclient.Request{Method: http.MethodGet, Path: l.Path, Query: query}
}

// walk reads one consistent list, page by page, and returns its resource version.
func (l Collection[W]) walk(ctx context.Context, api *apiclient.Client, each func(*W), pageDone func()) (string, error) {
	request := l.request()
	request.Query.Set("limit", strconv.Itoa(cmp.Or(l.FirstPage, pageSize)))
	for {
		meta, err := l.page(ctx, api, request, each)
		if err != nil {
			return "", err
		}
		if meta.Continue == "" {
			return meta.ResourceVersion, nil
		}
		pageDone()
		request.Query.Set("limit", strconv.Itoa(pageSize))
		request.Query.Set("continue", meta.Continue)
	}
}

func (l Collection[W]) page(ctx context.Context, api *apiclient.Client, request apiclient.Request, each func(*W)) (metav1.ListMeta, error) {
	body, err := api.Open(ctx, request)
	if err != nil {
		return metav1.ListMeta{}, err
	}
	defer func() { _ = body.Close() }()
	meta, err := wire.DecodeList(body, l.Keep, each)
	return meta, api.DecodeFault(ctx, err)
}
