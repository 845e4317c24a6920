package table

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
)

type pool = *model.Pool

var (
	poolName     = Column[pool]{Name: "name", Text: func(p pool) string { return p.Name }}
	poolCluster  = Column[pool]{Name: "cluster", Priority: 1, Text: func(p pool) string { return p.Cluster.Name }}
	poolKind     = Column[pool]{Name: "kind", Priority: 4, Text: func(p pool) string { return string(p.Kind) }, Values: poolKinds}
	poolCount    = TotalOf(Column[pool]{Name: "count"}, pool.CountTotal)
	poolVersion  = Column[pool]{Name: "version", Priority: 7, Text: poolVersionOf, Compare: model.CompareVersions}
	poolOutdated = TotalOf(Column[pool]{Name: "outdated", Priority: 1, Tone: func(p pool) Tone { return toneIf(p.Outdated > 0, Warning) }}, pool.OutdatedTotal)

	poolKinds = Values(model.PoolKinds()...)
)

func poolKey(p pool) string { return p.Cluster.Name + "/" + p.Name + ":" + string(p.Kind) }

// Pools is the table for Snapshot.Pools.
var Pools = &Table[pool]{
	Name:   "pools",
	Key:    poolKey,
	Item:   func(p pool) any { return poolItemOf(p) },
	Labels: poolLabels,
	Tags:   poolTags,

	RowName: func(p pool) string { return p.String() },
	Columns: slices.Concat([]Column[pool]{
		poolName, poolCluster, poolKind,
		{Name: "state", Priority: 2, Text: poolState, Usual: poolStates, Tone: func(p pool) Tone { return stateTone(poolState(p)) }},
		poolCount,
		TotalOf(Column[pool]{Name: "ready", Tone: func(p pool) Tone { return toneIf(p.Ready < p.Count, Warning) }}, pool.ReadyTotal),
		MaybeNumber(Column[pool]{Name: "desired", Priority: 8}, poolDesired),
		poolOutdated,
		{Name: "size", Priority: 5, Text: poolSize, Short: shortSize, Tone: func(p pool) Tone { return toneIf(p.SizeMismatch() != "", Warning) }},
		poolVersion,
	}, usageColumns(poolUsage), []Column[pool]{
		{Name: "owner", Wide: true, Priority: 10, Text: func(p pool) string { return p.Owner }},
		{Name: "min", Wide: true, Priority: 10, Number: Whole(func(p pool) int { return p.Min })},
		{Name: "autoscaled", Wide: true, Priority: 10, Text: func(p pool) string { return yesNo(autoscaled(p)) }, Short: onlyYes, Values: yesOrNo},
		{Name: "region", Wide: true, Priority: 10, Text: func(p pool) string { return p.Location }},
		{Name: "image", Wide: true, Priority: 10, Text: func(p pool) string { return string(p.Goal.Image) }, Short: shortImage, Compare: compareImages, Version: imageVersion},
		{Name: "job", Wide: true, Priority: 10, Text: poolJob, Tone: always[pool](Busy)},
		{Name: "note", Priority: 9, Text: poolNote, Tone: always[pool](Warning)},
		costColumn("hour", Column[pool]{Priority: 6, Before: "note"}, pool.CostTotal),
	}),
}

type poolItem struct {
	Name       string                   `json:"name"`
	Cluster    string                   `json:"cluster"`
	Kind       model.PoolKind           `json:"kind"`
	Owner      string                   `json:"owner"`
	State      string                   `json:"state"`
	Undeclared bool                     `json:"undeclared"`
	Count      model.Total[int]         `json:"count"`
	CountKnown bool                     `json:"countKnown"`
	Ready      model.Total[int]         `json:"ready"`
	ReadyKnown bool                     `json:"readyKnown"`
	Outdated   model.Total[int]         `json:"outdated"`
	Desired    model.Maybe[int]         `json:"desired"`
	Min        int                      `json:"min"`
	Autoscaled bool                     `json:"autoscaled"`
	Size       string                   `json:"size"`
	Region     string                   `json:"region"`
	Image      model.Image              `json:"image"`
	Version    string                   `json:"version"`
	Job        string                   `json:"job,omitempty"`
	Cost       model.Total[model.Money] `json:"costPerHour"`
	usageItem
}

