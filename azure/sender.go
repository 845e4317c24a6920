package azure

import (
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"github.com/fleettui/fleettui/gate"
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

	if pass, gated := ctx.Value(passKey{}).(gate.Pass); gated && !isRead(raw) {
		if err := pass.Confirm(ctx); err != nil {
			return nil, err
		}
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
		refused.Remedy = s.login.reject(token, response.Header)
	}
	return nil, refused
}
