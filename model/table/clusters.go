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
			Region: aksOf(c).Location, Version: aksOf(c).Version, Pools: len(c.Pools), Machines: len(c.Machines),
			Ready: clusterReady(c), Outdated: clusterOutdated(c), ReadOnly: c.Spec != nil && c.Spec.ReadOnly, Tags: aksOf(c).Tags,
		}
	},
	Tags: func(c cluster) model.Tags { return aksOf(c).Tags },
	Columns: slices.Concat([]Column[cluster]{
		{Name: "name", Text: func(c cluster) string { return c.Name }},
		{Name: "state", Text: clusterState, Tone: clusterTone},
		{Name: "region", Priority: 5, Text: func(c cluster) string { return aksOf(c).Location }},
		{Name: "version", Priority: 4, Text: func(c cluster) string { return aksOf(c).Version }, Compare: model.CompareVersions},
		{Name: "pools", Priority: 7, Number: Whole(func(c cluster) int { return len(c.Pools) })},
		{Name: "machines", Number: func(c cluster) (float64, bool) { return float64(len(c.Machines)), clusterCounted(c) }},
		{
			Name: "ready", Number: func(c cluster) (float64, bool) { return float64(clusterReady(c)), clusterReady(c) > 0 || nodesLive(c) },
			Tone: func(c cluster) Tone { return toneIf(clusterReady(c) < len(c.Machines), Warning) },
		},
		{
			Name: "outdated", Priority: 1, Number: func(c cluster) (float64, bool) { return float64(clusterOutdated(c)), clusterCounted(c) },
			Tone: func(c cluster) Tone { return toneIf(clusterOutdated(c) > 0, Warning) },
		},
	}, usageColumns(clusterUsage), []Column[cluster]{
		{Name: "context", Wide: true, Priority: 10, Text: func(c cluster) string { return c.Context }},
		{Name: "group", Wide: true, Priority: 10, Text: func(c cluster) string { return c.ID.Group() }},
		{Name: "subscription", Wide: true, Priority: 11, Text: func(c cluster) string { return c.ID.Subscription() }},
		{Name: "id", Hidden: true, Text: func(c cluster) string { return string(c.ID) }},
	}),
}

type clusterItem struct {
	Name     string     `json:"name"`
	ID       model.ID   `json:"id"`
	Context  string     `json:"context"`
	Server   string     `json:"server"`
	State    string     `json:"state"`
	SeenFrom []string   `json:"seenFrom"`
	Region   string     `json:"region"`
	Version  string     `json:"version"`
	Pools    int        `json:"pools"`
	Machines int        `json:"machines"`
	Ready    int        `json:"ready"`
	Outdated int        `json:"outdated"`
	ReadOnly bool       `json:"readonly"`
	Tags     model.Tags `json:"tags,omitempty"`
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

func nodesLive(c cluster) bool { return c.Source(model.FeedNodes).State == model.SourceLive }

// clusterCounted is false if a cluster shows no machine and its sources have not confirmed that.
func clusterCounted(c cluster) bool {
	if len(c.Pools) == 0 {
		return c.AKS != nil || nodesLive(c)
	}
	return len(c.Machines) > 0 || !slices.ContainsFunc(c.Pools, func(p pool) bool { return p.CountUnknown })
}

func clusterReady(c cluster) (ready int) {
	for _, p := range c.Pools {
		ready += p.Ready
	}
	return ready
}

func clusterOutdated(c cluster) (outdated int) {
	for _, p := range c.Pools {
		outdated += p.Outdated
	}
	return outdated
}

func clusterUsage(c cluster) (usage model.Usage) {
	for _, p := range c.Pools {
		usage = usage.Plus(p.Usage)
	}
	return usage
}
