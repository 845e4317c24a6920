package apiclient

import (
	"bytes"
	"crypto/tls"
	"net/http"
	"net/url"
	"sync"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/transport"
	"k8s.io/client-go/util/connrotation"
)

// network holds the connections to an API server. A connection keeps the client certificate
// that it was opened with, so when a plugin or a renewed file gives another, new requests
// get new connections. Those under way finish on the old ones.
type network struct {
	settings  *transport.Config
	tlsConfig *tls.Config // nil for the defaults
	dialer    *connrotation.Dialer

	mu          sync.Mutex
	connections *http.Transport
	certificate []byte
}

func newNetwork(settings *transport.Config, dialer *connrotation.Dialer) (*network, error) {
	tlsConfig, err := transport.TLSConfigFor(settings)
	if err != nil {
		return nil, err
	}
	n := &network{settings: settings, tlsConfig: tlsConfig, dialer: dialer}
	n.connections = n.newConnections()
	n.certificate, err = n.clientCertificate()
	return n, err
}

func (n *network) newConnections() *http.Transport {
	return utilnet.SetTransportDefaults(&http.Transport{
		Proxy:               n.settings.Proxy,
		DialContext:         n.dialer.DialContext,
		TLSClientConfig:     n.tlsConfig.Clone(),
		TLSHandshakeTimeout: dialTimeout,
		MaxIdleConnsPerHost: 25,
		DisableCompression:  n.settings.DisableCompression,
	})
}

// clientCertificate is the one that a handshake would present now, or nil.
func (n *network) clientCertificate() ([]byte, error) {
	if n.tlsConfig == nil || n.tlsConfig.GetClientCertificate == nil {
		return nil, nil
	}
	chain, err := n.tlsConfig.GetClientCertificate(&tls.CertificateRequestInfo{})
	if err != nil || len(chain.Certificate) == 0 {
		return nil, err
	}
	return chain.Certificate[0], nil
}

func (n *network) current() *http.Transport {
	n.mu.Lock()
	defer n.mu.Unlock()
	// An error may be a renewal that is half written, and the open connections still work.
	if certificate, err := n.clientCertificate(); err == nil && !bytes.Equal(certificate, n.certificate) {
		n.connections.CloseIdleConnections()
		n.connections, n.certificate = n.newConnections(), certificate
	}
	return n.connections
}

func (n *network) RoundTrip(request *http.Request) (*http.Response, error) {
	return n.current().RoundTrip(request)
}

// proxyTo is the host of the proxy that the kubeconfig or the environment names for a server, or "".
func (n *network) proxyTo(server *url.URL) string {
	proxy, err := n.current().Proxy(&http.Request{URL: server})
	if err != nil || proxy == nil {
		return ""
	}
	return proxy.Host
}
