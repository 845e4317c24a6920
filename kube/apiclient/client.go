// Package apiclient sends requests to one API server through client-go's REST client.
//
// A read waits and repeats when the server answers with Retry-After. A write is sent once,
// since only its caller knows whether a repeat is harmless. Every error is a *model.Fault,
// except that of the caller's own context.
package apiclient

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/fleettui/fleettui/kube/wire"
	"github.com/fleettui/fleettui/model"
)

// CoreAPI is the path of the core API group.
const CoreAPI = "/api/v1"

// The API server's own priority and fairness is the real limit. This one only stops a runaway loop.
const (
	requestsPerSecond = 500
	requestBurst      = 1000
)

// Options are the choices for one Client. Only Log is required.
type Options struct {
	Context       string            // the kubeconfig context, which remedies name
	Login         Login             // nil if the context has no login plugin
	Transport     http.RoundTripper // replaces the network
	ReadOnly      bool
	ReadOnlyEntry func() string // names the config's entry that makes the cluster read-only, if one does
	Log           *slog.Logger
}

// Client is one API server, reached as one user.
type Client struct {
	Server *url.URL
	// CloseConnections ends every request under way. Later ones connect again.
	CloseConnections func()

	options Options
	rest    *rest.RESTClient
	proxy   string // the host of the proxy in between, if any
}

// New prepares a client. It sends nothing.
func New(config *rest.Config, options Options) (*Client, error) {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	c := &Client{Server: server, options: options}
	transport, err := c.newTransport(config)
	if err != nil {
		return nil, err
	}
	content := rest.ClientContentConfig{
		// Custom resources have no protobuf form, so the server falls back to JSON for them.
		AcceptContentTypes: runtime.ContentTypeProtobuf + ", " + runtime.ContentTypeJSON,
		ContentType:        runtime.ContentTypeJSON,
		Negotiator:         runtime.NewClientNegotiator(scheme.Codecs.WithoutConversion(), schema.GroupVersion{Version: "v1"}),
	}
	c.rest, err = rest.NewRESTClient(server, "", content, flowcontrol.NewTokenBucketRateLimiter(requestsPerSecond, requestBurst), &http.Client{
		Transport: transport,
		// Following a gateway's redirect would send it the token, or a write a second time.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	})
	return c, err
}

// Request is one call to the API server.
type Request struct {
	Method string
	Path   string
	Query  url.Values
	Body   any // sent as JSON; for PATCH, a merge patch
	// NoRetry has a read return a throttled fault at once, as a write does.
	NoRetry bool
	// JSON asks for a reply in JSON, where protobuf is the default.
	JSON bool
	// Lasts is how long the server keeps the reply open on purpose, as it does for a watch.
	Lasts time.Duration
}

// Open sends a request, and returns the body of a successful reply for the caller to close.
func (c *Client) Open(ctx context.Context, r Request) (io.ReadCloser, error) {
	// Without the name, a request would address the whole collection.
	if path.Clean(r.Path) != r.Path {
		return nil, &model.Fault{Class: model.FaultInvalid, Message: fmt.Sprintf("the path %q has an empty or invalid name", r.Path)}
	}
	r, err := withDryRun(ctx, r)
	if err != nil {
		return nil, err
	}
	request := c.rest.Verb(r.Method).AbsPath(r.Path)
	for name := range r.Query {
		request.Param(name, r.Query.Get(name))
	}
	if r.NoRetry || isWrite(r.Method, r.Path) {
		request.MaxRetries(0)
	}
	if r.JSON {
		request.SetHeader("Accept", runtime.ContentTypeJSON)
	}
	if r.Body != nil {
		encoded, err := json.Marshal(r.Body)
		if err != nil {
			return nil, &model.Fault{Class: model.FaultInvalid, Message: err.Error()}
		}
		request.Body(encoded).SetHeader("Content-Type", runtime.ContentTypeJSON)
	}
	if r.Method == http.MethodPatch {
		request.SetHeader("Content-Type", string(types.MergePatchType))
	}

	call, started := &call{Request: r}, time.Now()
	body, err := request.Stream(context.WithValue(ctx, callKey{}, call))
	if err != nil {
		err = c.classify(ctx, call, err)
	}
	c.options.Log.Debug("kube request", "method", r.Method, "url", request.URL().RequestURI(), "took", time.Since(started), "status", call.status, "error", loggable(call, err))
	return body, err
}

// loggable leaves out a reply's words, and a login plugin's, which may hold a device code.
func loggable(call *call, err error) string {
	if err == nil || call.status != 0 || model.ClassOf(err) == model.FaultLogin {
		return string(model.ClassOf(err))
	}
	return err.Error()
}

// Do sends a request, and decodes the reply into result unless that is nil.
func (c *Client) Do(ctx context.Context, r Request, result any) error {
	body, err := c.Open(ctx, r)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	data, err := io.ReadAll(body)
	if err != nil || result == nil {
		return err
	}
	return c.DecodeFault(ctx, wire.Decode(data, result, nil))
}

// Serves reports whether the cluster has an API, given how a list in it ended.
// Authorization comes before routing, so a refusal alone does not tell.
func (c *Client) Serves(ctx context.Context, api string, listErr error) bool {
	if model.ClassOf(listErr) == model.FaultForbidden {
		listErr = c.Do(ctx, Request{Method: http.MethodGet, Path: api}, nil)
	}
	return model.ClassOf(listErr) != model.FaultNotFound
}

// The reviews of the user's own identity and access are POSTs that store nothing.
const (
	IdentityReviewPath = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
	AccessReviewPath   = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
)

func isWrite(method, path string) bool {
	review := method == http.MethodPost && (strings.HasSuffix(path, IdentityReviewPath) || strings.HasSuffix(path, AccessReviewPath))
	return method != http.MethodGet && !review
}
