package drain_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fleettui/fleettui/internal/sim/kubelet"
	"github.com/fleettui/fleettui/internal/sim/workload"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

type testCase struct {
	name string
	run  func(*lab)
}

// cases run against both API servers.
var cases = []testCase{
	{"a budget that can never pass is refused before the cordon", neverPasses},
	{"overlapping budgets are both named", overlappingBudgets},
	{"a pod recreated under its name is never touched", recreatedUnderItsName},
	{"a dead kubelet gets a bounded drain", deadKubelet},
	{"a pod that a finalizer holds is not gone", finalizerHolds},
	{"a pod that is still stopping is not held by its finalizer", stoppingIsNotHeld},
	{"a budget that an operator owns waits for it", operatorMovesItsPrimary},
	{"a budget over a primary waits for a switchover, though it has no owner", primaryWithNoOwner},
	{"each kind of loss needs its own consent", consents},
	{"a person's cordon survives success, failure and cancel", personsCordon},
	{"a disk that stays attached fails the drain", diskStaysAttached},
	{"pods with disks go one at a time, by priority", disksInOrder},
	{"a workload stays within its budget", withinBudget},
	{"an unhealthy pod goes once its budget's policy allows", unhealthyPolicy},
	{"server errors and throttling are retried", serverErrors},
	{"late pods are drained, but not without consent", latePods},
	{"a bypass deletes the one named pod, on the record", bypassOnePod},
	{"verdicts agree with the server's dry run", verdictsAgree},
}

func TestCases(t *testing.T) {
	for _, tc := range cases {
		t.Run(tc.name, func(t *testing.T) { inMemory(t, tc.run) })
	}
}

var (
	atLeastOne = &workload.Budget{MinAvailable: "1"}
	oneAtATime = &workload.Budget{MaxUnavailable: "1"}
)

func neverPasses(l *lab) {
	node := l.loaded(workload.Spec{Name: "solo", Budget: atLeastOne})
	plan := l.plan(drain.Options{}, node)
	rig.Says(l, plan.Blockers, l.podsOn(node)[0].Ref(), "PDB "+l.name+"/solo can never pass", "add a replica", "--wait-blocked")
	_, err := l.engine.Start(plan)
	l.expect(ops.IsRefusal(err), "the start gave %v, want a refusal", err)
	l.hasMarks(node, "")

	id := l.start(drain.Options{WaitBlocked: true}, node)
	step := l.shows(id, "can never pass")
	l.expect(step.State == ops.StepBlocked && step.Offer == ops.VerbBypass, "the pod's step is %+v", step)
	l.scale("solo", 2)
	l.drained(id, node)
}

func (l *lab) addBudget(name, app string, change func(*policyv1.PodDisruptionBudgetSpec)) {
	budgets := l.client.PolicyV1().PodDisruptionBudgets(l.name)
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: policyv1.PodDisruptionBudgetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}, MinAvailable: new(intstr.FromInt32(1)),
	}}
	if change != nil {
		change(&budget.Spec)
	}
	must(budgets.Create(l.ctx, budget, metav1.CreateOptions{}))
	l.until("the budget is counted", func() bool {
		return slices.ContainsFunc(l.cluster.CachedBudgets(l.name), func(b *model.PDB) bool { return b.Name == name && !b.Stale })
	})
}

func overlappingBudgets(l *lab) {
	node := l.loaded(workload.Spec{Name: "web", Replicas: 2, Budget: oneAtATime})
	l.addBudget("second", "web", nil)
	rig.Says(l, l.plan(drain.Options{}, node).Blockers, "configuration error", l.name+"/second and "+l.name+"/web")

	id := l.start(drain.Options{WaitBlocked: true}, node)
	l.shows(id, "overlap")
	rig.Must(l, l.client.PolicyV1().PodDisruptionBudgets(l.name).Delete(l.ctx, "second", metav1.DeleteOptions{}))
	l.drained(id, node)
}

