package table

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
)

type machine = *model.Machine

// Machines is the table for Snapshot.Machines, or those of a cluster or pool.
var Machines = &Table[machine]{
	Name:   "machines",
	Key:    func(m machine) string { return m.Key },
	Item:   func(m machine) any { return machineItemOf(m) },
	Labels: machine.Labels,
	Tags:   machine.Tags,
	Columns: slices.Concat([]Column[machine]{
		{Name: "name", Text: func(m machine) string { return m.Name }},
		{Name: "cluster", Priority: 2, Text: func(m machine) string { return m.Cluster }},
		{Name: "pool", Priority: 5, Text: func(m machine) string { return m.Pool }},
		{Name: "phase", Text: func(m machine) string { return string(m.Phase) }, Tone: phaseTone, Compare: Ranked(
			model.PhaseFailed, model.PhaseNotReady, model.PhaseNoVM, model.PhaseNoNode, model.PhaseDraining, model.PhaseDeleting,
			model.PhaseCreating, model.PhaseJoining, model.PhaseStopped, model.PhaseUnknown, model.PhaseRunning)},
		{Name: "cordoned", Priority: 8, Text: func(m machine) string { return yesNo(m.Cordoned()) }, Short: onlyYes, Tone: always[machine](Warning)},
		{Name: "size", Priority: 4, Text: func(m machine) string { return m.Size }, Short: shortSize},
		{Name: "zone", Priority: 4, Text: func(m machine) string { return m.Zone }},
		{Name: "image", Priority: 3, Text: func(m machine) string { return string(m.Image) }, Short: shortImage, Compare: compareImages, Tone: driftTone},
		{Name: "version", Priority: 7, Text: func(m machine) string { return m.Version }, Compare: model.CompareVersions},
	}, usageColumns(machine.Usage), []Column[machine]{
		{Name: "age", Priority: 2, Time: func(m machine) time.Time { return m.Created }},
		{Name: "kind", Wide: true, Priority: 10, Text: func(m machine) string { return string(m.Kind) }},
		{Name: "region", Wide: true, Priority: 10, Text: func(m machine) string { return m.Region }},
		{Name: "spot", Wide: true, Priority: 10, Text: func(m machine) string { return yesNo(m.Spot) }, Short: onlyYes},
		{Name: "address", Wide: true, Priority: 10, Text: address},
		{Name: "drift", Wide: true, Priority: 11, Text: drift, Tone: driftTone},
		{Name: "up-to-date", Hidden: true, Text: func(m machine) string { return yesNo(len(m.Drift) == 0) }},
		{Name: "node", Hidden: true, Text: nodeName},
		{Name: "id", Hidden: true, Text: func(m machine) string { return string(m.ID) }, Compare: strings.Compare},
	}),
}

type machineItem struct {
	Name     string            `json:"name"`
	Cluster  string            `json:"cluster"`
	Pool     string            `json:"pool"`
	Kind     model.PoolKind    `json:"kind"`
	Phase    model.Phase       `json:"phase"`
	ID       model.ID          `json:"id"`
	Node     string            `json:"node"`
	Size     string            `json:"size"`
	Region   string            `json:"region"`
	Zone     string            `json:"zone"`
	Spot     bool              `json:"spot"`
	Image    model.Image       `json:"image"`
	Version  string            `json:"version"`
	UpToDate bool              `json:"upToDate"`
	Drift    []string          `json:"drift,omitempty"`
	Cordoned bool              `json:"cordoned"`
	Pods     *int              `json:"pods"` // null while a Node's pods are not known
	Address  string            `json:"address,omitempty"`
	Created  time.Time         `json:"created,omitzero"`
	Problem  string            `json:"problem,omitempty"`
	Labels   map[string]string `json:"labels,omitempty"`
	Tags     model.Tags        `json:"tags,omitempty"`
}

func machineItemOf(m machine) machineItem {
	item := machineItem{
		Name: m.Name, Cluster: m.Cluster, Pool: m.Pool, Kind: m.Kind, Phase: m.Phase, ID: m.ID, Node: nodeName(m),
		Size: m.Size, Region: m.Region, Zone: m.Zone, Spot: m.Spot, Image: m.Image, Version: m.Version,
		UpToDate: len(m.Drift) == 0, Drift: m.Drift, Cordoned: m.Cordoned(),
		Address: address(m), Created: m.Created.UTC(), Labels: m.Labels(), Tags: m.Tags(),
	}
	item.Problem, _ = m.Ailment()
	if m.LoadKnown || m.Node == nil && m.Phase != model.PhaseUnknown {
		item.Pods = &m.Load.Pods
	}
	return item
}

func nodeName(m machine) string {
	if m.Node == nil {
		return ""
	}
	return m.Node.Name
}

func address(m machine) string {
	switch {
	case m.Node != nil && m.Node.Address != "":
		return m.Node.Address
	case m.NIC != nil && len(m.NIC.Addresses) > 0:
		return m.NIC.Addresses[0]
	}
	return ""
}

func drift(m machine) string { return strings.Join(m.Drift, "; ") }

func driftTone(m machine) Tone { return toneIf(len(m.Drift) > 0, Warning) }

func phaseTone(m machine) Tone {
	switch m.Phase {
	case model.PhaseRunning:
		return Good
	case model.PhaseCreating, model.PhaseJoining:
		return Busy
	case model.PhaseDraining, model.PhaseDeleting:
		return Warning
	case model.PhaseStopped, model.PhaseUnknown:
		return Muted
	}
	return Danger
}

// usageColumns show what pods request, as a share of what is allocatable.
func usageColumns[R any](usage func(R) model.Usage) []Column[R] {
	share := func(of func(model.Amounts) int64) func(R) (float64, bool) {
		return func(row R) (float64, bool) {
			u := usage(row)
			return fraction(of(u.Load.Requests), of(u.Allocatable))
		}
	}
	return []Column[R]{
		{Name: "cpu", Priority: 3, Percent: true, Number: share(func(a model.Amounts) int64 { return a.MilliCPU })},
		{Name: "memory", Priority: 6, Percent: true, Number: share(func(a model.Amounts) int64 { return a.Memory })},
		{Name: "gpu", Priority: 9, Percent: true, Number: share(func(a model.Amounts) int64 { return a.GPUs })},
		{Name: "pods", Priority: 1, Number: func(row R) (float64, bool) {
			u := usage(row)
			return float64(u.Load.Pods), u.Nodes > 0
		}},
	}
}

func fraction[N int | int64](part, whole N) (float64, bool) {
	if whole <= 0 {
		return 0, false
	}
	return float64(part) / float64(whole), true
}

func yesNo(truth bool) string {
	if truth {
		return "yes"
	}
	return "no"
}

// onlyYes keeps a column of mostly "no" quiet.
func onlyYes(text string) string { return strings.TrimPrefix(text, "no") }

func toneIf(truth bool, tone Tone) Tone {
	if truth {
		return tone
	}
	return Plain
}

func always[R any](tone Tone) func(R) Tone { return func(R) Tone { return tone } }

func shortSize(size string) string { return strings.TrimPrefix(size, "Standard_") }

func shortImage(text string) string {
	image := model.Image(text)
	return cmp.Or(image.Version(), image.Short())
}

func compareImages(a, b string) int {
	return cmp.Or(model.CompareVersions(model.Image(a).Version(), model.Image(b).Version()), strings.Compare(a, b))
}
