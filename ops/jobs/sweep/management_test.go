package sweep_test

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/jobs/sweep"
)

const managed = `
clusters:
  - {name: hub, context: hub, selfManaged: true}
  - {name: prod, context: lab, selfManaged: true, pools: [{name: md, kind: foreign, owner: %s, count: 1}]}
`

func TestTheManagementClustersMachinesClaimTheirParts(t *testing.T) {
	for owner, api := range map[string]schema.GroupVersion{
		"cluster-api": {Group: "cluster.x-k8s.io", Version: "v1beta1"},
		"gardener":    {Group: "machine.sapcloud.io", Version: "v1alpha1"},
	} {
		t.Run(owner, func(t *testing.T) {
			rig.Run(t, fmt.Sprintf(managed, owner), func(t *testing.T, r *rig.Rig) {
				sample := r.World.NICs()[0]
				prefix := string(model.ID(sample.ID).Parent()) + "/networkInterfaces/"
				for _, name := range []string{"awaited-nic", "leaked-nic"} {
					rig.Must(t, r.World.AddResource(scenario.Document{"id": prefix + name, "tags": sample.Tags, "createdTime": "72h"}))
				}
				equal(t, "with no management context", verdicts(survey(t, r)), "nic/unknown:2")

				r.EditConfig("context: lab", "context: lab\n    managementContext: hub")
				equal(t, "while it serves no Machines", verdicts(survey(t, r)), "nic/unknown:2")

				hub := r.World.APIServer("hub")
				addMachine(t, hub, api, "awaited")
				equal(t, "with its Machines read", verdicts(survey(t, r)), "nic/orphan:1 nic/protected:1")
				r.Succeed(sweep.Request{})
				equal(t, "the awaited and the leaked NIC exist", fmt.Sprint(r.World.Exists(prefix+"awaited-nic"), r.World.Exists(prefix+"leaked-nic")), "true false")

				hub.Deny(kubeapi.Rule{Resource: "machines"})
				equal(t, "when the list is forbidden", verdicts(survey(t, r)), "nic/unknown:1")
			})
		})
	}
}

func addMachine(t *testing.T, server *kubeapi.Server, api schema.GroupVersion, name string) {
	t.Helper()
	client, err := dynamic.NewForConfig(server.AdminConfig())
	rig.Must(t, err)
	add := func(in dynamic.ResourceInterface, apiVersion, kind, name string) {
		object := &unstructured.Unstructured{Object: fields{"apiVersion": apiVersion, "kind": kind, "metadata": fields{"name": name}}}
		_, err := in.Create(t.Context(), object, metav1.CreateOptions{})
		rig.Must(t, err)
	}
	definitions := schema.GroupVersion{Group: "apiextensions.k8s.io", Version: "v1"}
	add(client.Resource(definitions.WithResource("customresourcedefinitions")), definitions.String(), "CustomResourceDefinition", "machines."+api.Group)
	add(client.Resource(api.WithResource("machines")).Namespace("default"), api.String(), "Machine", name)
}
