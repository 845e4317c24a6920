package sweep_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/resize"
	"github.com/fleettui/fleettui/ops/jobs/sweep"
)

func nodeNames(t testing.TB, r *rig.Rig) []string {
	t.Helper()
	nodes, err := r.World.Client("prod").CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
	rig.Must(t, err)
	var names []string
	for _, node := range nodes.Items {
		names = append(names, node.Name)
	}
	return names
}

func TestEachKindOfPoolGivesTheRightVerdicts(t *testing.T) {
	for pool, want := range map[string]string{
		"kind: karpenter":                   "node/orphan:1 vm/orphan:1",
		"kind: vms":                         "node/orphan:1 vm/orphan:1",
		"kind: vms, undeclared: true":       "node/orphan:1 vm/orphan:1",
		"kind: aks-machines":                "node/orphan:1 vm/protected:1",
		"kind: aks-vms":                     "node/orphan:1 vm/protected:1",
		"kind: aks-scaleset":                "node/orphan:1",
		"kind: scaleset, flexible: true":    "node/orphan:1",
		"kind: foreign, owner: cluster-api": "node/unknown:1 vm/unknown:1",
		"kind: foreign, owner: gardener":    "node/unknown:1 vm/unknown:1",
	} {
		t.Run(pool, func(t *testing.T) {
			rig.Run(t, "clusters: [{name: prod, context: lab, pools: [{name: p, count: 5, notReady: 1, stopped: 1, noNode: 1, noVM: 1, "+pool+"}]}]", func(t *testing.T, r *rig.Rig) {
				r.Load()
				orphans, err := sweep.Survey(t.Context(), r.App.Engine.Env(), sweep.Options{Kinds: []string{"vm", "node"}})
				rig.Must(t, err)
				equal(t, "verdicts", verdicts(orphans), want)
				equal(t, "writes", len(r.Writes()), 0)
			})
		})
	}
}

func TestASurveyGivesEvidenceAndAsksLittle(t *testing.T) {
	rig.Run(t, prod("count: 2", "{count: 40}, {count: 1, age: 5m}, {count: 1, origin: untagged}"), func(t *testing.T, r *rig.Rig) {
		orphans := survey(t, r)
		equal(t, "verdicts", verdicts(orphans), "nic/orphan:40 nic/unknown:1 nic/waiting:1")
		rig.Says(t, strings.Join(orphans[0].Evidence, "\n"), "made by Karpenter for cluster prod", "3h old, by Azure's creation time",
			"holds "+orphans[0].Addresses[0], "2 Nodes, 2 NodeClaims", "2 VMs in its resource group")
		equal(t, "the unproven one shows its address", orphans[41].Unproven && len(orphans[41].Addresses) == 1, true)

		r.Restart()
		r.Load()
		before := len(r.World.Requests())
		_, err := sweep.Survey(t.Context(), r.App.Engine.Env(), sweep.Options{})
		rig.Must(t, err)
		equal(t, "requests for NICs, VMs and locks", len(r.World.Requests())-before, 3)
	})
}

func TestACleanFleetCostsNoRequest(t *testing.T) {
	rig.Run(t, prod("count: 3", "{count: 1, origin: private-endpoint}"), func(t *testing.T, r *rig.Rig) {
		r.Load()
		before := len(r.World.Requests())
		_, err := sweep.Survey(t.Context(), r.App.Engine.Env(), sweep.Options{})
		rig.Must(t, err)
		equal(t, "requests", len(r.World.Requests())-before, 0)
		equal(t, "the plan is empty", r.Plan(sweep.Request{}).Empty(), true)
	})
}

func TestWithoutACreationTimeAgeCountsFromFirstSightAcrossRuns(t *testing.T) {
	rig.Run(t, prod("count: 1", "{count: 2}", "faults: [{path: 'resourceGroups/[^/]+/resources$', status: 403, code: AuthorizationFailed}]"), func(t *testing.T, r *rig.Rig) {
		orphans := survey(t, r)
		equal(t, "at first", verdicts(orphans), "nic/waiting:2")
		rig.Says(t, orphans[0].Evidence[1], "first saw it", "AuthorizationFailed")

		time.Sleep(sweep.DefaultMinAge)
		_, err := r.App.Azure.Delete(t.Context(), orphans[0].ID, "")
		time.Sleep(time.Second)
		rig.Must(t, err, r.World.AddResource(scenario.Document{"id": string(orphans[0].ID), "tags": karpenterTags()}))
		r.Restart()
		equal(t, "once one was made again under its name", verdicts(survey(t, r)), "nic/orphan:1 nic/waiting:1")
		equal(t, "for another operator", verdicts(survey(t, r.Operator("bob"))), "nic/waiting:2")
	})
}

func TestARuleInConfigIsProof(t *testing.T) {
	rig.Run(t, prod("count: 1", "{count: 2, origin: untagged, pool: worker}, {count: 1, origin: untagged, pool: db}"), func(t *testing.T, r *rig.Rig) {
		equal(t, "without it", verdicts(survey(t, r)), "nic/unknown:3")
		r.EditConfig("context: lab", fmt.Sprintf("context: lab\n    orphans: [{subnet: %s, name: worker-*-nic}]", r.World.Pool("karp").SubnetID))
		equal(t, "with it", verdicts(survey(t, r)), "nic/orphan:2 nic/unknown:1")
	})
}

func TestOneClustersTroubleLeavesAnothersOrphansSweepable(t *testing.T) {
	rig.Run(t, `
clusters:
  - {name: prod, context: lab, leakedNICs: [{count: 2}]}
  - {name: down, context: down, leakedNICs: [{count: 3}]}
  - {name: far, leakedNICs: [{count: 4}]}
`, func(t *testing.T, r *rig.Rig) {
		r.World.BreakAPIServer("down")
		equal(t, "verdicts", verdicts(survey(t, r)), "nic/orphan:2 nic/unknown:7")
		plan := r.Plan(sweep.Request{})
		rig.Says(t, rig.PlanText(plan), "3 candidates left unknown", "no kubeconfig context")
		r.Expect(r.Wait(r.StartPlan(plan)), ops.StateSucceeded)
		equal(t, "NICs left", len(looseNICs(r)), 7)
		equal(t, "a sweep of that one alone is empty", r.Plan(sweep.Request{Clusters: []string{"prod"}}).Empty(), true)
	})
}

func TestAFailedFeedIsNotNothingToDo(t *testing.T) {
	rig.Run(t, prod("count: 1", "{count: 2}", "faults: [{query: network/networkinterfaces, status: 500}]"), func(t *testing.T, r *rig.Rig) {
		r.Refused(sweep.Request{}, "nics feed is failed")
	})
}

func TestWhatAResumableJobIsMakingIsNoOrphan(t *testing.T) {
	rig.Run(t, "clusters: [{name: prod, context: lab, pools: [{name: edge, kind: vms, count: 1}]}]", func(t *testing.T, r *rig.Rig) {
		rig.Must(t, r.World.AddFault(scenario.Fault{Method: "PUT", Path: "/virtualMachines/", Status: 429, RetryAfter: time.Minute}))
		id := r.Start(resize.CreateRequest{Pool: "edge", Count: 1})
		r.Until("its NIC exists", func() bool { return len(looseNICs(r)) == 1 })
		r.Crash()
		time.Sleep(time.Hour)

		orphans := survey(t, r)
		equal(t, "verdicts", verdicts(orphans), "nic/protected:1")
		rig.Says(t, orphans[0].Reason, id, "interrupted")
		equal(t, "a delete was sent", slices.ContainsFunc(deletes(r), arm.Request.Write), false)
	})
}
