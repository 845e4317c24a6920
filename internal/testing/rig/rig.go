// Package rig runs fleettui against a simulated world, for tests.
//
// Run does so in memory and in virtual time. With the e2e build tag, Real does
// so on a real control plane. Either way a Rig is one operator's process: it plans
// and runs jobs as the commands do, and can be restarted or crashed.
package rig

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fleettui/fleettui/internal/app"
	"github.com/fleettui/fleettui/internal/config"
	"github.com/fleettui/fleettui/internal/sim"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/kube"
	"github.com/fleettui/fleettui/model"
)

// Rig is one operator's fleettui, and the world that it acts in.
type Rig struct {
	World *sim.World
	// App is replaced by Restart and by a crash.
	App *app.App
	// Options take effect at the next Restart.
	Options app.Options
	// Patience is how long a wait may last before the test fails.
	Patience time.Duration
	// KubeconfigPath is the file that commands are given.
	KubeconfigPath string

	t          testing.TB
	configYAML string
	configPath string
	network    http.RoundTripper
	settle     func() // lets the watches catch up with the world
	wire       *wire
	crashes    int
}

// Run starts the scenario in a synctest bubble, and stops everything when test returns.
func Run(t *testing.T, scenarioYAML string, test func(*testing.T, *Rig)) {
	t.Helper()
	world, err := scenario.Parse([]byte(scenarioYAML))
	if err != nil {
		t.Fatal(err)
	}
	RunScenario(t, world, test)
}

// RunScenario is Run for a scenario that is built in Go.
func RunScenario(t *testing.T, world scenario.Scenario, test func(*testing.T, *Rig)) {
	t.Helper()
	runAt(t, time.Time{}, world, test)
}

// RunAt is Run on a later date than the year 2000, in which virtual time starts.
func RunAt(t *testing.T, date time.Time, scenarioYAML string, test func(*testing.T, *Rig)) {
	t.Helper()
	world, err := scenario.Parse([]byte(scenarioYAML))
	Must(t, err)
	runAt(t, date, world, test)
}

// RunDemoAt is RunAt for the fleet of --demo, without the pods that restart at random.
func RunDemoAt(t *testing.T, date time.Time, test func(*testing.T, *Rig)) {
	t.Helper()
	world := scenario.Demo()
	for i := range world.Clusters {
		world.Clusters[i].Churn = 0
	}
	runAt(t, date, world, test)
}

func runAt(t *testing.T, date time.Time, world scenario.Scenario, test func(*testing.T, *Rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(date))
		// The world outlives the test's context, so that each App can close first.
		w, err := sim.Start(context.WithoutCancel(t.Context()), world, sim.Options{})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(w.Close)
		r := &Rig{World: w, Patience: 3 * time.Hour, t: t, network: w.Transport(), settle: synctest.Wait}
		r.begin(w.ConfigYAML(), w.Kubeconfig())
		test(t, r)
	})
}

func (r *Rig) begin(configYAML, kubeconfigYAML []byte) {
	r.t.Helper()
	kubeconfig, err := kube.ParseConfig(kubeconfigYAML)
	Must(r.t, err)
	r.configYAML, r.KubeconfigPath = string(configYAML), filepath.Join(r.t.TempDir(), "kubeconfig")
	Must(r.t, os.WriteFile(r.KubeconfigPath, kubeconfigYAML, 0o600))
	r.Options = app.Options{Kubeconfig: kubeconfig, StateDir: r.t.TempDir(), Operator: "alice@test"}
	r.parseConfig()
	r.start()
	r.t.Cleanup(func() { r.App.Close() })
}

func (r *Rig) parseConfig() {
	r.t.Helper()
	var err error
	r.configPath = filepath.Join(r.t.TempDir(), "config.yaml")
	Must(r.t, os.WriteFile(r.configPath, []byte(r.configYAML), 0o600))
	r.Options.Config, err = config.Load(r.configPath)
	Must(r.t, err)
}

func (r *Rig) start() {
	r.t.Helper()
	r.wire = &wire{next: r.network, stateDir: r.Options.StateDir, copyDir: r.t.TempDir}
	options := r.Options
	options.Transport = r.wire
	started, err := app.New(options)
	Must(r.t, err)
	r.App = started
}

// Restart ends the process in good order, which interrupts its jobs, and starts a new one.
func (r *Rig) Restart() {
	r.t.Helper()
	r.App.Close()
	r.start()
}

// ConfigYAML is the text of the config in use.
func (r *Rig) ConfigYAML() string { return r.configYAML }

// EditConfig replaces the first old in the config's text, or appends if old is empty, and restarts.
func (r *Rig) EditConfig(old, replacement string) {
	r.t.Helper()
	switch {
	case old == "":
		r.configYAML += "\n" + replacement
	case strings.Contains(r.configYAML, old):
		r.configYAML = strings.Replace(r.configYAML, old, replacement, 1)
	default:
		r.t.Fatalf("the config has no %q:\n%s", old, r.configYAML)
	}
	r.parseConfig()
	r.Restart()
}

// Operator starts another person's fleettui, on another machine, in the same world.
func (r *Rig) Operator(name string) *Rig {
	r.t.Helper()
	return r.another(name+"@test", r.t.TempDir())
}

// Shell starts a second process of the same operator, which shares the state folder.
func (r *Rig) Shell() *Rig {
	r.t.Helper()
	return r.another(r.Options.Operator, r.Options.StateDir)
}

func (r *Rig) another(operator, stateDir string) *Rig {
	r.t.Helper()
	other := *r
	other.Options.Operator, other.Options.StateDir, other.crashes = operator, stateDir, 0
	other.start()
	r.t.Cleanup(func() { other.App.Close() })
	return &other
}

// Load reads the whole fleet afresh, pods and capacity included. Failures show in its sources.
func (r *Rig) Load() *model.Snapshot {
	r.t.Helper()
	r.settle()
	_, err := r.App.Load(r.t.Context(), model.FleetFeeds...)
	Must(r.t, err)
	return r.App.Store.Snapshot()
}

// Pool reads the fleet afresh and finds a pool, as cluster/pool or by its name alone.
func (r *Rig) Pool(name string) *model.Pool {
	r.t.Helper()
	pool, err := r.Load().FindPool(name)
	Must(r.t, err)
	return pool
}

// Machines reads the fleet afresh and lists the names of a pool's machines, in order.
func (r *Rig) Machines(pool string) []string {
	r.t.Helper()
	var names []string
	for _, machine := range r.Pool(pool).Machines {
		names = append(names, machine.Name)
	}
	return names
}

// Until returns once done does, and fails the test if Patience runs out first.
func (r *Rig) Until(what string, done func() bool) {
	r.t.Helper()
	for began := time.Now(); !done(); {
		waited := time.Since(began)
		if waited > r.Patience {
			r.t.Fatalf("waited %s until %s%s", r.Patience, what, r.describeJobs())
		}
		time.Sleep(min(max(waited/100, 50*time.Millisecond), time.Second))
	}
}
