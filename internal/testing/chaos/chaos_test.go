package chaos

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/cordon"
	"github.com/fleettui/fleettui/ops/jobs/deletejob"
	"github.com/fleettui/fleettui/ops/jobs/drainjob"
	"github.com/fleettui/fleettui/ops/jobs/mend"
	"github.com/fleettui/fleettui/ops/jobs/migrate"
	"github.com/fleettui/fleettui/ops/jobs/repair"
	"github.com/fleettui/fleettui/ops/jobs/resize"
	"github.com/fleettui/fleettui/ops/jobs/sweep"
	"github.com/fleettui/fleettui/ops/jobs/syncjob"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

var seeds = flag.Int("seeds", 50, "how many seeds to run, from 1")

func TestMain(m *testing.M) {
	debug.SetGCPercent(400) // Seeds make much garbage and keep little.
	goleak.VerifyTestMain(m)
}

const (
	cluster = "prod"
	pool    = "apps"
	size    = 3
	// mostResumes allows for a crash, and for a run of server errors long enough to fail the job.
	mostResumes = 3
)

// trial is a job, with the pool that it starts from and must end with.
type trial struct {
	name     string
	kinds    []string
	pool     string // more YAML for the pool
	request  func(r *rig.Rig) ops.Request
	most     int // machines in Azure at any instant
	end      int
	byHand   int    // Nodes that a person cordons beforehand
	cordoned int    // Nodes that end with a kept cordon
	label    string // every Node and VM ends with it
	rolled   bool   // every machine ends up to date
	actions  int    // machines that Azure restarts, reimages or redeploys, once each
	version  string // the cluster starts two minor versions before it, and ends at it
	evict    bool   // Azure takes a spot machine back meanwhile
	into     string // the pool that takes this one's place
}

var (
	declared = []string{"aks-machines", "vms", "scaleset"}
	owned    = append([]string{"aks-scaleset", "aks-vms"}, declared...)
	surge    = rollout.Options{MaxSurge: "1", MinReady: new(time.Second)}
	inPlace  = mend.Options{OutsideAKS: true, MinReady: new(time.Second), NoticeTimeout: 30 * time.Second}
)

func first(r *rig.Rig, n int) []string { return r.Machines(pool)[:n] }

func upgradePool(*rig.Rig) ops.Request {
	return upgrade.Request{Pools: []string{pool}, Rollout: surge}
}

var trials = []trial{
	{name: "create", kinds: owned, most: size + 3, end: size + 3,
		request: func(*rig.Rig) ops.Request { return resize.CreateRequest{Pool: pool, Count: 3} }},
	{name: "scale", kinds: owned, most: size, end: 1,
		request: func(*rig.Rig) ops.Request { return resize.ScaleRequest{Pool: pool, To: new(1)} }},
	{name: "upgrade", kinds: owned, pool: "outdated: true", most: size + 1, end: size, rolled: true, request: upgradePool},
	{name: "upgrade-spot", kinds: declared, pool: "outdated: true, spot: true", most: size + 1, end: size, rolled: true, evict: true, request: upgradePool},
	{name: "replace", kinds: owned, most: size + 1, end: size,
		request: func(r *rig.Rig) ops.Request { return upgrade.ReplaceRequest{Machines: first(r, 2), Rollout: surge} }},
	{name: "delete", kinds: owned, most: size, end: size - 1,
		request: func(r *rig.Rig) ops.Request { return deletejob.Request{Machines: first(r, 1)} }},
	{name: "drain", kinds: []string{"aks-scaleset", "karpenter", "foreign"}, most: size, end: size, cordoned: 2,
		request: func(r *rig.Rig) ops.Request { return drainjob.Request{Machines: first(r, 2)} }},
	{name: "cordon", kinds: []string{"aks-scaleset"}, most: size, end: size, cordoned: 2,
		request: func(r *rig.Rig) ops.Request { return cordon.Request{Machines: first(r, 2)} }},
	{name: "uncordon", kinds: []string{"aks-scaleset"}, most: size, end: size, byHand: 2,
		request: func(r *rig.Rig) ops.Request { return cordon.UncordonRequest{Machines: first(r, 2)} }},
	{name: "sweep", kinds: []string{"karpenter"}, most: size, end: size,
		request: func(*rig.Rig) ops.Request { return sweep.Request{} }},
	{name: "sync", kinds: declared, most: size, end: size, label: "team",
		request: func(r *rig.Rig) ops.Request {
			r.EditConfig("name: "+pool, "name: "+pool+"\n        labels: {team: a}\n        tags: {team: a}")
			return syncjob.Request{Pool: pool}
		}},
	{name: "repair", kinds: declared, pool: "notReady: 1", most: size + 1, end: size,
		request: func(*rig.Rig) ops.Request {
			return repair.Request{Pool: pool, UnhealthyFor: new(time.Second), AKSGrace: new(time.Second), MaxUnhealthy: "1", Rollout: surge}
		}},
	{name: "restart", kinds: owned, most: size, end: size, actions: 2,
		request: func(r *rig.Rig) ops.Request { return mend.RestartRequest{Machines: first(r, 2), Options: inPlace} }},
	{name: "reimage", kinds: []string{"aks-scaleset", "aks-machines", "scaleset"}, most: size, end: size, actions: 1,
		request: func(r *rig.Rig) ops.Request { return mend.ReimageRequest{Machines: first(r, 1), Options: inPlace} }},
	{name: "redeploy", kinds: owned, pool: "notReady: 1", most: size, end: size, actions: size,
		request: func(r *rig.Rig) ops.Request { return mend.RedeployRequest{Machines: first(r, size), Options: inPlace} }},
	{name: "upgrade-cluster", kinds: []string{"aks-scaleset", "aks-vms", "vms", "aks-machines"}, most: size + 1, end: size, version: "1.34.3",
		request: func(*rig.Rig) ops.Request {
			return upgrade.Request{Pools: []string{cluster}, Version: "1.34", Rollout: surge}
		}},
	{name: "migrate", kinds: []string{"aks-scaleset", "aks-vms"}, pool: "autoscaled: true, min: 3, max: 5", most: size + 1, end: size, into: "next",
		request: func(*rig.Rig) ops.Request {
			return migrate.Request{Pool: pool, To: "next", Size: "Standard_D4s_v6", Rollout: surge}
		}},
}

