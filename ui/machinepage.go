package ui

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
)

const (
	inspectEvery   = 4 * time.Second
	inspectTimeout = 30 * time.Second
)

// inspected is the last direct look at a machine's node.
type inspected struct {
	*drain.Inspection
	err error
	off bool // this console cannot inspect
}

func (a *app) newMachinePage(about subject) *textPage {
	key := about.machine.Key
	build := func(seen inspected) func(world, int) []draw.Line {
		return func(w world, width int) []draw.Line {
			m := w.fleet.machine(about.cluster, key)
			if m == nil {
				return []draw.Line{draw.Text(themes.Muted, about.name+" is gone from Azure and from the cluster. Esc goes back.")}
			}
			return machineLines(m, seen, width, w.now)
		}
	}
	inspect := a.options.Inspect
	p := newTextPage("machine "+about.cluster+"/"+about.name, about, build(inspected{off: inspect == nil}),
		"yaml", "drain", "cordon", "uncordon", "replace", "delete", "copy-id", "copy-link")
	var due time.Time
	p.watch = func(a *app) tea.Cmd {
		m := a.fleet.machine(about.cluster, key)
		if inspect == nil || m == nil || m.Node == nil || a.now.Before(due) {
			return nil
		}
		due = a.now.Add(inspectTimeout)
		ctx, cluster := a.ctx, a.fleet.Cluster(m.Cluster).ClusterRef
		return inBackground(func() result {
			ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
			defer cancel()
			inspection, err := inspect(ctx, cluster, m.Node.Name)
			return func(a *app) tea.Cmd {
				due, p.tabs[0].build = a.now.Add(inspectEvery), build(inspected{Inspection: inspection, err: err})
				return a.refresh()
			}
		})
	}
	return p
}

func machineLines(m *model.Machine, seen inspected, width int, now time.Time) []draw.Line {
	lines := []draw.Line{lookOfPhase(m.Phase).with(string(m.Phase)).Add(themes.Muted, fmt.Sprintf("   pool %s (%s)", m.Pool, m.Kind))}
	for _, why := range m.Drift {
		lines = append(lines, lookOutdated.with("out of date: "+why))
	}
	half := min(width/2, 80)
	lines = append(lines, sideBySide(section("Azure", azureFacts(m, now).lines(half-2)), section("Kubernetes", nodeFacts(m, now).lines(half)), half)...)
	if m.Node != nil {
		lines = slices.Concat(lines, podSections(seen, width), section("Conditions", conditionLines(m.Node, now)), section("Events", eventLines(seen, now)),
			section("Labels", pairLines(m.Node.Labels)), section("Annotations", pairLines(m.Node.Annotations)))
	}
	var ids factList
	ids.add("VM", string(m.ID))
	if m.NIC != nil {
		ids.add("NIC", string(m.NIC.ID))
	}
	return slices.Concat(lines, section("Tags", pairLines(m.Tags())), section("IDs", ids.lines(width)))
}

func azureFacts(m *model.Machine, now time.Time) factList {
	var facts factList
	switch {
	case m.VM != nil:
		facts.add("State", m.VM.State, m.VM.Power)
		facts.add("VM", m.VM.Name)
		if m.VM.Fault != nil {
			facts.add("Fault", m.VM.Fault.Error())
		}
	case m.Phase == model.PhaseNoVM:
		facts.add("State", "Azure has no VM for this node")
	default:
		facts.add("State", "no VM seen")
	}
	if m.AKS != nil {
		facts.add("AKS", m.AKS.State, when(m.AKS.VMGone, "its VM is gone"))
		if m.AKS.Fault != nil {
			facts.add("Fault", m.AKS.Fault.Error())
		}
	}
	facts.add("Size", m.Size, when(m.Spot, "spot"))
	facts.add("Where", m.Region, when(m.Zone != "", "zone "+m.Zone))
	facts.add("Image", string(m.Image))
	if m.NIC != nil {
		facts.add("Network", slices.Concat(m.NIC.Addresses[:min(len(m.NIC.Addresses), 1)], []string{m.NIC.Subnet.Name()})...)
	}
	if m.VM != nil {
		facts.add("Created", ago(m.VM.Created, now))
	}
	return facts
}

