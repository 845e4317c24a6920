//go:build bench && linux

package bench

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/sim"
	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/journal"
)

var tenantSize = flag.Int("machines", fullTenant, "the size of the larger tenant, in clusters of 500; the smaller has a tenth")

const (
	fullTenant         = 50_000
	machinesPerCluster = 500
	// graphWindow is how long Resource Graph's quota takes to refill.
	graphWindow = 5 * time.Second
)

// tenant is simulated Azure on loopback, under Azure's request limits. Its clusters are seen from Azure alone.
type tenant struct {
	*sim.World
	config string
}

func startTenant(t *testing.T, clusters, poolsEach, machinesEach int) tenant {
	var world scenario.Scenario
	for c := range clusters {
		cluster := scenario.Cluster{Name: fmt.Sprintf("cluster-%03d", c)}
		for p := range poolsEach {
			cluster.Pools = append(cluster.Pools, scenario.Pool{Name: fmt.Sprint("pool", p), Kind: scenario.AKSScaleSet, Count: machinesEach, Size: "Standard_D4s_v5"})
		}
		world.Clusters = append(world.Clusters, cluster)
	}
	dir, ready, ended := t.TempDir(), make(chan *sim.World, 1), make(chan error, 1)
	go func() {
		ended <- sim.Serve(t.Context(), sim.ServeOptions{Scenario: world, Dir: dir, Ready: func(w *sim.World) { ready <- w }})
	}()
	select {
	case err := <-ended:
		t.Fatal(err)
	case w := <-ready:
		t.Cleanup(func() { check(t, <-ended) })
		return tenant{w, filepath.Join(dir, "config.yaml")}
	}
	return tenant{}
}

var endpointPattern = regexp.MustCompile(`endpoint: "?http://([\d.:]+)`)

// configFor also waits until the last run's queries no longer count.
func (w tenant) configFor(t *testing.T, slow bool) string {
	time.Sleep(graphWindow)
	if !slow {
		return w.config
	}
	text, err := os.ReadFile(w.config)
	check(t, err)
	return overSlowNetwork(t, w.config, string(endpointPattern.FindSubmatch(text)[1]))
}

// start is one start of the console, until it shows the whole fleet.
type start struct {
	took, cpu time.Duration
	megabytes float64
}

func timeStart(t *testing.T, program, config string, env []string, machines int, cached bool) start {
	cmd := exec.Command(program, "--config", config)
	cmd.Env = env
	terminal, began := startInTerminal(t, cmd)
	defer terminal.Close()
	count := fmt.Sprintf(" %d machines", machines)
	took := subject{T: t}.await(terminal, began, count, func(screen string) bool {
		return strings.Contains(screen, count) && strings.Contains(screen, "cached") == cached
	})
	pid := terminal.Process().Pid
	result := start{took, processTime(t, pid), peakMegabytes(t, pid)}
	check(t, terminal.Send(":q\r"))
	ctx, cancel := context.WithTimeout(t.Context(), *stepLimit)
	defer cancel()
	_, err := terminal.Wait(ctx)
	check(t, err)
	return result
}

