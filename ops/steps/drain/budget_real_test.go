//go:build e2e

package drain_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fleettui/fleettui/internal/testing/controlplane"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

var (
	firstSeed   = flag.Uint64("first-seed", 1, "the first seed of the budget property test")
	budgetSeeds = flag.Uint64("budget-seeds", 200, "how many seeds it runs")
)

// Each seed draws workloads and budgets in a namespace of its own. A pod is blocked exactly if the
// server refuses its eviction, and for good exactly if it still does once every workload has recovered.
func TestE2EBudgetVerdictsAgreeWithTheDisruptionController(t *testing.T) {
	t.Parallel()
	cp := controlplane.ForTest(t, controlplane.Options{Controllers: []string{"disruption"}, NoScheduler: true})
	admin := newLab(t, "admin", cp.Config(controlplane.Admin), cp.Client(), nil)
	var samples []*sample
	for seed := *firstSeed; seed < *firstSeed+*budgetSeeds; seed++ {
		samples = append(samples, drawSample(admin, seed))
	}
	recount(admin, samples, "drawn")

	l := newLab(t, "budgets", cp.Config(controlplane.Admin), cp.Client(), nil)
	must(l.cluster.Watch(l.ctx))
	blocks, seen := map[string]drain.Block{}, map[string]int{}
	for _, block := range drain.Blocks(l.cluster, sampleNode) {
		blocks[block.Pod] = block
	}
	for _, s := range samples {
		for _, pod := range s.pods {
			block, blocked := blocks[s.namespace+"/"+pod.Name]
			if err := s.tryEviction(pod); blocked != (err != nil) {
				t.Errorf("%s: we say %q, and the server says %v\n%s", pod.Name, block.Reason, err, s)
			}
			seen[fmt.Sprintf("blocked %t, lasting %t", blocked, block.Lasting)]++
		}
		s.heal()
	}

	recount(admin, samples, "recovered")
	for _, s := range samples {
		var primaries []*corev1.Pod
		for _, pod := range s.pods {
			block, blocked := blocks[s.namespace+"/"+pod.Name]
			if !blocked {
				continue
			}
			if strings.Contains(block.Reason, "move the primary") {
				primaries = append(primaries, pod)
				continue
			}
			// Nothing shows whether a terminating pod's successor is among the others yet, so the drain waits to see.
			if err := s.tryEviction(pod); block.Lasting != (err != nil) && (block.Lasting || !slices.Contains(s.states, "terminating")) {
				t.Errorf("%s: we said %q, and with every pod healthy the server says %v\n%s", pod.Name, block.Reason, err, s)
			}
		}
		for _, pod := range primaries {
			must(s.client.CoreV1().Pods(s.namespace).Patch(s.ctx, pod.Name, types.MergePatchType, []byte(`{"metadata":{"labels":{"role":"replica"}}}`), metav1.PatchOptions{}))
			if err := s.tryEviction(pod); err != nil || len(s.pods) == 1 {
				t.Errorf("%s: we said that it waits for a switchover, and after one the server says %v\n%s", pod.Name, err, s)
			}
		}
	}
	if t.Log(seen); *budgetSeeds >= 100 && len(seen) < 3 {
		t.Errorf("the seeds reach only these verdicts: %v", seen)
	}
}

const sampleNode = "node"

// sample is one seed's namespace. No controller acts on its pods.
type sample struct {
	*lab
	namespace string
	pods      []*corev1.Pod
	states    []string // of the pods
	budgets   []policyv1.PodDisruptionBudgetSpec
}

