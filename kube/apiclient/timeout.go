package apiclient

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fleettui/fleettui/model"
)

const (
	// requestTimeout outlasts the API server's own minute, which covers its queues and admission webhooks.
	requestTimeout = 65 * time.Second
	// slowAfter is how long a request waits before a probe asks whether the server is slow or down.
	slowAfter = 2 * time.Second

	// probePath skips the queues of API priority and fairness. Unlike /readyz, it passes while a replica shuts down.
	probePath    = "/livez"
	probeTimeout = 10 * time.Second
	// ProbeInterval is the pause between one probe and the next.
	ProbeInterval = 5 * time.Second
)

// Probe asks whether the API server is there. Even a busy one answers at once.
func (c *Client) Probe(ctx context.Context) error {
	return c.Do(ctx, Request{Method: http.MethodGet, Path: probePath, NoRetry: true}, nil)
}

// call carries a Request down to the transport, and back up the parts of its last reply that client-go's errors omit.
type call struct {
	Request
	status int // 0 if there was no reply
	header http.Header
}

type callKey struct{}

// limitTime gives each attempt its own time limit, so that waits for a login or a Retry-After do not use it up.
func (c *Client) limitTime(next http.RoundTripper) http.RoundTripper {
	return roundTripFunc(func(request *http.Request) (*http.Response, error) {
		call, _ := request.Context().Value(callKey{}).(*call)
		call.status = 0
		ctx, cancel := context.WithCancelCause(request.Context())
		waiting, stopWaiting := context.WithCancel(ctx)
		defer stopWaiting()
		limit, remedy := probeTimeout, unreachableRemedy
		if call.Path != probePath {
			limit, remedy = requestTimeout, "check the API server's load and its admission webhooks"
			defer time.AfterFunc(slowAfter, func() { c.cancelIfDown(waiting, cancel) }).Stop()
		}
		timer := time.AfterFunc(limit, func() {
			message := fmt.Sprintf("the API server %s did not answer in %s", c.Server.Host, model.Short(limit))
			cancel(&model.Fault{Class: model.FaultUnreachable, Message: message, Remedy: remedy})
		})
		release := func() {
			timer.Stop()
			cancel(nil)
		}

		response, err := next.RoundTrip(request.WithContext(ctx))
		if err != nil {
			defer release()
			return nil, c.connectionFault(ctx, err)
		}
		call.status, call.header = response.StatusCode, response.Header
		timer.Reset(limit + call.Lasts)
		response.Body = &replyBody{response.Body, release, func(err error) error { return c.connectionFault(ctx, err) }}
		return response, nil
	})
}

// cancelIfDown probes until ctx ends, so that a request to a dead server does not wait out its whole limit.
func (c *Client) cancelIfDown(ctx context.Context, cancel context.CancelCauseFunc) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := c.Probe(ctx); model.ClassOf(err) == model.FaultUnreachable && ctx.Err() == nil {
			cancel(err)
		}
	}, ProbeInterval)
}

// replyBody classes its read errors, so that a lost connection can be told from a malformed reply.
type replyBody struct {
	body     io.ReadCloser
	release  func()
	classify func(error) error
}

func (b *replyBody) Read(buffer []byte) (int, error) {
	n, err := b.body.Read(buffer)
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.classify(err)
	}
	return n, err
}

func (b *replyBody) Close() error {
	defer b.release()
	return b.body.Close()
}