func recreatedUnderItsName(l *lab) {
	node := l.loaded(workload.Spec{Name: "db", Kind: workload.StatefulSet})
	pods, successor := l.client.CoreV1().Pods(l.name), make(chan types.UID, 1)
	l.onEviction(func(*http.Request) *http.Response {
		l.onEviction(nil)
		_ = pods.Delete(l.ctx, "db-0", metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))})
		for l.ctx.Err() == nil {
			if pod, err := pods.Get(l.ctx, "db-0", metav1.GetOptions{}); err == nil && pod.Spec.NodeName == l.name+"-b" {
				successor <- pod.UID
				break
			}
			time.Sleep(20 * time.Millisecond)
		}
		return nil
	})
	l.drained(l.start(drain.Options{}, node), node)
	pod := must(pods.Get(l.ctx, "db-0", metav1.GetOptions{}))
	l.expect(pod.UID == <-successor && pod.DeletionTimestamp == nil, "the successor was evicted")
	l.expect(len(l.sent()) == 1, "sent %v, want the one stale eviction", l.sent())
}

func deadKubelet(l *lab) {
	node := l.loaded(workload.Spec{Name: "web", Replicas: 2}, workload.Spec{Name: "solo", Budget: atLeastOne})
	rig.Must(l, l.kubelet.Halt(l.ctx, node, time.Now().Add(-6*time.Minute)))
	l.until("its pods are not Ready", func() bool { return l.readyPods("web")+l.readyPods("solo") == 0 })
	l.until("the budget has noticed", func() bool { return l.cluster.CachedBudgets(l.name)[0].Healthy == 0 })
	rig.Says(l, l.plan(drain.Options{}, node).Warnings, "NotReady for 6m")

	id := l.start(drain.Options{}, node)
	l.until("both evictions are answered", func() bool {
		return strings.Count(fmt.Sprint(must(l.engine.Status(id)).Log), "evict "+l.name+"/web-") == 2
	})
	l.expire(id)
	status := l.ends(id, ops.StateSucceeded)
	rig.Says(l, status.Progress.Summary, "2 pods evicted", "3 pods not confirmed stopped")
	l.expect(len(l.podsOn(node)) == 3, "pods were removed by force: %v", l.sent())
}

func finalizerHolds(l *lab) {
	node := l.loaded(workload.Spec{Name: "web"})
	pod := l.podsOn(node)[0]
	l.patchPod(pod.Name, `{"metadata":{"finalizers":["example.com/backup"]}}`)
	id := l.start(drain.Options{}, node)
	l.shows(id, "held by finalizer")
	l.expire(id)
	rig.Says(l, l.ends(id, ops.StateFailed).Error, pod.Ref(), "finalizer example.com/backup", "stays cordoned")
	l.hasMarks(node, failedCordon)

	l.until("the pod has stopped", func() bool { return l.podsOn(node)[0].Finished() })
	l.setTimeout(id, "1h")
	l.send(id, ops.VerbResume, "")
	l.shows(id, "terminating: held by finalizer")
	l.patchPod(pod.Name, `{"metadata":{"finalizers":null}}`)
	l.drained(id, node)
	l.expect(len(l.sent()) == 1, "sent %v, want one eviction", l.sent())
}

func consents(l *lab) {
	node := l.boot("a")
	l.apply(
		workload.Spec{Name: "cache", EmptyDir: true},
		workload.Spec{Name: "bare", Kind: workload.Pod},
		workload.Spec{Name: "agent", Kind: workload.DaemonSet, EmptyDir: true},
		workload.Spec{Name: "static", Kind: workload.Pod, Node: node, Annotations: map[string]string{corev1.MirrorPodAnnotationKey: "x"}},
	)
	plan := l.plan(drain.Options{}, node)
	rig.Says(l, plan.Blockers, l.name+"/cache-", "--delete-emptydir-data", l.name+"/bare", "--force")
	rig.Says(l, plan.Targets[0].Details, "static: left (mirror pod)", "left (DaemonSet agent)", "bare: needs consent")
	for _, half := range []drain.Options{{Force: true}, {DeleteEmptyDirData: true}} {
		blockers := l.plan(half, node).Blockers
		l.expect(len(blockers) == 1, "with %+v the blockers are %v", half, blockers)
	}

	both := drain.Options{Force: true, DeleteEmptyDirData: true}
	rig.Says(l, l.plan(both, node).Irreversible, "emptyDir data is lost", "nothing recreates it")
	l.ends(l.start(both, node), ops.StateSucceeded)
	left := l.podsOn(node)
	l.expect(len(left) == 2 && left[0].Daemon() && left[1].Mirror && len(l.sent()) == 2, "sent %v", l.sent())
}

