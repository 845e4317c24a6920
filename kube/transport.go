package kube

import (
	"net"
	"net/http"
	"strings"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"k8s.io/client-go/util/connrotation"

	"github.com/fleettui/fleettui/model"
)

const dialTimeout = 10 * time.Second

func (c *Cluster) buildTransport(config *rest.Config, plugin *loginPlugin, options Options) error {
	dialer := connrotation.NewDialer((&net.Dialer{Timeout: dialTimeout, KeepAlive: 30 * time.Second}).DialContext)
	c.hangUp = dialer.CloseAll

	config.ExecProvider = nil // or client-go would run the plugin itself
	config.UserAgent = "fleettui"
	settings, err := config.TransportConfig()
	if err != nil {
		return err
	}
	// As in kubectl, a credential in the kubeconfig itself comes before a plugin's.
	c.hasPlugin = plugin != nil && !settings.HasTokenAuth() && !settings.HasBasicAuth() && !settings.HasCertAuth()
	if c.hasPlugin {
		login := &login{cluster: c, plugin: plugin}
		settings.Wrap(login.wrap)
		settings.TLS.GetCertHolder = &transport.GetCertHolder{GetCert: login.certificate}
	}

	base := options.Transport
	if base == nil {
		network, err := newNetwork(settings, dialer)
		if err != nil {
			return err
		}
		base, c.proxy = network, network.proxyTo(c.server)
	}
	if c.transport, err = transport.HTTPWrappersForConfig(settings, base); err != nil {
		return err
	}
	c.transport = guardWrites(c.transport, options)
	return nil
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// guardWrites passes every read. A review of the user's own identity or access is a POST that stores nothing.
func guardWrites(next http.RoundTripper, options Options) http.RoundTripper {
	return roundTripFunc(func(request *http.Request) (*http.Response, error) {
		path := request.URL.Path
		review := request.Method == http.MethodPost && (strings.HasSuffix(path, identityReviewPath) || strings.HasSuffix(path, accessReviewPath))
		if request.Method != http.MethodGet && !review {
			if err := checkWrite(request, options); err != nil {
				return nil, err
			}
		}
		return next.RoundTrip(request)
	})
}

func checkWrite(request *http.Request, options Options) error {
	if options.ReadOnly {
		return &model.Fault{
			Class:   model.FaultReadOnly,
			Message: "read-only mode refused " + request.Method + " " + request.URL.Path,
			Remedy:  "run without --readonly, and check readonly in the config",
		}
	}
	if options.ReadOnlyEntry != nil {
		if entry := options.ReadOnlyEntry(); entry != "" {
			return model.ReadOnlyFault(entry)
		}
	}
	return model.CheckWrite(request.Context())
}
