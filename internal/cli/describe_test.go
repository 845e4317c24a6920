package cli

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/describe"
)

const sickFleet = `
azure: {pageSize: 2}
clusters:
  - name: prod
    context: lab
    pools:
      - {name: apps, kind: aks-scaleset, count: 7, notReady: 2, stopped: 1, noNode: 1}
      - {name: prod, kind: aks-scaleset, count: 2}
    workloads: [{name: web, replicas: 2, pool: prod}]
resources:
  - {id: /subscriptions/11111111-2222-3333-4444-555555555555/resourceGroups/other/providers/Microsoft.Network/publicIPAddresses/ip}
  - {id: /subscriptions/11111111-2222-3333-4444-555555555555/resourceGroups/other/providers/Microsoft.Compute/disks/disk, properties: {diskState: Unattached}}
health:
  - {pool: apps, machine: 1, type: resourceannotations, properties: {annotationName: VirtualMachinePossiblyDegradedDueToHardwareFailure, occurredTime: 1h,
     reason: Degraded host, summary: "Redeploy it before 2100-01-02T03:04:05Z."}}
  - {pool: apps, machine: 2, type: resourceannotations, properties: {annotationName: {not: text}, occurredTime: [3]}}
  - {pool: apps, machine: 3, type: availabilitystatuses, properties: {availabilityState: Unavailable, occurredTime: 41m}}
  - {pool: apps, machine: 3, type: resourceannotations, properties: {annotationName: VirtualMachineHostCrashed, reason: "bad \e[31mhost", occurredTime: 41m}}
  - {pool: apps, machine: 4, type: resourceannotations, properties: {annotationName: VirtualMachineHostCrashed, occurredTime: 42m}}
activity:
  - {pool: apps, machine: 5, row: {caller: ops@example.com, eventTimestamp: 41m, status: {value: Succeeded}, claims: {name: PRIVATE}, properties: {requestbody: PRIVATE},
     operationName: {value: Microsoft.Compute/virtualMachineScaleSets/virtualMachines/deallocate/action}}}
  - {pool: apps, machine: 5, row: {caller: [1], eventTimestamp: yesterday, operationName: 7}}
  - {pool: apps, machine: 5, row: {caller: auditor, eventTimestamp: 5m, category: {value: Policy}, operationName: {value: Microsoft.Authorization/policies/audit/action}}}
failures: [{pool: apps, machine: 6, code: VMExtensionProvisioningError, message: "extension 'vmssCSE': exit status=51"}]
conditions: [{pool: apps, machine: 0, type: VMEventScheduled, message: "Reboot Scheduled: {time}.", in: 15m}]
events: [{pool: apps, machine: 3, reason: NodeRebootStart}]
`

func described(t *testing.T, r *rig.Rig, name string) describe.Report {
	t.Helper()
	return rig.Decode[describe.Report](fleettui(t, r, "describe", name, "-ojson").Exits(exitDone))
}

func TestDescribeGivesTheCauseAndOneTimeline(t *testing.T) {
	rig.Run(t, sickFleet, func(t *testing.T, r *rig.Rig) {
		names := r.Machines("apps")
		for i, want := range map[int][3]string{
			0: {"Azure will reboot it", "fleettui drain", "scheduled-event"},
			1: {"host degraded", "fleettui replace", "health"},
			3: {"and AKS is repairing it (reboot, try 1 of 3)", "fleettui replace", "auto-repair"},
			5: {"ops@example.com deallocated it", "-vmss --instance-ids 5`", "activity"},
			6: {"exit code 51: it cannot reach the API server", "authorized IP ranges", "bootstrap"},
		} {
			report := described(t, r, names[i])
			if report.Cause == nil || !strings.Contains(report.Cause.Text, want[0]) || !strings.Contains(report.Cause.Remedy, want[1]) ||
				!slices.ContainsFunc(report.Timeline, func(e describe.Entry) bool { return e.Source == want[2] }) ||
				!slices.IsSortedFunc(report.Timeline, func(a, b describe.Entry) int { return a.Time.Compare(b.Time) }) || len(report.Unread()) > 0 {
				t.Errorf("machine %d: want %q in %+v of %+v", i, want, report.Cause, report)
			}
		}
		// Azure's reason is only a title. Its summary has the deadline.
		fleettui(t, r, "describe", names[1], "-ojson").Exits(exitDone, `"due": "2100-01-02T03:04:05Z"`, "Degraded host: Redeploy it before")
		if report := described(t, r, names[2]); report.Cause != nil {
			t.Errorf("a row in an unknown shape gave the cause %+v", report.Cause)
		}
		if pool, cluster := described(t, r, "prod"), described(t, r, "prod/"); pool.Kind != "pool" || pool.Cause != nil || cluster.Kind != "cluster" || len(cluster.Cause.Machines) != 2 {
			t.Errorf("prod is %+v, and prod/ is %+v", pool, cluster)
		}
		if text := fleettui(t, r, "describe", "apps").Exits(exitDone, "Cause:", "[ops@example.com]").Stdout; strings.ContainsAny(text, "\x1b") || strings.Contains(text, "PRIVATE") || strings.Contains(text, "auditor") {
			t.Errorf("it printed %q", text)
		}
		fleettui(t, r, "describe", "nothing").Exits(exitUsage)
		wantNoWrites(t, r)
	})
}

func TestComingHarmStopsAskingForADrainThatIsDone(t *testing.T) {
	rig.Run(t, sickFleet, func(t *testing.T, r *rig.Rig) {
		name := r.Machines("apps")[0]
		for _, step := range [][2]string{{"cordon", "Drain ahead of it"}, {"drain", "has drained it; AKS does not drain"}, {"uncordon", "Drain ahead of it"}} {
			fleettui(t, r, step[0], name, "--yes").Exits(exitDone)
			fleettui(t, r, "describe", name).Exits(exitDone, "Azure will reboot it", step[1])
		}
	})
}

