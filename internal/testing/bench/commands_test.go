//go:build bench && linux

package bench

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/fleettui/fleettui/internal/testing/controlplane"
)

var runs = flag.Int("runs", 3, "how many runs each time beside a peer is the median of")

// fullSize is the cluster for which the targets of commands are set. A smaller one is only measured.
const fullSize = 5000

// comparison is a Markdown table of our times beside those of peers.
type comparison struct {
	strings.Builder
	judged bool
}

func newComparison(judged bool) *comparison {
	c := &comparison{judged: judged}
	c.WriteString("\n| Work | Conditions | fleettui | Beside | Ratio | Target |\n|---|---|---|---|---|---|\n")
	return c
}

// add fails the test if ours is more than that share of theirs.
func (c *comparison) add(t *testing.T, work, conditions string, ours time.Duration, peer string, theirs time.Duration, most float64) {
	t.Helper()
	ratio := ours.Seconds() / theirs.Seconds()
	fmt.Fprintf(c, "| %s | %s | %s | %s: %s | %.3g | %.3g |\n", work, conditions, brief(ours), peer, brief(theirs), ratio, most)
	if c.judged && ratio > most {
		t.Errorf("%s, %s: %.3g times the time of %s, and the target is %.3g", work, conditions, ratio, peer, most)
	}
}

// medianOf times work on a machine that has come to rest. One run says little: a garbage
// collection in the API server, whose heap is gigabytes, takes seconds from it.
func medianOf(t *testing.T, work func() time.Duration) time.Duration {
	times := make([]time.Duration, max(*runs, 1))
	for i := range times {
		awaitQuiet(t)
		times[i] = work()
	}
	return median(times)
}

func emptyHome(t *testing.T) []string {
	home := t.TempDir()
	return []string{"HOME=" + home, "TMPDIR=" + home, "PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8"}
}

// timeCommand fails unless the command exits with 0, and prints the text at least that many times.
func timeCommand(t *testing.T, text string, count int, program string, args ...string) time.Duration {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env = emptyHome(t)
	began := time.Now()
	output, err := cmd.CombinedOutput()
	took := time.Since(began)
	if got := bytes.Count(output, []byte(text)); err != nil || got < count {
		t.Fatalf("%s printed %q %d times, want %d: %v\n%.2000s", cmd, text, got, count, err, output)
	}
	return took
}

// downloadPods reads every pod as protobuf in one request, and decodes nothing.
func downloadPods(t *testing.T, kubeconfig string, compressed bool) time.Duration {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	check(t, err)
	config.DisableCompression = !compressed
	client, err := rest.HTTPClientFor(config)
	check(t, err)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, config.Host+"/api/v1/pods", nil)
	check(t, err)
	request.Header.Set("Accept", runtime.ContentTypeProtobuf)
	began := time.Now()
	response, err := client.Do(request)
	check(t, err)
	defer func() { _ = response.Body.Close() }()
	if _, err = io.Copy(io.Discard, response.Body); err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("the download ended with %s: %v", response.Status, err)
	}
	return time.Since(began)
}

// measureCommands times each command beside its peer, on a still cluster and on a busy one, near and far.
func measureCommands(t *testing.T, c *cluster, ours string) {
	table := newComparison(c.nodes >= fullSize)
	for _, busy := range []bool{false, true} {
		for _, slow := range []bool{false, true} {
			state := map[bool]string{false: "still", true: "busy"}[busy]
			t.Run(state+"-"+strings.ReplaceAll(networkName(slow), " ", ""), func(t *testing.T) {
				kubeconfig := c.Kubeconfig(controlplane.Admin)
				if slow {
					kubeconfig = overSlowNetwork(t, kubeconfig, c.Address())
				}
				if busy {
					c.keepBusy(t)
				}
				compareCommands(t, table, state+", "+networkName(slow), subject{t, fleettui, ours, c, kubeconfig})
			})
		}
	}
	fmt.Println(table)
}

func compareCommands(t *testing.T, table *comparison, conditions string, ours subject) {
	kubectl, err := controlplane.Binary("kubectl")
	check(t, err)
	nodes, node := ours.nodes, nodeName(ours.nodes/2)
	timed := func(text string, count int, program string, args ...string) time.Duration {
		if args = append(args, "--kubeconfig", ours.kubeconfig); program != kubectl {
			args = append(args, "--no-azure")
		}
		return medianOf(t, func() time.Duration { return timeCommand(t, text, count, program, args...) })
	}

	table.add(t, "Plan one node's drain", conditions, timed(": evicted", podsPerNode, ours.path, "drain", node, "--dry-run"),
		"`kubectl drain --dry-run=client`", timed("evicting pod", podsPerNode, kubectl, "drain", node, "--dry-run=client"), 1.0/5)

	theirs := subject{t, k9s, locate(t, k9s), ours.cluster, ours.kubeconfig}
	table.add(t, "Pod counts of the rows on screen", conditions, ours.timeUntil("a full pod count in every row", podsCounted),
		"k9s's first rows", theirs.timeUntil("the first rows", nodePattern.MatchString), 1.0/5)

	download := func(compressed bool) time.Duration {
		return medianOf(t, func() time.Duration { return downloadPods(t, ours.kubeconfig, compressed) })
	}
	table.add(t, "`get machines`", conditions, timed(fmt.Sprintf(" %d ", podsPerNode), nodes, ours.path, "get", "machines"),
		"downloading the pods", min(download(true), download(false)), 1.5)

	names := timed("node-", nodes, ours.path, "get", "machines", "-o", "name")
	table.add(t, "`get machines -o name`", conditions, names, "`kubectl get nodes`", timed("node-", nodes, kubectl, "get", "nodes"), 1)
	table.add(t, "`get machines -o name`", conditions, names, "`kubectl get nodes -o name`", timed("node-", nodes, kubectl, "get", "nodes", "-o", "name"), 1)
}

// timeUntil is the time from the start of a program until its screen satisfies done.
func (s subject) timeUntil(what string, done func(string) bool) time.Duration {
	return medianOf(s.T, func() time.Duration {
		terminal, began := startInTerminal(s.T, s.command())
		defer terminal.Close()
		return s.await(terminal, began, what, done)
	})
}