func (s *sample) String() string {
	text := "  " + s.namespace
	for i, pod := range s.pods {
		text += fmt.Sprintf("\n  %s %s %v", pod.Name, s.states[i], pod.Labels)
	}
	for _, budget := range s.budgets {
		text += fmt.Sprintf("\n  minAvailable %v, maxUnavailable %v, over %s", budget.MinAvailable, budget.MaxUnavailable, metav1.FormatLabelSelector(budget.Selector))
	}
	return text
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func drawSample(l *lab, seed uint64) *sample {
	random, s := rand.New(rand.NewPCG(seed, 0)), &sample{lab: l, namespace: fmt.Sprint("seed-", seed)}
	must(l.client.CoreV1().Namespaces().Create(l.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}, metav1.CreateOptions{}))
	for w := range pick(random, 1, 1, 2) {
		kind, replicas := pick(random, "ReplicaSet", "ReplicaSet", "StatefulSet", "StatefulSet", "Job", "Pod"), 1+random.IntN(3)
		name := fmt.Sprint(strings.ToLower(kind), w)
		owners := s.createOwner(kind, name, replicas)
		for i := 0; replicas > 0; i++ {
			state := pick(random, "ready", "ready", "ready", "ready", "ready", "unready", "unready", "pending", "failed", "terminating")
			// A StatefulSet's pod keeps its place. Another's has a successor beside it.
			if kind == "StatefulSet" || state != "failed" && state != "terminating" {
				replicas--
			}
			if kind == "Job" && state == "failed" {
				state = "succeeded"
			}
			labels := map[string]string{"app": name, "role": "replica"}
			if i == 0 {
				labels["role"] = "primary"
			}
			s.createPod(metav1.ObjectMeta{Name: fmt.Sprint(name, "-", i), Labels: labels, OwnerReferences: owners}, state)
		}
	}
	for range pick(random, 1, 1, 1, 1, 1, 1, 1, 2) {
		budget := policyv1.PodDisruptionBudgetSpec{
			Selector:                   &metav1.LabelSelector{MatchLabels: pick(random, nil, nil, map[string]string{"app": s.pods[0].Labels["app"]}, map[string]string{"role": "primary"})},
			UnhealthyPodEvictionPolicy: pick(random, nil, new(policyv1.IfHealthyBudget), new(policyv1.AlwaysAllow)),
		}
		limit := new(intstr.Parse(pick(random, "0", "1", "1", "1", "2", "2", "3", "0%", "34%", "50%", "100%")))
		switch choice := random.IntN(20); {
		case choice < 11:
			budget.MinAvailable = limit
		case choice < 19:
			budget.MaxUnavailable = limit
		}
		s.budgets = append(s.budgets, budget)
	}
	return s
}

var sampleSpec = corev1.PodSpec{NodeName: sampleNode, Containers: []corev1.Container{{Name: "main", Image: "main"}}}

func (s *sample) createOwner(kind, name string, replicas int) []metav1.OwnerReference {
	meta := metav1.ObjectMeta{Name: name, Labels: map[string]string{"app": name}}
	selector, template, apps := &metav1.LabelSelector{MatchLabels: meta.Labels}, corev1.PodTemplateSpec{ObjectMeta: meta, Spec: sampleSpec}, s.client.AppsV1()
	owner := metav1.OwnerReference{APIVersion: "apps/v1", Kind: kind, Name: name, Controller: new(true)}
	switch kind {
	case "Pod":
		return nil
	case "Job":
		owner.APIVersion, owner.UID = "batch/v1", "job"
	case "ReplicaSet":
		spec := appsv1.ReplicaSetSpec{Replicas: new(int32(replicas)), Selector: selector, Template: template}
		owner.UID = must(apps.ReplicaSets(s.namespace).Create(s.ctx, &appsv1.ReplicaSet{ObjectMeta: meta, Spec: spec}, metav1.CreateOptions{})).UID
	case "StatefulSet":
		spec := appsv1.StatefulSetSpec{Replicas: new(int32(replicas)), Selector: selector, Template: template}
		owner.UID = must(apps.StatefulSets(s.namespace).Create(s.ctx, &appsv1.StatefulSet{ObjectMeta: meta, Spec: spec}, metav1.CreateOptions{})).UID
	}
	return []metav1.OwnerReference{owner}
}

func (s *sample) createPod(meta metav1.ObjectMeta, state string) {
	pod := must(s.client.CoreV1().Pods(s.namespace).Create(s.ctx, &corev1.Pod{ObjectMeta: meta, Spec: sampleSpec}, metav1.CreateOptions{}))
	s.pods, s.states = append(s.pods, pod), append(s.states, state)
	s.setState(pod, state)
}

