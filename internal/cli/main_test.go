package cli

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/adrg/xdg"

	"github.com/fleettui/fleettui/internal/testing/rig"
)

// TestMain leaves the tests no config, kubeconfig or Azure login but those they make.
func TestMain(m *testing.M) {
	home, err := os.MkdirTemp("", "fleettui-test-")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(home) }()
	// Only the xdg package is to see the empty folders: the go command keeps its settings and its cache in the real ones.
	configHome, cacheHome := os.Getenv("XDG_CONFIG_HOME"), os.Getenv("XDG_CACHE_HOME")
	for _, variable := range rig.Isolation(home) {
		name, value, _ := strings.Cut(variable, "=")
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	xdg.Reload()
	if err := errors.Join(os.Setenv("XDG_CONFIG_HOME", configHome), os.Setenv("XDG_CACHE_HOME", cacheHome)); err != nil {
		panic(err)
	}
	m.Run()
}

// noNetwork fails the test of a command that should have stopped before sending anything.
type noNetwork struct{ t *testing.T }

func (n noNetwork) RoundTrip(request *http.Request) (*http.Response, error) {
	n.t.Errorf("%s was requested", request.URL)
	return nil, net.ErrClosed
}

const twoClusters = `
seed: 7
subscription: 11111111-2222-3333-4444-555555555555
azure: {nicReservation: 3s}
clusters:
  - name: prod
    context: lab
    pools:
      - {name: apps, kind: aks-machines, count: 3, size: Standard_D4s_v5, zones: ["1", "2", "3"], outdated: true}
    leakedNICs: [{count: 2, origin: karpenter, age: 3h}]
    workloads:
      - {name: web, replicas: 3, pool: apps, startDelay: 5s, stopDelay: 10s}
  - name: edge
    context: edge
    pools:
      - {name: apps, kind: aks-scaleset, count: 2, size: Standard_D4s_v5}
      - {name: db, kind: aks-scaleset, count: 1, size: Standard_D4s_v5}
    workloads:
      - {name: pg, pool: db, budget: {minAvailable: "1"}}
`

// invoke runs the program in this process, with no terminal. With a rig, it acts in that world.
func invoke(ctx context.Context, t *testing.T, r *rig.Rig, args ...string) rig.Result {
	var stdout, stderr bytes.Buffer
	c := &cli{in: strings.NewReader("y\n"), out: &stdout, errOut: &stderr, transport: noNetwork{t}}
	if r != nil {
		c.transport, args = r.Transport(), slices.Concat(r.Flags(), args)
	}
	code := c.run(ctx, args)
	return rig.NewResult(t, args, code, stdout.String(), stderr.String())
}

func fleettui(t *testing.T, r *rig.Rig, args ...string) rig.Result {
	return invoke(t.Context(), t, r, args...)
}

func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantNoWrites(t *testing.T, r *rig.Rig) {
	t.Helper()
	if writes := r.Writes(); len(writes) > 0 {
		t.Errorf("writes were sent: %v", writes)
	}
}
