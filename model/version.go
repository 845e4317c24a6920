package model

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// MaxSkew is how many minor versions a node may be behind its control plane.
const MaxSkew = 3

// Minor cuts a Kubernetes version down to major.minor. It is "" for text that is no version.
func Minor(version string) string {
	if parts := versionParts(version); len(parts) >= 2 {
		return fmt.Sprintf("%d.%d", parts[0], parts[1])
	}
	return ""
}

// MinorsBetween is how many minor versions to is ahead of from. It is 0 if either is no version.
func MinorsBetween(from, to string) int {
	a, b := versionParts(from), versionParts(to)
	if len(a) < 2 || len(b) < 2 {
		return 0
	}
	return int(b[1]) - int(a[1])
}

// AtLeast reports whether have is want or later. 1.33.2 is at least 1.33.
func AtLeast(have, want string) bool { return CompareVersions(have, want) >= 0 }

// AutoUpgrades reports whether the cluster has an auto-upgrade channel, under which AKS does not move the control plane alone.
func (c *AKSCluster) AutoUpgrades() bool {
	return c.UpgradeChannel != "" && !strings.EqualFold(c.UpgradeChannel, "none")
}

// Region is where the cluster is.
func (c *AKSCluster) Region() Region {
	return Region{Subscription: strings.ToLower(c.ID.Subscription()), Location: c.Location}
}

// Upgrade is a version that AKS offers a control plane as its next.
type Upgrade struct {
	Version string
	Preview bool
}

// Release is a minor version of Kubernetes as a region has it.
type Release struct {
	Minor           string
	Preview         bool
	Community       bool // the standard support plan covers it
	LongTermSupport bool
	// Upgrades has the versions that each patch may go to next.
	Upgrades map[string][]string
}

// Releases are those of one region.
type Releases []Release

// Of is the release that a version belongs to, or the zero one.
func (r Releases) Of(version string) Release {
	if at := slices.IndexFunc(r, func(release Release) bool { return release.Minor == Minor(version) }); at >= 0 {
		return r[at]
	}
	return Release{}
}

// Supports reports whether the region supports the version under that plan.
func (r Releases) Supports(version string, longTerm bool) bool {
	release := r.Of(version)
	return release.Community || longTerm && release.LongTermSupport
}

// UpgradeKey is shared by the clusters to which AKS offers the same upgrades.
type UpgradeKey struct {
	Region          Region
	Version         string
	LongTermSupport bool
}

// UpgradeKey is the cluster's.
func (c *AKSCluster) UpgradeKey() UpgradeKey {
	return UpgradeKey{c.Region(), c.Version, c.LongTermSupport}
}

// VersionFacts is what Azure says of Kubernetes versions. A key that a map lacks has not been read.
type VersionFacts struct {
	Upgrades map[UpgradeKey][]Upgrade // oldest first
	Releases map[Region]Releases
	// SupportEnds has the day that Azure has announced to a cluster, by its ID's Key.
	SupportEnds map[ID]time.Time
}

// With is a copy that has the newer facts too. SupportEnds is read whole, and so replaced.
func (v VersionFacts) With(newer VersionFacts) VersionFacts {
	next := VersionFacts{map[UpgradeKey][]Upgrade{}, map[Region]Releases{}, v.SupportEnds}
	for _, facts := range []VersionFacts{v, newer} {
		maps.Copy(next.Upgrades, facts.Upgrades)
		maps.Copy(next.Releases, facts.Releases)
	}
	if newer.SupportEnds != nil {
		next.SupportEnds = newer.SupportEnds
	}
	return next
}

// ClusterUpgrade is the one change that fleettui makes to a managed cluster.
type ClusterUpgrade struct {
	// ETag is that of the read on which the upgrade was decided, as in PoolChange.
	ETag    string
	Version string
	// WithPools has AKS roll its pools to the version too.
	WithPools bool
}

// UpgradeIssue is a finding of AKS's upgrade insights.
type UpgradeIssue struct {
	Pool      string // "" for the control plane
	Type      string // such as APIBreakingChange
	Blocking  bool
	Message   string
	Resources []string
	Remedy    string
}

// DeprecatedAPI is a deprecated API that an API server has been asked for since it started.
type DeprecatedAPI struct {
	Name      string // such as flowschemas.v1beta3.flowcontrol.apiserver.k8s.io
	RemovedIn string // a minor version, or "" if none is set
}
