package table

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
)

type versions = *diagnose.Versions

var supportTones = map[diagnose.Support]Tone{
	diagnose.Supported: Good, diagnose.SupportEnding: Warning, diagnose.SupportOverdue: Warning, diagnose.SupportEnded: Danger,
}

// Versions is the table for diagnose.AllVersions.
var Versions = &Table[versions]{
	Name: "versions",
	Key:  func(v versions) string { return v.Cluster.Name },
	Item: func(v versions) any {
		item := versionsItem{
			Name: v.Cluster.Name, Cluster: v.Cluster.Name, Version: model.KnownIf(v.Version, v.Version != ""), Pools: []poolVersionItem{},
			Channel: channel(v), SupportPlan: supportPlan(v), Support: model.KnownIf(v.Support, v.Support != diagnose.SupportUnknown),
			SupportEnds: model.KnownIf(supportEnds(v), !v.SupportEnds.IsZero()), SupportEndsSource: v.DateSource(),
		}
		if v.AvailableKnown {
			item.Available = []string{}
		}
		for _, upgrade := range v.Available {
			if item.Available = append(item.Available, upgrade.Version); upgrade.Preview {
				item.Previews = append(item.Previews, upgrade.Version)
			}
		}
		for _, pool := range v.Pools {
			item.Pools = append(item.Pools, poolVersionItem{pool.Pool.Name, pool.Version, pool.Behind})
		}
		return item
	},
	Tags: func(v versions) model.Tags { return aksOf(v.Cluster).Tags }, TagsUnknown: versionsUnread,
	Columns: []Column[versions]{
		{Name: "cluster", Text: func(v versions) string { return v.Cluster.Name }},
		{Name: "version", Text: func(v versions) string { return v.Version }, Compare: model.CompareVersions, Unknown: versionsUnread},
		{
			Name: "pools", Priority: 2, Text: poolVersions, Compare: model.CompareVersions, Version: oldestVersion,
			Tone: func(v versions) Tone { return toneIf(v.Skew() >= model.MaxSkew, Warning) },
		},
		{Name: "available", Priority: 1, Text: available, Compare: model.CompareVersions, Version: oldestVersion, Unknown: func(v versions) bool { return !v.AvailableKnown }},
		{Name: "channel", Priority: 4, Text: channel, Unknown: versionsUnread},
		{Name: "plan", Priority: 5, Text: supportPlan, Unknown: versionsUnread},
		{
			Name: "support", Text: func(v versions) string { return string(v.Support) }, Tone: func(v versions) Tone { return supportTones[v.Support] },
			Values: Values(diagnose.Supported, diagnose.SupportEnding, diagnose.SupportOverdue, diagnose.SupportEnded),
			Unknown: func(v versions) bool {
				return v.Support == diagnose.SupportUnknown && v.Version != "" || versionsUnread(v)
			},
		},
		{
			Name: "ends", Priority: 3, Text: supportEnds, Compare: model.CompareVersions,
			Unknown: func(v versions) bool { return v.SupportEnds.IsZero() && v.Version != "" || versionsUnread(v) },
		},
		{Name: "skew", Wide: true, Priority: 10, Number: Whole(versions.Skew), Unknown: versionsUnread},
		{Name: "source", Wide: true, Priority: 10, Text: versions.DateSource},
	},
}

type versionsItem struct {
	Name              string                        `json:"name"`
	Cluster           string                        `json:"cluster"`
	Version           model.Maybe[string]           `json:"version"`
	Pools             []poolVersionItem             `json:"pools"`
	Available         []string                      `json:"available"` // oldest first; null if unknown
	Previews          []string                      `json:"previews,omitempty"`
	Channel           string                        `json:"channel"`
	SupportPlan       string                        `json:"supportPlan"`
	Support           model.Maybe[diagnose.Support] `json:"support"`
	SupportEnds       model.Maybe[string]           `json:"supportEnds"`
	SupportEndsSource string                        `json:"supportEndsSource,omitempty"`
}

type poolVersionItem struct {
	Name         string `json:"name"`
	Version      string `json:"version"`
	MinorsBehind int    `json:"minorsBehind"`
}

func versionsUnread(v versions) bool { return aksUnread(v.Cluster) }

func poolVersions(v versions) string {
	all := model.Map(v.Pools, func(pool diagnose.PoolVersion) string { return pool.Version })
	slices.SortFunc(all, model.CompareVersions)
	return model.List(slices.Compact(all), 2)
}

// available gives the newest patch of each minor version on offer.
func available(v versions) string {
	var newest []string
	for i, upgrade := range v.Available {
		if i+1 < len(v.Available) && model.Minor(v.Available[i+1].Version) == model.Minor(upgrade.Version) {
			continue
		}
		if upgrade.Preview {
			upgrade.Version += " (preview)"
		}
		newest = append(newest, upgrade.Version)
	}
	return strings.Join(newest, ", ")
}

func channel(v versions) string {
	if v.Cluster.AKS == nil {
		return ""
	}
	return cmp.Or(v.Cluster.AKS.UpgradeChannel, "none")
}

func supportPlan(v versions) string {
	switch {
	case v.Cluster.AKS == nil:
		return ""
	case v.Cluster.AKS.LongTermSupport:
		return "LTS"
	}
	return "standard"
}

func supportEnds(v versions) string {
	if v.SupportEnds.IsZero() {
		return ""
	}
	return v.SupportEnds.Format(time.DateOnly)
}
