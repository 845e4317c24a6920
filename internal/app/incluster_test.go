package app_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/app"
	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/kube"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/repair"
	"github.com/fleettui/fleettui/ops/jobs/sweep"
)

const runnerImage = "registry.example/fleettui:1"

func addRunnerAccount(t *testing.T, r *rig.Rig, cluster string) {
	core := r.World.Client(cluster).CoreV1()
	_, err := core.Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "fleettui"}}, metav1.CreateOptions{})
	rig.Must(t, err)
	_, err = core.ServiceAccounts("fleettui").Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "fleettui-runner"}}, metav1.CreateOptions{})
	rig.Must(t, err)
}

func planInCluster(t *testing.T, r *rig.Rig, request ops.Request) *ops.Plan {
	plan := r.Plan(request)
	r.App.PlanInCluster(t.Context(), plan, runnerImage)
	return plan
}

// launch starts a job in a cluster, and returns what its pods are given.
func launch(t *testing.T, r *rig.Rig, cluster string, request ops.Request) (id string, pinned app.Pinned) {
	addRunnerAccount(t, r, cluster)
	id, err := r.App.StartInCluster(t.Context(), planInCluster(t, r, request), kube.Runner{Image: runnerImage})
	rig.Must(t, err)
	job, err := r.World.Client(cluster).BatchV1().Jobs("fleettui").Get(t.Context(), "fleettui-"+id, metav1.GetOptions{})
	rig.Must(t, err)
	env := map[string]string{}
	for _, variable := range job.Spec.Template.Spec.Containers[0].Env {
		env[variable.Name] = variable.Value
	}
	rig.Must(t, json.Unmarshal([]byte(kube.Pinned(func(name string) string { return env[name] })), &pinned))
	return id, pinned
}

// startPod runs a pod with an empty state directory, whose current context is the scenario's first.
func startPod(t *testing.T, r *rig.Rig, name string, pinned app.Pinned) (pod *rig.Rig, started bool, err error) {
	pod = r.Colleague(name)
	pod.Options.Pod = name
	pod.Options, err = pinned.Options(pod.Options)
	rig.Must(t, err)
	pod.Restart()
	_, started, err = pod.App.RunPinned(t.Context(), pinned, func(string) {})
	return pod, started, err
}

func runPod(t *testing.T, r *rig.Rig, name string, pinned app.Pinned) *rig.Rig {
	t.Helper()
	pod, started, err := startPod(t, r, name, pinned)
	if err != nil || !started {
		t.Fatalf("pod %s did not start the job: %v", name, err)
	}
	return pod
}

func TestAJobInTheClusterOutlivesItsPods(t *testing.T) {
	rig.Run(t, poolOfKind("aks-machines"), func(t *testing.T, r *rig.Rig) {
		id, pinned := launch(t, r, "prod", upgradeApps())
		r.Expect(r.App.Engine.Jobs().Jobs[0], ops.StateRunning)
		killed := runPod(t, r, "killed", pinned)
		time.Sleep(5 * time.Second)
		killed.Crash()

		began := time.Now()
		evicted := runPod(t, r, "evicted", pinned)
		if waited := time.Since(began); waited < 40*time.Second {
			t.Errorf("it waited %s for the Lease of a pod that may be alive", waited)
		}
		r.Send(id, ops.Control{Verb: ops.VerbPause})
		evicted.Restart()

		began = time.Now()
		last := runPod(t, r, "last", pinned)
		if waited := time.Since(began); waited > 5*time.Second {
			t.Errorf("it waited %s for a pod that had let go", waited)
		}
		if time.Sleep(time.Minute); len(changes(last)) > 0 {
			t.Errorf("a new pod undid the pause: %v", changes(last))
		}
		r.Send(id, ops.Control{Verb: ops.VerbResume})
		status, err := r.App.Engine.Follow(t.Context(), id, func(ops.Status) {})
		rig.Must(t, err)
		if r.Expect(status, ops.StateSucceeded); len(r.World.BootTimes("apps")) != 3 || len(changes(r)) != 1 {
			t.Errorf("%d machines were made, and the laptop wrote %v", len(r.World.BootTimes("apps")), changes(r))
		}
		if _, started, err := startPod(t, r, "late", pinned); started || err != nil {
			t.Errorf("a pod runs a job that is over: %v", err)
		}
	})
}

