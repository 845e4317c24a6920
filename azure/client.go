package azure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"github.com/fleettui/fleettui/azure/auth"
	"github.com/fleettui/fleettui/azure/pipeline"
	"github.com/fleettui/fleettui/azure/ratelimit"
	"github.com/fleettui/fleettui/model"
)

// Options configure a Client. The zero value is the public cloud with the default credential.
type Options struct {
	Cloud      string // public, usgovernment or china
	Endpoint   string // in place of the cloud's Resource Manager
	Credential string // default, cli, environment, workload-identity, managed-identity or none
	Tenant     string
	ClientID   string // of a workload or managed identity
	ReadOnly   bool
	// ReadOnlyEntry is asked before each write. It names the config's entry that makes the resource read-only, if one does.
	ReadOnlyEntry func(model.ID) string
	// Ledger, if set, shares the scarcest request budgets with other processes.
	Ledger ratelimit.Ledger

	Transport  http.RoundTripper
	Log        *slog.Logger        // takes one debug record for each request
	OnThrottle func(bucket string) // is called for each 429
}

// Client is Azure Resource Manager for one login. It is safe for concurrent use.
type Client struct {
	endpoint     string
	login        *auth.Login // nil when no credential is sent
	clusterLogin *auth.Login // the same login, for AKS API servers
	options      *arm.ClientOptions
	pipeline     runtime.Pipeline
	machineLists machineLists
	addresses    addressCache
}

// New checks the options and returns a Client. It does no I/O.
func New(options Options) (*Client, error) {
	target, err := auth.CloudNamed(options.Cloud)
	if err != nil {
		return nil, err
	}
	config := target.Config
	manager := config.Services[cloud.ResourceManager]
	endpoint, err := parseEndpoint(cmp.Or(options.Endpoint, manager.Endpoint))
	if err != nil {
		return nil, err
	}
	manager.Endpoint = endpoint.String()
	config.Services = map[cloud.ServiceName]cloud.ServiceConfiguration{cloud.ResourceManager: manager}

	c := &Client{endpoint: manager.Endpoint}
	if options.Credential != "none" {
		if c.login, err = auth.NewLogin(target, options.Credential, options.Tenant, options.ClientID); err != nil {
			return nil, err
		}
		c.clusterLogin = c.login.For(aksServerScope)
	} else if !loopback(endpoint) {
		return nil, fmt.Errorf("azure.credential none is for a simulator on loopback, and %s is not; remove the setting", endpoint.Host)
	}

	limiter := ratelimit.New(target.Name != auth.PublicCloud)
	limiter.Share(options.Ledger)
	c.options = pipeline.ClientOptions(pipeline.Options{
		Endpoint: endpoint, Login: c.login, Limiter: limiter,
		ReadOnly: options.ReadOnly, ReadOnlyEntry: options.ReadOnlyEntry,
		Transport: options.Transport, Log: options.Log, OnThrottle: options.OnThrottle,
	}, config)
	core, err := arm.NewClient("fleettui", "v1.0.0", nil, c.options)
	if err != nil {
		return nil, fmt.Errorf("set up the Azure client: %w", err)
	}
	c.pipeline = core.Pipeline()
	return c, nil
}

func parseEndpoint(text string) (*url.URL, error) {
	endpoint, err := url.Parse(strings.TrimRight(text, "/"))
	switch {
	case err != nil || endpoint.Hostname() == "" || endpoint.Scheme != "https" && endpoint.Scheme != "http":
		return nil, fmt.Errorf("azure.endpoint %q is not a URL; write it as https://HOST", text)
	case endpoint.User != nil || endpoint.Path != "" || endpoint.RawQuery != "" || endpoint.Fragment != "":
		return nil, errors.New("azure.endpoint takes only a scheme, a host and a port; write it as https://HOST")
	case endpoint.Scheme == "http" && !loopback(endpoint):
		return nil, fmt.Errorf("azure.endpoint %s would carry tokens in the clear; use https", endpoint)
	}
	return endpoint, nil
}

func loopback(endpoint *url.URL) bool {
	address, err := netip.ParseAddr(endpoint.Hostname())
	return err == nil && address.IsLoopback() || strings.EqualFold(endpoint.Hostname(), "localhost")
}

// Identity names the signed-in principal, from the claims of its token.
// Only a simulator takes requests without one.
func (c *Client) Identity(ctx context.Context) (string, error) {
	if c.login == nil {
		return "simulated user", nil
	}
	token, err := c.login.Token(ctx)
	if err != nil {
		return "", err
	}
	return auth.Principal(token), nil
}

// LoginKey is the same for one principal at one endpoint, and differs for any other.
func (c *Client) LoginKey(ctx context.Context) (string, error) {
	if c.login == nil {
		return c.endpoint, nil
	}
	token, err := c.login.Token(ctx)
	return c.endpoint + " " + auth.PrincipalID(token), err
}

// sdk makes one of the SDK's clients. They share our pipeline, which signs
// requests itself, so they get no credential.
func sdk[T any](c *Client, newClient func(string, azcore.TokenCredential, *arm.ClientOptions) (*T, error), subscription string) *T {
	client, err := newClient(subscription, nil, c.options)
	if err != nil {
		panic(err) // these constructors fail only on options that New has already used
	}
	return client
}
