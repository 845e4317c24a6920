//go:build e2e

package e2e

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/fleettui/fleettui/internal/testing/controlplane"
	"github.com/fleettui/fleettui/internal/testing/rig"
)

// proxyTo passes requests on to a control plane, with the caller's own token.
func proxyTo(t *testing.T, plane *controlplane.ControlPlane) http.Handler {
	t.Helper()
	config := plane.Config(controlplane.Admin)
	target, err := url.Parse(config.Host)
	rig.Must(t, err)
	tlsConfig, err := rest.TLSConfigFor(config)
	rig.Must(t, err)
	network := &http.Transport{TLSClientConfig: tlsConfig, ForceAttemptHTTP2: true}
	t.Cleanup(network.CloseIdleConnections)
	return &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport: network, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
	}
}

func serveTLS(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server
}

// kubeconfigFor writes a kubeconfig whose contexts share one server, each with its token. It returns the flag that names it.
func kubeconfigFor(t *testing.T, server *httptest.Server, tokens map[string]string) string {
	t.Helper()
	config, path := clientcmdapi.NewConfig(), filepath.Join(t.TempDir(), "kubeconfig")
	config.Clusters["gateway"] = &clientcmdapi.Cluster{Server: server.URL, CertificateAuthorityData: certificateOf(server)}
	for name, token := range tokens {
		config.AuthInfos[name] = &clientcmdapi.AuthInfo{Token: token}
		config.Contexts[name], config.CurrentContext = &clientcmdapi.Context{Cluster: "gateway", AuthInfo: name}, name
	}
	rig.Must(t, clientcmd.WriteToFile(*config, path))
	return "--kubeconfig=" + path
}

func certificateOf(server *httptest.Server) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
}

// behind puts a gateway between the operator and the API server, and returns the flag that leads there.
// The gateway passes a request on unless answer has dealt with it.
func (w world) behind(answer func(http.ResponseWriter, *http.Request) bool) string {
	proxy := proxyTo(w.t, w.ControlPlane)
	server := serveTLS(w.t, func(reply http.ResponseWriter, r *http.Request) {
		if !answer(reply, r) {
			proxy.ServeHTTP(reply, r)
		}
	})
	return kubeconfigFor(w.t, server, map[string]string{controlplane.Context: w.ControlPlane.Config(operator).BearerToken})
}
