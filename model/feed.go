package model

import (
	"context"
	"slices"
	"time"
)

// Feed is one stream of data from Azure or from a cluster. Its value is part of a source's name in reports.
type Feed string

// The feeds. FeedTable describes each.
const (
	FeedClusters  Feed = "clusters"
	FeedVMs       Feed = "vms"
	FeedScaleSets Feed = "scalesets"
	FeedInstances Feed = "instances"
	FeedNICs      Feed = "nics"
	FeedDisks     Feed = "disks" // unattached only
	FeedPublicIPs Feed = "ips"
	FeedPools     Feed = "pools" // machines lists and latest images
	FeedCapacity  Feed = "capacity"
	FeedHealth    Feed = "health" // Resource Health
	FeedPrices    Feed = "prices"
	FeedVersions  Feed = "versions" // the upgrades that AKS offers
	FeedSupport   Feed = "support"  // Azure's notices of the end of support
	FeedNodes     Feed = "nodes"
	FeedPods      Feed = "pods"
	FeedBudgets   Feed = "budgets"
	FeedClaims    Feed = "nodeclaims"
	FeedRecords   Feed = "records" // our Leases and goal records
	// FeedAutoscaler is the cluster autoscaler's status.
	FeedAutoscaler Feed = "autoscaler"
)

// FeedOrigin is where a feed is read.
type FeedOrigin int

// The origins, in the order in which a command reads them: each finds what the next asks about.
const (
	FromGraph     FeedOrigin = iota + 1 // a Resource Graph query
	FromCluster                         // a watch in each cluster
	FromARM                             // direct reads about the pools that were found
	FromPriceList                       // the Retail Prices API, about the sizes that were found
)

// feedUse says what a feed is needed for. The sets of feeds are made from it.
type feedUse int

const (
	forMachines feedUse = 1 << iota
	forPods
	forOrphans
	forCapacity
	forProblems
	forHealth
	forAutoscaler
	forVersions
	forSupport
)

// DetailWait is the longest that a command waits for all its detail feeds together.
const DetailWait = 2 * time.Second

// WithDetailWait bounds the reading of details. It leaves half of ctx's own time, so that they never make a command miss its deadline.
func WithDetailWait(ctx context.Context) (context.Context, context.CancelFunc) {
	wait := DetailWait
	if deadline, limited := ctx.Deadline(); limited {
		wait = min(wait, time.Until(deadline)/2)
	}
	return context.WithTimeout(ctx, wait)
}

// FeedSpec is a row of FeedTable.
type FeedSpec struct {
	Feed   Feed
	Origin FeedOrigin
	// Intervals is the time between two reads, as a multiple of the config's azure.pollInterval. A watch has none.
	Intervals int
	// ListsMachines says that machines may be missing from view while the feed is not live.
	ListsMachines bool
	// Detail says that nothing is decided by the feed. A command waits DetailWait for it at most. Its source is
	// in Snapshot.Details and not in Snapshot.Sources, so its failure changes no exit code, plan or verdict.
	Detail bool

	use feedUse
}

