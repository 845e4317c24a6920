//go:build unix

package kube

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/model"
)

// pluginCluster has a shell script for its login plugin, and a server that takes the token "good".
func pluginCluster(t *testing.T, command, script string) (*Cluster, *loginPlugin) {
	t.Helper()
	config, err := ParseConfig(fmt.Appendf(nil, `
contexts: [{name: lab, context: {cluster: lab, user: lab}}]
clusters: [{name: lab, cluster: {server: "https://127.0.0.1:1"}}]
users:
- name: lab
  user:
    exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: %q, args: [-c, %q], env: [{name: DIR, value: %q}], provideClusterInfo: true}
`, command, script, t.TempDir()))
	if err != nil {
		t.Fatal(err)
	}
	server := roundTripFunc(func(request *http.Request) (*http.Response, error) {
		status := http.StatusUnauthorized
		if request.Header.Get("Authorization") == "Bearer good" {
			status = http.StatusOK
		}
		return &http.Response{StatusCode: status, Body: io.NopCloser(strings.NewReader(""))}, nil
	})
	cluster, err := config.Connect("lab", Options{Transport: server})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	restConfig, _ := config.restConfig("lab")
	plugin, _ := newLoginPlugin(cluster, restConfig)
	cluster.transport = plugin.wrap(server)
	return cluster, plugin
}

// age moves the last run into the past, in place of waiting.
func (p *loginPlugin) age(by time.Duration) {
	<-p.last.done
	p.mu.Lock()
	defer p.mu.Unlock()
	p.last.ended = p.last.ended.Add(-by)
}

const printToken = `printf '{"status": {"token": "%s"}}' `

func TestPluginRunsOnceAndAgainAfterARefusal(t *testing.T) {
	cluster, plugin := pluginCluster(t, "sh", `echo "$KUBERNETES_EXEC_INFO" >> $DIR/runs; if [ $(wc -l < $DIR/runs) = 1 ]; then `+printToken+`stale; else `+printToken+`good; fi`)
	for range 2 {
		if err := cluster.Ping(t.Context()); model.ClassOf(err) != model.FaultLogin {
			t.Fatalf("a stale token gave %v", err)
		}
	}
	for range 3 {
		plugin.age(loginRest)
		if err := cluster.Ping(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	runs, _ := os.ReadFile(filepath.Join(plugin.config.Env[0].Value, "runs"))
	if strings.Count(string(runs), `"server":"https://127.0.0.1:1"`) != 2 || !strings.Contains(string(runs), `"interactive":false`) {
		t.Errorf("the plugin was given %s", runs)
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
	plugin.age(loginRest)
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
