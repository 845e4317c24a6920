package drain_test

import (
	"fmt"
	"strings"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fleettui/fleettui/internal/sim/kubelet"
	"github.com/fleettui/fleettui/internal/sim/workload"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

// operatorMovesItsPrimary plays CloudNativePG, which switches over only once the primary's node is cordoned.
func operatorMovesItsPrimary(l *lab) {
	node := l.boot("a")
	l.apply(workload.Spec{Name: "first", Kind: workload.StatefulSet})
	l.apply(workload.Spec{Name: "second", Kind: workload.StatefulSet, Node: l.boot("b")})
	l.patchPod("first-0", `{"metadata":{"labels":{"role":"primary"}}}`)
	must(l.client.PolicyV1().PodDisruptionBudgets(l.name).Create(l.ctx, &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: "db-primary", OwnerReferences: []metav1.OwnerReference{
			{APIVersion: "postgresql.cnpg.io/v1", Kind: "Cluster", Name: "db", UID: "db", Controller: new(true)},
		}},
		Spec: policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt32(1)), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"role": "primary"}}},
	}, metav1.CreateOptions{}))
	l.until("the budget counts the primary", func() bool {
		for _, budget := range l.store.Snapshot().Clusters[0].Budgets {
			if budget.Namespace == l.name && budget.Healthy == 1 {
				return true
			}
		}
		return false
	})
	for _, problem := range diagnose.Problems(l.store.Snapshot()) {
		l.expect(problem.Subject != l.name+"/db-primary", "it is listed as a problem: %s", problem.What)
	}

	plan := l.plan(drain.Options{}, node)
	l.expect(!plan.Refused(), "the plan is refused: %v", plan.Blockers)
	rig.Says(l, plan.Warnings, "waits for its operator", l.name+"/db-primary", "Cluster db")
	id := l.start(drain.Options{}, node)
	l.shows(id, "waits for its operator")
	l.expect(l.node(node).Unschedulable && !l.podsOn(node)[0].Terminating(), "the operator has no cordon to act on, or no primary left")
	l.patchPod("second-0", `{"metadata":{"labels":{"role":"primary"}}}`)
	l.patchPod("first-0", `{"metadata":{"labels":{"role":"replica"}}}`)
	l.drained(id, node)
}

// primaryWithNoOwner plays Zalando's Postgres operator, whose budgets name no owner.
func primaryWithNoOwner(l *lab) {
	node := l.boot("a")
	l.apply(workload.Spec{Name: "pg", Kind: workload.StatefulSet})
	l.patchPod("pg-0", `{"metadata":{"labels":{"spilo-role":"master"}}}`)
	must(l.client.PolicyV1().PodDisruptionBudgets(l.name).Create(l.ctx, &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: "postgres"},
		Spec:       policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt32(1)), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"spilo-role": "master"}}},
	}, metav1.CreateOptions{}))
	l.until("with no replica, it can never pass", func() bool {
		return strings.Contains(fmt.Sprint(l.plan(drain.Options{}, node).Blockers), "can never pass")
	})

	l.boot("b")
	must(l.client.AppsV1().StatefulSets(l.name).Patch(l.ctx, "pg", types.MergePatchType, []byte(`{"spec":{"replicas":2}}`), metav1.PatchOptions{}))
	l.until("with one, the plan passes", func() bool { return l.readyPods("pg") == 2 && !l.plan(drain.Options{}, node).Refused() })
	for _, problem := range diagnose.Problems(l.store.Snapshot()) {
		l.expect(problem.Subject != l.name+"/postgres", "it is listed as a problem: %s", problem.What)
	}
	id := l.start(drain.Options{}, node)
	l.shows(id, "waits for its operator to move the primary to a replica, such as pg-1")
	l.patchPod("pg-0", `{"metadata":{"labels":{"spilo-role":"replica"}}}`)
	l.drained(id, node)
}

func stoppingIsNotHeld(l *lab) {
	node := l.loaded(workload.Spec{Name: "batch", StopDelay: time.Hour})
	pod := l.podsOn(node)[0]
	l.patchPod(pod.Name, `{"metadata":{"finalizers":["example.com/backup"]}}`)
	id := l.start(drain.Options{}, node)
	l.shows(id, "terminating: stopping")
	details := l.plan(drain.Options{}, node).Targets[0].Details
	l.expect(strings.Contains(fmt.Sprint(details), "stopping") && !strings.Contains(fmt.Sprint(details), "finalizer"), "its verdict is %v", details)

	l.patchPod(pod.Name, `{"metadata":{"annotations":{"`+kubelet.StopDelayAnnotation+`":"0s"}}}`)
	l.shows(id, "terminating: held by finalizer example.com/backup")
	l.patchPod(pod.Name, `{"metadata":{"finalizers":null}}`)
	l.drained(id, node)
}
