package cause

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
)

// detected are node-problem-detector's conditions, for which True is bad. The worst come first.
var detected = []finding{
	{"KernelDeadlock", "Its kernel is deadlocked", FixRestart, ""},
	{"FilesystemCorruptionProblem", "Its file system is corrupt", FixReimage, ""},
	{"ReadonlyFilesystem", "Its file system has turned read-only", FixReimage, ""},
	{"ContainerRuntimeProblem", "Its container runtime is down", FixRestart, ""},
	{"KubeletProblem", "Its kubelet is down", FixRestart, ""},
	{"FrequentContainerdRestart", "containerd keeps restarting", FixReimage, ""},
	{"FrequentDockerRestart", "Docker keeps restarting", FixReimage, ""},
	{"FrequentKubeletRestart", "Its kubelet keeps restarting", FixReimage, ""},
	{"FrequentUnregisterNetDevice", "Its kernel keeps failing to release network devices", FixRestart, ""},
	{"GPUMissing", "A GPU is missing", FixRedeploy, ""},
	{"NVLinkStatusInactive", "An NVLink is inactive", FixRedeploy, ""},
	{"XIDErrors", "A GPU reports XID errors", FixRedeploy, ""},
	{"GPUXIDErrors", "A GPU reports XID errors", FixRedeploy, ""},
	{"IBLinkFlapping", "Its InfiniBand link is flapping", FixRedeploy, ""},
	{"GPUClockThrottling", "A GPU's clock is throttled", FixRedeploy, ""},
	{"UnhealthyNvidiaDevicePlugin", "The NVIDIA device plugin is unhealthy", FixRestart, ""},
}

// pressures are the kubelet's and the cloud controller's conditions.
var pressures = []finding{
	{"DiskPressure", "It is short of disk space", FixDrain, "find the pods that fill its disk"},
	{"MemoryPressure", "It is short of memory", FixDrain, "give its pods memory requests that match their use"},
	{"PIDPressure", "It is short of process IDs", FixDrain, "find the pod that leaks processes"},
}

// Detected reports whether a condition's type is one of node-problem-detector's.
func Detected(conditionType string) bool {
	return slices.ContainsFunc(detected, func(f finding) bool { return f.name == conditionType })
}

func (e Evidence) firstTrue(findings []finding) *Cause {
	if e.off() || e.Machine.Phase == model.PhaseNoVM {
		return nil // its conditions are only what it last said
	}
	for _, f := range findings {
		if c := e.condition(f.name); c.Status == "True" {
			text := fmt.Sprintf("%s (%s, set %s)", f.text, f.name, e.at(c.Since))
			return &Cause{Name: f.name, Text: quoting(text, c.Message), Fix: f.fix, Advice: f.advice, Since: c.Since}
		}
	}
	return nil
}

func nodeProblem(e Evidence) *Cause {
	if c := e.firstTrue(detected); c != nil {
		return c
	}
	if c := e.condition(model.ConditionNodeHealthy); c.Status == "False" && !e.off() {
		return &Cause{Name: "aks-unhealthy", Text: quoting("AKS reported it unhealthy "+e.at(c.Since), cmp.Or(c.Message, c.Reason)), Fix: FixReplace, Since: c.Since}
	}
	return nil
}

func pressure(e Evidence) *Cause { return e.firstTrue(pressures) }

// kubeletReports are keyed by words in the Ready condition of a kubelet that is alive.
var kubeletReports = []struct {
	words string
	finding
}{
	{"pleg is not healthy", finding{"pleg", "Its kubelet cannot list containers in time (PLEG is not healthy)", FixRestart, ""}},
	{"container runtime is down", finding{"runtime-down", "Its kubelet says that the container runtime is down", FixRestart, ""}},
	{"networkpluginnotready", finding{"cni", "Its network plugin is not ready", FixNone, "look at the CNI's DaemonSet pod on this node"}},
	{"node is shutting down", finding{"shutting-down", "Its operating system is shutting down", FixRestart, ""}},
}

