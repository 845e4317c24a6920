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
	"io"
	"net/http"
	"net/url"
	"strconv"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/kube/apiclient"
	"github.com/fleettui/fleettui/kube/wire"
)

// pageSize is large, since each page costs a round trip, and etcd a count of all the keys that remain.
const pageSize = 5000

// Collection says where objects of the API type W are, and how much of each is wanted.
type Collection[W any] struct {
	Path          string
	LabelSelector string
	FieldSelector string
	Keep          wire.Fields // nil keeps all
	FirstPage     int         // its size, when smaller than the others
	// FromWatchCache lists what the API server's own cache holds, which may trail by a moment.
	FromWatchCache bool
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
	ctx, cancel := context.WithCancel(ctx)
	next := l.ask(ctx, api, cmp.Or(l.FirstPage, pageSize), "")
	defer func() {
		if cancel(); next != nil {
			if body, err := next(); err == nil {
				_ = body.Close()
			}
		}
	}()
	for {
		body, err := next()
		if next = nil; err != nil {
			return "", err
		}
		// A page names the next before its items, so the server makes that one while this one is decoded.
		meta, err := wire.StreamList(body, l.Keep, func(meta metav1.ListMeta) {
			if meta.Continue != "" && next == nil {
				next = l.ask(ctx, api, pageSize, meta.Continue)
			}
		}, each)
		_ = body.Close()
		if err != nil {
			return "", api.DecodeFault(ctx, err)
		}
		if next == nil {
			return meta.ResourceVersion, nil
		}
		pageDone()
	}
}

// ask requests a page in the background. Its result waits for the reply.
func (l Collection[W]) ask(ctx context.Context, api *apiclient.Client, limit int, token string) func() (io.ReadCloser, error) {
	request := l.request()
	request.Query.Set("limit", strconv.Itoa(limit))
	if token != "" {
		request.Query.Set("continue", token)
	} else if l.FromWatchCache {
		request.Query.Set("resourceVersion", "0")
	}
	var body io.ReadCloser
	var asking errgroup.Group
	asking.Go(func() (err error) {
		body, err = api.Open(ctx, request)
		return err
	})
	return func() (io.ReadCloser, error) {
		err := asking.Wait()
		return body, err
	}
}