func TestStandingAndFleetJobsLiveInTheCluster(t *testing.T) {
	for name, request := range map[string]ops.Request{"sweep": sweep.Request{Every: time.Minute, Clusters: []string{"prod"}}, "repair": repair.Request{Pool: "apps", Watch: true, UnhealthyFor: new(time.Second), AKSGrace: new(time.Second), MaxUnhealthy: "1"}} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, fleet, func(t *testing.T, r *rig.Rig) {
				id, pinned := launch(t, r, "prod", request)
				pod := runPod(t, r, "first", pinned)
				rig.Must(t, r.World.Kubelet("prod").Halt(t.Context(), r.Machines("apps")[0], time.Now()))
				r.Until("it deletes something in Azure", func() bool {
					return strings.Contains(strings.ToLower(strings.Join(pod.Writes(), " ")), map[string]string{"sweep": "delete /subscriptions", "repair": "deletemachines"}[name])
				})
				pod.Restart()
				pod = runPod(t, r, "second", pinned)
				time.Sleep(70 * time.Second)
				r.Send(id, ops.Control{Verb: ops.VerbCancel})
				pod.Expect(pod.Wait(id), ops.StateCancelled)
			})
		})
	}
	t.Run("fleet", func(t *testing.T) {
		rig.Run(t, twoOldPools, func(t *testing.T, r *rig.Rig) {
			id, pinned := launch(t, r, "dev", upgradeFleet())
			pod := runPod(t, r, "pod", pinned)
			pod.Expect(pod.Wait(id), ops.StateSucceeded)
		})
	})
}

func TestAPodRunsOnlyWhatItsTemplateHas(t *testing.T) {
	rig.Run(t, poolOfKind("aks-machines"), func(t *testing.T, r *rig.Rig) {
		id, pinned := launch(t, r, "prod", scaleTo(4))
		r.Forge("prod", id, replacing(`"add":1`, `"add":50`))
		pod, _, err := startPod(t, r, "pod", pinned)
		if rig.Says(t, err, "no longer starts with the spec"); !ops.IsRefusal(err) || len(pod.Writes()) > 0 {
			t.Errorf("%v, after %v", err, pod.Writes())
		}
	})
}

func TestAJobThatIsHandedOverLeavesTheCluster(t *testing.T) {
	rig.Run(t, poolOfKind("aks-machines"), func(t *testing.T, r *rig.Rig) {
		id, pinned := launch(t, r, "prod", upgradeApps())
		pod, bob := runPod(t, r, "first", pinned), r.Colleague("bob")
		time.Sleep(5 * time.Second)
		bob.Send(id, ops.Control{Verb: ops.VerbHandover})
		pod.Expect(pod.Wait(id), ops.StatePaused)
		for range 2 {
			if _, started, err := startPod(t, r, "later", pinned); started || err != nil {
				t.Fatalf("a pod takes the job back: %v", err)
			}
			if bob.Find(id).Foreign {
				bob.Start(ops.TakeOver{ID: id, Verb: ops.VerbResume})
				time.Sleep(time.Second)
				bob.Restart()
			}
		}
		bob.Expect(bob.Resume(id), ops.StateSucceeded)
	})
}

func TestWhatCannotRunInTheClusterLeavesNothing(t *testing.T) {
	rig.Run(t, twoTeams, func(t *testing.T, r *rig.Rig) {
		rig.Says(t, planInCluster(t, r, repair.Request{Pool: "prod/apps", Watch: true}).Blockers, "fleettui/fleettui-runner", "examples/in-cluster")
		addRunnerAccount(t, r, "prod")
		rig.Says(t, planInCluster(t, r, repair.Request{Pool: "prod/own", Watch: true}).Blockers, "may hold secrets")

		plan := planInCluster(t, r, repair.Request{Pool: "prod/apps", Watch: true})
		r.World.APIServer("prod").Deny(kubeapi.Rule{Verb: "create", Resource: "jobs"})
		rig.Says(t, planInCluster(t, r, repair.Request{Pool: "prod/apps", Watch: true}).Blockers, "fleettui-launcher")
		_, err := r.App.StartInCluster(t.Context(), plan, kube.Runner{Image: runnerImage})
		if rig.Says(t, err, "creating the Kubernetes Job"); len(configMaps(t, r, "prod"))+len(r.App.Engine.Jobs().Jobs) > 0 {
			t.Error("a journal is left")
		}
	})
}
