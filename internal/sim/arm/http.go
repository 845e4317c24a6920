package arm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	maxBodyBytes   = 4 << 20
	maxHeaderBytes = 12 << 10
)

// Request is one entry of the request log.
type Request struct {
	Time   time.Time `json:"time"`
	Method string    `json:"method"`
	Path   string    `json:"path"`
	// Status is zero if the connection was dropped.
	Status int `json:"status"`
	// Query is the KQL, if any.
	Query string `json:"query"`

	ID         string        `json:"-"` // Its x-ms-request-id.
	Action     string        `json:"-"` // The role action that it needs.
	Linked     []string      `json:"-"` // The role actions that it needs on the resources that its body names.
	Code       string        `json:"-"` // The error code, if it failed.
	RetryAfter time.Duration `json:"-"` // The wait asked for, if it failed.
}

// Write reports whether the request could change anything.
func (r Request) Write() bool {
	return r.Method != http.MethodGet && !strings.EqualFold(r.Path, graphPath) && !strings.HasSuffix(strings.ToLower(r.Path), "/listclusterusercredential")
}

// call is a request being answered.
type call struct {
	*http.Request
	address
	id     string // The path, without a trailing slash.
	params url.Values
	body   []byte
	kql    string
	route  *route
	out    http.Header

	requestID string
	started   *operation // The operation that it began, if any.
}

// reply is a successful answer. Its body must not share memory with the cloud's state.
type reply struct {
	status int
	body   any
}

func ok(body any) (reply, *failure) { return reply{http.StatusOK, body}, nil }

// ServeHTTP answers as Azure Resource Manager would.
func (c *Cloud) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	entry := Request{Time: time.Now().UTC(), Method: request.Method, Path: request.URL.Path, ID: locked(c, c.guid)}
	r, f := newCall(request)
	r.requestID = entry.ID
	entry.Query, entry.Action = r.kql, r.action()
	for _, l := range r.links() {
		entry.Linked = append(entry.Linked, l.action)
	}
	var answer reply
	if f == nil {
		answer, f = c.answer(r)
	}
	entry.Status = answer.status
	if f != nil {
		answer = r.explain(f)
		entry.Status, entry.Code, entry.RetryAfter = f.status, f.Code, wholeSeconds(f.retryAfter)
	}
	if c.record != nil {
		c.record(entry)
	}
	if answer.status == 0 {
		panic(http.ErrAbortHandler)
	}

	maps.Copy(w.Header(), r.out)
	w.Header().Set("x-ms-request-id", entry.ID)
	w.Header().Set("x-ms-correlation-request-id", entry.ID)
	var body []byte
	if page, isHTML := answer.body.(string); isHTML {
		w.Header().Set("Content-Type", "text/html")
		body = []byte(page)
	} else if answer.body != nil {
		w.Header().Set("Content-Type", "application/json; charset=utf-8")
		body = must(json.Marshal(answer.body))
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(answer.status)
	_, _ = w.Write(body)
}

func newCall(request *http.Request) (*call, *failure) {
	id := "/" + strings.Trim(request.URL.Path, "/")
	r := &call{Request: request, address: parseAddress(id), id: id, params: request.URL.Query(), out: http.Header{}}
	r.route = matchRoute(request.Method, r.key)
	if request.Body != nil {
		var err error
		if r.body, err = io.ReadAll(io.LimitReader(request.Body, maxBodyBytes+1)); err != nil {
			return r, badRequest("InvalidRequestContent", "The request content could not be read: %v.", err).atGateway()
		}
	}
	if len(r.body) > maxBodyBytes {
		return r, fail(http.StatusRequestEntityTooLarge, "RequestEntityTooLarge", "The request content is over 4 MB.").atGateway()
	}
	headerBytes := 0
	for name, values := range request.Header {
		if name != "Authorization" {
			headerBytes += len(name) + len(strings.Join(values, ","))
		}
	}
	if headerBytes > maxHeaderBytes {
		return r, fail(http.StatusRequestHeaderFieldsTooLarge, "", "The size of the request headers is too long.")
	}
	if strings.EqualFold(id, graphPath) {
		var query graphRequest
		_ = json.Unmarshal(r.body, &query) // The handler reports a malformed body.
		r.kql = query.Query
	}
	return r, nil
}

// answer runs a request through the injected faults and then the service.
func (c *Cloud) answer(r *call) (reply, *failure) {
	injected := locked(c, func() *fault { return c.strike(r) })
	if injected == nil {
		return c.dispatch(r)
	}
	if !sleep(r.Context(), injected.Delay) {
		return reply{}, &failure{}
	}
	switch {
	case injected.LoseReply:
		_, _ = c.dispatch(r)
		clear(r.out)
	case injected.Status == 0:
		return c.dispatch(r)
	case r.Method == http.MethodPut && r.is(typeVM) && injected.Status != http.StatusTooManyRequests:
		c.update(func() { c.reserveNICs(r) })
	}
	return reply{}, injected.failure()
}

