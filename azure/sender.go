package azure

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"github.com/fleettui/fleettui/model"
)

// sender is the pipeline policy that paces a request, signs it and classes its failure.
type sender struct {
	guard      guard
	login      *login
	limits     *limiter
	versions   apiVersions
	onThrottle func(bucket string)
}

// refusal is a fault that Azure answered, with the whole of its error.
type refusal struct {
	*model.Fault
	problem problem
}

func (r *refusal) Unwrap() error { return r.Fault }

type queryKey struct{}

// withQuery adds query parameters that the SDK has no option for.
func withQuery(ctx context.Context, query url.Values) context.Context {
	return context.WithValue(ctx, queryKey{}, query)
}

func setQuery(link *url.URL, values url.Values) {
	query := link.Query()
	maps.Copy(query, values)
	link.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20") // as the SDK spells a space
}

// Do repeats a request only when its api-version was refused, which proves that it did nothing.
func (s *sender) Do(request *policy.Request) (*http.Response, error) {
	raw := request.Raw()
	// The transport checks too. This spares a refused request its turn and its token.
	if err := s.guard.check(raw); err != nil {
		return nil, err
	}
	if extra, ok := raw.Context().Value(queryKey{}).(url.Values); ok {
		setQuery(raw.URL, extra)
	}
	for key := versionKeyOf(raw.URL); ; {
		s.versions.apply(key, raw.URL)
		response, err := s.try(request)
		refused, answered := errors.AsType[*refusal](err)
		if !answered || refused.Class != model.FaultInvalid || !s.versions.fallBack(key, raw.URL.Query().Get("api-version"), refused.problem) {
			return response, err
		}
	}
}

func (s *sender) try(request *policy.Request) (*http.Response, error) {
	raw := request.Raw()
	ctx := raw.Context()
	// The login goes first, so that a slow one does not release many paced requests at once.
	var token string
	if s.login != nil {
		var err error
		if token, err = s.login.token(ctx); err != nil {
			return nil, err
		}
		raw.Header.Set("Authorization", "Bearer "+token)
	}
	route := s.limits.route(raw)
	if err := s.limits.wait(ctx, route); err != nil {
		return nil, err
	}

	sent := time.Now()
	response, err := request.Next()
	if err != nil {
		return nil, err
	}
	s.limits.observe(route, response.Header, sent)
	if response.StatusCode < http.StatusMultipleChoices {
		return response, nil
	}
	body, _ := runtime.Payload(response) // the transport has it in memory
	refused := &refusal{problem: parseProblem(body)}
	refused.Fault = refused.problem.fault(response.StatusCode)
	refused.RequestID, refused.RetryAfter = requestID(response), retryAfter(response.Header, refused.Fault)
	switch {
	case refused.Class == model.FaultThrottled:
		bucket := s.limits.hold(route, refused.Fault, response.Header)
		if s.onThrottle != nil {
			s.onThrottle(bucket)
		}
	case refused.Class == model.FaultLogin && s.login != nil:
		s.login.reject(token)
		refused.Remedy = s.login.remedy
	}
	return nil, refused
}

// classed makes a fault of what an SDK call returned. An error that is not one
// already came from a reply that the SDK could not read.
func classed(err error) error {
	if fault := model.FaultOf(err); fault != nil {
		return fault
	}
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return &model.Fault{
		Class:   model.FaultTransient,
		Message: "cannot read Azure's reply: " + brief(err.Error()),
		Remedy:  "try again, and check for a proxy in the way",
	}
}

// maxPages ends a list whose links go round in a circle.
const maxPages = 2000

var errEndlessList = errors.New("a list has no last page")

// eachPage reads a list to its end.
func eachPage[T any](ctx context.Context, pager *runtime.Pager[T], take func(T)) error {
	return pagesUntil(ctx, pager, func(page T) bool {
		take(page)
		return false
	})
}

// pagesUntil reads a list until take has seen enough.
func pagesUntil[T any](ctx context.Context, pager *runtime.Pager[T], take func(T) (enough bool)) error {
	for pages := 0; pager.More(); pages++ {
		if pages == maxPages {
			return classed(errEndlessList)
		}
		page, err := pager.NextPage(ctx)
		if err != nil {
			return classed(err)
		}
		if take(page) {
			break
		}
	}
	return nil
}

// send makes a request that the SDK has no client for, or whose reply its types cut short.
func (c *Client) send(ctx context.Context, method, link string, body any) (status int, reply []byte, err error) {
	request, err := runtime.NewRequest(ctx, method, link)
	if err != nil {
		return 0, nil, invalid("the request has no valid URL", "check the resource ID")
	}
	request.Raw().Header.Set("Accept", "application/json")
	if body != nil {
		if err := runtime.MarshalAsJSON(request, body); err != nil {
			return 0, nil, classed(err)
		}
	}
	response, err := c.pipeline.Do(request)
	if err != nil {
		return 0, nil, classed(err)
	}
	defer func() { _ = response.Body.Close() }()
	reply, err = runtime.Payload(response)
	return response.StatusCode, reply, classed(err)
}

func (c *Client) link(path model.ID, apiVersion string) string {
	return c.endpoint + (&url.URL{Path: string(path)}).EscapedPath() + "?api-version=" + apiVersion
}

func (c *Client) get(ctx context.Context, link string, into any) error {
	_, reply, err := c.send(ctx, http.MethodGet, link, nil)
	if err != nil {
		return err
	}
	return classed(json.Unmarshal(reply, into))
}

// list reads every page of a list that the SDK's clients do not serve.
func list[T any](ctx context.Context, c *Client, link string) ([]T, error) {
	var all []T
	for range maxPages {
		var page struct {
			Value    []T
			NextLink string
		}
		if err := c.get(ctx, link, &page); err != nil {
			return nil, err
		}
		all = append(all, page.Value...)
		if link = page.NextLink; link == "" {
			return all, nil
		}
	}
	return nil, classed(errEndlessList)
}
