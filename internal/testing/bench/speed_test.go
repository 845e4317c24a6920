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
	"strconv"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleettui/fleettui/internal/testing/controlplane"
	"github.com/fleettui/fleettui/internal/testing/termtest"
)

var (
	sizes      = flag.String("nodes", "1000,5000", "cluster sizes, in nodes of 30 pods each; commands are timed on the last")
	programs   = flag.String("programs", fleettui+","+k9s, "what to measure, of "+fleettui+", "+k9s+" and "+k9sWithoutPods)
	binary     = flag.String("binary", "", "the fleettui binary (default: build it)")
	compared   = flag.String("earlier", "", "an earlier fleettui binary, to measure in the same run")
	starts     = flag.Int("starts", 3, "how many starts the time to first rows is the median of")
	restWindow = flag.Duration("rest", 10*time.Second, "how long to measure CPU at rest")
	busyWindow = flag.Duration("busy", time.Minute, "how long to measure CPU in a busy cluster; a short time may miss every garbage collection")
	stepLimit  = flag.Duration("step-limit", 5*time.Minute, "how long to wait for any one thing to appear")
	peerMemory = flag.Float64("k9s-memory", 1200, "stop k9s once it has held this many MB without showing its pod counts")
	quietLimit = flag.Duration("quiet-limit", 10*time.Second, "how long to wait for an idle machine before each start")
	screens    = flag.Bool("screens", false, "log each program's screen once it has loaded")
)

const (
	fleettui       = "fleettui"
	earlier        = "earlier"
	k9s            = "k9s"
	k9sWithoutPods = "k9s-no-pods"

	columns, rows = 200, 50
	nodeChanges   = 4 // even, so that the node ends Ready
)

// result is what one program measured on one cluster. A zero time was not measured.
type result struct {
	program                string
	firstRows, podCounts   time.Duration
	synced, filter         time.Duration
	change, slowestChange  time.Duration
	peakMegabytes, restCPU float64
	busyCPU                float64
	stoppedAfter           time.Duration // when it was given up on
}

func TestTargetSpeed(t *testing.T) {
	if *starts < 1 {
		t.Fatal("-starts must be at least 1")
	}
	names := strings.Split(*programs, ",")
	paths := map[string]string{}
	for _, name := range names {
		paths[name] = locate(t, name)
	}
	if *compared != "" {
		names, paths[earlier] = append(names, earlier), *compared
	}
	all := strings.Split(*sizes, ",")
	for at, size := range all {
		nodes, err := strconv.Atoi(size)
		if err != nil || nodes < 2*rows {
			t.Fatalf("-nodes: %q is not a number of at least %d", size, 2*rows)
		}
		t.Run(size, func(t *testing.T) {
			cp := startCluster(t, nodes)
			results := make([]result, len(names))
			for i, name := range names {
				results[i].program = name
				t.Run(name, func(t *testing.T) {
					subject{t, name, paths[name], cp, cp.Kubeconfig(controlplane.Admin)}.measure(&results[i])
				})
			}
			fmt.Print(report(t, nodes, results))
			if at == len(all)-1 && paths[fleettui] != "" {
				t.Run("commands", func(t *testing.T) { measureCommands(t, cp, paths[fleettui]) })
			}
		})
	}
}

func locate(t *testing.T, program string) string {
	switch {
	case program == k9s || program == k9sWithoutPods:
		path, err := controlplane.Binary(k9s)
		check(t, err)
		return path
	case program != fleettui:
		t.Fatalf("-programs: unknown program %q", program)
	case *binary != "":
		return *binary
	}
	path := filepath.Join(t.TempDir(), fleettui)
	if output, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "github.com/fleettui/fleettui/cmd/fleettui").CombinedOutput(); err != nil {
		t.Fatalf("building fleettui: %v\n%s", err, output)
	}
	return path
}

// subject is one program in front of one cluster.
type subject struct {
	*testing.T
	program, path string
	*cluster
	kubeconfig string
}

func (s subject) isFleettui() bool { return s.program == fleettui || s.program == earlier }

var (
	nodePattern    = regexp.MustCompile(`node-\d{5}`)
	countedPattern = regexp.MustCompile(fmt.Sprintf(`node-\d{5}.* %d[ /]`, podsPerNode))
)