func personsCordon(l *lab) {
	node := l.loaded(workload.Spec{Name: "solo", Budget: atLeastOne})
	rig.Must(l, l.kubelet.Cordon(l.ctx, node, true))
	id := l.start(drain.Options{WaitBlocked: true, Timeout: time.Second}, node)
	l.ends(id, ops.StateFailed)
	l.hasMarks(node, "unschedulable")
	l.send(id, ops.VerbCancel, "")
	l.ends(id, ops.StateCancelled)
	l.hasMarks(node, "unschedulable")
	rig.Says(l, l.ends(l.start(drain.Options{DisableEviction: true}, node), ops.StateSucceeded).Progress.Summary, "1 pod deleted")
	l.hasMarks(node, "unschedulable")
	l.expect(len(l.podsOn(node)) == 0, "--disable-eviction left the pod")
}

func diskStaysAttached(l *lab) {
	node := l.loaded(workload.Spec{Name: "db", Kind: workload.StatefulSet, Volume: &workload.Volume{DetachHangs: true}})
	volume, options := "pv-"+l.name+"-data-db-0", drain.Options{DetachTimeout: 2 * time.Second}
	id := l.start(options, node)
	l.expect(!l.shows(id, "detaching: volume "+volume).Until.IsZero(), "the wait has no countdown")
	rig.Says(l, l.ends(id, ops.StateFailed).Error, "did not detach", volume, "stays cordoned")

	// The pod is gone by now, so a later job has only the attachment to go by.
	rig.Says(l, l.ends(l.start(options, node), ops.StateFailed).Error, "did not detach", volume)
	id = l.start(drain.Options{}, node)
	l.shows(id, "still attached")
	patch := `{"metadata":{"annotations":{"` + kubelet.DetachDelayAnnotation + `":null}}}`
	must(l.client.CoreV1().PersistentVolumes().Patch(l.ctx, volume, types.MergePatchType, []byte(patch), metav1.PatchOptions{}))
	l.ends(id, ops.StateSucceeded)
	l.expect(len(l.podsOn(node)) == 0, "pods are left on %s", node)
	l.hasMarks(node, "cordon cordon-jobs cordon-kept unschedulable") // the failed jobs rely on it too
	l.expect(l.node(node).MarkedBy(model.MarkCordon) == id, "a cancel of the failed job would still lift the cordon")
}

func (l *lab) attachedTo(volume string) (nodes []string) {
	for _, attachment := range must(l.client.StorageV1().VolumeAttachments().List(l.ctx, metav1.ListOptions{})).Items {
		if *attachment.Spec.Source.PersistentVolumeName == volume && attachment.Status.Attached {
			nodes = append(nodes, attachment.Spec.NodeName)
		}
	}
	return nodes
}

func disksInOrder(l *lab) {
	node := l.loaded(
		workload.Spec{Name: "db", Kind: workload.StatefulSet, Replicas: 2, Volume: &workload.Volume{}},
		workload.Spec{Name: "files", Volume: &workload.Volume{Shared: true, DetachHangs: true}},
	)
	// Pod priority cannot be changed, so the urgent pod is made by hand. Its name sorts last.
	l.prioritize("z-urgent", node)
	var mu sync.Mutex
	var order []string
	l.onEviction(func(request *http.Request) *http.Response {
		mu.Lock()
		defer mu.Unlock()
		name := strings.Split(request.URL.Path, "/")[6]
		if name == "db-1" {
			order = append(order, "db-0 on "+strings.Join(l.attachedTo("pv-"+l.name+"-data-db-0"), "+"))
		}
		if !strings.HasPrefix(name, "files") {
			order = append(order, name)
		}
		return nil
	})
	l.drained(l.start(drain.Options{Force: true}, node), node)
	want := []string{"z-urgent", "db-0", "db-0 on " + l.name + "-b", "db-1"}
	l.expect(slices.Equal(order, want), "the order was %v, want %v", order, want)
}

