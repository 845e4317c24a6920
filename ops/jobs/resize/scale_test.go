package resize_test

import (
	"fmt"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/resize"
	"github.com/fleettui/fleettui/ops/steps/grow"
)

func scale(to int) resize.ScaleRequest { return resize.ScaleRequest{Pool: pool, To: &to} }

func TestScaleGoesOutAndInWithZonesBalanced(t *testing.T) {
	eachKind(t, growingKinds, fleet{cluster: "workloads: [{name: web, replicas: 6, budget: {maxUnavailable: '1'}}]"}, func(t *testing.T, r *rig.Rig) {
		r.Succeed(scale(9))
		expectSize(t, r, 9)
		plan := r.Plan(scale(6))
		if plan.Deletes != 3 {
			t.Errorf("the plan wants %d typed", plan.Deletes)
		}
		r.Expect(r.Wait(r.StartPlan(plan)), ops.StateSucceeded)
		expectSize(t, r, 6)
		if got, want := offerings(r), "map[D4s_v5/1:2 D4s_v5/2:2 D4s_v5/3:2]"; got != want {
			t.Errorf("the pool has %s, want %s", got, want)
		}
		if again := r.Plan(scale(6)); !again.Empty() || r.Pool(pool).Desired != 6 {
			t.Errorf("desired is %d, and a second run plans:\n%s", r.Pool(pool).Desired, rig.PlanText(again))
		}
	})
}

func TestScaleInRefusesToGoBelowTheMinimum(t *testing.T) {
	eachKind(t, namedKinds, fleet{pool: "min: 2"}, func(t *testing.T, r *rig.Rig) { r.Refused(scale(1), "minimum of 2") })
}

func TestScaleInPicksByAnnotationThenHealthThenAge(t *testing.T) {
	rig.Run(t, fleet{kind: "aks-machines", pool: "outdated: true, notReady: 1"}.String(), func(t *testing.T, r *rig.Rig) {
		r.Succeed(create(1, grow.Options{Zones: []string{"1"}}))
		r.Succeed(create(1, grow.Options{Zones: []string{"1"}}))
		vms := r.World.VMs(pool) // zones 1, 2, 3 (not Ready), 1, 1
		expect := func(policy string, want ...int) {
			t.Helper()
			request := scale(len(vms) - len(want))
			request.DeletePolicy = policy
			var picked, wanted []string
			for _, target := range r.Plan(request).Targets {
				picked = append(picked, target.Name)
			}
			for _, index := range want {
				wanted = append(wanted, vms[index].Node)
			}
			if !slices.Equal(picked, wanted) {
				t.Errorf("%s picks %v, want %v", policy, picked, wanted)
			}
		}
		annotate := func(index int, key, value string) {
			patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, key, value)
			_, err := r.World.Client("prod").CoreV1().Nodes().Patch(t.Context(), vms[index].Node, types.MergePatchType, patch, metav1.PatchOptions{})
			rig.Must(t, err)
		}
		expect("oldest", 2, 0, 3)
		expect("newest", 2, 4, 3)
		annotate(0, "fleettui.io/priority", "10")
		expect("oldest", 2, 3, 4)
		annotate(1, "cluster.x-k8s.io/delete-machine", "yes")
		expect("oldest", 1, 2)
	})
}

func TestScaleInSurvivesACrashAtEachWrite(t *testing.T) {
	for _, kind := range []string{"aks-scaleset", "vms"} {
		t.Run(kind, func(t *testing.T) {
			rig.EachCrash(t, fleet{kind: kind, cluster: "workloads: [{name: web, replicas: 3}]"}.brisk(),
				func(*testing.T, *rig.Rig) ops.Request { return scale(1) },
				func(t *testing.T, r *rig.Rig, _ ops.Status) {
					if expectSize(t, r, 1); r.Pool(pool).Desired != 1 {
						t.Errorf("the desired count is %d", r.Pool(pool).Desired)
					}
				})
		})
	}
}
