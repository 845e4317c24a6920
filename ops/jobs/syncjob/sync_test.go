package syncjob_test

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/syncjob"
)

var sync = syncjob.Request{Pool: "apps"}

const (
	poolLine = "- name: apps\n"
	first    = "        labels: {team: blue, tier: web}\n        annotations: {owner: ana}\n        taints: ['gpu=yes:NoSchedule']\n        tags: {cost: a1, env: prod}\n"
	second   = "        labels: {team: green}\n        tags: {cost: b2}\n"
)

// tagged lists the tags of everything that a sync of the pool should reach.
func tagged(r *rig.Rig, kind string) (all []model.Tags) {
	if kind == "aks-machines" {
		for _, machine := range r.World.Machines("apps") {
			all = append(all, machine.Tags)
		}
		return all
	}
	if set := r.Pool("apps").Set; set != nil {
		all = append(all, set.Tags)
	}
	for _, vm := range r.World.VMs("apps") {
		if model.ID(vm.ID).Type() == model.TypeVM {
			all = append(all, vm.Tags)
		}
	}
	for _, part := range slices.Concat(r.World.NICs(), r.World.Extensions()) {
		all = append(all, part.Tags)
	}
	return all
}

func TestSyncRemovesOnlyWhatItApplied(t *testing.T) {
	for _, kind := range []string{"aks-machines", "vms", "scaleset", "scaleset, flexible: true"} {
		t.Run(kind, func(t *testing.T) {
			rig.Run(t, fleet("count: 2, kind: "+kind), func(t *testing.T, r *rig.Rig) {
				before, node := tagged(r, kind), r.Machines("apps")[0]
				rig.Must(t, r.World.Kubelet("prod").Label(t.Context(), node, "theirs", "kept"))
				rig.Must(t, r.World.Kubelet("prod").Taint(t.Context(), node, corev1.Taint{Key: "theirs", Effect: corev1.TaintEffectNoSchedule}))
				r.EditConfig(poolLine, poolLine+first)
				rig.Says(t, r.Plan(sync).Targets, "set label team=blue", "set annotation owner=ana", "set taint gpu=yes:NoSchedule", "set tag env=prod")
				r.Succeed(sync)
				rig.Says(t, r.Pool("apps").Machines[0].Node, "tier:web", "owner:ana", "gpu=yes:NoSchedule")

				r.EditConfig(first, second)
				rig.Says(t, r.Plan(sync).Targets, "remove label tier", "remove annotation owner", "remove taint gpu", "remove tag env")
				r.Succeed(sync)
				got := r.Pool("apps").Machines[0].Node
				if got.Labels["team"] != "green" || got.Labels["tier"] != "" || got.Labels["theirs"] != "kept" || got.Annotations["owner"] != "" || len(got.Taints) != 1 {
					t.Errorf("the Node is %+v", got)
				}
				after := tagged(r, kind)
				for i, tags := range after {
					if tags.Get("cost") != "b2" || tags.Get("env") != "" || len(tags) != len(before[i])+2 {
						t.Errorf("the tags went from %v to %v", before[i], tags)
					}
				}
				if plan := r.Plan(sync); !plan.Empty() || len(after) == 0 {
					t.Errorf("after a sync of %d resources:\n%s", len(after), rig.PlanText(plan))
				}
			})
		})
	}
}

func TestSyncReachesAnExtensionAddedLater(t *testing.T) {
	rig.Run(t, fleet("count: 1, kind: vms"), func(t *testing.T, r *rig.Rig) {
		r.EditConfig(poolLine, poolLine+second)
		r.Succeed(sync)
		vm := r.World.VMs("apps")[0]
		rig.Must(t, r.World.AddResource(scenario.Document{
			"id": vm.ID + "/extensions/monitor", "name": "monitor", "type": "Microsoft.Compute/virtualMachines/extensions", "location": vm.Location,
		}))
		writes := len(r.Writes())
		rig.Says(t, r.Plan(sync).Targets, "NIC and extensions")
		if len(r.Writes()) != writes {
			t.Errorf("the plan wrote %v", r.Writes()[writes:])
		}
		r.Succeed(sync)
		for _, extension := range r.World.Extensions() {
			rig.Says(t, extension.Tags, "cost:b2")
		}
	})
}

func TestSyncSurvivesACrashAtEachWrite(t *testing.T) {
	rig.EachCrash(t, fleet("count: 1, kind: vms"), func(_ *testing.T, r *rig.Rig) ops.Request {
		r.EditConfig(poolLine, poolLine+first)
		return sync
	}, func(t *testing.T, r *rig.Rig, _ ops.Status) {
		if plan := r.Plan(sync); !plan.Empty() {
			t.Error(rig.PlanText(plan))
		}
	})
}

func TestSyncRetriesAStaleETagAndGoesOnPastAFailure(t *testing.T) {
	rig.Run(t, fleet("count: 3, kind: aks-machines"), func(t *testing.T, r *rig.Rig) {
		r.EditConfig(poolLine, poolLine+second)
		machines := r.World.Machines("apps")
		rig.Must(t, r.World.AddFault(scenario.Fault{Method: "PUT", Path: machines[0].Name + "$", Status: 412, Code: "PreconditionFailed", Times: 2}))
		rig.Must(t, r.World.AddFault(scenario.Fault{Method: "PUT", Path: machines[1].Name + "$", Status: 403, Message: "not yours", Times: 1}))
		status := r.Expect(r.Do(sync), ops.StateFailed)
		rig.Says(t, status.Error, "1 of 3 were not updated", "not yours")
		r.Expect(r.Resume(status.ID), ops.StateSucceeded)
		for _, tags := range tagged(r, "aks-machines") {
			rig.Says(t, tags, "cost:b2")
		}
	})
}

func TestSyncWarnsOfATaintThatEvicts(t *testing.T) {
	rig.Run(t, fleet("count: 1, kind: vms"), func(t *testing.T, r *rig.Rig) {
		r.EditConfig(poolLine, poolLine+strings.Replace(first, "NoSchedule", "NoExecute", 1))
		rig.Says(t, r.Plan(sync).Warnings, "whatever its PDB")
	})
}

func TestSyncRefusesPoolsThatOthersDefine(t *testing.T) {
	for pool, want := range map[string]string{"kind: aks-scaleset": "az aks nodepool update", "kind: karpenter": "NodePool", "kind: aks-machines, undeclared: true": "does not declare it"} {
		rig.Run(t, fleet("count: 1, "+pool), func(t *testing.T, r *rig.Rig) { r.Refused(sync, want) })
	}
}

func fleet(pool string) string {
	return `
azure: {createLatency: 3s, deleteLatency: 1s}
clusters:
  - name: prod
    context: lab
    pools: [{name: apps, size: Standard_D4s_v5, ` + pool + `}]
`
}
