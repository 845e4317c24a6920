package pipeline

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/fleettui/fleettui/azure/armerror"
	"github.com/fleettui/fleettui/model"
)

const (
	tryTimeout = time.Minute
	maxReply   = 128 << 20
)

// transport sends a request that the guard allows. It follows no redirect, and
// reads each reply whole within the time limit.
type transport struct{ Options }

func newTransport(options Options) *transport {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	if options.Transport == nil {
		options.Transport = &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			ForceAttemptHTTP2:   true,
			MaxIdleConnsPerHost: 32,
			IdleConnTimeout:     90 * time.Second,
			TLSHandshakeTimeout: 10 * time.Second,
			// Without pings, a connection that died in a laptop's sleep swallows requests for minutes.
			HTTP2: &http.HTTP2Config{SendPingTimeout: 15 * time.Second, PingTimeout: 10 * time.Second},
		}
	}
	return &transport{options}
}

func (t *transport) Do(request *http.Request) (*http.Response, error) {
	if err := t.guard(request); err != nil {
		return nil, err
	}
	started := time.Now()
	response, err := t.exchange(request)
	// Only the path is logged: the query of an operation's URL holds a signature.
	log := t.Log.With("method", request.Method, "path", request.URL.Path, "took", time.Since(started))
	switch {
	case err == nil:
		log.Debug("azure", "status", response.StatusCode, "requestId", RequestID(response))
		return response, nil
	case request.Context().Err() != nil:
		return nil, request.Context().Err()
	}
	cause := armerror.Brief(err.Error())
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
	response, err := t.Transport.RoundTrip(request.WithContext(ctx))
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

// RequestID is the ID by which Azure support finds a request.
func RequestID(response *http.Response) string {
	return model.Clean(cmp.Or(response.Header.Get("x-ms-request-id"), response.Header.Get("x-ms-correlation-request-id")))
}
