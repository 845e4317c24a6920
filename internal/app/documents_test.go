package app_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops/document"
)

func TestEveryKindOfDocumentIsReadFromItsSource(t *testing.T) {
	rig.Run(t, `
clusters:
  - name: prod
    context: prod
    pools:
      - {name: sets, kind: aks-scaleset, count: 1}
      - {name: machines, kind: aks-machines, count: 1}
      - {name: own, kind: vms, count: 1}
      - {name: auto, kind: karpenter, count: 1}
    leakedNICs: [{count: 1}]
    workloads: [{name: web, replicas: 1, pool: sets, budget: {maxUnavailable: 1}}]
`, func(t *testing.T, r *rig.Rig) {
		r.Options.ReadOnly = true
		r.Restart()
		r.Load()
		cluster := r.App.Store.Snapshot().Cluster("prod")
		nic := r.App.Store.Resources().NICs[0]
		refs := append(document.OfResources(cluster.ID, nic.ID, nic.Subnet), document.OfPDB(cluster.ClusterRef, "default", "web"))
		for _, pool := range cluster.Pools {
			refs = slices.Concat(refs, document.OfPool(pool), document.OfMachine(cluster.ClusterRef, pool.Machines[0]))
			for _, pod := range r.App.Workloads().PodsOn(t.Context(), cluster, pool.Machines[0].Name).Rows {
				refs = append(refs, document.OfPod(cluster.ClusterRef, pod.Namespace, pod.Name))
			}
		}
		// The viewer's roles may only list these, and may read a subnet only as a part of its network.
		for _, resource := range []string{"pods", "poddisruptionbudgets", "nodeclaims"} {
			r.World.APIServer("prod").Deny(kubeapi.Rule{Verb: "get", Resource: resource})
		}
		rig.Must(t, r.World.AddFault(scenario.Fault{Path: "/subnets/", Status: 403, Code: "AuthorizationFailed"}))

		unseen := map[string]string{
			"Node": "kind: Node\n", "Pod": "kind: Pod\n", "PDB": "apiVersion: policy/v1\n", "NodeClaim": "kind: NodeClaim\n", "NodePool": "kind: NodePool\n",
			"VM": "instanceView:", "AKS machine": "resourceId:", "agent pool": "provisioningState:", "scale set": "virtualMachineProfile:",
			"AKS cluster": "nodeResourceGroup:", "NIC": "ipConfigurations:", "subnet": "addressPrefix",
		}
		for _, ref := range refs {
			read, err := r.App.Documents().Read(t.Context(), ref)
			if err != nil || !strings.Contains(strings.ToLower(read.YAML), strings.ToLower(ref.Name)) || !strings.Contains(read.YAML, unseen[ref.Kind]) {
				t.Errorf("%s %s: %v\n%s", ref.Kind, ref.Name, err, read.YAML)
			}
			delete(unseen, ref.Kind)
		}
		if len(unseen) > 0 {
			t.Errorf("no row has these documents: %v", unseen)
		}
		_, err := r.App.Documents().Read(t.Context(), document.OfNode(cluster.ClusterRef, "gone,metadata.name!=x"))
		if err == nil || !strings.Contains(err.Error(), "the cluster has no Node gone") {
			t.Errorf("a Node that is not there: %v", err)
		}
	})
}