func (s *sample) setState(pod *corev1.Pod, state string) {
	pods, ready := s.client.CoreV1().Pods(s.namespace), []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	pod.ResourceVersion, pod.Status = "", map[string]corev1.PodStatus{
		"ready": {Phase: corev1.PodRunning, Conditions: ready}, "terminating": {Phase: corev1.PodRunning, Conditions: ready},
		"unready": {Phase: corev1.PodRunning}, "pending": {Phase: corev1.PodPending}, "failed": {Phase: corev1.PodFailed},
		"succeeded": {Phase: corev1.PodSucceeded},
	}[state]
	must(pods.UpdateStatus(s.ctx, pod, metav1.UpdateOptions{}))
	if state == "terminating" {
		rig.Must(s, pods.Delete(s.ctx, pod.Name, metav1.DeleteOptions{}))
	}
}

// heal does what kubelets and controllers would, given time and luck.
func (s *sample) heal() {
	pods := s.client.CoreV1().Pods(s.namespace)
	for i, pod := range s.pods {
		switch state, stateful := s.states[i], strings.HasPrefix(pod.Name, "statefulset"); {
		case state == "unready" || state == "pending":
			s.setState(pod, "ready")
		case state == "terminating" || state == "failed" && stateful:
			rig.Must(s, pods.Delete(s.ctx, pod.Name, *metav1.NewDeleteOptions(0)))
			if stateful {
				meta := metav1.ObjectMeta{Name: pod.Name, Labels: pod.Labels, OwnerReferences: pod.OwnerReferences}
				s.setState(must(pods.Create(s.ctx, &corev1.Pod{ObjectMeta: meta, Spec: sampleSpec}, metav1.CreateOptions{})), "ready")
			}
		}
	}
}

func (s *sample) tryEviction(pod *corev1.Pod) error {
	eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: pod.Name}, DeleteOptions: &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}}
	err := s.client.CoreV1().RESTClient().Post().Namespace(s.namespace).Resource("pods").Name(pod.Name).SubResource("eviction").MaxRetries(0).Body(eviction).Do(s.ctx).Error()
	s.expect(!apierrors.IsNotFound(err), "%v", err)
	return err
}

// recount makes the budgets afresh once the controller has seen every pod, so that their first status is final.
func recount(l *lab, samples []*sample, round string) {
	last := &sample{lab: l, namespace: round, budgets: []policyv1.PodDisruptionBudgetSpec{{Selector: &metav1.LabelSelector{}, MaxUnavailable: new(intstr.FromInt32(1))}}}
	must(l.client.CoreV1().Namespaces().Create(l.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: round}}, metav1.CreateOptions{}))
	for _, kind := range []string{"ReplicaSet", "StatefulSet"} {
		name := strings.ToLower(kind)
		last.createPod(metav1.ObjectMeta{Name: name, OwnerReferences: last.createOwner(kind, name, 1)}, "ready")
	}
	last.createBudgets()
	l.until("the controller has seen the last pod", func() bool {
		return must(l.client.PolicyV1().PodDisruptionBudgets(round).List(l.ctx, metav1.ListOptions{})).Items[0].Status.CurrentHealthy == 2
	})
	for _, s := range samples {
		s.createBudgets()
	}
	l.until("every budget has a status", func() bool {
		all := must(l.client.PolicyV1().PodDisruptionBudgets("").List(l.ctx, metav1.ListOptions{})).Items
		return !slices.ContainsFunc(all, func(b policyv1.PodDisruptionBudget) bool { return len(b.Status.Conditions) == 0 })
	})
}

func (s *sample) createBudgets() {
	budgets := s.client.PolicyV1().PodDisruptionBudgets(s.namespace)
	rig.Must(s, budgets.DeleteCollection(s.ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
	for _, spec := range s.budgets {
		must(budgets.Create(s.ctx, &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{GenerateName: "budget-"}, Spec: spec}, metav1.CreateOptions{}))
	}
}
