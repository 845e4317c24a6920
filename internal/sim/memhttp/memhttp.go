// Package memhttp connects an HTTP client to a handler without a socket, so
// that both can run inside a testing/synctest bubble.
package memhttp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
)

// Transport returns a RoundTripper that serves each request with handler, in a
// goroutine of its own.
//
// As over a network, the response arrives when the handler flushes or returns,
// and the handler's context ends when the client gives up or closes the body.
// A handler breaks the connection by panicking with http.ErrAbortHandler.
func Transport(handler http.Handler) http.RoundTripper {
	return transport{handler}
}

type transport struct{ handler http.Handler }

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	body, err := readBody(req)
	if err != nil {
		return nil, err
	}
	if err := req.Context().Err(); err != nil {
		return nil, err
	}

	// The client's context values stay on the client's side.
	served, hangUp := context.WithCancel(context.Background())
	inbound := req.Clone(served)
	inbound.Header = canonical(req.Header)
	inbound.Body = io.NopCloser(bytes.NewReader(body))
	inbound.ContentLength = int64(len(body))
	inbound.RequestURI = req.URL.RequestURI()
	if inbound.Host == "" {
		inbound.Host = req.URL.Host
	}

	c := &conn{request: req, header: http.Header{}, hangUp: hangUp}
	c.changed.L = &c.mu
	c.unwatch = context.AfterFunc(req.Context(), func() { c.abandon(req.Context().Err()) })
	go c.serve(t.handler, inbound)
	return c.awaitResponse()
}

// canonical copies a header as the far side would parse it, whatever the case of its names.
func canonical(header http.Header) http.Header {
	parsed := make(http.Header, len(header))
	for name, values := range header {
		for _, value := range values {
			parsed.Add(name, value)
		}
	}
	return parsed
}

func readBody(req *http.Request) ([]byte, error) {
	if req.Body == nil {
		return nil, nil
	}
	body, err := io.ReadAll(req.Body)
	return body, errors.Join(err, req.Body.Close())
}

// conn is one exchange: the handler's ResponseWriter and the client's Body.
// Its buffer is unbounded, so a slow reader never holds the handler up.
type conn struct {
	request *http.Request
	header  http.Header
	hangUp  context.CancelFunc
	unwatch func() bool

	mu        sync.Mutex
	changed   sync.Cond
	response  *http.Response
	sent      bool // the response has reached the client
	buffer    bytes.Buffer
	readable  int   // how much of buffer has been flushed
	ended     error // how the handler's side ended
	abandoned error // why the client's side ended
}

func (c *conn) serve(handler http.Handler, req *http.Request) {
	defer c.hangUp()
	defer func() {
		end := io.EOF
		if cause := recover(); cause == nil {
			c.Flush()
		} else if err, ok := cause.(error); ok && errors.Is(err, http.ErrAbortHandler) {
			end = io.ErrUnexpectedEOF
		} else {
			panic(cause)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.ended = end
		c.changed.Broadcast()
	}()
	handler.ServeHTTP(c, req)
}

func (c *conn) awaitResponse() (*http.Response, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		switch {
		case c.abandoned != nil:
			return nil, c.abandoned
		case c.sent:
			return c.response, nil
		case c.ended != nil:
			c.unwatch()
			return nil, c.ended
		}
		c.changed.Wait()
	}
}

func (c *conn) abandon(cause error) {
	c.mu.Lock()
	if c.abandoned == nil {
		c.abandoned = cause
	}
	c.changed.Broadcast()
	c.mu.Unlock()
	c.hangUp()
}

func (c *conn) Header() http.Header { return c.header }

func (c *conn) WriteHeader(status int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.commitHeader(status)
}

func (c *conn) commitHeader(status int) {
	if c.response != nil {
		return
	}
	c.response = &http.Response{
		Status:        fmt.Sprintf("%d %s", status, http.StatusText(status)),
		StatusCode:    status,
		Proto:         "HTTP/1.1",
		ProtoMajor:    1,
		ProtoMinor:    1,
		Header:        canonical(c.header),
		Body:          c,
		ContentLength: -1,
		Request:       c.request,
	}
}

func (c *conn) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.abandoned != nil {
		return 0, io.ErrClosedPipe
	}
	c.commitHeader(http.StatusOK)
	return c.buffer.Write(data)
}

func (c *conn) Flush() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.commitHeader(http.StatusOK)
	c.sent, c.readable = true, c.buffer.Len()
	c.changed.Broadcast()
}

func (c *conn) Read(into []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		switch {
		case c.abandoned != nil:
			return 0, c.abandoned
		case c.readable > 0:
			n := copy(into, c.buffer.Next(min(len(into), c.readable)))
			c.readable -= n
			return n, nil
		case c.ended != nil:
			return 0, c.ended
		}
		c.changed.Wait()
	}
}

func (c *conn) Close() error {
	c.unwatch()
	c.abandon(http.ErrBodyReadAfterClose)
	return nil
}
