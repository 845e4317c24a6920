package migrate_test

import (
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/sim/workload"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops/jobs/migrate"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

func TestThePlanShowsBothPoolsAndNeedsQuotaOnlyForTheSurge(t *testing.T) {
	rig.Run(t, world("count: 10, zones: [1, 2], autoscaled: true, min: 3, max: 20", web, "quotas: [{name: '*', free: 8}]"), func(t *testing.T, r *rig.Rig) {
		plan := r.Plan(moveTo("standard_d8s_v5", "20%"))
		rig.Must(t, plan.Err())
		rig.Says(t, rig.PlanText(plan), "Plan: migrate prod/apps to next",
			"apps (old)        next (new)", "Standard_D4s_v5   Standard_D8s_v5", "40 (4 each)       40 (8 each)", "3 to 20           2 to 10",
			"Capacity: 10 × 4 = 40 vCPUs now, which takes 5 new machines of 8", "max surge: 2 (20%): at most 11 machines and 48 vCPUs in both pools",
			"standardDSv5Family (Standard DSv5 Family vCPUs) in eastus2: needs 8, 8 free", "Terraform or Bicep")
		r.Refused(moveTo(d8, "50%"), "need 20 more at their fullest, and 8 are free", "use --max-surge 2")
		r.Refused(moveTo("Standard_D8s_v6", "2"), "standardDSv6Family", "need 40 more")
		rig.Says(t, rig.PlanText(r.Plan(moveTo("Standard_F4s_v2", ""))), "10 × 16 = 160 GiB of memory now, which takes 20 new machines of 8")
	})
}

func TestThePlanShowsTheCostAndTheFormSuggestsSizes(t *testing.T) {
	rig.Run(t, world("count: 3, size: Standard_D4ds_v5, ephemeralOSDisk: true", ""), func(t *testing.T, r *rig.Rig) {
		cost := r.Plan(moveTo("Standard_D8ds_v5", "")).Cost
		before, _ := cost.PerHourBefore.Get()
		if after, _ := cost.PerHourAfter.Get(); before == 0 || 3*after != 4*before {
			t.Errorf("12 vCPUs cost %v, and 16 of the same family %v", before, after)
		}
		found, err := r.App.Engine.Suggest(t.Context(), moveTo("", ""), "size")
		rig.Must(t, err)
		if sizes := found.Answers(); !slices.Contains(sizes, "Standard_D8ds_v5") || slices.Contains(sizes, d8) || slices.Contains(sizes, "Standard_D4pds_v5") {
			t.Errorf("want sizes of the same architecture with a local disk, got %v", sizes)
		}
	})
}

func TestRefusals(t *testing.T) {
	disks := `{name: db, kind: statefulset, replicas: 10, volume: {}}`
	for name, c := range map[string]struct {
		pool, workloads, more string
		request               migrate.Request
		says                  []string
	}{
		"a selector on the name": {workloads: `{name: web, pool: apps}`, says: []string{"default/web-", "names the old pool (kubernetes.azure.com/agentpool=apps)"}},
		"a selector on the size": {workloads: `{name: web, nodeSelector: {node.kubernetes.io/instance-type: Standard_D4s_v5}}`, request: migrate.Request{Size: d8}, says: []string{"names the old size"}},
		"a DaemonSet's selector": {workloads: `{name: logs, kind: daemonset, pool: apps}`, says: []string{"DaemonSet default/logs", "names the old pool"}},
		"a selector on a zone": {pool: "zones: [1, 2]", workloads: `{name: web, nodeSelector: {topology.kubernetes.io/zone: eastus2-2}}`,
			request: migrate.Request{Zones: []string{"1"}}, says: []string{"needs a zone that the new pool lacks"}},
		"a zone with volumes": {pool: "zones: [1, 2]", workloads: `{name: db, kind: statefulset, volume: {zones: [eastus2-2]}}`,
			request: migrate.Request{Zones: []string{"1", "3"}}, says: []string{"default/db-0", "its volume is in zone 2", "add --zone 2"}},
		"another architecture": {request: migrate.Request{Size: "Standard_D4ps_v5"}, says: []string{"architecture is arm64"}},
		"a pod too large":      {workloads: `{name: big, cpu: 3}`, request: migrate.Request{Size: d2}, says: []string{"default/big-", "requests more than a node of Standard_D2s_v5 has"}},
		"too few machines":     {workloads: `{name: big, replicas: 2, cpu: 3}`, request: migrate.Request{Count: 1}, says: []string{"too little room for its requests on 1 ×"}},
		"too few pod slots":    {workloads: `{name: web, replicas: 30}`, request: migrate.Request{MaxPods: 10}, says: []string{"run 10 pods each"}},
		"too few disk slots":   {workloads: disks, request: migrate.Request{Size: d2, Count: 2}, says: []string{"too few disk slots", "take 4 data disks each"}},
		"an ephemeral disk": {pool: "size: Standard_D4ds_v5, ephemeralOSDisk: true, osDiskSizeGB: 150", request: migrate.Request{Size: "Standard_D2ds_v5"},
			says: []string{"ephemeral OS disk of 150 GiB does not fit: it has room for 75"}},
		"its own name":         {request: migrate.Request{To: "apps"}, says: []string{"it exists already"}},
		"an unknown size":      {request: migrate.Request{Size: "Standard_Z9"}, says: []string{"not offered in eastus2"}},
		"an unknown zone":      {request: migrate.Request{Zones: []string{"1", "4"}}, says: []string{"not offered in eastus2 zone 4"}},
		"a restricted size":    {more: "restrictions: [{size: Standard_D8s_v5}]", request: migrate.Request{Size: d8}, says: []string{"this subscription cannot use it"}},
		"Windows for Linux":    {request: migrate.Request{OSSKU: "Windows2022"}, says: []string{"not one for Linux"}},
		"a small System size":  {pool: "system: true", request: migrate.Request{Size: d2, MaxPods: 20}, says: []string{"a System pool needs 4 vCPUs", "must allow 30 pods"}},
		"System with no surge": {pool: "system: true", request: migrate.Request{Rollout: rollout.Options{MaxUnavailable: "1"}}, says: []string{"moves only by surge"}},
		"both bounds zero":     {request: migrate.Request{Rollout: rollout.Options{MaxSurge: "0"}}, says: []string{"both zero"}},
		"too few addresses": {more: "  network: node-subnet\n  subnets: [{name: nodes, free: 120}]", pool: "maxPods: 30", request: migrate.Request{MaxPods: 100},
			says: []string{"addresses in subnet", "need 171 more"}},
		"no right to delete": {more: `azure: {notActions: ["*/agentPools/delete"]}`, says: []string{"agentPools/delete", "operator.json"}},
		"a declared pool":    {pool: "kind: aks-machines", says: []string{"clusters[].pools", "fleettui upgrade"}},
		"a Karpenter pool":   {pool: "kind: karpenter", says: []string{"edit its NodePool"}},
	} {
		t.Run(name, func(t *testing.T) {
			pool := "count: 2"
			if c.pool != "" {
				pool += ", " + c.pool
			}
			rig.Run(t, world(pool, c.workloads, c.more), func(_ *testing.T, r *rig.Rig) {
				if c.request.Pool = "apps"; c.request.To == "" {
					c.request.To = "next"
				}
				r.Refused(c.request, c.says...)
			})
		})
	}
}

func TestALabelPutOnTheNodesByHandIsNotCopied(t *testing.T) {
	rig.Run(t, world("count: 1", ""), func(t *testing.T, r *rig.Rig) {
		client, node := r.World.Client("prod"), nodes(t, r)[0]
		node.Labels["disk"] = "fast"
		_, err := client.CoreV1().Nodes().Update(t.Context(), &node, metav1.UpdateOptions{})
		rig.Must(t, err, workload.Apply(t.Context(), client, []workload.Spec{{Name: "web", NodeSelector: map[string]string{"disk": "fast"}}}, nil))
		r.Refused(moveTo(d8, ""), "disk=fast, which is on the Node and not on its pool")
	})
}

func TestBadOptions(t *testing.T) {
	rig.Run(t, world("count: 1", ""), func(t *testing.T, r *rig.Rig) {
		for says, request := range map[string]migrate.Request{
			"migrate needs --to": {}, "starts with a letter": {To: "9lives"}, "up to 12": {To: "averyverylongname"}, "lower-case": {To: "Next"},
			"give one of Ubuntu": {To: "next", OSSKU: "Plan9"}, "from 10 to 250": {To: "next", MaxPods: 251},
		} {
			request.Pool = "apps"
			_, err := r.TryPlan(request)
			rig.Says(t, err, says)
		}
	})
}

func TestAZoneThatIsNotOfferedIsReportedOnce(t *testing.T) {
	rig.Run(t, world("count: 1", ""), func(t *testing.T, r *rig.Rig) {
		for _, zones := range [][]string{{"4"}, {"1", "4"}} {
			plan := r.Plan(migrate.Request{Pool: "apps", To: "next", Zones: zones})
			rig.Says(t, plan.Err(), "not offered in eastus2 zone 4")
			if text := rig.PlanText(plan); strings.Count(text, "not offered in") != 1 {
				t.Errorf("with zones %v the plan repeats itself:\n%s", zones, text)
			}
		}
	})
}