// prioritize starts a pod of high priority that has a disk.
func (l *lab) prioritize(name, node string) {
	l.apply(workload.Spec{Name: name, Kind: workload.Pod, Node: node, Volume: &workload.Volume{}})
	pods := l.client.CoreV1().Pods(l.name)
	spec := must(pods.Get(l.ctx, name, metav1.GetOptions{})).Spec
	rig.Must(l, pods.Delete(l.ctx, name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}))
	spec.PriorityClassName, spec.Priority = "system-cluster-critical", new(int32(2_000_000_000))
	must(pods.Create(l.ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app": name}}, Spec: spec}, metav1.CreateOptions{}))
	l.until("it runs", func() bool { return l.readyPods(name) == 1 })
}

func withinBudget(l *lab) {
	node := l.loaded(workload.Spec{Name: "web", Replicas: 5, StartDelay: 300 * time.Millisecond, Budget: oneAtATime})
	id, fewest := l.start(drain.Options{}, node), 5
	l.until("the job ends", func() bool {
		fewest = min(fewest, l.readyPods("web"))
		return !must(l.engine.Status(id)).Owned
	})
	l.drained(id, node)
	l.expect(fewest == 4, "as few as %d of 5 pods were Ready", fewest)
}

func unhealthyPolicy(l *lab) {
	node := l.loaded(workload.Spec{Name: "crash", Replicas: 2, NeverReady: true, Budget: atLeastOne})
	plan := l.plan(drain.Options{}, node)
	l.expect(!plan.Refused(), "a wait was refused: %v", plan.Blockers)
	rig.Says(l, plan.Warnings, "waits on PDB", "0 of 2 healthy", "not Ready", "AlwaysAllow")
	id := l.start(drain.Options{}, node)
	l.shows(id, "waits on PDB")
	patch := []byte(`{"spec":{"unhealthyPodEvictionPolicy":"AlwaysAllow"}}`)
	must(l.client.PolicyV1().PodDisruptionBudgets(l.name).Patch(l.ctx, "crash", types.MergePatchType, patch, metav1.PatchOptions{}))
	l.drained(id, node)
}

func reply(code int, text string) *http.Response {
	return &http.Response{StatusCode: code, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(text))}
}

func serverErrors(l *lab) {
	node := l.loaded(workload.Spec{Name: "web"})
	var tries atomic.Int32
	shown, show := context.WithCancel(l.ctx)
	defer show()
	l.onEviction(func(*http.Request) *http.Response {
		codes, try := []int{500, 429, 503, 504}, int(tries.Add(1))
		if try == 2 {
			<-shown.Done()
		}
		if try <= len(codes) {
			return reply(codes[try-1], "etcd is slow")
		}
		return nil
	})
	id := l.start(drain.Options{}, node)
	l.shows(id, "refused: etcd is slow")
	show()
	l.drained(id, node)
	l.expect(tries.Load() == 5, "it took %d tries, want 5", tries.Load())
}

func latePods(l *lab) {
	node := l.loaded(workload.Spec{Name: "solo", Budget: atLeastOne})
	id := l.start(drain.Options{WaitBlocked: true, Force: true}, node)
	l.shows(id, "can never pass")
	rig.Must(l, workload.Apply(l.ctx, l.client, []workload.Spec{
		{Name: "late", Namespace: l.name, Kind: workload.Pod, Node: node},
		{Name: "scratch", Namespace: l.name, Kind: workload.Pod, Node: node, EmptyDir: true},
	}, nil))
	l.scale("solo", 2)
	l.until("only the pod with data is left", func() bool { return len(l.podsOn(node)) == 1 })
	step := l.shows(id, "needs consent")
	l.expect(step.Target == l.name+"/scratch" && !slices.Contains(l.sent(), "evict scratch"), "step %+v; sent %v", step, l.sent())
	l.send(id, ops.VerbBypass, step.Target)
	rig.Says(l, l.drained(id, node).Log, "late arrived on")
}

func bypassOnePod(l *lab) {
	node := l.loaded(workload.Spec{Name: "db", Kind: workload.StatefulSet, Replicas: 2, Budget: &workload.Budget{MinAvailable: "2"}})
	id := l.start(drain.Options{WaitBlocked: true}, node)
	l.shows(id, "can never pass")
	l.send(id, ops.VerbBypass, l.name+"/db-1")
	l.shows(id, "gone")
	left := l.podsOn(node)
	l.expect(len(left) == 1 && left[0].Name == "db-0" && !left[0].Terminating(), "sent %v", l.sent())
	l.send(id, ops.VerbCancel, "")
	rig.Says(l, l.ends(id, ops.StateCancelled).Log, "delete-pod "+l.name+"/db-1 (bypass confirmed by ana@desk")
	l.hasMarks(node, "")
}

