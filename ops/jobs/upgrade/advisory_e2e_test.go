//go:build e2e

package upgrade_test

import (
	"strings"
	"testing"

	admission "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

// The policy is that of AKS's Deployment Safeguards: people may cordon and annotate a Node, but not taint or label it.
func TestE2EARefusedSteeringTaintIsAWarning(t *testing.T) {
	t.Parallel()
	r := rig.Real(t, world(outdatedPool(model.KindAKSMachines, 2), "  workloads: [{name: web, pool: apps, replicas: 2}]", quick))
	api, name := r.ControlPlane.Client().AdmissionregistrationV1(), metav1.ObjectMeta{Name: "restricted-node-edits"}
	_, err := api.ValidatingAdmissionPolicies().Create(t.Context(), &admission.ValidatingAdmissionPolicy{ObjectMeta: name, Spec: admission.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admission.MatchResources{ResourceRules: []admission.NamedRuleWithOperations{{RuleWithOperations: admission.RuleWithOperations{
			Operations: []admission.OperationType{admission.Update},
			Rule:       admission.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"nodes"}},
		}}}},
		MatchConditions: []admission.MatchCondition{{Name: "people", Expression: "request.userInfo.username == '" + rig.User + "'"}},
		Validations: []admission.Validation{{
			Expression: "object.metadata.labels == oldObject.metadata.labels && object.spec.?taints.orValue([]) == oldObject.spec.?taints.orValue([])",
			Message:    "Nodes may not be tainted or labelled",
		}},
	}}, metav1.CreateOptions{})
	rig.Must(t, err)
	_, err = api.ValidatingAdmissionPolicyBindings().Create(t.Context(), &admission.ValidatingAdmissionPolicyBinding{ObjectMeta: name, Spec: admission.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: name.Name, ValidationActions: []admission.ValidationAction{admission.Deny},
	}}, metav1.CreateOptions{})
	rig.Must(t, err)
	person, node := kubernetes.NewForConfigOrDie(r.ControlPlane.Config(rig.User)), r.Machines("apps")[0]
	r.Until("the policy is in force", func() bool {
		_, err := person.CoreV1().Nodes().Patch(t.Context(), node, types.MergePatchType, []byte(`{"metadata":{"labels":{"a":"b"}}}`), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
		return err != nil
	})

	text := rig.JobText(r.Succeed(upgradeApps(brisk(rollout.Options{MaxSurge: "1"}))))
	rig.Says(t, text, "may not be tainted")
	if warnings := strings.Count(text, "goes on without"); warnings == 0 || strings.Contains(text, "without the annotation") {
		t.Errorf("the job should warn of the taint alone:\n%s", text)
	}
	expectPool(t, r.Rig, 2, 0)
}
