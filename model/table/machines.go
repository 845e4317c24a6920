package table

import (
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
		{Name: "id", Hidden: true, Text: func(m machine) string { return string(m.ID) }, KeepCase: true},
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
