package conformance

import (
	"fmt"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fleettui/fleettui/internal/sim/kubelet"
	"github.com/fleettui/fleettui/internal/sim/workload"
)

var evictionCases = []testCase{
	{"a budget lets one pod go and refuses the next", func(c *cluster) {
		node := c.boot(kubelet.Node{Name: "a"})
		pods := c.run(workload.Spec{Name: "web", Replicas: 3, StopDelay: time.Hour, Budget: &workload.Budget{MaxUnavailable: "1"}})
		c.ok(c.kubelet.Cordon(c.ctx, node, true))
		c.awaitBudget("web", "3 of 3 healthy, 2 wanted, 1 allowed")

		c.ok(c.evict(pods[0].Name, &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}))
		equal(c, "terminating after a dry run", c.pod(pods[0].Name).DeletionTimestamp != nil, false)
		c.ok(c.evict(pods[0].Name, &metav1.DeleteOptions{GracePeriodSeconds: new(int64(600))}))
		evicted := c.pod(pods[0].Name)
		equal(c, "grace period", *evicted.DeletionGracePeriodSeconds, 600)
		equal(c, "reason", podCondition(evicted, corev1.DisruptionTarget).Reason, "EvictionByEvictionAPI")

		c.awaitBudget("web", "2 of 3 healthy, 2 wanted, 0 allowed")
		refusal := c.refused(http.StatusTooManyRequests, c.evict(pods[1].Name, nil))
		equal(c, "message", refusal.Message, "Cannot evict pod as it would violate the pod's disruption budget.")
		equal(c, "cause", refusal.Details.Causes[0], metav1.StatusCause{Type: policyv1.DisruptionBudgetCause, Message: "The disruption budget web needs 2 healthy pods and has 2 currently"})
		equal(c, "retry after", refusal.Details.RetryAfterSeconds, 0)
		c.ok(c.evict(pods[0].Name, nil))
		c.refused(http.StatusNotFound, c.evict("missing", nil))

		c.ok(c.kubelet.Cordon(c.ctx, node, false))
		c.awaitBudget("web", "3 of 3 healthy, 2 wanted, 1 allowed")
	}},
	{"percentages round up", func(c *cluster) {
		c.boot(kubelet.Node{Name: "a"})
		c.run(workload.Spec{Name: "min", Replicas: 3, Budget: &workload.Budget{MinAvailable: "50%"}})
		c.run(workload.Spec{Name: "max", Kind: workload.StatefulSet, Replicas: 3, Budget: &workload.Budget{MaxUnavailable: "50%"}})
		c.awaitBudget("min", "3 of 3 healthy, 2 wanted, 1 allowed")
		c.awaitBudget("max", "3 of 3 healthy, 1 wanted, 2 allowed")
	}},
	{"overlapping budgets are a server error", func(c *cluster) {
		c.boot(kubelet.Node{Name: "a"})
		pods := c.run(workload.Spec{Name: "web", Replicas: 2, Budget: &workload.Budget{MaxUnavailable: "1"}})
		c.addBudget("everything", policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}, MinAvailable: new(intstr.FromInt(0))})
		refusal := c.refused(http.StatusInternalServerError, c.evict(pods[0].Name, nil))
		equal(c, "message", refusal.Message, "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.")
	}},
	{"a budget with no selector covers nothing", func(c *cluster) {
		c.boot(kubelet.Node{Name: "a"})
		pods := c.run(workload.Spec{Name: "web"})
		c.addBudget("nothing", policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt(1))})
		c.ok(c.evict(pods[0].Name, nil))
	}},
	{"a stale UID spares the pod but uses up the budget", func(c *cluster) {
		c.boot(kubelet.Node{Name: "a"})
		pods := c.run(workload.Spec{Name: "db", Kind: workload.StatefulSet, Replicas: 2, Budget: &workload.Budget{MaxUnavailable: "1"}})
		stale := metav1.NewPreconditionDeleteOptions("other")
		c.refused(http.StatusConflict, c.evict(pods[0].Name, stale))
		equal(c, "terminating", c.pod(pods[0].Name).DeletionTimestamp != nil, false)
		c.awaitBudget("db", "1 of 2 healthy, 1 wanted, 0 allowed")
		_, counted := c.budget("db").Status.DisruptedPods[pods[0].Name]
		equal(c, "listed as disrupted", counted, true)
		c.refused(http.StatusTooManyRequests, c.evict(pods[0].Name, stale))
	}},
	{"pending and finished pods pass any budget", func(c *cluster) {
		c.addBudget("never", policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}, MinAvailable: new(intstr.FromInt(9))})
		must(c.pods.Create(c.ctx, c.barePod("pending"), create))
		c.ok(c.evict("pending", nil))
		equal(c, "the pending pod is terminating", c.pod("pending").DeletionTimestamp != nil, true)
		must(c.pods.Create(c.ctx, c.barePod("done"), create))
		must(c.pods.Patch(c.ctx, "done", types.MergePatchType, []byte(`{"status":{"phase":"Failed"}}`), patch, "status"))
		c.ok(c.evict("done", nil))
		c.refused(http.StatusNotFound, errorOf(c.pods.Get(c.ctx, "done", get)))
	}},
	{"an unready pod goes if the budget is met or always allows it", func(c *cluster) {
		c.boot(kubelet.Node{Name: "a"})
		team := map[string]string{"team": "x"}
		sick := c.run(workload.Spec{Name: "sick", Replicas: 2, NeverReady: true, Labels: team})
		c.addBudget("team", policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: team}, MinAvailable: new(intstr.FromInt(1))})
		c.awaitBudget("team", "0 of 2 healthy, 1 wanted, 0 allowed")
		dryRun := &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}
		c.refused(http.StatusTooManyRequests, c.evict(sick[0].Name, dryRun))

		well := c.run(workload.Spec{Name: "well", Labels: team})
		c.awaitBudget("team", "1 of 3 healthy, 1 wanted, 0 allowed")
		c.ok(c.evict(sick[0].Name, dryRun))
		c.refused(http.StatusTooManyRequests, c.evict(well[0].Name, dryRun))

		stricter := []byte(`{"spec":{"minAvailable":3,"unhealthyPodEvictionPolicy":"AlwaysAllow"}}`)
		must(c.client.PolicyV1().PodDisruptionBudgets(c.name).Patch(c.ctx, "team", types.MergePatchType, stricter, patch))
		c.awaitBudget("team", "1 of 3 healthy, 3 wanted, 0 allowed")
		c.ok(c.evict(sick[0].Name, nil))
	}},
	{"maxUnavailable never lets a bare pod go", func(c *cluster) {
		c.boot(kubelet.Node{Name: "a"})
		c.run(workload.Spec{Name: "bare", Kind: workload.Pod, Budget: &workload.Budget{MaxUnavailable: "1"}})
		c.awaitBudget("bare", "1 of 0 healthy, 0 wanted, 0 allowed")
		c.refused(http.StatusTooManyRequests, c.evict("bare", nil))
	}},
	{"a budget that cannot be worked out asks for a retry", func(c *cluster) {
		c.boot(kubelet.Node{Name: "a"})
		pods := c.run(workload.Spec{Name: "agent", Kind: workload.DaemonSet})
		c.addBudget("agent", policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}, MaxUnavailable: new(intstr.FromInt(1))})
		c.eventually("the budget fails to sync", func() bool {
			conditions := c.budget("agent").Status.Conditions
			return len(conditions) == 1 && conditions[0].Reason == policyv1.SyncFailedReason
		})
		equal(c, "retry after", c.refused(http.StatusTooManyRequests, c.evict(pods[0].Name, nil)).Details.RetryAfterSeconds, 10)
	}},
}