func (c *Cloud) dispatch(r *call) (answer reply, f *failure) {
	if r.id == pricesPath {
		return c.listPrices(r)
	}
	c.update(func() {
		c.caller = r.UserAgent()
		if f = c.admit(r); f == nil && !r.route.unlocked {
			answer, f = c.handleAndLog(r)
		}
	})
	if f == nil && r.route.unlocked {
		return c.handle(r)
	}
	return answer, f
}

// admit makes the checks that come before a provider sees the request.
func (c *Cloud) admit(r *call) *failure {
	if r.route == nil {
		r.route = c.documentRoute(r)
	}
	if r.route == nil {
		return badRequest("NoRegisteredProviderFound", "The simulator does not serve %s %s.", r.Method, r.id).atGateway()
	}
	if f := cmp.Or(c.checkVersion(r), c.checkScope(r)); f != nil {
		return f.atGateway()
	}
	if f := c.throttle(r); f != nil {
		return f
	}
	if f := c.authorize(r); f != nil {
		return f.atGateway()
	}
	return nil
}

func (c *Cloud) checkVersion(r *call) *failure {
	newest := c.scn.Azure.NewestAPI
	served := slices.DeleteFunc(slices.Clone(r.route.versions), func(version string) bool {
		return newest != "" && strings.TrimSuffix(version, "-preview") > newest
	})
	switch version := r.params.Get("api-version"); {
	case version == "":
		return badRequest("MissingApiVersionParameter", "The api-version query parameter (?api-version=) is required for all requests.")
	case r.route.versions == nil || slices.Contains(served, version):
		return nil
	case strings.Contains(r.key, "/providers/"):
		return badRequest("NoRegisteredProviderFound", "No registered resource provider found for API version '%s' for type '%s'. The supported api-versions are '%s'.",
			version, r.resourceType, strings.Join(served, ", "))
	default:
		return badRequest("InvalidApiVersionParameter", "The api-version '%s' is invalid. The supported versions are '%s'.", version, strings.Join(served, ","))
	}
}

// explain puts a failure in the format of whoever raised it.
func (r *call) explain(f *failure) reply {
	if f.retryAfter > 0 {
		r.setRetryAfter(f.retryAfter)
	}
	switch {
	case f.status == http.StatusRequestHeaderFieldsTooLarge:
		return reply{f.status, "<html><body><h2>Request Too Long</h2><p>" + f.Message + "</p></body></html>"}
	case f.gateway:
		r.out.Set("x-ms-failure-cause", "gateway")
	case strings.HasPrefix(r.kind, "microsoft.containerservice/"):
		return reply{f.status, f}
	}
	return reply{f.status, map[string]*failure{"error": f}}
}

func wholeSeconds(d time.Duration) time.Duration {
	return time.Duration(math.Ceil(d.Seconds())) * time.Second
}

func (r *call) setRetryAfter(wait time.Duration) {
	r.out.Set("Retry-After", fmt.Sprint(int(wholeSeconds(wait).Seconds())))
}

func (r *call) decode(into any) *failure {
	if !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
		return fail(http.StatusUnsupportedMediaType, "UnsupportedMediaType", "The content media type must be application/json.").atGateway()
	}
	if err := json.Unmarshal(r.body, into); err != nil {
		return badRequest("InvalidRequestContent", "The request content was invalid and could not be deserialized: %v.", err).atGateway()
	}
	return nil
}

// link makes an absolute URL on the host that the request came to.
func (r *call) link(path string, params url.Values) string {
	link := url.URL{Scheme: cmp.Or(r.URL.Scheme, "http"), Host: cmp.Or(r.Host, r.URL.Host), Path: path, RawQuery: params.Encode()}
	return link.String()
}

func (r *call) expands(what string) bool {
	return slices.Contains(strings.Split(strings.ToLower(r.params.Get("$expand")), ","), strings.ToLower(what))
}

func (r *call) detail() detail {
	if r.expands("instanceView") || strings.EqualFold(r.params.Get("statusOnly"), "true") {
		return withInstanceView
	}
	return plain
}

// serve answers with a resource.
func (r *call) serve(status int, found resource) (reply, *failure) {
	if etag := found.head().ETag; etag != "" {
		r.out.Set("ETag", etag)
	}
	return reply{status, render(found, r.detail())}, nil
}
