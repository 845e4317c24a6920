package cause

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
)

// finding is the wording and the fix for one of a source's codes.
type finding struct {
	name, text string
	fix        Fix
	advice     string
}

const takesMinutes = "a Node takes a few minutes to come back"

var platformFaults = map[string]finding{
	"HostCrashed":                             {"host-failed", "Azure's host failed", FixRedeploy, ""},
	"HostRebootedForRepair":                   {"host-rebooted", "Azure rebooted its host for a repair", FixRedeploy, ""},
	"MigrationInitiatedForRepair":             {"host-migration", "Azure began to move it off a faulty host", FixRedeploy, ""},
	"RebootInitiatedForPlannedMaintenance":    {"maintenance-reboot", "Azure rebooted it for planned maintenance", FixRestart, takesMinutes},
	"MigrationInitiatedForPlannedMaintenance": {"maintenance-migration", "Azure began to move it to another host for planned maintenance", FixRestart, takesMinutes},
	"StorageOffline":                          {"storage-offline", "Its host lost the connection to its disks", FixRedeploy, ""},
	"Crashed":                                 {"guest-crashed", "Its operating system crashed", FixRestart, ""},
	"RebootInitiatedByControlPlane":           {"reboot-requested", "A restart was requested through Azure", FixRestart, ""},
	"RedeployInitiatedByControlPlane":         {"redeploy-requested", "A redeploy was requested through Azure", FixRestart, ""},
}

var platformFaultNames = slices.Sorted(maps.Keys(platformFaults))

// platformFault is a fault that Resource Health names, unless the machine has recovered from it.
func platformFault(e Evidence) *Cause {
	report, name := e.annotation(platformFaultNames...)
	if name == "" || e.Machine.Phase == model.PhaseDeleting {
		return nil
	}
	f, status := platformFaults[name], e.Machine.Health.Status()
	c := &Cause{Name: f.name, Text: f.text + " " + e.at(report.Time), Fix: f.fix, Advice: f.advice, Since: report.Time}
	isUnavailable := strings.EqualFold(status.State, model.HealthUnavailable)
	switch {
	case isUnavailable && !report.Time.Before(status.Time.Add(-lead)) && (e.down() || !e.readySince(report.Time)):
		return c
	case e.down() && e.explains(report.Time):
		if strings.EqualFold(status.State, model.HealthAvailable) && status.Time.After(report.Time) {
			c.Text += "; the VM is available again, but its Node has not come back"
			c.Fix = FixRestart
		}
		return c
	case f.fix == FixRedeploy && status.Time.Before(report.Time) && e.unrefuted(report.Time):
		if e.Machine.Node.Ready() {
			c.Text += ", though its Node still reads Ready"
		}
		return c
	}
	return nil
}

// unrefuted reports whether a fault is too recent for the machine's phase to rule it out:
// a Node reads Ready for a while after its host has gone, and an unknown phase says nothing.
func (e Evidence) unrefuted(fault time.Time) bool {
	return e.Now.Sub(fault) < lead && (e.Machine.Phase == model.PhaseUnknown || e.Machine.Node.Ready() && !e.readySince(fault))
}

// readySince reports whether the Node has turned Ready after a moment.
func (e Evidence) readySince(moment time.Time) bool {
	return e.Machine.Node.Ready() && e.condition("Ready").Since.After(moment)
}

// unavailable is Resource Health's verdict where it gives no reason that we know.
func unavailable(e Evidence) *Cause {
	status := e.Machine.Health.Status()
	if !strings.EqualFold(status.State, model.HealthUnavailable) || e.off() || e.Machine.Phase == model.PhaseNoVM ||
		!e.down() && e.Machine.Phase != model.PhaseUnknown && !e.unrefuted(status.Time) {
		return nil
	}
	return &Cause{Name: "unavailable", Text: quoting("Azure reported the VM unavailable "+e.at(status.Time), status.Reason), Fix: FixRedeploy, Since: status.Time}
}

func preempted(e Evidence) *Cause {
	report, name := e.annotation("Preempted")
	if name == "" || !e.down() || !e.explains(report.Time) {
		return nil
	}
	return &Cause{Name: "spot-evicted", Text: "Azure evicted this spot VM " + e.at(report.Time), Fix: FixReplace, Since: report.Time}
}

var stopVerbs = map[string]string{"deallocate": "deallocated", "poweroff": "powered off"}

func (e Evidence) off() bool { return e.Machine.VM != nil && e.Machine.VM.Off() }

func (e Evidence) startAdvice() string {
	id := e.Machine.ID
	command, name := "vm", id.Name()
	if id.Type() == model.TypeInstance { // az vmss start takes no --ids
		command, name = "vmss", id.Parent().Name()+" --instance-ids "+id.Name()
	}
	// A resource group's name may hold parentheses.
	return fmt.Sprintf("to have it back as it was, run `az %s start --subscription %s -g \"%s\" -n %s`", command, id.Subscription(), id.Group(), name)
}

