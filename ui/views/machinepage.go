package views

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/describe"
	"github.com/fleettui/fleettui/ops/document"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/icon"
	"github.com/fleettui/fleettui/ui/page"
)

const (
	inspectEvery   = 4 * time.Second
	inspectTimeout = 2 * time.Minute // several requests in turn, each of which a busy server may queue
)

// inspected is the last direct look at a machine's node.
type inspected struct {
	*drain.Inspection
	err error
}

func machineDetails(about page.Subject) page.Page { return newMachinePage(about).Text }

// newMachinePage says why a machine is unwell, and then all else that is known of it.
func newMachinePage(about page.Subject) *causePage {
	key := about.Machine.Key
	machine := func(f *page.Fleet) *model.Machine {
		m := f.Machine(about.Cluster, key)
		if m == nil && about.Machine.Cached { // its key depends on which source shows it first
			m, _, _ = f.FindMachine(about.Cluster + "/" + about.Name)
		}
		return m
	}
	find := func(f *page.Fleet) (describe.Target, bool) {
		m := machine(f)
		if m == nil {
			return describe.Target{}, false
		}
		return describe.Target{Cluster: f.Cluster(m.Cluster), Pool: f.PoolOf(m), Machine: m}, true
	}
	p := newCausePage("machine "+about.Cluster+"/"+about.Name, about, find, "yaml", "pods", "drain", "cordon", "uncordon", "replace", "delete", "k9s", "copy-id", "copy-link")
	show := func(seen inspected) {
		p.layOut(func(t describe.Target, story story, w page.World, width int) []draw.Line {
			return machineLines(t.Machine, story, seen, w.Fleet.Prices, width, w.Now)
		})
	}
	show(inspected{})
	var due time.Time
	p.alsoWatch(func(w page.World) page.Work {
		m := machine(w.Fleet.Uncached())
		if m == nil || m.Node == nil || w.Now.Before(due) {
			return nil
		}
		due = w.Now.Add(inspectTimeout)
		return func(ctx context.Context) func() {
			ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
			defer cancel()
			inspection, err := w.Inspect(ctx, w.Fleet.Cluster(m.Cluster).ClusterRef, m.Node.Name)
			return func() {
				due = time.Now().Add(inspectEvery)
				if inspection != nil && inspection.EventsErr == nil {
					p.events = inspection.Events
				}
				show(inspected{inspection, err})
			}
		}
	})
	return p
}

func machineLines(m *model.Machine, story story, seen inspected, prices *model.Prices, width int, now time.Time) []draw.Line {
	lines := slices.Concat(story.cause, []draw.Line{icon.OfPhase(m.Phase).With(string(m.Phase)).Add(themes.Muted, fmt.Sprintf("   pool %s (%s)", m.Pool, m.Kind))})
	for _, why := range m.Drift {
		lines = append(lines, icon.Outdated.With("out of date: "+why))
	}
	// What happened comes first where something is wrong, and after the pods where nothing is.
	if len(story.cause) > 0 {
		lines, story.timeline = append(lines, story.timeline...), nil
	}
	half := min(width/2, 80)
	lines = append(lines, draw.SideBySide(draw.Section("Azure", azureFacts(m, prices, now).Lines(half-2)), draw.Section("Kubernetes", nodeFacts(m, now).Lines(half)), half)...)
	if m.Node != nil {
		lines = append(lines, podSections(seen, width)...)
	}
	lines = slices.Concat(lines, story.pods, story.timeline)
	if m.Node != nil {
		lines = slices.Concat(lines, draw.Section("Conditions", conditionLines(m.Node, now)),
			draw.Section("Labels", pairLines(m.Node.Labels)), draw.Section("Annotations", pairLines(m.Node.Annotations)))
	}
	var ids draw.Facts
	ids.Add("VM", string(m.ID))
	if m.NIC != nil {
		ids.Add("NIC", string(m.NIC.ID))
	}
	return slices.Concat(lines, draw.Section("Tags", pairLines(m.Tags())), draw.Section("IDs", ids.Lines(width)))
}

func azureFacts(m *model.Machine, prices *model.Prices, now time.Time) draw.Facts {
	var facts draw.Facts
	switch {
	case m.VM != nil:
		facts.Add("State", m.VM.State, m.VM.Power)
		facts.Add("VM", m.VM.Name)
		if m.VM.Fault != nil {
			facts.Add("Fault", m.VM.Fault.Error())
		}
	case m.Phase == model.PhaseNoVM:
		facts.Add("State", "Azure has no VM for this node")
	default:
		facts.Add("State", "no VM seen")
	}
	if m.AKS != nil {
		facts.Add("AKS", m.AKS.State, draw.When(m.AKS.VMGone, "its VM is gone"))
		if m.AKS.Fault != nil {
			facts.Add("Fault", m.AKS.Fault.Error())
		}
	}
	facts.Add("Health", m.Health.Status().State)
	facts.Add("Size", m.Size, draw.When(m.Spot, "spot"))
	facts.Add("Cost", costFact(m.Cost.String(), "an hour", prices)...)
	facts.Add("Where", m.Region, draw.When(m.Zone != "", "zone "+m.Zone))
	facts.Add("Image", string(m.Image))
	if m.NIC != nil {
		facts.Add("Network", slices.Concat(m.NIC.Addresses[:min(len(m.NIC.Addresses), 1)], []string{m.NIC.Subnet.Name()})...)
	}
	if m.VM != nil {
		facts.Add("Created", draw.Ago(m.VM.Created, now))
	}
	return facts
}

