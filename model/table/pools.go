package table

import (
	"cmp"
	"slices"

	"github.com/fleettui/fleettui/model"
)

type pool = *model.Pool

var (
	poolName     = Column[pool]{Name: "name", Text: func(p pool) string { return p.Name }}
	poolCluster  = Column[pool]{Name: "cluster", Priority: 1, Text: func(p pool) string { return p.Cluster.Name }}
	poolKind     = Column[pool]{Name: "kind", Priority: 4, Text: func(p pool) string { return string(p.Kind) }}
	poolCount    = Column[pool]{Name: "count", Number: func(p pool) (float64, bool) { return float64(p.Count), !p.CountUnknown }}
	poolVersion  = Column[pool]{Name: "version", Priority: 7, Text: poolVersionOf, Compare: model.CompareVersions}
	poolOutdated = Column[pool]{
		Name: "outdated", Priority: 1, Number: func(p pool) (float64, bool) { return float64(p.Outdated), !p.CountUnknown },
		Tone: func(p pool) Tone { return toneIf(p.Outdated > 0, Warning) },
	}
)

func poolKey(p pool) string { return p.Cluster.Name + "/" + p.Name + ":" + string(p.Kind) }

// Pools is the table for Snapshot.Pools.
var Pools = &Table[pool]{
	Name:   "pools",
	Key:    poolKey,
	Item:   func(p pool) any { return poolItemOf(p) },
	Labels: poolLabels,
	Tags:   poolTags,
	Columns: slices.Concat([]Column[pool]{
		poolName, poolCluster, poolKind,
		{Name: "state", Priority: 2, Text: poolState, Tone: func(p pool) Tone { return stateTone(poolState(p)) }},
		poolCount,
		{
			Name: "ready", Number: func(p pool) (float64, bool) { return float64(p.Ready), !p.ReadyUnknown },
			Tone: func(p pool) Tone { return toneIf(p.Ready < p.Count, Warning) },
		},
		{Name: "desired", Priority: 8, Number: func(p pool) (float64, bool) { return float64(p.Desired), p.DesiredKnown() }},
		poolOutdated,
		{Name: "size", Priority: 5, Text: poolSize, Short: shortSize},
		poolVersion,
	}, usageColumns(func(p pool) model.Usage { return p.Usage }), []Column[pool]{
		{Name: "owner", Wide: true, Priority: 10, Text: func(p pool) string { return p.Owner }},
		{Name: "min", Wide: true, Priority: 10, Number: Whole(func(p pool) int { return p.Min })},
		{Name: "autoscaled", Wide: true, Priority: 10, Text: func(p pool) string { return yesNo(autoscaled(p)) }, Short: onlyYes},
		{Name: "region", Wide: true, Priority: 10, Text: func(p pool) string { return p.Location }},
		{Name: "image", Wide: true, Priority: 10, Text: func(p pool) string { return string(p.Goal.Image) }, Short: shortImage, Compare: compareImages},
		{Name: "job", Wide: true, Priority: 10, Text: poolJob, Tone: always[pool](Busy)},
	}),
}

type poolItem struct {
	Name       string         `json:"name"`
	Cluster    string         `json:"cluster"`
	Kind       model.PoolKind `json:"kind"`
	Owner      string         `json:"owner"`
	State      string         `json:"state"`
	Undeclared bool           `json:"undeclared"`
	Count      int            `json:"count"`
	CountKnown bool           `json:"countKnown"`
	Ready      int            `json:"ready"`
	ReadyKnown bool           `json:"readyKnown"`
	Outdated   int            `json:"outdated"`
	Desired    int            `json:"desired"`
	Min        int            `json:"min"`
	Autoscaled bool           `json:"autoscaled"`
	Size       string         `json:"size"`
	Region     string         `json:"region"`
	Image      model.Image    `json:"image"`
	Version    string         `json:"version"`
	Job        string         `json:"job,omitempty"`
}

func poolItemOf(p pool) poolItem {
	return poolItem{
		Name: p.Name, Cluster: p.Cluster.Name, Kind: p.Kind, Owner: p.Owner, State: poolState(p), Undeclared: p.Undeclared(),
		Count: p.Count, CountKnown: !p.CountUnknown, Ready: p.Ready, ReadyKnown: !p.ReadyUnknown,
		Outdated: p.Outdated, Desired: p.Desired, Min: p.Min, Autoscaled: autoscaled(p),
		Size: poolSize(p), Region: p.Location, Image: p.Goal.Image, Version: poolVersionOf(p), Job: poolJob(p),
	}
}

// fleettui's own states of a pool, beside Azure's provisioning states.
const (
	stateStopped    = "Stopped"
	stateUndeclared = "Undeclared"
	stateBusy       = "Busy"
)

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

func poolSize(p pool) string {
	switch {
	case p.Spec != nil && len(p.Spec.Template.Sizes) > 0:
		return p.Spec.Template.Sizes[0]
	case p.Agent != nil && p.Agent.Size != "":
		return p.Agent.Size
	case p.Set != nil:
		return p.Set.Size
	}
	return firstMachine(p).Size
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