func (tr trial) scenario(seed int, kind string, d *dice) string {
	more := ""
	if tr.name == "sweep" {
		more = "leakedNICs: [{count: 6, origin: karpenter, age: 2h}]"
	} else if tr.version != "" {
		more = `version: "1.32"`
	}
	return fmt.Sprintf(`
seed: %d
azure: {createLatency: %ds, deleteLatency: %ds, graphLag: %ds, nicReservation: 5s, noticePeriod: 10s}
clusters:
  - name: %s
    context: lab
    pools:
      - {name: %s, kind: %s, count: %d, zones: ["1", "2", "3"], %s}
    workloads:
      - {name: web, replicas: 3, budget: {maxUnavailable: "2"}}
    %s
`, seed, 1+d.below(4), 1+d.below(2), d.below(60), cluster, pool, kind, size, tr.pool, more)
}

// TestChaos takes its faults from the seed. Goroutines interleave freely, so a seed may need -count to fail again.
func TestChaos(t *testing.T) {
	var met tally
	t.Cleanup(func() {
		fmt.Printf("%d seeds: %d throttles, %d server errors, %d lost replies, %d dropped watches, %d spot evictions, %d crashes, %d resumes after a failure\n",
			*seeds, met.throttles.Load(), met.serverErrors.Load(), met.lostReplies.Load(), met.droppedWatches.Load(), met.evictions.Load(), met.crashes.Load(), met.resumes.Load())
		if met.throttles.Load()+met.serverErrors.Load()+met.lostReplies.Load() == 0 {
			t.Error("no fault struck")
		}
	})
	for seed := 1; seed <= *seeds; seed++ {
		tr := trials[seed%len(trials)]
		kind := tr.kinds[seed/len(trials)%len(tr.kinds)]
		t.Run(fmt.Sprintf("%d-%s-%s", seed, tr.name, kind), func(t *testing.T) {
			t.Parallel()
			d := &dice{rand: rand.New(rand.NewPCG(uint64(seed), 0))}
			rig.Run(t, tr.scenario(seed, kind, d), func(t *testing.T, r *rig.Rig) { tr.run(t, r, d, &met) })
		})
	}
}

// prepare sets the world up, and returns the job's request.
func (tr trial) prepare(t *testing.T, r *rig.Rig) ops.Request {
	for _, vm := range r.World.VMs(pool)[:tr.byHand] {
		rig.Must(t, r.World.Kubelet(cluster).Cordon(t.Context(), vm.Node, true))
	}
	return tr.request(r)
}

