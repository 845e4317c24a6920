package kube

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleettui/fleettui/model"
)

const (
	callTimeout = 20 * time.Second
	// Custom resources have no protobuf form, so the server falls back to JSON for them.
	acceptedTypes = runtime.ContentTypeProtobuf + ", " + runtime.ContentTypeJSON
	// conflictTries bounds the read, change and write loops.
	conflictTries = 10
)

// request is one call to the API server.
type request struct {
	method string
	path   string
	query  url.Values
	body   any // sent as JSON; for PATCH, a merge patch
}

// named is the path of one object of a collection.
func named(collection, name string) string { return collection + "/" + url.PathEscape(name) }

// namespaced is the path of a collection in a namespace.
func namespaced(api, namespace, resource string) string {
	return named(api+"/namespaces", namespace) + "/" + resource
}

// open sends a request once. The caller closes the body of the reply, whose status is a success.
func (c *Cluster) open(ctx context.Context, r request) (io.ReadCloser, error) {
	var body io.Reader
	if r.body != nil {
		encoded, err := json.Marshal(r.body)
		if err != nil {
			return nil, &model.Fault{Class: model.FaultInvalid, Message: err.Error()}
		}
		body = bytes.NewReader(encoded)
	}
	target := strings.TrimSuffix(c.server.String(), "/") + r.path
	if len(r.query) > 0 {
		target += "?" + r.query.Encode()
	}
	outgoing, err := http.NewRequestWithContext(ctx, r.method, target, body)
	if err != nil {
		return nil, &model.Fault{Class: model.FaultInvalid, Message: err.Error()}
	}
	outgoing.Header.Set("Accept", acceptedTypes)
	if r.method == http.MethodPatch {
		outgoing.Header.Set("Content-Type", string(types.MergePatchType))
	} else if body != nil {
		outgoing.Header.Set("Content-Type", runtime.ContentTypeJSON)
	}
	if err := c.limiter.Wait(ctx); err != nil {
		return nil, c.connectionFault(ctx, err)
	}

	started := time.Now()
	response, err := c.transport.RoundTrip(outgoing)
	if err != nil {
		c.log.Debug("kube request", "method", r.method, "url", outgoing.URL.RequestURI(), "took", time.Since(started), "class", model.ClassOf(err), "error", loggable(err))
		return nil, c.connectionFault(ctx, err)
	}
	c.log.Debug("kube request", "method", r.method, "url", outgoing.URL.RequestURI(), "took", time.Since(started), "status", response.StatusCode)
	if response.StatusCode/100 != 2 {
		defer func() { _ = response.Body.Close() }()
		return nil, c.replyFault(r.path, response)
	}
	return response.Body, nil
}

// loggable leaves out a login plugin's words, which may hold a device code.
func loggable(err error) string {
	if model.ClassOf(err) == model.FaultLogin {
		return "login needed"
	}
	return err.Error()
}

// call sends a request once, with a time limit, and decodes the reply into result unless that is nil.
func (c *Cluster) call(ctx context.Context, r request, result any) error {
	ctx, cancel := c.within(ctx, callTimeout)
	defer cancel()
	body, err := c.open(ctx, r)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	data, err := io.ReadAll(body)
	if err != nil {
		return c.connectionFault(ctx, err)
	}
	if result == nil {
		return nil
	}
	return c.unreadable(decode(data, result, nil))
}

// within limits the time of a call, so that running out is a fault and not the caller's own deadline.
func (c *Cluster) within(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit, c.noAnswer(limit))
}

func (c *Cluster) noAnswer(limit time.Duration) *model.Fault {
	return &model.Fault{
		Class:   model.FaultUnreachable,
		Message: fmt.Sprintf("the API server %s did not answer in %s", c.server.Host, model.Short(limit)),
		Remedy:  unreachableRemedy,
	}
}

func get[T any](ctx context.Context, c *Cluster, path string) (*T, error) {
	object := new(T)
	if err := c.call(ctx, request{method: http.MethodGet, path: path}, object); err != nil {
		return nil, err
	}
	return object, nil
}

func deleteOptions(uid string) *metav1.DeleteOptions {
	options := &metav1.DeleteOptions{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "DeleteOptions"}}
	if uid != "" {
		options.Preconditions = metav1.NewUIDPreconditions(uid)
	}
	return options
}

// remove deletes the object of that UID, or of any when uid is empty. Gone or replaced is no error.
func (c *Cluster) remove(ctx context.Context, path, uid string) error {
	err := c.call(ctx, request{method: http.MethodDelete, path: path, body: deleteOptions(uid)}, nil)
	if err = replacedIsGone(err); isNotFound(err) {
		return nil
	}
	return err
}

// replacedIsGone turns a failed UID precondition into not found: the object that was meant no longer exists.
func replacedIsGone(err error) error {
	fault := model.FaultOf(err)
	if fault == nil || fault.Class != model.FaultConflict || !strings.Contains(fault.Message, "UID in") {
		return err
	}
	gone := *fault
	gone.Class, gone.Remedy = model.FaultNotFound, ""
	return &gone
}

func isNotFound(err error) bool { return model.ClassOf(err) == model.FaultNotFound }

// untilSettled repeats a read, change and write while it loses races.
func untilSettled(attempt func() error) error {
	var err error
	for range conflictTries {
		if err = attempt(); model.ClassOf(err) != model.FaultConflict {
			break
		}
	}
	return err
}

// served reports whether the cluster has an API, given how a list in it ended.
// Authorization comes before routing, so a refusal alone does not tell.
func (c *Cluster) served(ctx context.Context, api string, listErr error) bool {
	if model.ClassOf(listErr) == model.FaultForbidden {
		listErr = c.call(ctx, request{method: http.MethodGet, path: api}, nil)
	}
	return !isNotFound(listErr)
}
