package sweep_test

import (
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/sim/kubelet"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/sweep"
)

// nothingIsKnown checks a cluster that cannot be asked, whose leaks would otherwise be orphans.
func nothingIsKnown(t *testing.T, r *rig.Rig, why string) {
	t.Helper()
	orphans := survey(t, r)
	equal(t, "verdicts", verdicts(orphans), "nic/unknown:3 vm/unknown:2")
	for _, orphan := range orphans {
		rig.Says(t, orphan.Reason, "cluster prod", why)
		equal(t, "failure", orphan.Failure, orphan.Reason)
	}
	r.Refused(sweep.Request{Kinds: allKinds}, "left unknown", why)
	r.Refused(sweep.Request{Unproven: []string{orphans[4].Name}}, "it is unknown")
	equal(t, "deletes", len(deletes(r)), 0)
}

const unaskable = "clusters: [{name: prod, context: lab, pools: [{name: karp, kind: karpenter, count: 2}], leakedNICs: [{count: 3}]}]"

func TestAClusterThatIsDownLeavesItsResourcesUnknown(t *testing.T) {
	rig.Run(t, unaskable, func(t *testing.T, r *rig.Rig) {
		r.World.BreakAPIServer("prod")
		nothingIsKnown(t, r, "cannot read")
	})
}

func TestAClusterThatForbidsTheListLeavesItsResourcesUnknown(t *testing.T) {
	rig.Run(t, unaskable, func(t *testing.T, r *rig.Rig) {
		r.World.APIServer("prod").Deny(kubeapi.Rule{Verb: "list", Resource: "nodes"}, kubeapi.Rule{Verb: "watch", Resource: "nodes"})
		nothingIsKnown(t, r, "forbidden")
	})
}

func TestThePartsAndNodeOfAVMThatTheGraphOmitsSurvive(t *testing.T) {
	rig.Run(t, prod("count: 2", "{count: 1}"), func(t *testing.T, r *rig.Rig) {
		vm := r.World.VMs("karp")[0]
		r.World.HideFromGraph(vm.ID)
		rig.Must(t, r.World.ShowInGraph(leftover(nics+vm.Name, nil)), r.World.ShowInGraph(leftover(disks+vm.Name, osDisk())))
		equal(t, "verdicts", verdicts(survey(t, r)), "disk/protected:1 nic/orphan:1 nic/protected:1")

		equal(t, "outcomes", outcomes(r.Succeed(sweep.Request{Kinds: allKinds, MinAge: new(time.Duration)})), "deleted:1")
		equal(t, "deletes", len(deletes(r)), 1)
		equal(t, "Nodes", len(nodeNames(t, r)), 2)
	})
}

func TestAPrivateEndpointsNICIsProtected(t *testing.T) {
	rig.Run(t, prod("count: 1", "{count: 1, origin: private-endpoint, pool: db, tags: {karpenter.sh_nodepool: karp}}, {count: 2}"), func(t *testing.T, r *rig.Rig) {
		orphans := survey(t, r)
		equal(t, "verdicts", verdicts(orphans), "nic/orphan:2 nic/protected:1")
		endpoint := orphans[2]
		rig.Says(t, endpoint.Reason, "private endpoint db-")
		r.Refused(sweep.Request{Unproven: []string{string(endpoint.ID)}}, "protected")
		r.Succeed(sweep.Request{})
		equal(t, "deletes", len(deletes(r)), 2)
		equal(t, "it exists", r.World.Exists(string(endpoint.ID)), true)
	})
}

func TestAVMThatJoinsAfterThePlanIsLeftWithItsParts(t *testing.T) {
	rig.Run(t, prod("count: 3, noNode: 2", ""), func(t *testing.T, r *rig.Rig) {
		plan := r.Plan(sweep.Request{Kinds: allKinds})
		rig.Says(t, plan.Summary, "2 VMs, 2 NICs, 2 disks")
		late := r.World.VMs("karp")[1]
		rig.Must(t, r.World.Kubelet("prod").Boot(t.Context(), kubelet.Node{Name: "late", ProviderID: "azure://" + late.ID}))

		status := r.Expect(r.Wait(r.StartPlan(plan)), ops.StateSucceeded)
		equal(t, "outcomes", outcomes(status), "deleted:1 gone:2 skipped:3")
		rig.Says(t, rig.JobText(status), "Node late claims it")
		equal(t, "VMs, NICs and disks", [3]int{len(r.World.VMs("")), len(r.World.NICs()), len(r.World.Disks())}, [3]int{2, 2, 2})
	})
}
