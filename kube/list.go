package kube

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	pageSize    = 2000
	pageTimeout = time.Minute
)

// collection says where objects of the API type W are, and how much of each is wanted.
type collection[W any] struct {
	path          string
	labelSelector string
	fieldSelector string
	keep          fields // nil keeps all
	firstPage     int    // its size, when smaller than the others
}

func (l collection[W]) query() url.Values {
	query := url.Values{}
	if l.labelSelector != "" {
		query.Set("labelSelector", l.labelSelector)
	}
	if l.fieldSelector != "" {
		query.Set("fieldSelector", l.fieldSelector)
	}
	return query
}

// walk reads one consistent list, page by page, and returns its resource version.
func (l collection[W]) walk(ctx context.Context, c *Cluster, each func(*W), pageDone func()) (string, error) {
	query := l.query()
	query.Set("limit", strconv.Itoa(cmp.Or(l.firstPage, pageSize)))
	for {
		meta, err := l.page(ctx, c, query, each)
		if err != nil {
			return "", err
		}
		if meta.Continue == "" {
			return meta.ResourceVersion, nil
		}
		pageDone()
		query.Set("limit", strconv.Itoa(pageSize))
		query.Set("continue", meta.Continue)
	}
}

func (l collection[W]) page(ctx context.Context, c *Cluster, query url.Values, each func(*W)) (metav1.ListMeta, error) {
	ctx, cancel := c.within(ctx, pageTimeout)
	defer cancel()
	body, err := c.openPromptly(ctx, request{method: http.MethodGet, path: l.path, query: query})
	if err != nil {
		return metav1.ListMeta{}, err
	}
	defer func() { _ = body.Close() }()
	meta, err := decodeList(body, l.keep, each)
	if body.err != nil {
		return meta, c.connectionFault(ctx, body.err)
	}
	return meta, c.unreadable(err)
}

// list reads a whole collection and trims each object.
func list[W, T any](ctx context.Context, c *Cluster, from collection[W], trim func(*W) T) ([]T, error) {
	var items []T
	if _, err := from.walk(ctx, c, func(object *W) { items = append(items, trim(object)) }, func() {}); err != nil {
		return nil, err
	}
	return items, nil
}

// stream is a long reply. It remembers a read error, to tell a lost connection from a malformed reply.
type stream struct {
	body   io.ReadCloser
	cancel context.CancelCauseFunc
	err    error
}

// openPromptly gives the start of the reply the time of one call, and the rest as long as ctx lasts.
func (c *Cluster) openPromptly(ctx context.Context, r request) (*stream, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	late := time.AfterFunc(callTimeout, func() { cancel(c.noAnswer(callTimeout)) })
	defer late.Stop()
	body, err := c.open(ctx, r)
	if err != nil {
		cancel(nil)
		return nil, err
	}
	return &stream{body: body, cancel: cancel}, nil
}

func (s *stream) Read(buffer []byte) (int, error) {
	n, err := s.body.Read(buffer)
	if err != nil && err != io.EOF {
		s.err = err
	}
	return n, err
}

func (s *stream) Close() error {
	defer s.cancel(nil)
	return s.body.Close()
}