func nodeFacts(m *model.Machine, now time.Time) factList {
	var facts factList
	node := m.Node
	if node == nil {
		facts.add("State", "no Node seen for this machine")
		return facts
	}
	cordon := when(node.Unschedulable, "cordoned")
	if jobs := node.Holders(model.MarkCordon); len(jobs) > 0 && node.Unschedulable {
		cordon += " by " + model.List(jobs, 3)
	}
	facts.add("State", cmp.Or(when(node.Ready(), "Ready"), "NotReady"), cordon, when(node.Deleting, "being deleted"))
	facts.add("Node", node.Name)
	facts.add("Kubelet", node.Version, node.OSImage)
	facts.add("Address", node.Address)
	if used, of := m.Load.Requests, node.Allocatable; m.LoadKnown {
		const gibibyte = 1 << 30
		facts.add("Requests", fmt.Sprintf("%.1f/%.1f CPU", float64(used.MilliCPU)/1000, float64(of.MilliCPU)/1000),
			fmt.Sprintf("%.0f/%.0f GiB", float64(used.Memory)/gibibyte, float64(of.Memory)/gibibyte), when(of.GPUs > 0, fmt.Sprintf("%d/%d GPU", used.GPUs, of.GPUs)))
	}
	for _, taint := range node.Taints {
		facts.add("Taint", taint.String())
	}
	if m.Claim != nil {
		facts.add("Claim", m.Claim.Name)
	}
	facts.add("Joined", ago(node.Created, now))
	return facts
}

// podVerdicts is in the order shown: what would stop a drain comes first.
var podVerdicts = []drain.Verdict{drain.Blocked, drain.NeedsConsent, drain.Evict, drain.Leave}

var podLooks = map[drain.Verdict]look{drain.Blocked: lookBroken, drain.NeedsConsent: lookWarning, drain.Evict: lookGood, drain.Leave: lookIdle}

func podSections(seen inspected, width int) []draw.Line {
	switch {
	case seen.off:
		return nil
	case seen.err != nil:
		return section("Pods", append(errorLines(seen.err), draw.Text(themes.Muted, "Trying again shortly.")))
	case seen.Inspection == nil:
		return section("Pods", []draw.Line{lookActive.with("Reading the pods…")})
	}
	pods := slices.Clone(seen.Pods)
	slices.SortStableFunc(pods, func(a, b drain.PodVerdict) int {
		return slices.Index(podVerdicts, a.Verdict) - slices.Index(podVerdicts, b.Verdict)
	})
	rows := make([][]draw.Line, len(pods))
	for i, pod := range pods {
		state := cmp.Or(when(pod.Pod.Terminating(), "Terminating"), when(pod.Pod.Ready, "Ready"), pod.Pod.Phase)
		rows[i] = []draw.Line{podLooks[pod.Verdict].with(string(pod.Verdict)), draw.Plain(pod.Pod.Ref()).Elide(width / 2), draw.Text(themes.Muted, state)}
	}
	var lines []draw.Line
	for i, line := range draw.Columns(rows) {
		why := draw.Text(themes.Muted, pods[i].Reason)
		if pods[i].Remedy != "" {
			why = draw.Plain(pods[i].Reason + "; " + pods[i].Remedy)
		}
		if why.Width() == 0 || line.Width()+2+why.Width() <= width {
			lines = append(lines, line.Gap(2).Join(why))
		} else {
			lines = append(lines, line, draw.Plain("    ").Join(why))
		}
	}
	for _, warning := range seen.Warnings {
		lines = append(lines, lookWarning.with(warning.String()))
	}
	if len(pods) == 0 {
		lines = append(lines, draw.Text(themes.Muted, "None."))
	}
	return section(fmt.Sprintf("Pods (%d), and what a drain would do with each", len(pods)), lines)
}

func conditionLines(node *model.Node, now time.Time) []draw.Line {
	rows := make([][]draw.Line, len(node.Conditions))
	for i, condition := range node.Conditions {
		look := lookGood
		if healthy := cmp.Or(when(condition.Type == "Ready", "True"), "False"); condition.Status != healthy {
			look = lookWarning
		}
		rows[i] = []draw.Line{look.with(condition.Type), draw.Plain(condition.Status), draw.Text(themes.Muted, ago(condition.Since, now)),
			draw.Text(themes.Muted, cmp.Or(condition.Message, condition.Reason))}
	}
	return draw.Columns(rows)
}

func eventLines(seen inspected, now time.Time) []draw.Line {
	if seen.Inspection == nil {
		return nil
	}
	if seen.EventsErr != nil {
		return errorLines(seen.EventsErr)
	}
	rows := make([][]draw.Line, len(seen.Events))
	for i, event := range seen.Events {
		look := lookIdle
		if event.Warning {
			look = lookWarning
		}
		rows[i] = []draw.Line{look.with(event.Reason), draw.Text(themes.Muted, ago(event.Time, now)),
			draw.Plain(event.Message + when(event.Count > 1, fmt.Sprintf(" (%d times)", event.Count)))}
	}
	return draw.Columns(rows)
}

func pairLines(pairs map[string]string) []draw.Line {
	var lines []draw.Line
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		lines = append(lines, draw.Text(themes.Muted, key+"=").Add(themes.Text, pairs[key]))
	}
	return lines
}
