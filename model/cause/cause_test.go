package cause

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/model"
)

var now = time.Date(2026, 3, 4, 2, 30, 0, 0, time.UTC)

const (
	set     = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachineScaleSets/set"
	vmID    = set + "/virtualMachines/1"
	cluster = "/subscriptions/s/resourceGroups/g/providers/Microsoft.ContainerService/managedClusters/prod"
	minute  = time.Minute
	day     = 24 * time.Hour
)

type edit func(*Evidence)

// evidence starts as a machine that has been Ready for a month.
func evidence(edits []edit) Evidence {
	created := now.Add(-30 * day)
	e := Evidence{
		Now:     now,
		Cluster: &model.Cluster{ClusterRef: model.ClusterRef{ID: cluster}, AKS: &model.AKSCluster{}},
		Pool:    &model.Pool{Agent: &model.AgentPool{Name: "apps", State: model.StateSucceeded}},
		Machine: &model.Machine{
			ID: vmID, Phase: model.PhaseRunning, Created: created, VM: &model.VM{Power: model.PowerRunning, ScaleSet: set},
			Node: &model.Node{Conditions: []model.Condition{{Type: "Ready", Status: "True", Since: created}}},
		},
	}
	for _, edit := range edits {
		edit(&e)
	}
	return e
}

// The Node went down at 02:15.
func notReady(status, message string) edit {
	return func(e *Evidence) {
		e.Machine.Phase = model.PhaseNotReady
		e.Machine.Node.Conditions[0] = model.Condition{Type: "Ready", Status: status, Message: message, Since: now.Add(-15 * minute)}
	}
}

var down = notReady("Unknown", "Kubelet stopped posting node status.")

func off(e *Evidence) {
	down(e)
	e.Machine.Phase, e.Machine.VM.Power = model.PhaseStopped, model.PowerDeallocated
}

func noVM(e *Evidence) {
	down(e)
	e.Machine.Phase, e.Machine.VM = model.PhaseNoVM, nil
}

func failed(class model.FaultClass, code, message string) edit {
	return func(e *Evidence) {
		e.Machine.Phase, e.Machine.Node, e.Fault = model.PhaseFailed, nil, &model.Fault{Class: class, Code: code, Message: message}
	}
}

func cse(message string) edit {
	return failed("", "VMExtensionProvisioningError", "VM has reported a failure when processing extension 'vmssCSE'. "+message)
}

func annotated(name string, age time.Duration) edit {
	return func(e *Evidence) {
		e.Machine.Health = append(e.Machine.Health, model.HealthReport{Annotation: "VirtualMachine" + name, Time: now.Add(-age)})
	}
}

func state(name string, age time.Duration) edit {
	return func(e *Evidence) {
		e.Machine.Health = append(e.Machine.Health, model.HealthReport{State: name, Time: now.Add(-age)})
	}
}

func condition(name, status, message string) edit {
	return func(e *Evidence) {
		e.Machine.Node.Conditions = append(e.Machine.Node.Conditions, model.Condition{Type: name, Status: status, Message: message, Since: now.Add(-minute)})
	}
}

func event(reason string, age time.Duration) edit {
	return func(e *Evidence) { e.Events = append(e.Events, model.Event{Reason: reason, Time: now.Add(-age)}) }
}

// wrote must be given oldest first.
func wrote(id model.ID, verb, status string, age time.Duration) edit {
	return func(e *Evidence) {
		e.Activity = slices.Insert(e.Activity, 0, model.Activity{Resource: id, Operation: "Microsoft.Compute/x/" + verb + "/action", Status: status, Caller: "dana@example.com", Time: now.Add(-age)})
	}
}

type causeCase struct {
	name, says     string
	has, lookAlike []edit
	instead        string // the look-alike's cause, if it has one
}