func verdictsAgree(l *lab) {
	node := l.boot("a")
	l.apply(
		workload.Spec{Name: "plain"},
		workload.Spec{Name: "roomy", Replicas: 2, Budget: oneAtATime},
		workload.Spec{Name: "solo", Budget: atLeastOne},
		workload.Spec{Name: "frozen", Replicas: 2, Budget: &workload.Budget{MaxUnavailable: "0"}},
		workload.Spec{Name: "rounded", Budget: &workload.Budget{MinAvailable: "10%"}},
		workload.Spec{Name: "twice", Replicas: 2, Budget: oneAtATime},
		workload.Spec{Name: "crash", Replicas: 2, NeverReady: true, Budget: atLeastOne},
		workload.Spec{Name: "lenient", Replicas: 2, NeverReady: true},
		workload.Spec{Name: "needless", NeverReady: true, Budget: oneAtATime},
		workload.Spec{Name: "limping", Kind: workload.StatefulSet, Replicas: 2, Budget: atLeastOne},
		workload.Spec{Name: "bare", Kind: workload.Pod},
		workload.Spec{Name: "pending", Kind: workload.Pod, Budget: atLeastOne},
		workload.Spec{Name: "finished", Kind: workload.Pod, Budget: atLeastOne},
		workload.Spec{Name: "leaving", Kind: workload.Pod, StopDelay: time.Hour, Budget: atLeastOne},
	)
	l.addBudget("again", "twice", nil)
	l.addBudget("lenient", "lenient", func(s *policyv1.PodDisruptionBudgetSpec) { s.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow) })
	l.addBudget("bare", "bare", func(s *policyv1.PodDisruptionBudgetSpec) {
		s.MinAvailable, s.MaxUnavailable = nil, new(intstr.FromInt32(1))
	})
	l.addBudget("nobody", "", func(s *policyv1.PodDisruptionBudgetSpec) { s.Selector = nil })
	// With the kubelet's Node out of its hands, the statuses below stay as they are set.
	rig.Must(l, l.kubelet.SetCondition(l.ctx, node, corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionFalse}))
	l.until("the Node is NotReady", func() bool { return !l.cluster.CachedNode(node).Ready() })
	const notReady = `"conditions":[{"type":"Ready","status":"False"}]`
	l.patchPod("limping-0", `{"status":{`+notReady+`}}`, "status")
	l.patchPod("pending", `{"status":{"phase":"Pending",`+notReady+`}}`, "status")
	l.patchPod("finished", `{"status":{"phase":"Succeeded",`+notReady+`}}`, "status")
	rig.Must(l, l.client.CoreV1().Pods(l.name).Delete(l.ctx, "leaving", metav1.DeleteOptions{}))
	l.until("the budget has noticed", func() bool {
		return slices.ContainsFunc(l.cluster.CachedBudgets(l.name), func(b *model.PDB) bool { return b.Name == "limping" && b.Healthy == 1 })
	})

	var plan ops.Plan
	report := must(drain.Preflight(l.ctx, l.cluster, &plan, []*model.Node{l.node(node)}, drain.Check{Options: drain.Options{Force: true}}))
	outcomes := map[bool]int{}
	for _, line := range report.Details(node) {
		name, verdict, _ := strings.Cut(strings.TrimPrefix(line, l.name+"/"), ": ")
		eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: l.name, Name: name}, DeleteOptions: &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}}
		err := l.client.CoreV1().RESTClient().Post().Namespace(l.name).Resource("pods").Name(name).SubResource("eviction").MaxRetries(0).Body(eviction).Do(l.ctx).Error()
		if outcomes[err == nil]++; (err == nil) != strings.HasPrefix(verdict, string(drain.Evict)) {
			l.Errorf("the plan says %q, and the server says: %v", line, err)
		}
	}
	l.expect(outcomes[true] == 9 && outcomes[false] == 11, "the server allowed %d and refused %d, want 9 and 11", outcomes[true], outcomes[false])
}