func nodeFacts(m *model.Machine, now time.Time) draw.Facts {
	var facts draw.Facts
	node := m.Node
	if node == nil {
		facts.Add("State", "no Node seen for this machine")
		return facts
	}
	cordon := draw.When(node.Unschedulable, "cordoned")
	if jobs := node.Holders(model.MarkCordon); len(jobs) > 0 && node.Unschedulable {
		cordon += " by " + model.List(jobs, 3)
	}
	facts.Add("State", cmp.Or(draw.When(node.Ready(), "Ready"), "NotReady"), cordon, draw.When(node.Deleting, "being deleted"))
	facts.Add("Node", node.Name)
	facts.Add("Kubelet", node.Version, node.OSImage)
	facts.Add("Address", node.Address)
	if used, of := m.Load.Requests, node.Allocatable; m.LoadKnown {
		const gibibyte = 1 << 30
		facts.Add("Requests", fmt.Sprintf("%.1f/%.1f CPU", float64(used.MilliCPU)/1000, float64(of.MilliCPU)/1000),
			fmt.Sprintf("%.0f/%.0f GiB", float64(used.Memory)/gibibyte, float64(of.Memory)/gibibyte), draw.When(of.GPUs > 0, fmt.Sprintf("%d/%d GPU", used.GPUs, of.GPUs)))
	}
	for _, taint := range node.Taints {
		facts.Add("Taint", taint.String())
	}
	if m.Claim != nil {
		facts.Add("NodeClaim", m.Claim.Name)
	}
	facts.Add("Joined", draw.Ago(node.Created, now))
	return facts
}

// podVerdicts is in the order shown: what would stop a drain comes first.
var podVerdicts = []drain.Verdict{drain.Blocked, drain.NeedsConsent, drain.Evict, drain.Leave}

var podIcons = map[drain.Verdict]icon.Icon{drain.Blocked: icon.Broken, drain.NeedsConsent: icon.Warning, drain.Evict: icon.Good, drain.Leave: icon.Idle}

func podSections(seen inspected, width int) []draw.Line {
	switch {
	case seen.err != nil:
		return draw.Section("Pods", append(icon.ErrorLines(seen.err), draw.Text(themes.Muted, "Trying again shortly.")))
	case seen.Inspection == nil:
		return draw.Section("Pods", []draw.Line{icon.Active.With("Reading the pods…")})
	}
	pods := slices.Clone(seen.Pods)
	slices.SortStableFunc(pods, func(a, b drain.PodVerdict) int {
		return slices.Index(podVerdicts, a.Verdict) - slices.Index(podVerdicts, b.Verdict)
	})
	rows := make([][]draw.Line, len(pods))
	for i, pod := range pods {
		state := cmp.Or(draw.When(pod.Pod.Terminating(), "Terminating"), draw.When(pod.Pod.Ready, "Ready"), pod.Pod.Phase)
		rows[i] = []draw.Line{podIcons[pod.Verdict].With(string(pod.Verdict)), draw.Plain(pod.Pod.Ref()).Elide(width / 2), draw.Text(themes.Muted, state)}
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
		lines = append(lines, icon.Warning.With(warning.String()))
	}
	if len(pods) == 0 {
		lines = append(lines, draw.Text(themes.Muted, "None."))
	}
	return draw.Section(fmt.Sprintf("Pods (%d), and what a drain would do with each", len(pods)), lines)
}

func conditionLines(node *model.Node, now time.Time) []draw.Line {
	rows := make([][]draw.Line, len(node.Conditions))
	for i, condition := range node.Conditions {
		symbol := icon.Good
		if healthy := cmp.Or(draw.When(condition.Type == "Ready" || condition.Type == model.ConditionNodeHealthy, "True"), "False"); condition.Status != healthy {
			symbol = icon.Warning
		}
		rows[i] = []draw.Line{symbol.With(condition.Type), draw.Plain(condition.Status), draw.Text(themes.Muted, draw.Ago(condition.Since, now)),
			draw.Text(themes.Muted, cmp.Or(condition.Message, condition.Reason))}
	}
	return draw.Columns(rows)
}

func pairLines(pairs map[string]string) []draw.Line {
	var lines []draw.Line
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		lines = append(lines, draw.Text(themes.Muted, key+"=").Add(themes.Text, document.Pair(key, pairs[key])))
	}
	return lines
}