func TestASourceThatFailsCostsOnlyItsOwnLines(t *testing.T) {
	rig.Run(t, sickFleet, func(t *testing.T, r *rig.Rig) {
		names := r.Machines("apps")
		r.World.APIServer("prod").Deny(kubeapi.Rule{Resource: "events"})
		fail := func(fault scenario.Fault) {
			if err := r.World.AddFault(fault); err != nil {
				t.Fatal(err)
			}
		}
		fail(scenario.Fault{Path: "Microsoft.Insights", Status: 403, Code: "AuthorizationFailed"})
		if report := described(t, r, names[3]); report.Cause == nil || len(report.Unread()) != 2 {
			t.Errorf("with health alone: %+v", report)
		}
		fleettui(t, r, "get", "changes").Exits(exitFailed, "azure/activity")
		fail(scenario.Fault{Query: "HealthResources", Delay: time.Hour})
		time.Sleep(time.Minute)
		fleettui(t, r, "describe", names[3]).Exits(exitDone, "No source gives a cause", "azure/health", "azure/activity (forbidden", "lab/events (forbidden")
		for _, list := range []string{"machines", "problems"} {
			time.Sleep(time.Minute)
			began := time.Now()
			if fleettui(t, r, "get", list).Exits(exitDone); time.Since(began) > model.DetailWait+200*time.Millisecond {
				t.Errorf("get %s took %s", list, time.Since(began))
			}
		}
	})
}

func TestProblemsHaveOneRowForEachCauseWithinTheQuota(t *testing.T) {
	rig.Run(t, sickFleet, func(t *testing.T, r *rig.Rig) {
		began := time.Now()
		result := fleettui(t, r, "get", "problems", "-ojson").Exits(exitDone, `"due": "2`, "drain ahead of it", "host degraded")
		problems := rig.Decode[printedList](result)
		failures := slices.DeleteFunc(problems.column("problem"), func(text string) bool { return !strings.Contains(text, "host failed") })
		if took := time.Since(began); len(failures) != 1 || !slices.Contains(problems.column("name"), "2 machines") || took > time.Second {
			t.Errorf("after %s: %s", took, result.Stdout)
		}
		time.Sleep(time.Minute)
		fleettui(t, r, "get", "machines", "-ojson").Exits(exitDone, `"health": "Unavailable"`, `"health": null`)

		if _, err := r.App.Load(t.Context(), model.AllFeeds...); err != nil {
			t.Fatal(err)
		}
		if all := r.App.Store.Resources(); len(all.Disks) != 1 || len(all.PublicIPs) != 1 {
			t.Errorf("the shared query gave %d disks and %d public IPs", len(all.Disks), len(all.PublicIPs))
		}
	})
}

// The share is 7 queries in 5 s. A command that needed an eighth would wait for it, or go without health.
func TestHealthFitsInTheShareOfResourceGraphsQuota(t *testing.T) {
	rig.Run(t, sickFleet, func(t *testing.T, r *rig.Rig) {
		for command, want := range map[string]int{"get pools": 5, "get machines": 5, "get machines -o wide": 6, "get problems": 7, "describe apps": 6} {
			time.Sleep(time.Minute) // for Resource Graph's quota
			before, queries := len(r.World.Requests()), 0
			fleettui(t, r, strings.Fields(command)...).Exits(exitDone)
			for _, request := range r.World.Requests()[before:] {
				if strings.Contains(request.Path, "ResourceGraph") {
					queries++
				}
			}
			if queries != want {
				t.Errorf("%s made %d queries, want %d", command, queries, want)
			}
		}
	})
}

func TestChangesTieOurWritesToTheirJobs(t *testing.T) {
	rig.Run(t, sickFleet, func(t *testing.T, r *rig.Rig) {
		fleettui(t, r, "scale", "prod/prod", "--to", "3", "--yes").Exits(exitDone)
		scale := r.App.Engine.Jobs().Jobs[0].ID
		time.Sleep(time.Minute)
		var node string
		for _, name := range r.Machines("prod") {
			if len(described(t, r, name).Pods) > 0 {
				node = name
			}
		}
		fleettui(t, r, "drain", node, "--yes").Exits(exitDone)
		changes := rig.Decode[struct{ Items []describe.Change }](fleettui(t, r, "get", "changes", "-ojson").Exits(exitDone)).Items
		got := model.Map(changes, func(c describe.Change) string { return c.Kind + " " + c.Text + " " + c.Status })
		if !slices.Equal(got, []string{"machine drain Succeeded", "pool create or update Succeeded", "machine deallocate Succeeded"}) || changes[1].Job != scale || changes[2].Job != "" {
			t.Errorf("the changes are %+v", changes)
		}
		fleettui(t, r, "describe", "prod/prod").Exits(exitDone, "job "+scale+" started", "(job "+scale+")", "count: 2 → 3")
		fleettui(t, r, "describe", node).Exits(exitDone, "started: drain", "default/web", "there before job")
	})
}

func TestDoctorNamesTheReadsThatHistoryLacks(t *testing.T) {
	rig.Run(t, strings.Replace(sickFleet, "pageSize: 2", `notActions: ["Microsoft.Insights/*"]`, 1), func(t *testing.T, r *rig.Rig) {
		fleettui(t, r, "doctor").Exits(exitDone, "Microsoft.Insights/eventtypes/values/read")
	})
}