func causeCases() []causeCase {
	type of = []edit
	const ok, soon = "Succeeded", "Wed, 04 Mar 2026 02:44:00 GMT"
	upgrading := func(e *Evidence) { e.Pool.Agent.State = "Upgrading" }
	taint := func(key string) edit { return func(e *Evidence) { e.Machine.Node.Taints = []model.Taint{{Key: key}} } }
	return []causeCase{
		{"host-failed", "Azure's host failed at 02:14 UTC", of{down, annotated("HostCrashed", 16*minute)}, of{down, annotated("HostCrashed", 3*day)}, ""},
		{"host-failed", "still reads Ready", of{annotated("HostCrashed", minute)}, of{annotated("HostCrashed", 9*minute), state("Available", minute)}, ""},
		{"host-failed", "02:14 UTC, and AKS is repairing it (reboot, try 1 of 3)", of{down, annotated("HostCrashedSuffix", 16*minute), event("NodeRebootStart", 9*minute)},
			of{annotated("HostCrashed", day), event("NodeRebootStart", 9*minute)}, ""},
		{"host-rebooted", "for a repair", of{down, annotated("HostRebootedForRepair", 16*minute)}, of{annotated("HostRebootedForRepair", day)}, ""},
		{"host-migration", "faulty host", of{down, annotated("MigrationInitiatedForRepair", 16*minute)}, of{down, annotated("MigrationCompleted", 16*minute)}, ""},
		{"maintenance-reboot", "planned maintenance", of{down, annotated("RebootInitiatedForPlannedMaintenance", 16*minute)}, of{annotated("RebootInitiatedForPlannedMaintenance", 16*minute)}, ""},
		{"maintenance-migration", "planned maintenance", of{down, annotated("MigrationInitiatedForPlannedMaintenance", 16*minute)}, of{down, annotated("PlannedFreezeSucceeded", 16*minute)}, ""},
		{"storage-offline", "disks", of{down, annotated("StorageOffline", 16*minute)}, of{down, annotated("StorageOffline", 20*minute), annotated("Restarted", 18*minute)}, ""},
		{"guest-crashed", "operating system", of{down, annotated("Crashed", 16*minute)}, of{down, annotated("HostCrashed", 16*minute)}, "host-failed"},
		{"unavailable", "unavailable", of{down, state("Unavailable", 16*minute)}, of{down, state("Unknown", 16*minute)}, ""},
		{"unavailable", "unavailable", of{state("Unavailable", minute)}, of{state("Unavailable", day)}, ""},
		{"spot-evicted", "evicted", of{noVM, annotated("Preempted", 16*minute)}, of{annotated("Preempted", 2*day)}, ""},
		{"stopped-by-dana@example.com", "dana@example.com deallocated it at 02:14", of{off, wrote(model.ID(strings.ToUpper(vmID)), "deallocate", ok, 16*minute)},
			of{off, wrote(vmID+"0", "deallocate", ok, 16*minute)}, ""},
		{"stopped-by-dana@example.com", "powered off", of{off, wrote(vmID, "powerOff", ok, 16*minute)}, of{off, wrote(vmID, "powerOff", "Failed", 16*minute)}, ""},
		{"stopped-by-dana@example.com", "deallocated", of{off, wrote(vmID, "start", ok, day), wrote(vmID, "deallocate", ok, 16*minute)},
			of{off, wrote(vmID, "deallocate", ok, 2*day), wrote(vmID, "start", ok, day)}, ""},
		// It was started through its scale set, and whoever stopped it again is not in the log yet.
		{"stopped-by-dana@example.com", "instances of its scale set at 02:14", of{off, wrote(vmID, "deallocate", ok, 5*day), wrote(set, "deallocate", ok, 16*minute)},
			of{off, wrote(vmID, "deallocate", ok, 5*day), wrote(set, "start", ok, 4*day)}, ""},
		{"stopped-by-dana@example.com", "on 27 Feb", of{off, func(e *Evidence) { e.Machine.Node = nil }, wrote(vmID, "deallocate", ok, 5*day)},
			of{off, wrote(vmID, "deallocate", ok, 5*day), annotated("StoppedInternally", 16*minute)}, "guest-shutdown"},
		{"stopped-by-dana@example.com", "instances of its scale set", of{off, wrote(set, "deallocate", ok, 16*minute)}, of{off, wrote(set, "deallocate", ok, day)}, ""},
		{"deallocated", "deallocated it", of{off, annotated("DeallocationInitiated", 16*minute)}, of{down, annotated("DeallocationInitiated", 16*minute)}, ""},
		{"deleted-by-dana@example.com", "deleted its VM", of{noVM, wrote(vmID, "delete", ok, 16*minute)}, of{noVM, wrote(vmID, "delete", ok, 40*day)}, ""},
		{"restarted-by-dana@example.com", "reimaged it", of{down, wrote(vmID, "reimage", ok, 16*minute)}, of{down, wrote(vmID, "reimage", ok, 2*minute)}, ""},
		{"bootstrap-50", "no outbound connection", of{cse("exit status=50")}, of{failed("", "VMExtensionProvisioningError", "extension 'monitor': exit status=50")}, "provisioning-VMExtensionProvisioningError"},
		{"bootstrap-51", "cannot reach the API server", of{cse(`{\"ExitCode\": \"51\"}`)}, of{cse("exit status 5")}, "bootstrap-5"},
		{"bootstrap-52", "resolve", of{cse("exit status 52")}, of{cse("took 52 seconds")}, "bootstrap-"},
		{"bootstrap-OutboundConnFail", "no outbound", of{failed("", "VMExtensionError_OutboundConnFail", "")}, of{failed("", "OutboundConnFail", "")}, "provisioning-OutboundConnFail"},
		{"quota", "quota", of{failed(model.FaultQuota, "OperationNotAllowed", "")}, of{failed(model.FaultBusy, "OperationNotAllowed", "")}, "provisioning-OperationNotAllowed"},
		{"out-of-stock", "no capacity", of{failed(model.FaultCapacity, "AllocationFailed", "")}, of{func(e *Evidence) { e.Fault = &model.Fault{Class: model.FaultCapacity} }}, ""},
		{"subnet-full", "no address", of{failed(model.FaultSubnetFull, "SubnetIsFull", "")}, of{failed("", "SubnetNotFound", "")}, "provisioning-SubnetNotFound"},
		{"KernelDeadlock", "deadlocked", of{condition("KernelDeadlock", "True", "")}, of{down, condition("KernelDeadlock", "False", "kernel has no deadlock")}, ""},
		{"ReadonlyFilesystem", "read-only", of{down, condition("ReadonlyFilesystem", "True", "")}, of{off, condition("ReadonlyFilesystem", "True", "")}, ""},
		{"GPUMissing", "GPU is missing", of{condition("GPUMissing", "True", "")}, of{condition("GPUMissing", "Unknown", "")}, ""},
		{"aks-unhealthy", "unhealthy", of{condition(model.ConditionNodeHealthy, "False", "")}, of{condition(model.ConditionNodeHealthy, "True", "")}, ""},
		{"DiskPressure", "disk space", of{condition("DiskPressure", "True", "")}, of{down, condition("DiskPressure", "Unknown", "")}, ""},
		{"pleg", "PLEG", of{notReady("False", "PLEG is not healthy: pleg was last seen active 3m ago")}, of{down, event("PLEGUnhealthy", minute)}, ""},
		{"cni", "network plugin", of{notReady("False", "NetworkReady=false reason:NetworkPluginNotReady")},
			of{notReady("False", "NetworkPluginNotReady"), func(e *Evidence) { e.Machine.Phase = model.PhaseJoining }}, ""},
		{"scaled-down", "autoscaler", of{down, taint("ToBeDeletedByClusterAutoscaler")}, of{down, taint("DeletionCandidateOfClusterAutoscaler")}, ""},
		{"upgrading", "upgrading it", of{down, upgrading, event("Upgrade", 16*minute)}, of{down, upgrading}, ""},
		{"auto-repair", "(reimage, try 2 of 3)", of{down, event("NodeRebootStart", 9*minute), event("NodeRebootStart", 5*minute), event("NodeReimageStart", minute)},
			of{down, event("NodeRebootStart", 40*minute)}, ""},
		{"reboot-scheduled", "will reboot it at 02:44", of{condition("VMEventScheduled", "True", "Reboot Scheduled: "+soon+". EventId: 1")},
			of{condition("VMEventScheduled", "True", "Freeze Scheduled: "+soon)}, ""},
		{"redeploy-scheduled", "no time", of{condition("RedeployScheduled", "True", "in an unknown shape")}, of{condition("VMEventScheduled", "False", "Redeploy Scheduled: "+soon)}, ""},
		{"spot-eviction-scheduled", "evict", of{condition("PreemptionScheduled", "True", "Preempt Scheduled: "+soon)},
			of{condition("PreemptionScheduled", "True", "SpotRebalanceRecommendation Advisory: "+soon)}, "spot-at-risk"},
		{"reboot-begun", "has begun", of{down, condition("VMEventScheduled", "True", "Reboot Started")}, of{down, condition("VMEventScheduled", "True", "Reboot Scheduled: "+soon)}, ""},
		{"host-degraded", "degraded", of{annotated("PossiblyDegradedDueToHardwareFailure", day)}, of{annotated("PossiblyDegradedDueToHardwareFailure", 2*day), annotated("Allocated", day)}, ""},
		{"cluster-stopped", "dana@example.com stopped the cluster", of{func(e *Evidence) { e.Cluster.AKS.Stopped = true }, wrote(cluster, "stop", ok, day)}, of{wrote(cluster, "stop", ok, day)}, ""},
		{"pool-stopped", "pool is stopped", of{off, func(e *Evidence) { e.Pool.Agent.Stopped = true }}, of{off}, ""},
	}
}

