package azure

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
)

const (
	tryTimeout = time.Minute
	maxReply   = 128 << 20
)

// guard holds the rules that no request may break.
type guard struct {
	endpoint      *url.URL
	readOnly      bool
	readOnlyEntry func(model.ID) string
}

func (g guard) check(request *http.Request) error {
	// Next-page links and operation URLs come from replies and journals, and would get our token.
	if origin(request.URL) != origin(g.endpoint) {
		return &model.Fault{
			Class:   model.FaultInvalid,
			Message: "a link leads to " + model.Clean(request.URL.Host) + ", which is not the Azure endpoint " + g.endpoint.Host,
			Remedy:  "check azure.cloud and azure.endpoint",
		}
	}
	if isRead(request) {
		return nil
	}
	if g.readOnly {
		return &model.Fault{Class: model.FaultReadOnly, Message: "read-only mode allows no change in Azure", Remedy: "start fleettui without --readonly"}
	}
	if g.readOnlyEntry != nil {
		if entry := g.readOnlyEntry(model.ID(path.Clean(request.URL.Path))); entry != "" {
			return model.ReadOnlyFault(entry)
		}
	}
	return model.CheckWrite(request.Context())
}

func origin(u *url.URL) string {
	port := u.Port()
	if port == "" && u.Scheme == "https" {
		port = "443"
	}
	return u.Scheme + "://" + strings.ToLower(u.Hostname()) + ":" + cmp.Or(port, "80")
}

func isRead(request *http.Request) bool {
	return request.Method == http.MethodGet || request.Method == http.MethodPost && strings.EqualFold(request.URL.Path, graphPath)
}

// transport is the last stop before the network. It follows no redirect, and
// reads each reply whole within the time limit.
type transport struct {
	guard guard
	next  http.RoundTripper
	log   *slog.Logger
}

func newTransport(guard guard, next http.RoundTripper, log *slog.Logger) *transport {
	if next == nil {
		next = &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			ForceAttemptHTTP2:   true,
			MaxIdleConnsPerHost: 32,
			IdleConnTimeout:     90 * time.Second,
			TLSHandshakeTimeout: 10 * time.Second,
			// Without pings, a connection that died in a laptop's sleep swallows requests for minutes.
			HTTP2: &http.HTTP2Config{SendPingTimeout: 15 * time.Second, PingTimeout: 10 * time.Second},
		}
	}
	return &transport{guard: guard, next: next, log: cmp.Or(log, slog.New(slog.DiscardHandler))}
}

func (t *transport) Do(request *http.Request) (*http.Response, error) {
	if err := t.guard.check(request); err != nil {
		return nil, err
	}
	started := time.Now()
	response, err := t.exchange(request)
	// Only the path is logged: the query of an operation's URL holds a signature.
	log := t.log.With("method", request.Method, "path", request.URL.Path, "took", time.Since(started))
	switch {
	case err == nil:
		log.Debug("azure", "status", response.StatusCode, "requestId", requestID(response))
		return response, nil
	case request.Context().Err() != nil:
		return nil, request.Context().Err()
	}
	cause := brief(err.Error())
	if errors.Is(err, context.DeadlineExceeded) {
		cause = "no reply in " + model.Short(tryTimeout)
	}
	log.Debug("azure", "error", cause)
	return nil, &model.Fault{
		Class:   model.FaultUnreachable,
		Message: "cannot reach Azure at " + request.URL.Host + ": " + cause,
		Remedy:  "check the network and HTTPS_PROXY",
	}
}

func (t *transport) exchange(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(request.Context(), tryTimeout)
	defer cancel()
	response, err := t.next.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	defer func(body io.Closer) { _ = body.Close() }(response.Body)
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxReply))
	if err != nil {
		return nil, err
	}
	response.Body, response.Request = io.NopCloser(bytes.NewReader(body)), request
	return response, nil
}

func requestID(response *http.Response) string {
	return model.Clean(cmp.Or(response.Header.Get("x-ms-request-id"), response.Header.Get("x-ms-correlation-request-id")))
}