// stoppedByCaller names who stopped a VM that is off, unless it was started again since.
func stoppedByCaller(e Evidence) *Cause {
	if !e.off() {
		return nil
	}
	what := "it"
	last, found := e.lastWrite(e.Machine.ID, "deallocate", "poweroff", "start")
	// A start through its scale set is not logged under the VM, but a Node that was Ready since tells of it.
	if !found || !e.explains(last.Time) {
		// The log does not say which instances a scale set's action named, so the times must agree.
		last, found = e.lastWrite(e.Machine.VM.ScaleSet, "deallocate", "poweroff")
		found, what = found && last.Time.Sub(e.condition("Ready").Since).Abs() < 5*time.Minute, "instances of its scale set"
	}
	if !found || last.Verb() == "start" || last.Time.Before(e.Machine.Created) {
		return nil
	}
	return &Cause{
		Name: "stopped-by-" + last.Caller, Text: caller(last) + " " + stopVerbs[last.Verb()] + " " + what + " " + e.at(last.Time),
		Fix: FixReplace, Advice: e.startAdvice(), Since: last.Time,
	}
}

// stoppedByReport is Resource Health's word on a stop, which comes minutes before the Activity Log's.
func stoppedByReport(e Evidence) *Cause {
	report, name := e.annotation("DeallocationInitiated", "StopInitiated", "StoppedInternally")
	if name == "" || !e.off() || !e.explains(report.Time) {
		return nil
	}
	c := &Cause{Name: "deallocated", Text: "A user or a program deallocated it ", Fix: FixReplace, Advice: e.startAdvice(), Since: report.Time}
	switch name {
	case "StopInitiated":
		c.Name, c.Text = "powered-off", "A user or a program powered it off "
	case "StoppedInternally":
		c.Name, c.Text = "guest-shutdown", "It was shut down from inside "
	}
	c.Text += e.at(report.Time)
	return c
}

func deletedByCaller(e Evidence) *Cause {
	last, found := e.lastWrite(e.Machine.ID, "delete")
	if !found || e.Machine.Phase != model.PhaseNoVM || !e.explains(last.Time) {
		return nil
	}
	return &Cause{Name: "deleted-by-" + last.Caller, Text: caller(last) + " deleted its VM " + e.at(last.Time), Fix: FixReplace, Since: last.Time}
}

var restartVerbs = map[string]string{"restart": "restarted", "reimage": "reimaged", "redeploy": "redeployed"}

func restartedByCaller(e Evidence) *Cause {
	last, found := e.lastWrite(e.Machine.ID, "restart", "reimage", "redeploy")
	// One that came well after the Node went down was an attempt to mend it.
	if !found || e.Machine.Phase != model.PhaseNotReady || !e.explains(last.Time) || last.Time.After(e.condition("Ready").Since.Add(time.Minute)) {
		return nil
	}
	return &Cause{
		Name: "restarted-by-" + last.Caller, Text: caller(last) + " " + restartVerbs[last.Verb()] + " it " + e.at(last.Time) + ", and its Node has not come back",
		Fix: FixReplace, Advice: takesMinutes, Since: last.Time,
	}
}

// fault is why the machine's last operation failed, if it is down and Azure has said.
func (e Evidence) fault() *model.Fault {
	if m := e.Machine; e.down() || m.Phase == model.PhaseJoining {
		return cmp.Or(e.Fault, cmp.Or(m.VM, &model.VM{}).Fault, cmp.Or(m.AKS, &model.AKSMachine{}).Fault)
	}
	return nil
}

var provisioningFaults = map[model.FaultClass]finding{
	model.FaultQuota:      {"quota", "Azure refused it for lack of vCPU quota", FixReplace, "first raise the quota or free some"},
	model.FaultCapacity:   {"out-of-stock", "Azure had no capacity for its size", FixReplace, "another size or zone may have some"},
	model.FaultSubnetFull: {"subnet-full", "Its subnet had no address left", FixReplace, "first free addresses; `fleettui sweep` deletes leaked NICs"},
	model.FaultDenied:     {"policy", "A policy refused it", FixNone, "have the policy changed, or the pool brought in line with it"},
}

func provisioningFailed(e Evidence) *Cause {
	fault := e.fault()
	if fault == nil || e.Machine.Phase != model.PhaseFailed {
		return nil
	}
	words := strings.Trim(fault.Code+": "+fault.Message, ": ")
	if f, known := provisioningFaults[fault.Class]; known {
		return &Cause{Name: f.name, Text: quoting(f.text, words), Fix: f.fix, Advice: f.advice, Lacks: fault.Class, Error: words}
	}
	return &Cause{Name: "provisioning-" + fault.Code, Text: quoting("Azure failed to provision it", words), Fix: FixReplace, Restates: true}
}
