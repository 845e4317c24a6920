//go:build e2e

package kube_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/sim/workload"
	"github.com/fleettui/fleettui/internal/testing/controlplane"
	"github.com/fleettui/fleettui/kube"
	"github.com/fleettui/fleettui/model"
)

func TestE2EContract(t *testing.T) {
	cp := controlplane.ForTest(t, controlplane.Options{Users: []string{"nobody"}})
	count := 0
	run := func(name, user string, run func(*lab)) {
		count++
		t.Run(name, func(t *testing.T) {
			run(newLab(t, fmt.Sprint("case", count), must(kube.LoadConfig(cp.Kubeconfig(user))), cp.Config(controlplane.Admin), kube.Options{}))
		})
	}
	run("a user without permissions is told which", "nobody", func(l *lab) {
		equal(l, "identity", must(l.cluster.Identity(l.ctx)), "nobody")
		lacking := must(l.cluster.Lacks(l.ctx, model.Permission{Verb: "create", Resource: "pods/eviction"}))
		equal(l, "lacking", fmt.Sprint(lacking), "[create pods/eviction]")
		l.fault(model.FaultForbidden, errorOf(l.cluster.Watch(l.ctx)))
		equal(l, "claims of an absent API", len(must(l.cluster.ListNodeClaims(l.ctx))), 0)
	})
	for _, tc := range contract {
		run(tc.name, controlplane.Admin, tc.run)
	}
	run("a terminating namespace", controlplane.Admin, func(l *lab) {
		node := l.boot("a")
		l.run(workload.Spec{Name: "plain", Kind: workload.Pod})
		l.ok(l.client.CoreV1().Namespaces().Delete(l.ctx, l.name, metav1.DeleteOptions{}))
		pod := must(l.cluster.ListPodsOn(l.ctx, node))[0]
		pod.UID = "earlier" // keeps the pod while admission catches up
		l.eventually("the eviction is refused", func() bool { return model.ClassOf(l.cluster.Evict(l.ctx, pod, -1)) == model.FaultBusy })
	})
	run("a policy's denial keeps its words", controlplane.Admin, policyDenial)
	run("watches outlive the API server", controlplane.Admin, func(l *lab) {
		l.cluster.Follow()
		l.awaitState(time.Minute, model.SourceLive, model.FeedNodes)
		cp.StopAPIServer()
		l.awaitState(time.Minute, model.SourceFailed, model.FeedNodes)
		l.ok(cp.StartAPIServer(l.ctx))
		node := l.boot("a")
		l.eventually("the new node shows", func() bool { return l.sink.view().nodes[node] != nil })
		l.awaitState(time.Minute, model.SourceLive, model.FeedNodes, model.FeedBudgets, model.FeedRecords, model.FeedClaims)
	})
}

func policyDenial(l *lab) {
	admission, name := l.client.AdmissionregistrationV1(), metav1.ObjectMeta{Name: "no-evictions"}
	must(admission.ValidatingAdmissionPolicies().Create(l.ctx, &admissionv1.ValidatingAdmissionPolicy{
		ObjectMeta: name,
		Spec: admissionv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{
				RuleWithOperations: admissionv1.RuleWithOperations{
					Operations: []admissionv1.OperationType{admissionv1.Create},
					Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods/eviction"}},
				},
			}}},
			Validations: []admissionv1.Validation{{Expression: "false", Message: "a backup is running"}},
		},
	}, metav1.CreateOptions{}))
	must(admission.ValidatingAdmissionPolicyBindings().Create(l.ctx, &admissionv1.ValidatingAdmissionPolicyBinding{
		ObjectMeta: name,
		Spec:       admissionv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: name.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny}},
	}, metav1.CreateOptions{}))
	l.eventually("the policy denies", func() bool {
		err := l.cluster.Evict(l.ctx, &model.Pod{Namespace: l.name, Name: "any"}, -1)
		return model.ClassOf(err) == model.FaultDenied && strings.Contains(err.Error(), "a backup is running")
	})
}
