package kube_test

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/util/cert"

	"github.com/fleettui/fleettui/kube"
	"github.com/fleettui/fleettui/model"
)

// These tests go over real sockets on loopback, with what people have in their kubeconfigs.

func serveTLS(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2, server.TLS = true, &tls.Config{ClientAuth: tls.RequestClientCert}
	server.StartTLS()
	t.Cleanup(server.Close)
	return server
}

// connectTo writes a kubeconfig in dir that trusts the server, with further keys for its cluster and user.
func connectTo(t *testing.T, dir string, server *httptest.Server, path, clusterKeys, userKeys string) *kube.Cluster {
	t.Helper()
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	config := writeFile(t, dir, "config", fmt.Sprintf(`
contexts: [{name: lab, context: {cluster: lab, user: lab}}]
clusters: [{name: lab, cluster: {server: %q, certificate-authority-data: %s, %s}}]
users: [{name: lab, user: {%s}}]
`, server.URL+path, base64.StdEncoding.EncodeToString(authority), clusterKeys, userKeys))
	cluster := must(must(kube.LoadConfig(config)).Connect("lab", kube.Options{}))
	t.Cleanup(cluster.Close)
	return cluster
}

func expectFault(t *testing.T, err error, class model.FaultClass, phrases ...string) {
	t.Helper()
	if model.ClassOf(err) != class {
		t.Fatalf("got %v (%q), want a %s fault", err, model.ClassOf(err), class)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("%q lacks %q", err, phrase)
		}
	}
	if strings.Contains(err.Error(), "hunter2") {
		t.Errorf("%q quotes a secret", err)
	}
}

func TestRequestsCarryThePathTokenFileAndImpersonation(t *testing.T) {
	requests := make(chan string, 1)
	server := serveTLS(t, func(_ http.ResponseWriter, r *http.Request) {
		requests <- fmt.Sprintln(r.TLS.ServerName, r.URL.Path, r.Header.Get("Authorization"), r.Header.Get("Impersonate-User"))
	})
	dir := t.TempDir()
	writeFile(t, dir, "token", "from-file\n")
	cluster := connectTo(t, dir, server, "/k8s/clusters/c1/", "tls-server-name: example.com", "tokenFile: token, as: on-call")
	if err := cluster.Ping(t.Context()); err != nil {
		t.Fatal(err)
	}
	equal(t, "request", <-requests, "example.com /k8s/clusters/c1/api/v1/nodes Bearer from-file on-call\n")
}

func TestARenewedCertificateFileIsTakenUp(t *testing.T) {
	server := serveTLS(t, func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.TLS.PeerCertificates[0].Subject.CommonName, "renewed") {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	dir := t.TempDir()
	issue := func(name string) {
		certPEM, keyPEM, err := cert.GenerateSelfSignedCertKey(name, nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		writeFile(t, dir, "user.crt", string(certPEM))
		writeFile(t, dir, "user.key", string(keyPEM))
	}
	issue("expired")
	cluster := connectTo(t, dir, server, "", "", "client-certificate: user.crt, client-key: user.key")
	expectFault(t, cluster.Ping(t.Context()), model.FaultLogin)

	issue("renewed")
	l := &lab{T: t, sink: newSink()}
	l.eventually("the new certificate is used", func() bool { return cluster.Ping(t.Context()) == nil })
}

func TestARefusedTokenIsNotBlamedOnALogin(t *testing.T) {
	server := serveTLS(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })
	cluster := connectTo(t, t.TempDir(), server, "", "", "token: hunter2")
	expectFault(t, cluster.Ping(t.Context()), model.FaultLogin, "az aks get-credentials", "start fleettui again")
}

// tunnel is a proxy that leads to one server, once it is open.
func tunnel(t *testing.T, server *httptest.Server, open *atomic.Bool) *httptest.Server {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !open.Load() {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		far := must(net.Dial("tcp", server.Listener.Addr().String()))
		near, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			panic(err)
		}
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(near, far) }()
		_, _ = io.Copy(far, near)
		_, _ = far.Close(), near.Close()
	}))
	t.Cleanup(proxy.Close)
	return proxy
}

func TestAProxyIsUsedAndNamedWhenItRefuses(t *testing.T) {
	server := serveTLS(t, func(http.ResponseWriter, *http.Request) {})
	var open atomic.Bool
	proxy := tunnel(t, server, &open).Listener.Addr().String()
	cluster := connectTo(t, t.TempDir(), server, "", fmt.Sprintf(`proxy-url: "http://me:hunter2@%s"`, proxy), "")
	expectFault(t, cluster.Ping(t.Context()), model.FaultUnreachable, "through the proxy "+proxy, "NO_PROXY")
	open.Store(true)
	if err := cluster.Ping(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestAGatewaysAnswerIsNotTheAPIServers(t *testing.T) {
	for name, answer := range map[string]http.HandlerFunc{
		"a page": http.NotFound,
		"JSON": func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"message": "no Route matched"}`, http.StatusNotFound)
		},
		"a redirect": func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/sign-in", http.StatusFound) },
	} {
		t.Run(name, func(t *testing.T) {
			cluster := connectTo(t, t.TempDir(), serveTLS(t, answer), "", "", "")
			expectFault(t, errorOf(cluster.ReadNode(t.Context(), "a")), model.FaultUnreachable, "gateway")
			expectFault(t, cluster.DeleteNode(t.Context(), "a", "uid"), model.FaultUnreachable)
			expectFault(t, cluster.Evict(t.Context(), &model.Pod{Namespace: "default", Name: "web"}, -1), model.FaultUnreachable)
		})
	}
}
