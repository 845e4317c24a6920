package cli

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/pending"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/drainjob"
	"github.com/fleettui/fleettui/ops/present"
	"github.com/fleettui/fleettui/ops/workload"
)

const crowdedFleet = `
clusters:
  - name: prod
    context: lab
    subnets: [{name: nodes}, {name: tight, free: 0}]
    pools:
      - {name: apps, kind: aks-scaleset, count: 1, size: Standard_D4s_v5, autoscaled: true, min: 1, max: 5}
      - {name: capped, kind: aks-scaleset, count: 1, size: Standard_D4s_v5, autoscaled: true, min: 1, max: 1}
      - {name: costly, kind: aks-scaleset, count: 1, size: Standard_E4s_v5, autoscaled: true, min: 1, max: 5}
      - {name: tight, kind: aks-scaleset, count: 1, size: Standard_D4s_v5, autoscaled: true, min: 1, max: 5, subnet: tight}
      - {name: data, kind: aks-scaleset, count: 1, size: Standard_D4s_v5, zones: [1]}
    autoscaler: {text: false, backoff: [{pool: apps, code: ZonalAllocationFailed, message: Allocation failed.}]}
    workloads:
      - {name: web, pool: apps, replicas: 3, cpu: 3}
      - {name: capped, pool: capped, replicas: 2, cpu: 3, budget: {maxUnavailable: 0}}
      - {name: costly, pool: costly, replicas: 2, cpu: 3}
      - {name: tight, pool: tight, replicas: 2, cpu: 3}
      - {name: free, pool: tight, replicas: 2, budget: {maxUnavailable: 1}}
      - {name: kafka, kind: statefulset, pool: data, replicas: 2, volume: {zones: [eastus2-1, eastus2-2]}, budget: {maxUnavailable: 1}}
quotas: [{name: Standard_E4s_v5, free: 3}]
`

func pendingCauses(t *testing.T, r *rig.Rig) map[string]string {
	t.Helper()
	causes := map[string]string{}
	for _, g := range rig.Decode[struct{ Items []pending.Group }](fleettui(t, r, "get", "pending", "-ojson").Exits(exitDone)).Items {
		if causes[g.Name] = g.Reason; g.Cause != nil {
			causes[g.Name] += " => " + g.Cause.Text
		}
	}
	return causes
}

func TestPendingPodsAreTiedToTheirCauses(t *testing.T) {
	for format, backoff := range map[string]string{"text: false": "apps: ZonalAllocationFailed: Allocation failed.", "text: true": "apps, and its status does not say why"} {
		rig.Run(t, strings.Replace(crowdedFleet, "text: false", format, 1), func(t *testing.T, r *rig.Rig) {
			causes := pendingCauses(t, r)
			for name, want := range map[string]string{
				"web": backoff, "capped": "at its maximum of 1 node", "costly": "a node of pool costly takes 4", "tight": "tight is too full", "kafka": "disk is in zone eastus2-2",
			} {
				if !strings.Contains(causes[name], want) || len(causes) != 5 {
					t.Errorf("%s: want %q among %q", name, want, causes)
				}
			}
			fleettui(t, r, "get", "problems").Exits(exitDone, backoff[:len(backoff)-1])
			if report := described(t, r, "apps"); report.Cause == nil || !strings.Contains(report.Cause.Text, backoff) {
				t.Errorf("the pool's cause is %+v", report.Cause)
			} else if line := report.Timeline; len(line) != 1 || line[0].Source != "autoscaler" || !strings.Contains(line[0].Text, strings.TrimSuffix(backoff, ".")) {
				t.Errorf("the pool's timeline is %+v", line)
			}
			if report := described(t, r, "capped"); report.Cause != nil {
				t.Errorf("another pool's cause is %+v", report.Cause)
			}
		})
	}
}

func TestAForbiddenSourceCostsOnlyItsOwnCauses(t *testing.T) {
	rig.Run(t, crowdedFleet, func(t *testing.T, r *rig.Rig) {
		server := r.World.APIServer("prod")
		server.Deny(kubeapi.Rule{Resource: "configmaps"}, kubeapi.Rule{Resource: "persistentvolumes"})
		if causes := pendingCauses(t, r); len(causes) != 5 || strings.Contains(causes["web"]+causes["kafka"], "=>") || !strings.Contains(causes["capped"], "maximum") {
			t.Errorf("the causes are %q", causes)
		}
		fleettui(t, r, "get", "pending").Exits(exitDone, "lab/autoscaler", "lab/volumes")
		fleettui(t, r, "get", "problems").Exits(exitDone)
		server.Deny(kubeapi.Rule{Resource: "pods"})
		fleettui(t, r, "get", "pending", "--expect-none").Exits(exitFailed, "lab/pending: forbidden")
		if rows := rig.Decode[struct{ Items []workload.Budget }](fleettui(t, r, "get", "pdb", "-ojson").Exits(exitFailed)).Items; len(rows) != 3 || rows[0].Drain.IsKnown() {
			t.Errorf("without pods, the budgets are %+v", rows)
		}
	})
}