func (tr trial) run(t *testing.T, r *rig.Rig, d *dice, met *tally) {
	plan, peak := r.Plan(tr.prepare(t, r)), 0
	r.World.Observe(func(truth arm.Truth) {
		inAzure := truth.Pool(pool).InAzure
		if tr.into != "" {
			inAzure += truth.Pool(tr.into).InAzure
		}
		peak = max(peak, inAzure)
	})
	calm := storm(t, r, d, met)
	if d.percent(50) {
		r.CrashAt(1+d.below(20), pick(d, rig.Before, rig.After))
	}
	id := r.StartPlan(plan)
	// A machine that goes before the rollout has begun changes the pool since the plan, and the job is right to stop.
	surged := func() bool { return r.World.Pool(pool).InAzure > size }
	if tr.evict {
		r.WaitFor(id, "it surges", func(status ops.Status) bool { return !status.Owned || surged() })
	}
	if tr.evict && surged() {
		time.Sleep(time.Duration(d.below(8000)) * time.Millisecond)
		if r.World.EvictVM(pick(d, r.World.VMs(pool)...).ID) == nil {
			met.evictions.Add(1)
		}
	}
	status := r.Wait(id)
	for resumes := 0; status.State != ops.StateSucceeded && resumes < mostResumes; resumes++ {
		if status.State == ops.StateFailed {
			t.Logf("resumed after: %s", status.Error)
			met.resumes.Add(1)
		}
		status = r.Resume(id)
	}
	r.CrashAt(0, rig.Before)
	calm()
	met.crashes.Add(int64(r.Crashes()))
	r.Expect(status, ops.StateSucceeded)
	if peak > tr.most {
		t.Errorf("Azure held %d machines, and the bound is %d", peak, tr.most)
	}
	tr.checkRoles(t, r)
	if tr.checkEnd(t, r); t.Failed() {
		t.Log(rig.JobText(status))
	}
}

func (tr trial) checkEnd(t *testing.T, r *rig.Rig) {
	core := r.World.Client(cluster).CoreV1()
	nodes, err := core.Nodes().List(t.Context(), metav1.ListOptions{})
	rig.Must(t, err)
	if tr.into != "" && (r.World.Exists(r.World.Pool(pool).AgentPoolID) || !r.World.Pool(tr.into).Spec.Autoscaled) {
		t.Errorf("%s is still there, or %s has no autoscaler", pool, tr.into)
	}
	if truth := r.World.Pool(cmp.Or(tr.into, pool)); truth.InAzure != tr.end || truth.Count != tr.end || len(nodes.Items) != tr.end {
		t.Errorf("%d in Azure, a count of %d and %d Nodes; want %d", truth.InAzure, truth.Count, len(nodes.Items), tr.end)
	}
	cordoned := 0
	for _, node := range nodes.Items {
		kept := node.Spec.Unschedulable && node.Annotations[model.AnnotationKept] != ""
		if kept {
			cordoned++
		}
		marked := slices.ContainsFunc(model.AllMarks, func(mark model.Mark) bool {
			return node.Annotations[string(mark)] != "" && (!kept || mark != model.MarkCordon)
		})
		steered := slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == string(model.MarkSteer) })
		if marked || steered || !kept && node.Spec.Unschedulable || node.Annotations[model.AnnotationScaleDownDisabled] != "" {
			t.Errorf("%s keeps a mark: %+v %v", node.Name, node.Spec, node.Annotations)
		}
	}
	if cordoned != tr.cordoned {
		t.Errorf("%d Nodes are cordoned, want %d", cordoned, tr.cordoned)
	}
	acted := slices.DeleteFunc(r.World.VMs(pool), func(vm arm.VM) bool { return vm.Actions.Accepted == 0 })
	if len(acted) != tr.actions || slices.ContainsFunc(acted, func(vm arm.VM) bool { return vm.Actions.Accepted > 1 }) {
		t.Errorf("want one action on each of %d machines, and got %+v", tr.actions, acted)
	}
	if plane := r.World.ControlPlane(cluster); tr.version != "" && (plane.Version != tr.version || plane.State != model.StateSucceeded) {
		t.Errorf("the control plane is %s at %s, want %s", plane.State, plane.Version, tr.version)
	}
	for _, vm := range r.World.VMs(pool) {
		if tr.version != "" && vm.Version != tr.version {
			t.Errorf("%s runs %s, want %s", vm.Name, vm.Version, tr.version)
		}
		if tr.rolled && vm.Outdated {
			t.Errorf("%s is still outdated", vm.Name)
		}
		node, err := core.Nodes().Get(t.Context(), vm.Node, metav1.GetOptions{})
		if rig.Must(t, err); tr.label != "" && (vm.Tags[tr.label] == "" || node.Labels[tr.label] == "") {
			t.Errorf("%s has the tags %v and the labels %v", vm.Name, vm.Tags, node.Labels)
		}
	}
	for _, part := range slices.Concat(r.World.NICs(), r.World.Disks(), r.World.PublicIPs()) {
		if part.AttachedTo == "" {
			t.Errorf("%s has leaked", part.ID)
		}
	}
	tokens, err := core.Secrets(metav1.NamespaceSystem).List(t.Context(), metav1.ListOptions{})
	if rig.Must(t, err); len(tokens.Items) > 0 {
		t.Errorf("%d bootstrap tokens are left", len(tokens.Items))
	}
}