func TestTargetTenant(t *testing.T) {
	if *tenantSize%(10*machinesPerCluster) != 0 || *tenantSize <= 0 {
		t.Fatalf("-machines must be a multiple of %d", 10*machinesPerCluster)
	}
	ours, table := locate(t, fleettui), newComparison(*tenantSize >= fullTenant)
	firstStarts := map[bool][]start{}
	for _, machines := range []int{*tenantSize / 10, *tenantSize} {
		t.Run(fmt.Sprint(machines), func(t *testing.T) {
			world := startTenant(t, machines/machinesPerCluster, 2, machinesPerCluster/2)
			oneCluster := func(config string) time.Duration {
				return timeCommand(t, "cluster-000", machinesPerCluster, ours, "get", "machines", "-o", "wide", "--cluster", "cluster-000", "--config", config)
			}
			oneCluster(world.config) // the simulator builds its index at the first query
			for _, slow := range []bool{false, true} {
				config, before := world.configFor(t, slow), len(world.Requests())
				took := oneCluster(config)
				queries := len(slices.DeleteFunc(world.Requests()[before:], func(r arm.Request) bool { return r.Query == "" }))
				fmt.Fprintf(table, "| `get machines --cluster ONE`, of %d | %s | %s | | %d queries | 8 |\n", machines, networkName(slow), brief(took), queries)
				if queries > 8 {
					t.Errorf("one cluster took %d queries, and the target is 8", queries)
				}

				config, home := world.configFor(t, slow), emptyHome(t)
				first := timeStart(t, ours, config, home, machines, false)
				if firstStarts[slow] = append(firstStarts[slow], first); machines == *tenantSize {
					awaitQuiet(t)
					second := timeStart(t, ours, config, home, machines, true)
					table.add(t, fmt.Sprintf("%d machines on screen, on a second start", machines), networkName(slow), second.took, "the first start", first.took, 1.0/30)
				}
			}
		})
	}
	for _, slow := range []bool{false, true} {
		if len(firstStarts[slow]) < 2 {
			continue
		}
		small, large, peer := firstStarts[slow][0], firstStarts[slow][1], fmt.Sprint("at ", *tenantSize/10)
		table.add(t, "The first start", networkName(slow), large.took, peer, small.took, 10)
		table.add(t, "Its CPU time", networkName(slow), large.cpu, peer, small.cpu, 10)
		growth := large.megabytes / small.megabytes
		fmt.Fprintf(table, "| Its peak memory | %s | %.0f MB | %s: %.0f MB | %.3g | 10 |\n", networkName(slow), large.megabytes, peer, small.megabytes, growth)
		if growth > 10 {
			t.Errorf("ten times the machines take %.1f times the memory", growth)
		}
	}
	fmt.Println(table)
}

func TestTargetPools(t *testing.T) {
	const pools, atOnce = 200, 2 * time.Second
	ours, world := locate(t, fleettui), startTenant(t, pools/10, 10, 3)
	for _, slow := range []bool{false, true} {
		config, before := world.configFor(t, slow), len(world.Requests())
		took := timeCommand(t, "cluster-", 3*pools, ours, "get", "machines", "--config", config)
		fmt.Printf("`get machines` over %d pools, %s: exit 0 after %s and %d requests\n", pools, networkName(slow), brief(took), len(world.Requests())-before)
		if took > atOnce {
			t.Errorf("it took %s, and the target is %s", took, atOnce)
		}
	}
}

// TestTargetJournals times what a plan reads of 1,000 finished jobs, beside reading them in full.
func TestTargetJournals(t *testing.T) {
	store := journal.NewFileStore(t.TempDir())
	for i := range 1000 {
		id := fmt.Sprint("drain-", i)
		text := fmt.Appendf(nil, `{"version":1,"time":"2026-01-01T00:00:00Z","job":{"id":%q,"plan":{"kind":"drain"},"spec":{}}}`+"\n", id)
		for seq := 1; seq <= 300; seq++ {
			text = fmt.Appendf(text, `{"time":"2026-01-01T00:00:01Z","intent":{"seq":%d,"action":"evict","target":"default/web"}}`+"\n"+`{"time":"2026-01-01T00:00:01Z","outcome":{"seq":%[1]d}}`+"\n", seq)
		}
		check(t, store.Create(id, append(text, `{"time":"2026-01-01T00:00:02Z","change":{"state":"succeeded"}}`+"\n"...)))
	}
	timed := func(list func(*ops.Engine) ops.Listing) time.Duration {
		began := time.Now()
		if _, found := list(ops.NewEngine(ops.Env{}, store)).Find("drain-7"); !found {
			t.Fatal("a job is missing")
		}
		return time.Since(began)
	}
	table := newComparison(true)
	table.add(t, "A plan's look at 1,000 old journals", "300 writes each", timed((*ops.Engine).Unfinished), "reading them", timed((*ops.Engine).Jobs), 1.0/20)
	fmt.Println(table)
}