// measure fills in r as it goes, so that a failure leaves the earlier figures standing.
func (s subject) measure(r *result) {
	var terminal *termtest.Terminal
	var began time.Time
	var firstRows []time.Duration
	for range *starts {
		if terminal != nil {
			terminal.Close()
		}
		awaitQuiet(s.T)
		terminal, began = startInTerminal(s.T, s.command())
		firstRows = append(firstRows, s.await(terminal, began, "the first rows", nodePattern.MatchString))
	}
	r.firstRows = median(firstRows)
	s.Logf("first rows after %v", firstRows)

	pid := terminal.Process().Pid
	if s.program != k9sWithoutPods {
		if r.podCounts = s.awaitPodCounts(terminal, began); r.podCounts == 0 {
			r.peakMegabytes, r.stoppedAfter = peakMegabytes(s.T, pid), time.Since(began)
			return
		}
	}
	if *screens {
		s.Log("\n" + terminal.Screen())
	}
	if s.isFleettui() {
		r.synced = s.await(terminal, began, "every pod", func(screen string) bool { return strings.Contains(screen, "kube live") })
	}
	time.Sleep(*restWindow / 2)
	cpu := func() time.Duration { return processTime(s.T, pid) }
	r.restCPU = percentOfCore(*restWindow, cpu)
	s.Run("busy", func(t *testing.T) {
		s.keepBusy(t)
		r.busyCPU = percentOfCore(*busyWindow, cpu)
	})
	r.peakMegabytes = peakMegabytes(s.T, pid)

	// The node is off the screen, and only its row holds its whole name: the prompt echoes just the digits.
	target := nodeName(s.nodes - 1)
	began = time.Now()
	check(s.T, terminal.Send("/"+strings.TrimPrefix(target, "node-")+"\r"))
	r.filter = s.await(terminal, began, "the filtered row alone", func(screen string) bool {
		return slices.Equal(slices.Compact(nodePattern.FindAllString(screen, -1)), []string{target})
	})

	changes := s.changeNode(terminal, target)
	r.change, r.slowestChange = median(changes), slices.Max(changes)
	r.peakMegabytes = peakMegabytes(s.T, pid)
}

func startInTerminal(t *testing.T, cmd *exec.Cmd) (terminal *termtest.Terminal, began time.Time) {
	began = time.Now()
	terminal, err := termtest.Start(cmd, columns, rows)
	check(t, err)
	t.Cleanup(terminal.Close)
	return terminal, began
}

// awaitPodCounts gives up on k9s, and returns 0, when it takes too long or threatens the machine's memory.
func (s subject) awaitPodCounts(terminal *termtest.Terminal, began time.Time) time.Duration {
	if s.isFleettui() {
		return s.await(terminal, began, "a full pod count in every row", podsCounted)
	}
	for time.Since(began) < *stepLimit && peakMegabytes(s.T, terminal.Process().Pid) < *peerMemory {
		ctx, cancel := context.WithTimeout(s.Context(), time.Second)
		err := terminal.WaitUntil(ctx, podsCounted)
		if cancel(); err == nil {
			return time.Since(began)
		}
	}
	return 0
}

// podsCounted allows for a name or two outside the table, as in a title.
func podsCounted(screen string) bool {
	counted := len(countedPattern.FindAllString(screen, -1))
	return counted > 0 && counted >= len(nodePattern.FindAllString(screen, -1))-2
}

// changeNode turns a node NotReady and back, timing each change from just before its request.
func (s subject) changeNode(terminal *termtest.Terminal, node string) []time.Duration {
	setReady := func(ctx context.Context, status metav1.ConditionStatus) {
		patch := fmt.Appendf(nil, `{"status":{"conditions":[{"type":"Ready","status":%q}]}}`, status)
		_, err := s.Client().CoreV1().Nodes().Patch(ctx, node, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
		check(s.T, err)
	}
	s.Cleanup(func() { setReady(context.Background(), metav1.ConditionTrue) })

	var times []time.Duration
	for i := range nodeChanges {
		status, shown := metav1.ConditionFalse, regexp.MustCompile(node+`.*\bNotReady`)
		if i%2 == 1 {
			status, shown = metav1.ConditionTrue, regexp.MustCompile(node+`.*\b(Ready|Running)`)
		}
		// Uneven pauses keep the changes out of step with a refresh timer.
		time.Sleep(time.Duration(i+1) * 430 * time.Millisecond)
		began := time.Now()
		setReady(s.Context(), status)
		times = append(times, s.await(terminal, began, "the node's change", shown.MatchString))
	}
	return times
}

// await returns how long after began the screen satisfied done.
func (s subject) await(terminal *termtest.Terminal, began time.Time, what string, done func(string) bool) time.Duration {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), *stepLimit)
	defer cancel()
	if err := terminal.WaitUntil(ctx, done); err != nil {
		s.Fatalf("waiting for %s: %v", what, err)
	}
	return time.Since(began)
}

// command starts from an empty home folder, so that nothing is cached or configured.
func (s subject) command() *exec.Cmd {
	cmd := exec.Command(s.path, "--kubeconfig", s.kubeconfig)
	cmd.Env = emptyHome(s.T)
	if s.isFleettui() {
		cmd.Args = append(cmd.Args, "--no-azure")
		return cmd
	}
	home := s.TempDir()
	// Without skipLatestRevCheck, k9s would ask the internet for its latest release.
	config := fmt.Appendf(nil, "k9s:\n  skipLatestRevCheck: true\n  disablePodCounting: %t\n", s.program == k9sWithoutPods)
	check(s.T, os.WriteFile(filepath.Join(home, "config.yaml"), config, 0o600))
	cmd.Env = append(cmd.Env, "K9S_CONFIG_DIR="+home)
	cmd.Args = append(cmd.Args, "--command", "nodes")
	return cmd
}

func median(times []time.Duration) time.Duration {
	sorted := slices.Sorted(slices.Values(times))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
