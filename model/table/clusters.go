package table

import (
	"cmp"
	"slices"

	"github.com/fleettui/fleettui/model"
)

type cluster = *model.Cluster

// Clusters is the table for Snapshot.Clusters.
var Clusters = &Table[cluster]{
	Name: "clusters",
	Key:  func(c cluster) string { return c.Name },
	Item: func(c cluster) any {
		return clusterItem{
			Name: c.Name, ID: c.ID, Context: c.Context, Server: c.Server, State: clusterState(c), SeenFrom: clusterSeenFrom(c),
			Region: model.KnownIf(aksOf(c).Location, !aksUnread(c)), Version: model.KnownIf(aksOf(c).Version, !aksUnread(c)),
			Pools: clusterPools(c), Machines: clusterMachines(c), usageItem: usageItemOf(clusterUsage(c)),
			Ready: clusterReady(c), Outdated: clusterOutdated(c), ReadOnly: c.Spec != nil && c.Spec.ReadOnly, Tags: aksOf(c).Tags,
			Cost: c.CostTotal(),
		}
	},
	Tags: func(c cluster) model.Tags { return aksOf(c).Tags }, TagsUnknown: aksUnread,
	Columns: slices.Concat([]Column[cluster]{
		{Name: "name", Text: func(c cluster) string { return c.Name }},
		{Name: "state", Text: clusterState, Usual: clusterStates, Tone: clusterTone},
		{Name: "region", Priority: 5, Text: func(c cluster) string { return aksOf(c).Location }, Unknown: aksUnread},
		{Name: "version", Priority: 4, Text: func(c cluster) string { return aksOf(c).Version }, Compare: model.CompareVersions, Unknown: aksUnread},
		TotalOf(Column[cluster]{Name: "pools", Priority: 7}, clusterPools),
		TotalOf(Column[cluster]{Name: "machines"}, clusterMachines),
		TotalOf(Column[cluster]{Name: "ready", Tone: func(c cluster) Tone { return toneIf(clusterReady(c).Sum < len(c.Machines), Warning) }}, clusterReady),
		TotalOf(Column[cluster]{Name: "outdated", Priority: 1, Tone: func(c cluster) Tone { return toneIf(clusterOutdated(c).Sum > 0, Warning) }}, clusterOutdated),
	}, usageColumns(clusterUsage), []Column[cluster]{
		{Name: "context", Wide: true, Priority: 10, Text: func(c cluster) string { return c.Context }},
		{Name: "group", Wide: true, Priority: 10, Text: func(c cluster) string { return c.ID.Group() }},
		{Name: "subscription", Wide: true, Priority: 11, Text: func(c cluster) string { return c.ID.Subscription() }},
		{Name: "id", Hidden: true, Text: func(c cluster) string { return string(c.ID) }},
		costColumn("hour", Column[cluster]{Priority: 6}, cluster.CostTotal),
	}),
}

type clusterItem struct {
	Name     string                   `json:"name"`
	ID       model.ID                 `json:"id"`
	Context  string                   `json:"context"`
	Server   string                   `json:"server"`
	State    string                   `json:"state"`
	SeenFrom []string                 `json:"seenFrom"`
	Region   model.Maybe[string]      `json:"region"`
	Version  model.Maybe[string]      `json:"version"`
	Pools    model.Total[int]         `json:"pools"`
	Machines model.Total[int]         `json:"machines"`
	Ready    model.Total[int]         `json:"ready"`
	Outdated model.Total[int]         `json:"outdated"`
	ReadOnly bool                     `json:"readonly"`
	Cost     model.Total[model.Money] `json:"costPerHour"`
	Tags     model.Tags               `json:"tags,omitempty"`
	usageItem
}

var noAKS model.AKSCluster

func aksOf(c cluster) *model.AKSCluster { return cmp.Or(c.AKS, &noAKS) }

func inAzure(c cluster) bool { return c.AKS != nil || slices.ContainsFunc(c.Machines, machine.InAzure) }

func clusterSeenFrom(c cluster) []string {
	sides := []string{}
	if inAzure(c) {
		sides = append(sides, "azure")
	}
	if c.Context != "" {
		sides = append(sides, "kubernetes")
	}
	return sides
}

const (
	azureOnly      = "Azure only"
	kubernetesOnly = "Kubernetes only"
	notFound       = "not found"
	unknown        = "unknown"
)

var clusterStates = slices.Concat(azureStates, []string{stateStopped, azureOnly, kubernetesOnly, notFound, unknown}, Values(
	model.SourceLive, model.SourceSyncing, model.SourceStale, model.SourceThrottled, model.SourcePartial, model.SourceForbidden, model.SourceFailed, model.SourceLogin,
))

// clusterState is the most important of a cluster's power, connection and provisioning states.
func clusterState(c cluster) string {
	switch aks, nodes := aksOf(c), c.Source(model.FeedNodes).State; {
	case aks.Stopped:
		return stateStopped
	case nodes != "" && nodes != model.SourceLive:
		return string(nodes)
	case aks.State != "" && aks.State != model.StateSucceeded:
		return aks.State
	case c.Context == "" && inAzure(c):
		return azureOnly
	case c.Context == "" && c.AKSUnknown:
		return unknown
	case c.Context == "":
		return notFound
	case !inAzure(c):
		return kubernetesOnly
	}
	return string(model.SourceLive)
}

func clusterTone(c cluster) Tone {
	switch state := clusterState(c); {
	case state == string(model.SourceLive):
		return Good
	case state == azureOnly || state == kubernetesOnly || state == notFound || state == unknown:
		return Muted
	case state != stateStopped && c.Context != "" && c.Source(model.FeedNodes).Troubled():
		return Danger
	default:
		return stateTone(state)
	}
}

func clusterPools(c cluster) model.Total[int] {
	return c.Total(func(pool) model.Total[int] { return model.Total[int]{Sum: 1} })
}

func clusterMachines(c cluster) model.Total[int] { return c.Total(pool.CountTotal) }
func clusterReady(c cluster) model.Total[int]    { return c.Total(pool.ReadyTotal) }
func clusterOutdated(c cluster) model.Total[int] { return c.Total(pool.OutdatedTotal) }

func clusterUsage(c cluster) (usage model.Usage) {
	for _, p := range c.Pools {
		usage = usage.Plus(poolUsage(p))
	}
	if c.PoolsUnknown() {
		usage.Lacks++
	}
	return usage
}

// aksUnread reports whether the cluster may be one of AKS's, whose record has not been read.
func aksUnread(c cluster) bool {
	return c.AKSUnknown && (c.ID != "" || slices.ContainsFunc(c.Pools, func(p pool) bool { return p.Kind.Has(model.MadeByAKS) }))
}
