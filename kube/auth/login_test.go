//go:build unix

package auth

import (
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"

	"github.com/fleettui/fleettui/kube/apiclient"
	"github.com/fleettui/fleettui/model"
)

// pluginConfig has a shell script for its login plugin.
func pluginConfig(t *testing.T, server, command, script string) *rest.Config {
	return &rest.Config{Host: server, TLSClientConfig: rest.TLSClientConfig{Insecure: true}, ExecProvider: &clientcmdapi.ExecConfig{
		APIVersion: "client.authentication.k8s.io/v1beta1", Command: command, Args: []string{"-c", script},
		Env: []clientcmdapi.ExecEnvVar{{Name: "DIR", Value: t.TempDir()}}, ProvideClusterInfo: true,
	}}
}

func connect(t *testing.T, plugins *Plugins, config *rest.Config, context string, transport http.RoundTripper) (*apiclient.Client, *plugin) {
	t.Helper()
	login, err := plugins.Login(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(login.Close)
	client, err := apiclient.New(config, apiclient.Options{Context: context, Login: login, Transport: transport, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	return client, login.plugin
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

func pluginCluster(t *testing.T, command, script string) (*apiclient.Client, *plugin) {
	t.Helper()
	return connect(t, &Plugins{}, pluginConfig(t, "https://127.0.0.1:1", command, script), "lab", accepting("good"))
}

// endedAt moves the end of the last run, so that no test depends on how long it takes.
func (p *plugin) endedAt(when time.Time) {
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
		if err := cluster.Probe(t.Context()); model.ClassOf(err) != model.FaultLogin {
			t.Fatalf("a stale token gave %v", err)
		}
		plugin.endedAt(time.Now().Add(time.Hour))
	}
	for range 3 {
		plugin.endedAt(longAgo)
		if err := cluster.Probe(t.Context()); err != nil {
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
	if err := cluster.Probe(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestAnExpiredTokenIsNotSent(t *testing.T) {
	cluster, plugin := pluginCluster(t, "sh", `if mkdir $DIR/ran; then echo '{"status": {"token": "old", "expirationTimestamp": "2001-01-01T00:00:00Z"}}'; else `+printToken+`good; fi`)
	if err := plugin.await(t.Context(), plugin.runAfter(nil)); err != nil {
		t.Fatal(err)
	}
	plugin.endedAt(longAgo)
	if err := cluster.Probe(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestAPromptingPluginIsEndedAndTriedAgain(t *testing.T) {
	cluster, plugin := pluginCluster(t, "sh", `if [ -e $DIR/signed-in ]; then `+printToken+`good; else echo enter the code ABC >&2; sleep 600; fi`)
	plugin.promptLimit = 50 * time.Millisecond
	if err := cluster.Probe(t.Context()); model.ClassOf(err) != model.FaultLogin || !strings.Contains(err.Error(), "is waiting") {
		t.Fatalf("got %v", err)
	}
	if err := os.WriteFile(filepath.Join(plugin.config.Env[0].Value, "signed-in"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	plugin.promptLimit = time.Minute
	plugin.endedAt(longAgo)
	if err := cluster.Probe(t.Context()); err != nil {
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
		err := cluster.Probe(t.Context())
		if model.ClassOf(err) != model.FaultLogin || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", tc.script, err, tc.want)
		}
	}
}

func TestContextsShareAPluginButNotARefusal(t *testing.T) {
	config := pluginConfig(t, "https://127.0.0.1:1", "sh", `if mkdir $DIR/ran; then `+printToken+`good; else exit 1; fi`)
	plugins := &Plugins{}
	lab, plugin := connect(t, plugins, config, "lab", accepting("good"))
	twin, _ := connect(t, plugins, config, "twin", accepting("another"))
	for _, want := range []string{"Unauthorized", "failed (exit status 1)"} {
		if err := twin.Probe(t.Context()); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "--context twin") {
			t.Errorf("twin got %v, want %q", err, want)
		}
		if err := lab.Probe(t.Context()); err != nil {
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
	cluster, _ := connect(t, &Plugins{}, pluginConfig(t, server.URL, "sh", script), "lab", nil)
	if err := cluster.Probe(t.Context()); err != nil {
		t.Error(err)
	}
}

// takes has the plugin print to stderr, and give its token after a while of virtual time.
func (p *plugin) takes(while time.Duration, says string) {
	p.output = func(command *exec.Cmd) ([]byte, error) {
		_, _ = io.WriteString(command.Stderr, says)
		select {
		case <-time.After(while):
			return []byte(`{"status": {"token": "good"}}`), nil
		case <-p.ctx.Done():
			return nil, p.ctx.Err()
		}
	}
}

func TestASlowPluginIsAwaitedUnlessItAsksForAPerson(t *testing.T) {
	for _, tc := range []struct {
		takes, waited time.Duration
		says          string
		want          model.FaultClass
	}{
		{takes: 9 * time.Second, waited: 9 * time.Second},
		{takes: time.Minute, waited: time.Minute, says: "WARNING: a newer version is available"},
		{takes: time.Minute, waited: promptPatience, says: "To sign in, use a web browser and enter the code ABC", want: model.FaultLogin},
	} {
		synctest.Test(t, func(t *testing.T) {
			client, plugin := pluginCluster(t, "sh", "")
			plugin.takes(tc.takes, tc.says)
			began := time.Now()
			if err := client.Probe(t.Context()); model.ClassOf(err) != tc.want || time.Since(began) != tc.waited {
				t.Errorf("%+v: got %v after %s", tc, err, time.Since(began))
			}
		})
	}
}

func TestAWriteIsCheckedAfterItsLogin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, plugin := pluginCluster(t, "sh", "")
		plugin.takes(50*time.Second, "")
		lapses := time.Now().Add(30 * time.Second)
		ctx := model.WithWriteCheck(t.Context(), func() error {
			if time.Now().After(lapses) {
				return &model.Fault{Class: model.FaultThrottled}
			}
			return nil
		})
		if err := client.Do(ctx, apiclient.Request{Method: http.MethodDelete, Path: "/api/v1/nodes/a"}, nil); model.ClassOf(err) != model.FaultThrottled {
			t.Errorf("got %v", err)
		}
	})
}
