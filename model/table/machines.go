package table

import (
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
)

type machine = *model.Machine

// phases runs from worst to best.
var phases = []model.Phase{
	model.PhaseFailed, model.PhaseNotReady, model.PhaseNoVM, model.PhaseNoNode, model.PhaseDraining, model.PhaseDeleting,
	model.PhaseCreating, model.PhaseJoining, model.PhaseStopped, model.PhaseUnknown, model.PhaseRunning,
}

// Machines is the table for Snapshot.Machines, or those of a cluster or pool.
var Machines = &Table[machine]{
	Name:   "machines",
	Key:    func(m machine) string { return m.Key },
	Item:   func(m machine) any { return machineItemOf(m) },
	Labels: machine.Labels,
	Tags:   machine.Tags,

	LabelsUnknown: func(m machine) bool { return m.Cached || m.NodeUnknown() },
	TagsUnknown:   func(m machine) bool { return m.Cached || m.VMUnknown() },
	Columns: slices.Concat([]Column[machine]{
		{Name: "name", Text: func(m machine) string { return m.Name }},
		{Name: "cluster", Priority: 2, Text: func(m machine) string { return m.Cluster }},
		{Name: "pool", Priority: 5, Text: func(m machine) string { return m.Pool }},
		{Name: "phase", Text: func(m machine) string { return string(m.Phase) }, Tone: phaseTone, Compare: Ranked(phases...), Values: Values(phases...), Undecided: machine.NodeUnknown},
		MaybeYesNo(Column[machine]{Name: "cordoned", Priority: 8, Short: onlyYes, Tone: always[machine](Warning)}, cordoned),
		MaybeText(Column[machine]{Name: "size", Priority: 4, Short: shortSize}, machineSize),
		{Name: "zone", Priority: 4, Text: func(m machine) string { return m.Zone }},
		MaybeText(Column[machine]{Name: "image", Priority: 3, Short: shortImage, Compare: compareImages, Version: imageVersion, Tone: driftTone}, machineImage),
		MaybeText(Column[machine]{Name: "version", Priority: 7, Compare: model.CompareVersions}, machineVersion),
	}, usageColumns(machine.Usage), []Column[machine]{
		{Name: "age", Priority: 2, Time: func(m machine) time.Time { return m.Created }},
		{Name: "kind", Wide: true, Priority: 10, Text: func(m machine) string { return string(m.Kind) }, Values: poolKinds},
		{Name: "region", Wide: true, Priority: 10, Text: func(m machine) string { return m.Region }},
		{Name: "spot", Wide: true, Priority: 10, Text: func(m machine) string { return yesNo(m.Spot) }, Short: onlyYes, Values: yesOrNo},
		{Name: "address", Wide: true, Priority: 10, Text: address},
		{Name: "drift", Wide: true, Priority: 11, Text: drift, Tone: driftTone, Unknown: func(m machine) bool { return !m.UpToDate().IsKnown() }},
		MaybeYesNo(Column[machine]{Name: "up-to-date", Hidden: true}, machine.UpToDate),
		{Name: "node", Hidden: true, Text: nodeName, Unknown: machine.NodeUnknown},
		{Name: "id", Hidden: true, Text: func(m machine) string { return string(m.ID) }, KeepCase: true},
		{Name: "health", Wide: true, Priority: 11, Feed: model.FeedHealth, Text: func(m machine) string { return m.Health.Status().State },
			Unknown: func(m machine) bool { return m.HealthUnknown }, Usual: []string{model.HealthAvailable, model.HealthUnavailable, "Degraded", "Unknown"}},
		costColumn("hour", Column[machine]{Wide: true, Priority: 10}, func(m machine) model.Total[model.Money] { return alone(m.Cost) }),
	}),
}

type machineItem struct {
	Name     string                   `json:"name"`
	Cluster  string                   `json:"cluster"`
	Pool     string                   `json:"pool"`
	Kind     model.PoolKind           `json:"kind"`
	Phase    model.Phase              `json:"phase"`
	ID       model.ID                 `json:"id"`
	Node     string                   `json:"node"`
	Size     model.Maybe[string]      `json:"size"`
	Region   string                   `json:"region"`
	Zone     string                   `json:"zone"`
	Spot     bool                     `json:"spot"`
	Image    model.Maybe[model.Image] `json:"image"`
	Version  model.Maybe[string]      `json:"version"`
	UpToDate model.Maybe[bool]        `json:"upToDate"`
	Drift    []string                 `json:"drift,omitempty"`
	Cordoned model.Maybe[bool]        `json:"cordoned"`
	usageItem
	Health  *string                  `json:"health"` // null while Resource Health gives no state
	Cost    model.Maybe[model.Money] `json:"costPerHour"`
	Address string                   `json:"address,omitempty"`
	Created time.Time                `json:"created,omitzero"`
	Problem string                   `json:"problem,omitempty"`
	Labels  map[string]string        `json:"labels,omitempty"`
	Tags    model.Tags               `json:"tags,omitempty"`
}

func machineItemOf(m machine) machineItem {
	item := machineItem{
		Name: m.Name, Cluster: m.Cluster, Pool: m.Pool, Kind: m.Kind, Phase: m.Phase, ID: m.ID, Node: nodeName(m),
		Size: machineSize(m), Region: m.Region, Zone: m.Zone, Spot: m.Spot, Image: machineImage(m), Version: machineVersion(m),
		UpToDate: m.UpToDate(), Drift: m.Drift, Cordoned: cordoned(m), usageItem: usageItemOf(m.Usage()),
		Cost: m.Cost, Address: address(m), Created: m.Created.UTC(), Labels: m.Labels(), Tags: m.Tags(),
	}
	item.Problem, _ = m.Ailment()
	if state := m.Health.Status().State; state != "" {
		item.Health = &state
	}
	return item
}

func cordoned(m machine) model.Maybe[bool] { return model.KnownIf(m.Cordoned(), !m.NodeUnknown()) }

func machineSize(m machine) model.Maybe[string] {
	return model.KnownIf(m.Size, m.Size != "" || !m.VMUnknown())
}

func machineImage(m machine) model.Maybe[model.Image] {
	return model.KnownIf(m.Image, m.Image != "" || !m.VMUnknown())
}

func machineVersion(m machine) model.Maybe[string] {
	return model.KnownIf(m.Version, m.Version != "" || !m.NodeUnknown())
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
