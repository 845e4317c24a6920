package sim_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/fleettui/fleettui/internal/config"
	"github.com/fleettui/fleettui/internal/sim"
	"github.com/fleettui/fleettui/internal/sim/karpenter"
	"github.com/fleettui/fleettui/internal/sim/kubeapi"
)

// announcements passes on the line that says that the simulator is ready.
type announcements chan string

func (a announcements) Write(text []byte) (int, error) {
	if strings.HasPrefix(string(text), "Simulated Azure is at") {
		a <- string(text)
	}
	return len(text), nil
}

// serve runs the simulator until stop is called, and returns the config that it wrote.
func serve(t *testing.T, yaml, dir, kubeconfig string) (cfg *config.Config, stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	ready, ended := make(announcements, 1), make(chan error, 1)
	go func() {
		ended <- sim.Serve(ctx, sim.ServeOptions{Scenario: parse(yaml), Dir: dir, Kubeconfig: kubeconfig, Out: ready})
	}()
	select {
	case err := <-ended:
		t.Fatalf("Serve ended: %v", err)
	case <-ready:
	}
	return must(config.Load(filepath.Join(dir, "config.yaml"))), func() {
		cancel()
		if err := <-ended; err != nil {
			t.Errorf("Serve: %v", err)
		}
	}
}

func writeKubeconfig(t *testing.T, server string) string {
	path := filepath.Join(t.TempDir(), "kubeconfig")
	text := fmt.Sprintf(`{clusters: [{name: c, cluster: {server: %q}}], contexts: [{name: lab, context: {cluster: c}}]}`, server)
	if err := os.WriteFile(path, []byte("# A test's own.\n"+text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func loopbackAPIServer(t *testing.T) (*kubeapi.Server, string) {
	api := kubeapi.New(t.Context(), kubeapi.Options{})
	server := httptest.NewServer(api)
	t.Cleanup(server.Close)
	return api, writeKubeconfig(t, server.URL)
}

func TestServeWritesItsConfigAndLogsRequests(t *testing.T) {
	api, kubeconfig := loopbackAPIServer(t)
	dir := filepath.Join(t.TempDir(), "new")
	cfg, stop := serve(t, everyKind, dir, kubeconfig)
	defer stop()
	if got := len(nodes(t, api.Client(), "")); got != 9 || cfg.Kubeconfig != kubeconfig || !strings.HasPrefix(cfg.Azure.Endpoint, "http://127.0.0.1:") {
		t.Errorf("%d Nodes, config %+v", got, cfg)
	}

	const path = "/providers/Microsoft.ResourceGraph/resources"
	response, err := http.Post(cfg.Azure.Endpoint+path+"?api-version=2024-04-01", "application/json", strings.NewReader(`{"query": "Resources | limit 1"}`))
	if err != nil {
		t.Fatal(err)
	}
	_ = response.Body.Close()
	var logged map[string]any
	if err := json.Unmarshal(must(os.ReadFile(filepath.Join(dir, "requests.jsonl"))), &logged); err != nil || logged["time"] == nil {
		t.Fatal(logged, err)
	}
	want := map[string]any{"time": logged["time"], "method": "POST", "path": path, "status": 200.0, "query": "Resources | limit 1"}
	if !reflect.DeepEqual(logged, want) {
		t.Errorf("logged %v", logged)
	}
}

func TestServeReplacesTheNodesOfItsLastRun(t *testing.T) {
	api, kubeconfig := loopbackAPIServer(t)
	dir := t.TempDir()
	for _, count := range []int{3, 2} {
		_, stop := serve(t, fmt.Sprintf("clusters: [{name: a, context: lab, pools: [{name: p, count: %d}], workloads: [{name: w}]}]", count), dir, kubeconfig)
		stop()
		if got := len(nodes(t, api.Client(), "")); got != count {
			t.Errorf("got %d Nodes, want %d", got, count)
		}
	}
}

func TestServeReplacesTheKarpenterObjectsOfItsLastRun(t *testing.T) {
	api, kubeconfig := loopbackAPIServer(t)
	expectOnlyTheLastRunsClaims(t, kubeconfig, api.AdminConfig())
}

func expectOnlyTheLastRunsClaims(t *testing.T, kubeconfig string, admin *rest.Config) {
	t.Helper()
	client, dir := must(dynamic.NewForConfig(admin)), t.TempDir()
	for _, run := range []struct {
		pool          string
		pools, claims int
	}{{"kind: karpenter, count: 3", 1, 3}, {"kind: karpenter, count: 2", 1, 2}, {"count: 1", 0, 0}} {
		_, stop := serve(t, "clusters: [{name: a, context: lab, pools: [{name: auto, "+run.pool+"}]}]", dir, kubeconfig)
		stop()
		pools := must(client.Resource(karpenter.NodePools).List(t.Context(), metav1.ListOptions{})).Items
		claims := must(client.Resource(karpenter.NodeClaims).List(t.Context(), metav1.ListOptions{})).Items
		if len(pools) != run.pools || len(claims) != run.claims {
			t.Errorf("with %s there are %d NodePools and %d NodeClaims", run.pool, len(pools), len(claims))
		}
	}
}

func TestServeRefusesBeforeItWritesAnything(t *testing.T) {
	api, kubeconfig := loopbackAPIServer(t)
	must(api.Client().CoreV1().Nodes().Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "theirs"}}, metav1.CreateOptions{}))
	for _, c := range []struct {
		yaml, kubeconfig, want string
		class                  error
	}{
		{everyKind, kubeconfig, "did not make, such as theirs", sim.ErrRefused},
		{everyKind, writeKubeconfig(t, "https://cluster.invalid"), "not reached on loopback", sim.ErrRefused},
		{everyKind, writeKubeconfig(t, "https://127.0.0.1.invalid"), "not reached on loopback", sim.ErrRefused},
		{everyKind, "", "--kubeconfig", sim.ErrBadInput},
		{everyKind, kubeconfig + ".missing", "cannot read the kubeconfig", sim.ErrBadInput},
		{"clusters: [{name: a, context: other}]", kubeconfig, `no context "other", only [lab]`, sim.ErrBadInput},
		{"{clusters: [{name: a}], quotas: [{name: corse}]}", "", "corse", sim.ErrBadInput},
	} {
		dir := t.TempDir()
		err := sim.Serve(t.Context(), sim.ServeOptions{Scenario: parse(c.yaml), Dir: dir, Kubeconfig: c.kubeconfig})
		if !errors.Is(err, c.class) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %v: %s", err, c.class, c.want)
		}
		if files := must(os.ReadDir(dir)); len(files)+len(api.Writes()) > 0 {
			t.Errorf("%s: it wrote %v and %v", c.want, files, api.Writes())
		}
	}
}

func TestServeKeepsAConfigThatIsNotItsOwn(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config.yaml")
	if err := os.WriteFile(path, []byte("readonly: true\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	err := sim.Serve(t.Context(), sim.ServeOptions{Scenario: parse("clusters: [{name: a}]"), Dir: filepath.Dir(path)})
	if kept := string(must(os.ReadFile(path))); !errors.Is(err, sim.ErrBadInput) || kept != "readonly: true\n" {
		t.Errorf("got %v, and the file holds %q", err, kept)
	}
}
