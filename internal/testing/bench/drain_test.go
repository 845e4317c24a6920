//go:build bench && linux

package bench

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/sim/kubelet"
	"github.com/fleettui/fleettui/internal/sim/workload"
	"github.com/fleettui/fleettui/internal/testing/controlplane"
)

var drains = flag.Int("drains", 3, "how many drains each time is the median of")

// TestTargetDrain times both programs from start to exit, in turn, on one control plane.
// The same pods move back and forth between two nodes.
func TestTargetDrain(t *testing.T) {
	if *drains < 1 {
		t.Fatal("-drains must be at least 1")
	}
	ours := locate(t, fleettui)
	kubectl, err := controlplane.Binary("kubectl")
	check(t, err)
	cp := controlplane.ForTest(t, controlplane.Options{})
	k, err := kubelet.Start(t.Context(), cp.Client(), kubelet.Options{})
	check(t, err)
	home, kubeconfig := t.TempDir(), "--kubeconfig="+cp.Kubeconfig(controlplane.Admin)

	table := "| Drain | kubectl | fleettui | Times faster | Target |\n|---|---|---|---|---|\n"
	for _, tc := range []struct {
		title  string
		spec   workload.Spec
		target float64
	}{
		{"8 replicas behind maxUnavailable 1", workload.Spec{Name: "guarded", Replicas: 8, Budget: &workload.Budget{MaxUnavailable: "1"}}, 3},
		{"100 plain pods", workload.Spec{Name: "plain", Replicas: 100}, 1},
	} {
		tc.spec.NodeSelector = map[string]string{"workload": tc.spec.Name}
		specs, full, empty := []workload.Spec{tc.spec}, tc.spec.Name+"-a", tc.spec.Name+"-b"
		check(t, k.Boot(t.Context(), kubelet.Node{Name: full, Labels: tc.spec.NodeSelector}))
		check(t, workload.Apply(t.Context(), cp.Client(), specs, nil))
		check(t, workload.WaitReady(t.Context(), cp.Client(), specs))
		check(t, k.Boot(t.Context(), kubelet.Node{Name: empty, Labels: tc.spec.NodeSelector}))
		podsOn := func(node string) int {
			pods, err := cp.Client().CoreV1().Pods("").List(t.Context(), metav1.ListOptions{FieldSelector: "spec.nodeName=" + node})
			check(t, err)
			return len(pods.Items)
		}
		drain := func(program string, flags ...string) time.Duration {
			awaitQuiet(t)
			before := podsOn(full)
			cmd := exec.CommandContext(t.Context(), program, append([]string{"drain", full, kubeconfig}, flags...)...)
			cmd.Env = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
			began := time.Now()
			output, err := cmd.CombinedOutput()
			took := time.Since(began)
			if after := podsOn(full); err != nil || before != tc.spec.Replicas || after != 0 {
				t.Fatalf("%s took the node from %d pods to %d: %v\n%s", program, before, after, err, output)
			}
			check(t, workload.WaitReady(t.Context(), cp.Client(), specs))
			check(t, k.Cordon(t.Context(), full, false))
			full, empty = empty, full
			return took
		}
		var theirTimes, ourTimes []time.Duration
		for range *drains {
			theirTimes = append(theirTimes, drain(kubectl))
			ourTimes = append(ourTimes, drain(ours, "--no-azure", "--yes"))
		}
		t.Logf("%s: kubectl %v, fleettui %v", tc.title, theirTimes, ourTimes)
		ratio := median(theirTimes).Seconds() / median(ourTimes).Seconds()
		table += fmt.Sprintf("| %s | %s | %s | %.1f | %g |\n", tc.title, brief(median(theirTimes)), brief(median(ourTimes)), ratio, tc.target)
		if ratio < tc.target {
			t.Errorf("%s: %.1f times as fast as kubectl, and the target is %g", tc.title, ratio, tc.target)
		}
	}
	fmt.Print(table)
}
