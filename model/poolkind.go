package model

import (
	"fmt"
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
)

// PoolAction is a change to a pool's machines, named as the job that makes it. Cordon and drain change only Nodes, and need none.
type PoolAction string

// The actions.
const (
	PoolCreate  PoolAction = "create"
	PoolScale   PoolAction = "scale"
	PoolDelete  PoolAction = "delete"
	PoolUpgrade PoolAction = "upgrade"
	PoolReplace PoolAction = "replace"
	PoolRepair  PoolAction = "repair"
	PoolSync    PoolAction = "sync"
)

// Denial says why a pool does not allow an action, and how it is done instead.
type Denial struct{ Reason, Remedy string }

type kindRow struct {
	has    Capability
	allows []PoolAction
	// denials has better words than the default for some of the actions that allows leaves out.
	denials map[PoolAction]Denial
}

var (
	declaredActions = []PoolAction{PoolCreate, PoolScale, PoolDelete, PoolUpgrade, PoolReplace, PoolRepair, PoolSync}

	rolledByAKS = kindRow{
		has:     Listable | MadeByAKS | RolledByAKS | GrowsByCount,
		allows:  []PoolAction{PoolCreate, PoolScale, PoolDelete, PoolUpgrade, PoolReplace, PoolRepair},
		denials: map[PoolAction]Denial{PoolSync: {"AKS owns its labels, taints and tags", "change them with az aks nodepool update"}},
	}
	karpenterOwns = Denial{"Karpenter owns it, and makes machines for pods that are pending",
		"edit its NodePool (spec.replicas for a static one) or scale the workload"}
)

// poolKinds is what each kind is and allows. A kind that is not listed has nothing and allows nothing.
var poolKinds = map[PoolKind]kindRow{
	KindAKSScaleSet: rolledByAKS,
	KindAKSVMs:      rolledByAKS,
	KindAKSMachines: {has: Listable | Declared | MadeByAKS | GrowsByBatch | MachineResources, allows: declaredActions},
	KindVMs:         {has: Listable | Declared | GrowsByVM | DeletesSingly | StandaloneVMs, allows: declaredActions},
	KindScaleSet:    {has: Listable | Declared | GrowsByCount | ScaleSetModel, allows: declaredActions},
	KindKarpenter: {
		has:     Listable | GrowsOnDemand | DeletesSingly | NodeClaims | NodePoolRules,
		allows:  []PoolAction{PoolDelete, PoolUpgrade, PoolReplace, PoolRepair},
		denials: map[PoolAction]Denial{PoolCreate: karpenterOwns, PoolScale: karpenterOwns, PoolSync: karpenterOwns},
	},
	KindForeign: {},
}

// Known reports whether k is one of the kinds.
func (k PoolKind) Known() bool {
	_, known := poolKinds[k]
	return known
}

// Has reports whether pools of the kind have the capability.
func (k PoolKind) Has(c Capability) bool { return poolKinds[k].has&c != 0 }

// Undeclared reports whether the pool needs a template that config does not give.
func (p PoolRef) Undeclared() bool { return p.Kind.Has(Declared) && p.Spec == nil }

// Allows reports whether fleettui may take the action in the pool. Only a delete needs no template.
func (p PoolRef) Allows(action PoolAction) bool {
	return slices.Contains(poolKinds[p.Kind].allows, action) && (action == PoolDelete || !p.Undeclared())
}

// Denial explains an action that the pool does not allow.
func (p PoolRef) Denial(action PoolAction) Denial {
	row := poolKinds[p.Kind]
	if denial, worded := row.denials[action]; worded {
		return denial
	}
	if slices.Contains(row.allows, action) {
		return Denial{fmt.Sprintf("a pool of kind %s takes its template from the config, which does not declare it", p.Kind),
			"add it under clusters[].pools; docs/config.md has an example"}
	}
	return Denial{fmt.Sprintf("its owner is %s, so fleettui does not %s its machines", p.Owner, action),
		"make the change through its owner; cordon and drain work here"}
}
