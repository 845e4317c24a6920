//go:build e2e

package drain_test

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/sim/kubelet"
	"github.com/fleettui/fleettui/internal/sim/workload"
	"github.com/fleettui/fleettui/internal/testing/controlplane"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

func TestE2EDrain(t *testing.T) {
	t.Parallel()
	const operator = "operator"
	cp := controlplane.ForTest(t, controlplane.Options{Users: []string{operator}})
	k := must(kubelet.Start(t.Context(), cp.Client(), kubelet.Options{AttachDelay: 100 * time.Millisecond, DetachDelay: 100 * time.Millisecond}))
	for i, tc := range slices.Concat(cases, []testCase{
		{"a webhook's denial is shown in its words and retried", webhookDenies},
		{"a terminating namespace is waited out", terminatingNamespace},
	}) {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			tc.run(newLab(t, fmt.Sprint("case", i), cp.Config(controlplane.Admin), cp.Client(), k))
		})
	}
	t.Run("missing permissions are named, and the documented ones are enough", func(t *testing.T) {
		t.Parallel()
		grant(t, cp, operator, "reader",
			rbacv1.PolicyRule{APIGroups: []string{"", "policy"}, Resources: []string{"nodes", "pods", "poddisruptionbudgets"}, Verbs: []string{"get", "list", "watch"}})
		l := newLab(t, "rbac", cp.Config(operator), cp.Client(), k)
		node := l.loaded(workload.Spec{Name: "web"})
		rig.Says(l, l.plan(drain.Options{}, node).Blockers, "create pods/eviction in rbac", "patch nodes")
		grant(t, cp, operator, "drainer",
			rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"nodes"}, Verbs: []string{"patch"}},
			rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"pods/eviction"}, Verbs: []string{"create"}})
		l.until("the role applies", func() bool { return !l.plan(drain.Options{}, node).Refused() })
		l.drained(l.start(drain.Options{}, node), node)
	})
}

// With no disruption controller a budget's status stays behind its spec, as it does for a moment after each edit.
func TestE2EAStaleBudgetIsWaitedOn(t *testing.T) {
	t.Parallel()
	cp := controlplane.ForTest(t, controlplane.Options{NoControllers: true, NoScheduler: true})
	l := newLab(t, "stale", cp.Config(controlplane.Admin), cp.Client(), must(kubelet.Start(t.Context(), cp.Client(), kubelet.Options{})))
	node := l.boot("a")
	rig.Must(l, workload.Apply(l.ctx, l.client, []workload.Spec{{Name: "web", Namespace: l.name, Kind: workload.Pod, Node: node, Budget: &workload.Budget{MinAvailable: "0"}}}, nil))
	l.until("the pod runs", func() bool { return l.readyPods("web") == 1 && len(l.cluster.CachedBudgets(l.name)) == 1 })
	err := l.cluster.Evict(l.ctx, l.podsOn(node)[0], -1)
	l.expect(model.ClassOf(err) == model.FaultBudget, "the server said %v", err)

	id := l.start(drain.Options{Force: true}, node)
	l.shows(id, "has not seen its latest change")
	budgets := l.client.PolicyV1().PodDisruptionBudgets(l.name)
	budget := must(budgets.Get(l.ctx, "web", metav1.GetOptions{}))
	budget.Status = policyv1.PodDisruptionBudgetStatus{ObservedGeneration: budget.Generation, DisruptionsAllowed: 1, CurrentHealthy: 1, ExpectedPods: 1}
	must(budgets.UpdateStatus(l.ctx, budget, metav1.UpdateOptions{}))
	l.drained(id, node)
}

func grant(t *testing.T, cp *controlplane.ControlPlane, user, role string, rules ...rbacv1.PolicyRule) {
	rbac, name := cp.Client().RbacV1(), metav1.ObjectMeta{Name: role}
	must(rbac.ClusterRoles().Create(t.Context(), &rbacv1.ClusterRole{ObjectMeta: name, Rules: rules}, metav1.CreateOptions{}))
	must(rbac.ClusterRoleBindings().Create(t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: role}, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user}},
	}, metav1.CreateOptions{}))
}

// refuses waits until the server refuses evictions in the namespace with the phrase. The pod it names does not exist.
func (l *lab) refuses(phrase string) {
	l.until("evictions are refused", func() bool {
		return strings.Contains(fmt.Sprint(l.cluster.Evict(l.ctx, &model.Pod{Namespace: l.name, Name: "probe"}, -1)), phrase)
	})
}

func webhookDenies(l *lab) {
	node := l.loaded(workload.Spec{Name: "db"})
	var code atomic.Int32
	code.Store(http.StatusTooManyRequests)
	webhook := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			l.Error(err)
			return
		}
		status := &metav1.Status{Code: code.Load(), Message: fmt.Sprintf("a backup is running (%d)", code.Load())}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: status.Code == http.StatusOK, Result: status}
		_ = json.NewEncoder(w).Encode(review)
	}))
	defer webhook.Close()
	must(l.client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Create(l.ctx, &registrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: l.name},
		Webhooks: []registrationv1.ValidatingWebhook{{
			Name: "backup.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(registrationv1.SideEffectClassNone),
			ClientConfig:      registrationv1.WebhookClientConfig{URL: &webhook.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: webhook.Certificate().Raw})},
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"kubernetes.io/metadata.name": l.name}},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Create},
				Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods/eviction"}},
			}},
		}},
	}, metav1.CreateOptions{}))
	l.refuses("a backup is running")

	id := l.start(drain.Options{}, node)
	rig.Says(l, l.shows(id, "a backup is running (429)").Detail, "backup.example.com")
	code.Store(http.StatusForbidden)
	l.shows(id, "a backup is running (403)")
	code.Store(http.StatusOK)
	l.drained(id, node)
}

func terminatingNamespace(l *lab) {
	node := l.loaded(workload.Spec{Name: "web"})
	rig.Must(l, l.client.CoreV1().Namespaces().Delete(l.ctx, l.name, metav1.DeleteOptions{}))
	l.refuses("being terminated")
	id := l.start(drain.Options{}, node)
	l.shows(id, "being terminated")
	// This control plane runs no namespace controller, so the test does its work.
	rig.Must(l, l.client.CoreV1().Pods(l.name).DeleteCollection(l.ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
	l.drained(id, node)
}