// FeedTable lists every feed, in the order in which sources are shown.
var FeedTable = []FeedSpec{
	{Feed: FeedClusters, Origin: FromGraph, Intervals: 1, use: forMachines, ListsMachines: true},
	{Feed: FeedVMs, Origin: FromGraph, Intervals: 1, use: forMachines, ListsMachines: true},
	{Feed: FeedScaleSets, Origin: FromGraph, Intervals: 1, use: forMachines},
	{Feed: FeedInstances, Origin: FromGraph, Intervals: 1, use: forMachines, ListsMachines: true},
	{Feed: FeedNICs, Origin: FromGraph, Intervals: 1, use: forMachines},
	{Feed: FeedDisks, Origin: FromGraph, Intervals: 1, use: forOrphans},
	{Feed: FeedPublicIPs, Origin: FromGraph, Intervals: 1, use: forOrphans},
	{Feed: FeedPools, Origin: FromARM, Intervals: 2, use: forMachines},
	{Feed: FeedCapacity, Origin: FromARM, Intervals: 4, use: forCapacity},
	{Feed: FeedHealth, Origin: FromGraph, Intervals: 2, use: forHealth, Detail: true},
	{Feed: FeedPrices, Origin: FromPriceList, Detail: true},
	{Feed: FeedVersions, Origin: FromARM, Intervals: 120, use: forVersions, Detail: true},
	{Feed: FeedSupport, Origin: FromARM, Intervals: 240, use: forSupport, Detail: true},
	{Feed: FeedNodes, Origin: FromCluster, use: forMachines, ListsMachines: true},
	{Feed: FeedPods, Origin: FromCluster, use: forPods},
	{Feed: FeedBudgets, Origin: FromCluster, use: forProblems},
	{Feed: FeedClaims, Origin: FromCluster, use: forMachines},
	{Feed: FeedRecords, Origin: FromCluster, use: forMachines},
	{Feed: FeedAutoscaler, Origin: FromCluster, use: forAutoscaler, Detail: true},
}

// The sets of feeds that commands and jobs read.
var (
	// MachineFeeds give machines and pools, with their phases and goals.
	MachineFeeds = feedsFor(forMachines)
	// PodFeeds add the pods on each machine.
	PodFeeds = feedsFor(forMachines | forPods)
	// HealthFeeds add Resource Health to PodFeeds.
	HealthFeeds = feedsFor(forMachines | forPods | forHealth)
	// CauseFeeds add it, and the autoscaler's status, to MachineFeeds.
	CauseFeeds = feedsFor(forMachines | forHealth | forAutoscaler)
	// PendingFeeds add to MachineFeeds what can keep a pool from growing.
	PendingFeeds = feedsFor(forMachines | forCapacity | forAutoscaler)
	// BudgetFeeds give the clusters and their PodDisruptionBudgets.
	BudgetFeeds = []Feed{FeedClusters, FeedNodes, FeedBudgets}
	// OrphanFeeds add to MachineFeeds the other resources that can be left behind.
	OrphanFeeds = feedsFor(forMachines | forOrphans)
	// CapacityFeeds add quota and subnet addresses to OrphanFeeds, since orphans hold some of both.
	CapacityFeeds = feedsFor(forMachines | forOrphans | forCapacity)
	// VersionFeeds say which Kubernetes versions are offered and supported.
	VersionFeeds = feedsFor(forVersions | forSupport)
	// FleetFeeds are all but those that only explain.
	FleetFeeds = feedsFor(^(forHealth | forAutoscaler | forVersions | forSupport))
	// ProblemFeeds are all but the notices, for which a command's share of Resource Graph's quota has no query left.
	ProblemFeeds = feedsFor(^forSupport)
	// AllFeeds is everything that the console shows.
	AllFeeds = feedsFor(^0)
)

// WithPrices adds the prices, which are in no set, for a list that shows costs.
func WithPrices(feeds []Feed) []Feed { return append(slices.Clip(feeds), FeedPrices) }

func feedsFor(uses feedUse) (feeds []Feed) {
	for _, spec := range FeedTable {
		if spec.use&uses != 0 {
			feeds = append(feeds, spec.Feed)
		}
	}
	return feeds
}

// Order is the feed's place in FeedTable, or -1.
func (f Feed) Order() int {
	return slices.IndexFunc(FeedTable, func(spec FeedSpec) bool { return spec.Feed == f })
}

// Spec is the feed's row of FeedTable, or the zero row.
func (f Feed) Spec() FeedSpec {
	if at := f.Order(); at >= 0 {
		return FeedTable[at]
	}
	return FeedSpec{}
}

// NeededFrom reports whether the feed comes from the origin and must be waited for.
func (f Feed) NeededFrom(origin FeedOrigin) bool {
	spec := f.Spec()
	return spec.Origin == origin && !spec.Detail
}