func poolItemOf(p pool) poolItem {
	return poolItem{
		Name: p.Name, Cluster: p.Cluster.Name, Kind: p.Kind, Owner: p.Owner, State: poolState(p), Undeclared: p.Undeclared(),
		Count: p.CountTotal(), CountKnown: p.CountTotal().Lacks == 0, Ready: p.ReadyTotal(), ReadyKnown: p.ReadyTotal().Lacks == 0,
		Outdated: p.OutdatedTotal(), Desired: poolDesired(p), usageItem: usageItemOf(poolUsage(p)), Min: p.Min, Autoscaled: autoscaled(p),
		Size: poolSize(p), Region: p.Location, Image: p.Goal.Image, Version: poolVersionOf(p), Job: poolJob(p), Cost: p.CostTotal(),
	}
}

// fleettui's own states of a pool, beside Azure's provisioning states.
const (
	stateStopped    = "Stopped"
	stateUndeclared = "Undeclared"
	stateBusy       = "Busy"
)

// azureStates are the provisioning states that AKS and Compute are known to report.
var azureStates = []string{
	model.StateSucceeded, model.StateFailed, model.StateCanceled, model.StateCreating, model.StateUpdating, model.StateDeleting,
	"Upgrading", "UpgradingNodeImageVersion", "Scaling", "Starting", "Stopping", "Canceling", "Migrating",
}

var poolStates = slices.Concat(azureStates, []string{stateStopped, stateUndeclared, stateBusy})

func poolState(p pool) string {
	var state string
	switch {
	case p.Agent != nil && p.Agent.Stopped:
		return stateStopped
	case p.Agent != nil:
		state = p.Agent.State
	case p.Set != nil:
		state = p.Set.State
	}
	switch {
	case state != "" && state != model.StateSucceeded:
	case p.Lease != nil:
		return stateBusy
	case p.Undeclared():
		return stateUndeclared
	}
	return state
}

func stateTone(state string) Tone {
	switch state {
	case model.StateSucceeded:
		return Good
	case model.StateFailed, model.StateCanceled:
		return Danger
	case stateStopped, stateUndeclared:
		return Muted
	}
	return Busy
}

func autoscaled(p pool) bool { return p.Agent != nil && p.Agent.Autoscaled }

func poolJob(p pool) string {
	if p.Lease == nil {
		return ""
	}
	return p.Lease.Job
}

func firstMachine(p pool) machine {
	if len(p.Machines) == 0 {
		return &model.Machine{}
	}
	return p.Machines[0]
}

func poolVersionOf(p pool) string { return cmp.Or(p.Goal.Version, firstMachine(p).Version) }

func poolDesired(p pool) model.Maybe[int] { return model.KnownIf(p.Desired, p.DesiredKnown()) }

// poolUsage also lacks the machines that may be missing from view.
func poolUsage(p pool) model.Usage {
	usage := p.Usage
	if p.ReadyTotal().Lacks > 0 {
		usage.Lacks = max(usage.Lacks, p.CountTotal().Lacks)
	}
	return usage
}

// poolNote says what the pool's figures leave out.
func poolNote(p pool) string {
	if mismatch := p.SizeMismatch(); mismatch != "" || p.Unjudged == 0 || p.ImageProblem == "" {
		return mismatch
	}
	return model.Count(p.Unjudged, "machine") + " not judged: the latest image is unknown"
}

// poolSize is that of the machines. Only an empty pool shows the size that it would be given.
func poolSize(p pool) string {
	switch sizes := p.Sizes(); {
	case len(sizes) > 0:
		return strings.Join(sizes, ",")
	case p.Spec != nil && len(p.Spec.Template.Sizes) > 0:
		return p.Spec.Template.Sizes[0]
	case p.Agent != nil && p.Agent.Size != "":
		return p.Agent.Size
	case p.Set != nil:
		return p.Set.Size
	}
	return ""
}

func poolLabels(p pool) map[string]string {
	switch {
	case p.Spec != nil:
		return p.Spec.Template.Labels
	case p.Agent != nil:
		return p.Agent.Labels
	}
	return nil
}

func poolTags(p pool) model.Tags {
	switch {
	case p.Spec != nil:
		return p.Spec.Template.Tags
	case p.Agent != nil:
		return p.Agent.Tags
	}
	return nil
}