func kubeletReport(e Evidence) *Cause {
	ready := e.condition("Ready")
	if ready.Status != "False" || e.Machine.Phase != model.PhaseNotReady {
		return nil
	}
	for _, r := range kubeletReports {
		if strings.Contains(strings.ToLower(ready.Message), r.words) {
			return &Cause{Name: r.name, Text: r.text, Fix: r.fix, Advice: r.advice, Since: ready.Since}
		}
	}
	return nil
}

func scaledDown(e Evidence) *Cause {
	node := e.Machine.Node
	if node == nil || node.Ready() || !slices.ContainsFunc(node.Taints, func(t model.Taint) bool { return t.Key == "ToBeDeletedByClusterAutoscaler" }) {
		return nil
	}
	return &Cause{Name: "scaled-down", Text: "The cluster autoscaler is removing it", Advice: "nothing needs doing", Restates: true}
}

// reimagedByUpgrade needs AKS's own event on this Node: an upgrade of the pool alone proves nothing about it.
func reimagedByUpgrade(e Evidence) *Cause {
	if e.Pool == nil || !e.Pool.Agent.Upgrading() || !e.down() {
		return nil
	}
	for _, event := range slices.Backward(e.Events) {
		if event.Reason == "Upgrade" && e.explains(event.Time) {
			return &Cause{Name: "upgrading", Text: quoting("AKS is upgrading it", event.Message), Advice: "wait for the upgrade", Since: event.Time}
		}
	}
	return nil
}

var repairEvent = regexp.MustCompile(`^Node(Reboot|Reimage|Redeploy)(Start|End|Error)$`)

// IsAutoRepair reports whether an event is from AKS's node auto-repair.
func IsAutoRepair(event model.Event) bool { return repairEvent.MatchString(event.Reason) }

// Repair is where AKS's auto-repair stands with a Node.
type Repair struct {
	Action string // reboot, reimage or redeploy
	Try    int    // the round, as far as the events go back
	Failed bool   // the action ended in an error
	Time   time.Time
}

const (
	repairRounds = 3
	// repairQuiet is how long after its last event a repair still counts as under way.
	repairQuiet = time.Hour
)

// AutoRepair reads the repair of the present outage from the Node's events. It reports false if there is none under way.
func AutoRepair(e Evidence) (repair Repair, active bool) {
	for _, event := range e.Events {
		match := repairEvent.FindStringSubmatch(event.Reason)
		if match == nil || event.Time.Before(e.condition("Ready").Since.Add(-time.Minute)) {
			continue
		}
		if event.Reason == "NodeRebootStart" { // each round starts with one
			repair.Try += max(event.Count, 1)
		}
		repair.Action, repair.Failed, repair.Time = strings.ToLower(match[1]), match[2] == "Error", event.Time
	}
	repair.Try = min(max(repair.Try, 1), repairRounds)
	return repair, repair.Action != "" && e.down() && e.Now.Sub(repair.Time) < repairQuiet
}

func (r Repair) String() string {
	if r.Failed {
		return fmt.Sprintf("AKS failed to repair it (%s, try %d of %d)", r.Action, r.Try, repairRounds)
	}
	return fmt.Sprintf("AKS is repairing it (%s, try %d of %d)", r.Action, r.Try, repairRounds)
}

const autoRepairName = "auto-repair"

func autoRepairOnly(e Evidence) *Cause {
	if _, active := AutoRepair(e); !active {
		return nil
	}
	since := e.condition("Ready").Since
	return &Cause{Name: autoRepairName, Text: "Its Node stopped being Ready " + e.at(since) + " for a reason that no source gives", Since: since}
}

// withAutoRepair adds what AKS is doing. Only a replacement does not get in its way.
func withAutoRepair(e Evidence, c *Cause) *Cause {
	if repair, active := AutoRepair(e); active && !c.Coming {
		c.Text, c.Fix = c.Text+", and "+repair.String(), FixReplace
		if !repair.Failed {
			c.Advice = cmp.Or(c.Advice, "or wait for AKS, which reboots, reimages and then redeploys")
		}
	}
	return c
}
