package judge_test

import (
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/sim"
	"github.com/fleettui/fleettui/internal/sim/judge"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/sim/workload"
)

// trial is a client with no checks at all, in a pool of two VMs.
type trial struct {
	*testing.T
	world *sim.World
	judge *judge.Judge
	node  string
	vm    string
}

func (t trial) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t trial) start(ask judge.Ask) *judge.Job {
	ask.Pools = []string{"apps"}
	job := t.judge.Plan("A1", ask)
	job.Planned()
	job.Start()
	return job
}

func (t trial) startDelete() *judge.Job {
	return t.start(judge.Ask{Deletes: true, Machines: t.world.VMs("apps")[:1]})
}

func (t trial) cordon() { t.must(t.world.Kubelet("prod").Cordon(t.Context(), t.node, true)) }

func (t trial) bindPod() {
	t.must(workload.Apply(t.Context(), t.world.Client("prod"), []workload.Spec{{Name: "late", Kind: workload.Pod, Node: t.node}}, nil))
}

func (t trial) send(run *judge.Run, method, url, body string) {
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	t.must(err)
	request.Header.Set("Content-Type", "application/merge-patch+json")
	response, err := run.RoundTrip(request)
	t.must(err)
	if t.must(response.Body.Close()); response.StatusCode >= http.StatusBadRequest {
		t.Fatalf("%s %s: %s", method, url, response.Status)
	}
}

func (t trial) deleteVM(job *judge.Job) {
	t.send(job.NewRun(false), http.MethodDelete, t.world.Endpoint()+t.vm+"?api-version=2024-11-01", "")
}

func (t trial) patchNode(run *judge.Run, patch string) {
	t.send(run, http.MethodPatch, "https://"+t.world.FQDN("prod")+"/api/v1/nodes/"+t.node, patch)
}

func (t trial) readNode(job *judge.Job) {
	t.send(job.NewRun(false), http.MethodGet, "https://"+t.world.FQDN("prod")+"/api/v1/nodes/"+t.node, "")
}

// cordonAround cordons the Node, takes the steps with a pause after each, and exits 0.
func (t trial) cordonAround(pause time.Duration, steps ...func(trial, *judge.Job)) {
	job := t.start(judge.Ask{Cordons: true, Machines: t.world.VMs("apps")[:1], Goals: []judge.Goal{judge.Cordoned}})
	t.patchNode(job.NewRun(false), `{"spec":{"unschedulable":true}}`)
	for _, step := range steps {
		step(t, job)
		time.Sleep(pause)
	}
	job.Succeed()
}

func (t trial) registerAnew(*judge.Job) {
	nodes := t.world.Client("prod").CoreV1().Nodes()
	t.must(nodes.Delete(t.Context(), t.node, metav1.DeleteOptions{}))
	_, err := nodes.Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: t.node}}, metav1.CreateOptions{})
	t.must(err)
}

// createBesideOutsider exits 0 with nothing added, in a pool that an outsider has grown as the create would have.
func (t trial) createBesideOutsider(crash bool, after time.Duration) {
	job := t.start(judge.Ask{Add: 1, Goals: []judge.Goal{judge.AddedItself}})
	if crash {
		job.Crash()
	}
	time.Sleep(after)
	t.must(t.world.ScalePool("apps", 3))
	job.Succeed()
}

func TestVerdicts(t *testing.T) {
	const cordon = `{"spec":{"unschedulable":true}}`
	for name, test := range map[string]struct {
		act  func(trial)
		want judge.Invariant
	}{
		"a drained machine is deleted":     {func(t trial) { t.cordon(); t.deleteVM(t.startDelete()) }, ""},
		"a pod comes in the same instant":  {func(t trial) { t.cordon(); t.bindPod(); t.deleteVM(t.startDelete()) }, ""},
		"a pod came a moment before":       {func(t trial) { t.cordon(); t.bindPod(); time.Sleep(time.Nanosecond); t.deleteVM(t.startDelete()) }, judge.Harm},
		"a schedulable machine is deleted": {func(t trial) { t.deleteVM(t.startDelete()) }, judge.Harm},
		"a scale goes below its count":     {func(t trial) { t.cordon(); t.deleteVM(t.start(judge.Ask{To: new(2)})) }, judge.Size},
		"an outsider empties the pool":     {func(t trial) { t.must(t.world.ScalePool("apps", 0)) }, ""},
		"a scale exits 0 with nothing done": {func(t trial) {
			t.start(judge.Ask{To: new(1), Goals: []judge.Goal{judge.HasSize}}).Succeed()
		}, judge.Outcome},
		"a Node registers anew after the final read": {func(t trial) {
			t.cordonAround(time.Millisecond, trial.readNode, trial.registerAnew)
		}, ""},
		"a Node registers anew before the final read": {func(t trial) {
			t.cordonAround(time.Millisecond, trial.registerAnew, trial.readNode)
		}, judge.Outcome},
		"a Node registers anew, and the last read is old": {func(t trial) {
			t.cordonAround(time.Second, trial.readNode, trial.registerAnew)
		}, judge.Outcome},
		"an outsider writes a create's count":                 {func(t trial) { t.createBesideOutsider(false, 0) }, judge.Outcome},
		"an outsider writes it just after the create's crash": {func(t trial) { t.createBesideOutsider(true, time.Second) }, ""},
		"an outsider writes it long after the create's crash": {func(t trial) { t.createBesideOutsider(true, time.Minute) }, judge.Outcome},
		"a cancel leaves a cordon": {func(t trial) {
			job := t.startDelete()
			t.patchNode(job.NewRun(false), cordon)
			job.Cancel()
			t.judge.CheckClean()
		}, judge.Cleanup},
		"two runners take turns": {func(t trial) {
			job := t.startDelete()
			first, second := job.NewRun(false), job.NewRun(false)
			for _, run := range []*judge.Run{first, second, first} {
				t.patchNode(run, cordon)
				time.Sleep(time.Second)
			}
		}, judge.Writer},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				tr := trial{T: t}
				fleet, err := scenario.Parse([]byte(`clusters: [{name: prod, context: lab, pools: [{name: apps, kind: vms, count: 2}]}]`))
				tr.must(err)
				tr.world, err = sim.Start(t.Context(), fleet, sim.Options{})
				tr.must(err)
				defer tr.world.Close()
				first := tr.world.VMs("apps")[0]
				tr.judge, tr.node, tr.vm = judge.New(tr.world, "prod", "apps"), first.Node, first.ID
				time.Sleep(time.Second)
				test.act(tr)
				violation, history := tr.judge.Verdict()
				if violation == nil {
					violation = &judge.Violation{}
				}
				if violation.Invariant != test.want {
					t.Errorf("got %q, want invariant %q\n%s", violation, test.want, strings.Join(history, "\n"))
				}
			})
		})
	}
}