func TestBudgetsNameWhatHoldsThemAndABlockedJobIsAProblem(t *testing.T) {
	rig.Run(t, crowdedFleet, func(t *testing.T, r *rig.Rig) {
		rows := rig.Decode[struct{ Items []workload.Budget }](fleettui(t, r, "get", "budgets", "-ojson").Exits(exitDone)).Items
		got := model.Map(rows, func(b workload.Budget) string { return b.Name + " " + b.Drain.String() })
		if !slices.Equal(got, []string{"capped blocks", "kafka waits", "free passes"}) || !slices.Equal(rows[1].HeldBy, []string{"kafka-1"}) {
			t.Fatalf("the budgets are %+v", rows)
		}
		id := r.Start(drainjob.Request{Machines: r.Machines("data")})
		status := r.WaitFor(id, "a block", func(s ops.Status) bool { return s.Progress.Blocked() })
		if blockers := present.Blockers(r.Load(), status); !slices.Equal(blockers, []present.Blocker{{Cluster: "prod", Budget: "default/kafka"}}) {
			t.Errorf("the blockers are %v", blockers)
		}
		time.Sleep(time.Minute) // for the progress file
		fleettui(t, r, "get", "problems", "--filter", "kind=job", "--expect-none").Exits(exitUnexpectedRows, id, "kafka-1 Pending")
		r.Cancel(id)
		fleettui(t, r, "get", "problems", "--filter", "kind=job", "--expect-none").Exits(exitDone)
	})
}

func TestAWatchOfPendingPodsTellsAnOutageFromTheirEnd(t *testing.T) {
	rig.Run(t, crowdedFleet, func(t *testing.T, r *rig.Rig) {
		watched := make(chan rig.Result)
		go func() { watched <- fleettui(t, r, "get", "pending", "--watch", "--timeout", "10m", "-oname") }()
		time.Sleep(time.Minute)
		r.World.BreakAPIServer("prod")
		time.Sleep(2 * time.Minute)
		r.World.MendAPIServer("prod")
		time.Sleep(3 * time.Minute)
		pods := r.World.Client("prod").CoreV1().Pods("default")
		_, err := pods.Create(t.Context(), &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: "late"},
			Spec:       corev1.PodSpec{NodeSelector: map[string]string{"team": "none"}, Containers: []corev1.Container{{Name: "main", Image: "app"}}},
		}, metav1.CreateOptions{})
		time.Sleep(time.Minute)
		rig.Must(t, err, pods.Delete(t.Context(), "late", metav1.DeleteOptions{}))
		o := (<-watched).Exits(exitDone, "Every source is live again", "prod/default/late is no longer listed")
		if strings.Count(o.Stdout, "/kafka") != 1 || !strings.Contains(o.Stdout, "/late") || strings.Count(o.Stderr, "no longer listed") != 1 {
			t.Errorf("the watch printed:\n%s%s", o.Stdout, o.Stderr)
		}
	})
}

func TestAWatchOfChangesReadsTheActivityLogOnceAMinute(t *testing.T) {
	rig.Run(t, twoClusters, func(t *testing.T, r *rig.Rig) {
		reads := func() int {
			return len(slices.DeleteFunc(r.World.Requests(), func(q arm.Request) bool { return !strings.Contains(strings.ToLower(q.Path), "eventtypes") }))
		}
		fleettui(t, r, "get", "changes").Exits(exitDone)
		once, db, watched := reads(), r.Machines("db")[0], make(chan rig.Result)
		go func() { watched <- fleettui(t, r, "get", "changes", "--watch", "--timeout", "210s") }()
		time.Sleep(30 * time.Second)
		fleettui(t, r, "cordon", db, "--yes").Exits(exitDone)
		if o := (<-watched).Exits(exitDone); strings.Count(o.Stdout, db) != 1 || once == 0 || reads() != 5*once {
			t.Errorf("after %d requests, of which one reading takes %d, the watch printed:\n%s", reads(), once, o.Stdout)
		}
	})
}

func TestAFilterFindsARowOfSeveralPoolsByEach(t *testing.T) {
	both := strings.Replace(crowdedFleet, "{pool: apps, code: ZonalAllocationFailed, message: Allocation failed.}",
		"{pool: apps, message: exceeding approved Total Regional Cores quota}, {pool: capped, message: exceeding approved Total Regional Cores quota}", 1)
	rig.Run(t, both, func(t *testing.T, r *rig.Rig) {
		for filter, code := range map[string]int{"pool=apps": exitUnexpectedRows, "pool=capped": exitUnexpectedRows, "pool=data": exitDone, "pool!=capped": exitUnexpectedRows, "pool!=apps,capped": exitDone} {
			fleettui(t, r, "get", "problems", "--filter", "name~pools "+filter, "--expect-none").Exits(code)
		}
	})
}

func TestOrphansThatAnotherRowTellsOfHaveNoRowOfTheirOwn(t *testing.T) {
	const leaking = `
clusters:
  - name: prod
    context: lab
    subnets: [{name: nodes}, {name: tight, prefixLength: 27, free: 0}]
    pools: [{name: karp, kind: karpenter, count: 1, subnet: tight}, {name: edge, kind: vms, count: 2, noVM: 1, noNode: 1, subnet: tight}]
    leakedNICs: [{count: 5, origin: karpenter, subnet: tight}]
`
	for world, want := range map[string][]string{
		leaking: {"subnet", "machine", "machine"},
		// The subnet's row says nothing of a NIC elsewhere.
		strings.Replace(leaking, "leakedNICs: [", "leakedNICs: [{count: 1, origin: karpenter, subnet: nodes}, ", 1): {"machine", "machine", "orphans"},
	} {
		rig.Run(t, world, func(t *testing.T, r *rig.Rig) {
			wantColumn(t, fleettui(t, r, "get", "problems", "--filter", "kind=orphans name!~disk", "-ojson").Exits(exitDone), "kind", want...)
			fleettui(t, r, "get", "problems", "--filter", "kind!=orphans").Exits(exitDone, "the subnet is full")
		})
	}
}
