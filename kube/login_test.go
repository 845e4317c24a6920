//go:build unix

package kube

import (
	"crypto/tls"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/util/cert"

	"github.com/fleettui/fleettui/model"
)

// pluginConfig has two contexts whose login plugin is the same shell script.
func pluginConfig(t *testing.T, server, command, script string) *Config {
	t.Helper()
	config, err := ParseConfig(fmt.Appendf(nil, `
contexts: [{name: lab, context: {cluster: lab, user: lab}}, {name: twin, context: {cluster: lab, user: lab}}]
clusters: [{name: lab, cluster: {server: %q, insecure-skip-tls-verify: true}}]
users:
- name: lab
  user:
    exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: %q, args: [-c, %q], env: [{name: DIR, value: %q}], provideClusterInfo: true}
`, server, command, script, t.TempDir()))
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func connect(t *testing.T, config *Config, context string, transport http.RoundTripper) (*Cluster, *loginPlugin) {
	t.Helper()
	cluster, err := config.Connect(context, Options{Transport: transport})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return cluster, slices.Collect(maps.Values(config.plugins.byKey))[0]
}

// accepting is a server that takes one token.
func accepting(token string) http.RoundTripper {
	return roundTripFunc(func(request *http.Request) (*http.Response, error) {
		status := http.StatusUnauthorized
		if request.Header.Get("Authorization") == "Bearer "+token {
			status = http.StatusOK
		}
		return &http.Response{StatusCode: status, Body: io.NopCloser(strings.NewReader(""))}, nil
	})
}

func pluginCluster(t *testing.T, command, script string) (*Cluster, *loginPlugin) {
	t.Helper()
	return connect(t, pluginConfig(t, "https://127.0.0.1:1", command, script), "lab", accepting("good"))
}

// endedAt moves the end of the last run, so that no test depends on how long it takes.
func (p *loginPlugin) endedAt(when time.Time) {
	<-p.last.done
	p.mu.Lock()
	defer p.mu.Unlock()
	p.last.ended = when
}

var longAgo = time.Unix(0, 0)

const printToken = `printf '{"status": {"token": "%s"}}' `

func TestPluginRunsOnceAndAgainAfterARefusal(t *testing.T) {
	cluster, plugin := pluginCluster(t, "sh", `echo "$KUBERNETES_EXEC_INFO" >> $DIR/runs; if [ $(wc -l < $DIR/runs) = 1 ]; then `+printToken+`stale; else `+printToken+`good; fi`)
	for range 2 {
		if err := cluster.Ping(t.Context()); model.ClassOf(err) != model.FaultLogin {
			t.Fatalf("a stale token gave %v", err)
		}
		plugin.endedAt(time.Now().Add(time.Hour))
	}
	for range 3 {
		plugin.endedAt(longAgo)
		if err := cluster.Ping(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	runs, _ := os.ReadFile(filepath.Join(plugin.config.Env[0].Value, "runs"))
	if strings.Count(string(runs), `"server":"https://127.0.0.1:1"`) != 2 || !strings.Contains(string(runs), `"interactive":false`) {
		t.Errorf("the plugin was given %s", runs)
	}
}

func TestPluginMayPrintYAML(t *testing.T) {
	cluster, _ := pluginCluster(t, "sh", `printf 'kind: ExecCredential\nstatus:\n  token: good\n'`)
	if err := cluster.Ping(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestAnExpiredTokenIsNotSent(t *testing.T) {
	cluster, plugin := pluginCluster(t, "sh", `if mkdir $DIR/ran; then echo '{"status": {"token": "old", "expirationTimestamp": "2001-01-01T00:00:00Z"}}'; else `+printToken+`good; fi`)
	if err := plugin.await(t.Context(), plugin.runAfter(nil)); err != nil {
		t.Fatal(err)
	}
	plugin.endedAt(longAgo)
	if err := cluster.Ping(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestHungPluginIsEndedAndTriedAgain(t *testing.T) {
	cluster, plugin := pluginCluster(t, "sh", `if [ -e $DIR/signed-in ]; then `+printToken+`good; else sleep 600; fi`)
	plugin.limit = 50 * time.Millisecond
	if err := cluster.Ping(t.Context()); model.ClassOf(err) != model.FaultLogin || !strings.Contains(err.Error(), "is waiting") {
		t.Fatalf("got %v", err)
	}
	if err := os.WriteFile(filepath.Join(plugin.config.Env[0].Value, "signed-in"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	plugin.limit = time.Minute
	plugin.endedAt(longAgo)
	if err := cluster.Ping(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func TestPluginFailuresSayWhyAndQuoteNoOutput(t *testing.T) {
	for _, tc := range []struct{ command, script, want string }{
		{"no-such-plugin", "", "az aks install-cli"},
		{"sh", `printf '\033[31mrun az login\n' >&2; exit 1`, ": run az login"},
		{"sh", "echo hunter2", "printed no ExecCredential"},
		{"sh", "read answer || read answer < /dev/tty", "/dev/tty"},
	} {
		cluster, _ := pluginCluster(t, tc.command, tc.script)
		err := cluster.Ping(t.Context())
		if model.ClassOf(err) != model.FaultLogin || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", tc.script, err, tc.want)
		}
	}
}

func TestContextsShareAPluginButNotARefusal(t *testing.T) {
	config := pluginConfig(t, "https://127.0.0.1:1", "sh", `if mkdir $DIR/ran; then `+printToken+`good; else exit 1; fi`)
	lab, plugin := connect(t, config, "lab", accepting("good"))
	twin, _ := connect(t, config, "twin", accepting("another"))
	for _, want := range []string{"Unauthorized", "failed (exit status 1)"} {
		if err := twin.Ping(t.Context()); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "--context twin") {
			t.Errorf("twin got %v, want %q", err, want)
		}
		if err := lab.Ping(t.Context()); err != nil {
			t.Errorf("lab got %v", err)
		}
		plugin.endedAt(longAgo)
	}
}

func TestPluginMayGiveACertificate(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	defer server.Close()
	certPEM, keyPEM, err := cert.GenerateSelfSignedCertKey("operator", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	script := fmt.Sprintf(`printf %%s '{"status": {"clientCertificateData": %q, "clientKeyData": %q}}'`, certPEM, keyPEM)
	cluster, _ := connect(t, pluginConfig(t, server.URL, "sh", script), "lab", nil)
	if err := cluster.Ping(t.Context()); err != nil {
		t.Error(err)
	}
}