func TestEachCauseAndItsLookAlike(t *testing.T) {
	for _, c := range causeCases() {
		t.Run(c.name, func(t *testing.T) {
			if got := Of(evidence(c.has)); got == nil || got.Name != c.name || !strings.Contains(got.Text, c.says) {
				t.Errorf("the cause is %+v, and should say %q", got, c.says)
			}
			if got := Of(evidence(c.lookAlike)); (got == nil) != (c.instead == "") || got != nil && got.Name != c.instead {
				t.Errorf("the look-alike's cause is %+v, want %q", got, c.instead)
			}
		})
	}
}

func TestADegradedHostsDeadlineLiesAfterItsReport(t *testing.T) {
	for words, want := range map[string]time.Time{
		"Seen at 2026-03-03T02:29:00Z. Redeploy before 2026-03-09T02:30:00Z.": now.Add(5 * day),
		"Seen at 2026-03-03T02:29:00Z.":                                       {},
	} {
		got := Coming(evidence([]edit{annotated("PossiblyDegradedDueToHardwareFailure", day), func(e *Evidence) { e.Machine.Health[0].Reason = words }}))
		if !got.Due.Equal(want) {
			t.Errorf("%q is due at %v, want %v", words, got.Due, want)
		}
	}
}

func TestWindowsHasItsOwnExitCodes(t *testing.T) {
	fault := func(code string) *model.Fault {
		return &model.Fault{Code: "VMExtensionProvisioningError", Message: "vmssCSE: exit status " + code}
	}
	if text := Bootstrap(fault("5"), true).Text; !strings.Contains(text, "API server") {
		t.Errorf("5 reads %q", text)
	}
	if text := Bootstrap(fault("50"), true).Text; strings.Contains(text, "outbound") {
		t.Errorf("50 reads %q, as on Linux", text)
	}
}
