package pipeline

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"github.com/fleettui/fleettui/azure/armerror"
	"github.com/fleettui/fleettui/azure/ratelimit"
	"github.com/fleettui/fleettui/model"
)

// sender is the pipeline policy that signs a request, paces it and classifies its failure.
type sender struct {
	Options
	versions apiVersions
}

// Do repeats a request only when its api-version was refused, which proves that it did nothing,
// or when it is a read whose context has the patience for a throttle.
func (s *sender) Do(request *policy.Request) (*http.Response, error) {
	raw := request.Raw()
	// The transport checks too. Checking here saves a refused request the login and the wait for the rate limits.
	if err := s.guard(raw); err != nil {
		return nil, err
	}
	if err := checkScope(raw); err != nil {
		return nil, err
	}
	if id := model.ClientRequestID(raw.Context()); id != "" {
		raw.Header.Set("x-ms-client-request-id", id)
	}
	if extra, ok := raw.Context().Value(queryKey{}).(url.Values); ok {
		setQuery(raw.URL, extra)
	}
	for key := versionKeyOf(raw.URL); ; {
		s.versions.apply(key, raw.URL)
		response, err := s.try(request)
		if raw.Method == http.MethodGet && model.WaitOutThrottle(raw.Context(), err) {
			continue
		}
		refused, answered := errors.AsType[*armerror.Refusal](err)
		if !answered || refused.Class != model.FaultInvalid || !s.versions.fallBack(key, raw.URL.Query().Get("api-version"), refused.Body) {
			return response, err
		}
	}
}

func (s *sender) try(request *policy.Request) (*http.Response, error) {
	raw := request.Raw()
	ctx := raw.Context()
	// The login goes first, so that a slow one does not release many paced requests at once.
	var token string
	if s.Login != nil {
		var err error
		if token, err = s.Login.Token(ctx); err != nil {
			return nil, err
		}
		raw.Header.Set("Authorization", "Bearer "+token)
	}
	route := s.Limiter.Route(raw)
	if err := s.Limiter.Wait(ctx, route); err != nil {
		return nil, err
	}

	sent := time.Now()
	response, err := request.Next()
	if err != nil {
		return nil, err
	}
	s.Limiter.Observe(route, response.Header, sent)
	if response.StatusCode < http.StatusMultipleChoices {
		return response, nil
	}
	body, _ := runtime.Payload(response) // the transport has it in memory
	refused := &armerror.Refusal{Body: armerror.Parse(body)}
	refused.Fault = refused.Body.Fault(response.StatusCode)
	refused.RequestID, refused.RetryAfter = RequestID(response), ratelimit.RetryAfter(response.Header, refused.Fault)
	switch {
	case refused.Class == model.FaultThrottled:
		bucket := s.Limiter.Throttle(route, refused.Fault, response.Header)
		if s.OnThrottle != nil {
			s.OnThrottle(bucket)
		}
	case refused.Class == model.FaultLogin && s.Login != nil:
		refused.Remedy = s.Login.Reject(token, response.Header)
	}
	return nil, refused
}

type queryKey struct{}

// WithQuery adds query parameters that the SDK has no option for.
func WithQuery(ctx context.Context, query url.Values) context.Context {
	return context.WithValue(ctx, queryKey{}, query)
}

func setQuery(link *url.URL, values url.Values) {
	query := link.Query()
	maps.Copy(query, values)
	link.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20") // as the SDK spells a space
}
