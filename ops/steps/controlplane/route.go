// Package controlplane takes the control plane of an AKS cluster up one hop: it finds
// the hops that AKS offers, sends the cluster's PUT, and waits for the new API server.
package controlplane

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// Hop is one upgrade of a control plane.
type Hop struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Exact means that the user named the patch. Otherwise any patch of that minor version will do.
	Exact bool `json:"exact,omitempty"`
	// WithPools says why AKS will not move the control plane alone, or is "" if it will.
	WithPools string `json:"withPools,omitempty"`
}

// Goal is the version that ends the hop, with a patch only if that matters.
func (h Hop) Goal() string {
	if h.Exact {
		return h.To
	}
	return model.Minor(h.To)
}

// Route finds the hops from the cluster's version to target. AKS offers a cluster only
// its next hop, so the later ones are those that the region's list of versions leads to.
func Route(ctx context.Context, cloud ops.ControlPlanes, cluster *model.AKSCluster, subject, target string) (hops []Hop, err error) {
	if model.AtLeast(cluster.Version, target) {
		return nil, nil
	}
	offered, err := ops.RetryBriefly(ctx, readOffer(cloud, cluster.ID))
	if err != nil {
		return nil, fmt.Errorf("reading what %s can upgrade to: %w", subject, err)
	}
	var releases model.Releases
	for from := cluster.Version; ; {
		to := nextHop(offered, from, target, cluster.LongTermSupport)
		if to == "" {
			return nil, notOffered(subject, from, target, offered)
		}
		arrived := model.VersionMatches(to, target)
		hops = append(hops, Hop{From: from, To: to, Exact: arrived && target != model.Minor(target), WithPools: whyWithPools(cluster, from, to)})
		if arrived {
			return hops, nil
		}
		if releases == nil {
			releases, err = ops.RetryBriefly(ctx, func(ctx context.Context) (model.Releases, error) { return cloud.Releases(ctx, cluster.Region()) })
			if err != nil {
				return nil, fmt.Errorf("reading the Kubernetes versions of region %s: %w", cluster.Location, err)
			}
		}
		from, offered = to, model.Map(releases.Of(to).Upgrades[to], func(version string) model.Upgrade {
			return model.Upgrade{Version: version, Preview: releases.Of(version).Preview}
		})
	}
}

func readOffer(cloud ops.ControlPlanes, id model.ID) func(context.Context) ([]model.Upgrade, error) {
	return func(ctx context.Context) ([]model.Upgrade, error) {
		_, offered, err := cloud.ClusterUpgrades(ctx, id)
		return offered, err
	}
}

// nextHop picks the newest patch of the next minor version on offer, or of the
// furthest under long-term support. A preview is taken only as the target itself.
func nextHop(offered []model.Upgrade, from, target string, longTerm bool) (best string) {
	for _, upgrade := range offered {
		version := upgrade.Version
		onTheWay := !upgrade.Preview && model.MinorsBetween(from, version) > 0 && model.MinorsBetween(version, target) > 0
		if !onTheWay && !model.VersionMatches(version, target) {
			continue
		}
		further := model.MinorsBetween(best, version)
		if best == "" || further == 0 && model.CompareVersions(version, best) > 0 || further != 0 && further > 0 == longTerm {
			best = version
		}
	}
	return best
}

func notOffered(subject, from, target string, offered []model.Upgrade) error {
	versions := model.Map(offered, func(upgrade model.Upgrade) string { return upgrade.Version })
	slices.SortFunc(versions, model.CompareVersions)
	return ops.Refuse(subject, fmt.Sprintf("Kubernetes %s is not offered: from %s, AKS offers %s", target, from, cmp.Or(strings.Join(versions, ", "), "no upgrade")),
		"choose another version; `fleettui get versions` lists what is next")
}

func whyWithPools(cluster *model.AKSCluster, from, to string) string {
	switch {
	case cluster.AutoUpgrades():
		return "it has the auto-upgrade channel " + cluster.UpgradeChannel
	case model.MinorsBetween(from, to) > 1 && !cluster.LongTermSupport:
		return fmt.Sprintf("it is out of support, and jumps from %s to %s", model.Minor(from), model.Minor(to))
	}
	return ""
}