// evict makes one attempt, where the typed client would obey Retry-After.
func (c *cluster) evict(pod string, options *metav1.DeleteOptions) error {
	eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: pod, Namespace: c.name}, DeleteOptions: options}
	return c.client.PolicyV1().RESTClient().Post().AbsPath("/api/v1").Namespace(c.name).Resource("pods").Name(pod).SubResource("eviction").
		MaxRetries(0).Body(eviction).Do(c.ctx).Error()
}

func (c *cluster) addBudget(name string, spec policyv1.PodDisruptionBudgetSpec) {
	must(c.client.PolicyV1().PodDisruptionBudgets(c.name).Create(c.ctx, &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}, create))
}

func (c *cluster) budget(name string) *policyv1.PodDisruptionBudget {
	return must(c.client.PolicyV1().PodDisruptionBudgets(c.name).Get(c.ctx, name, get))
}

func (c *cluster) awaitBudget(name, want string) {
	c.Helper()
	c.eventually("budget "+name+" reads "+want, func() bool {
		budget := c.budget(name)
		s := budget.Status
		return s.ObservedGeneration == budget.Generation &&
			want == fmt.Sprintf("%d of %d healthy, %d wanted, %d allowed", s.CurrentHealthy, s.ExpectedPods, s.DesiredHealthy, s.DisruptionsAllowed)
	})
}
