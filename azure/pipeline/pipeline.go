// Package pipeline is the path of every request to Azure. It refuses a write that is not
// allowed, signs the request, waits for the rate limits, sends it once, and turns a
// failure into a model.Fault. It also falls back to an api-version that the cloud serves.
package pipeline

import (
	"log/slog"
	"net/http"
	"net/url"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"

	"github.com/fleettui/fleettui/azure/auth"
	"github.com/fleettui/fleettui/azure/ratelimit"
	"github.com/fleettui/fleettui/model"
)

// Options configure the pipeline of one client.
type Options struct {
	Endpoint *url.URL
	Login    *auth.Login // nil sends no token
	Limiter  *ratelimit.Limiter
	ReadOnly bool
	// ReadOnlyEntry is asked before each write. It names the config's entry that makes the resource read-only, if one does.
	ReadOnlyEntry func(model.ID) string

	Transport  http.RoundTripper
	Log        *slog.Logger
	OnThrottle func(bucket string)
}

// ClientOptions make every SDK client that is given them send through one pipeline.
func ClientOptions(options Options, config cloud.Configuration) *arm.ClientOptions {
	return &arm.ClientOptions{
		// Registering a provider is a write that nobody planned.
		DisableRPRegistration: true,
		ClientOptions: policy.ClientOptions{
			Cloud:     config,
			Telemetry: policy.TelemetryOptions{ApplicationID: "fleettui"},
			// A replayed write can report as failed what the first try started.
			Retry:           policy.RetryOptions{MaxRetries: -1},
			Transport:       newTransport(options),
			PerCallPolicies: []policy.Policy{&sender{Options: options}, &autoscalePolicy{}},
		},
	}
}
