package apiclient

import (
	"crypto/tls"
	"net"
	"net/http"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"k8s.io/client-go/util/connrotation"

	"github.com/fleettui/fleettui/model"
)

const dialTimeout = 10 * time.Second

// Login supplies the credential of a login plugin.
type Login interface {
	Wrap(next http.RoundTripper) http.RoundTripper
	Certificate() (*tls.Certificate, error)
}

// newTransport stacks, from the top: credentials, the write guard, time limits and the network.
// The guard is below the credentials since a login can take a minute, and its check must be the last.
func (c *Client) newTransport(config *rest.Config) (http.RoundTripper, error) {
	dialer := connrotation.NewDialer((&net.Dialer{Timeout: dialTimeout, KeepAlive: 30 * time.Second}).DialContext)
	c.CloseConnections = dialer.CloseAll

	config = rest.CopyConfig(config)
	config.ExecProvider = nil // or client-go would run the plugin itself
	config.UserAgent = "fleettui"
	settings, err := config.TransportConfig()
	if err != nil {
		return nil, err
	}
	// As in kubectl, a credential in the kubeconfig itself comes before a plugin's.
	if settings.HasTokenAuth() || settings.HasBasicAuth() || settings.HasCertAuth() {
		c.options.Login = nil
	}
	if login := c.options.Login; login != nil {
		settings.Wrap(login.Wrap)
		settings.TLS.GetCertHolder = &transport.GetCertHolder{GetCert: login.Certificate}
	}

	base := c.options.Transport
	if base == nil {
		network, err := newNetwork(settings, dialer)
		if err != nil {
			return nil, err
		}
		base, c.proxy = network, network.proxyTo(c.Server)
	}
	return transport.HTTPWrappersForConfig(settings, c.guardWrites(c.limitTime(base)))
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func (c *Client) guardWrites(next http.RoundTripper) http.RoundTripper {
	return roundTripFunc(func(request *http.Request) (*http.Response, error) {
		if isWrite(request.Method, request.URL.Path) {
			if err := checkWrite(request, c.options); err != nil {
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
