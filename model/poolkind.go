package model

import (
	"fmt"
	"maps"
	"slices"
)

// PoolKind says who owns a pool, and so how it may be changed.
// Code outside this file asks what a kind Has or a pool Allows, not which kind it is.
type PoolKind string

// The kinds of pool.
const (
	KindAKSScaleSet PoolKind = "aks-scaleset"
	KindAKSVMs      PoolKind = "aks-vms"
	KindAKSMachines PoolKind = "aks-machines"
	KindVMs         PoolKind = "vms"
	KindScaleSet    PoolKind = "scaleset"
	KindKarpenter   PoolKind = "karpenter"
	KindForeign     PoolKind = "foreign"
)

// Capability is something that is true of every pool of a kind.
type Capability uint32

// The capabilities.
const (
	// Listable pools have a list of their machines in Azure. In others, only the Nodes say which VMs belong.
	Listable Capability = 1 << iota
	// Declared pools take their template from the config.
	Declared
	// MadeByAKS pools are agent pools: AKS makes, repairs and deletes their machines, from its own node images.
	MadeByAKS
	// RolledByAKS pools have their count, image and version on the agent pool, and AKS upgrades them.
	RolledByAKS

	// GrowsByCount pools take a higher count, which picks no name, size or zone.
	GrowsByCount
	// GrowsByBatch pools take many named AKS machines in one PUT.
	GrowsByBatch
	// GrowsByVM pools take one VM at a time, with a NIC and a bootstrap token that fleettui makes.
	GrowsByVM
	// GrowsOnDemand pools get machines from their owner when pods are pending, and have no count to keep.
	GrowsOnDemand

	// Deletable pools have an owner through which fleettui can delete a machine.
	Deletable
	// DeletesSingly pools take one machine in a delete call. Others take any number.
	DeletesSingly

	// MachineResources are AKS machines with an image and a version each, which outlive their VMs.
	MachineResources
	// StandaloneVMs may be in several regions, and only fleettui's tags tie them to their pool.
	StandaloneVMs
	// ScaleSetModel means that the machines are made from a scale set's model, which fleettui edits.
	ScaleSetModel
	// NodeClaims stand for the pool's machines, which are read with them and deleted through them.
	NodeClaims
	// NodePoolRules means that a Karpenter NodePool sets the image, the version and what may be disrupted.
	NodePoolRules

	// Restartable pools have VMs that fleettui may restart, reimage and redeploy through Compute.
	Restartable
)

// What a job that adds machines needs of a pool. Any one of the capabilities will do.
const (
	// Resizable pools grow when fleettui asks.
	Resizable = GrowsByCount | GrowsByBatch | GrowsByVM
	// Replaceable pools get a new machine for one that goes, from fleettui or from their owner.
	Replaceable = Resizable | GrowsOnDemand
)

// Denial says why a pool does not allow a job, and how it is done instead.
type Denial struct{ Reason, Remedy string }

type kindRow struct {
	has Capability
	// denials has better words than the default for some of the needs that the kind does not meet.
	denials map[Capability]Denial
}

var (
	rolledByAKS = kindRow{
		has:     Listable | MadeByAKS | RolledByAKS | GrowsByCount | Deletable | Restartable,
		denials: map[Capability]Denial{Declared: {"AKS owns its labels, taints and tags", "change them with az aks nodepool update"}},
	}
	karpenterOwns = Denial{"Karpenter owns it, and makes machines for pods that are pending",
		"edit its NodePool (spec.replicas for a static one) or scale the workload"}
	byItsConfig = map[Capability]Denial{RolledByAKS: {"the config declares what its machines are, so it needs no second pool",
		"change its sizes, zones or image under clusters[].pools, then run fleettui upgrade on it"}}
)

// poolKinds is what each kind can do. A kind that is not listed has nothing and allows nothing.
var poolKinds = map[PoolKind]kindRow{
	KindAKSScaleSet: rolledByAKS,
	KindAKSVMs:      rolledByAKS,
	KindAKSMachines: {has: Listable | Declared | MadeByAKS | GrowsByBatch | Deletable | MachineResources | Restartable, denials: byItsConfig},
	KindVMs:         {has: Listable | Declared | GrowsByVM | Deletable | DeletesSingly | StandaloneVMs | Restartable, denials: byItsConfig},
	KindScaleSet:    {has: Listable | Declared | GrowsByCount | Deletable | ScaleSetModel | Restartable, denials: byItsConfig},
	KindKarpenter: {
		has: Listable | GrowsOnDemand | Deletable | DeletesSingly | NodeClaims | NodePoolRules,
		denials: map[Capability]Denial{
			Resizable: karpenterOwns, Declared: karpenterOwns, RolledByAKS: karpenterOwns,
			Restartable: {"Karpenter owns it, and replaces a machine that goes down", "use fleettui replace"},
		},
	},
	KindForeign: {},
}

// PoolKinds lists every kind, by name.
func PoolKinds() []PoolKind { return slices.Sorted(maps.Keys(poolKinds)) }

// Known reports whether k is one of the kinds.
func (k PoolKind) Known() bool {
	_, known := poolKinds[k]
	return known
}

// Has reports whether pools of the kind have the capability, or any one of several.
func (k PoolKind) Has(c Capability) bool { return poolKinds[k].has&c != 0 }

// Undeclared reports whether the pool needs a template that config does not give.
func (p PoolRef) Undeclared() bool { return p.Kind.Has(Declared) && p.Spec == nil }

// Allows reports whether a job that needs the capability may change the pool's machines.
// A delete and a restart need no template. A job that names no capability is denied.
func (p PoolRef) Allows(need Capability) bool {
	return p.Kind.Has(need) && (need == Deletable || need == Restartable || !p.Undeclared())
}

// Denial explains why the pool does not allow the job of that name.
func (p PoolRef) Denial(need Capability, job string) Denial {
	if denial, worded := poolKinds[p.Kind].denials[need]; worded {
		return denial
	}
	if p.Kind.Has(need) {
		return Denial{fmt.Sprintf("a pool of kind %s takes its template from the config, which does not declare it", p.Kind),
			"add it under clusters[].pools; docs/config.md has an example"}
	}
	return Denial{fmt.Sprintf("its owner is %s, so fleettui does not %s its machines", p.Owner, job),
		"make the change through its owner; cordon and drain work here"}
}
