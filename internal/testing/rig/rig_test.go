package rig_test

import (
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/cordon"
)

const onePool = `
clusters:
  - name: prod
    context: lab
    pools: [{name: apps, kind: aks-machines, count: 2, size: Standard_D4s_v5}]
`

func cordoned(t *testing.T, r *rig.Rig) (count int) {
	t.Helper()
	nodes, err := r.World.Client("prod").CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
	if err != nil {
		t.Fatal(err)
	}
	for _, node := range nodes.Items {
		if node.Spec.Unschedulable {
			count++
		}
	}
	return count
}

func TestACrashFallsOnTheChosenSideOfAWrite(t *testing.T) {
	for moment, want := range map[rig.Moment]int{rig.Before: 0, rig.After: 1} {
		rig.Run(t, onePool, func(t *testing.T, r *rig.Rig) {
			machines := r.Machines("apps")
			r.Succeed(cordon.Request{Machines: machines[:1]})
			patch := slices.IndexFunc(r.Writes(), func(write string) bool { return strings.HasPrefix(write, "PATCH") })
			r.CrashAt(patch+1, moment)
			status := r.Expect(r.Do(cordon.Request{Machines: machines[1:]}), ops.StateInterrupted)
			if got := cordoned(t, r) - 1; got != want || r.Crashes() != 1 || strings.Contains(rig.JobText(status), "crashed") {
				t.Errorf("%s: %d cordoned after %d crashes\n%s", moment, got, r.Crashes(), rig.JobText(status))
			}
		})
	}
}

func TestEachCrashResumesToTheSameEnd(t *testing.T) {
	crashes := 0
	rig.EachCrash(t, onePool, func(_ *testing.T, r *rig.Rig) ops.Request {
		return cordon.Request{Machines: r.Machines("apps")}
	}, func(t *testing.T, r *rig.Rig, _ ops.Status) {
		if crashes += r.Crashes(); cordoned(t, r) != 2 {
			t.Errorf("%d cordoned", cordoned(t, r))
		}
	})
	if crashes < 4 {
		t.Errorf("two writes met %d crashes", crashes)
	}
}
