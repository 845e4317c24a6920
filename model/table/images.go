package table

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
)

// Images compares the image that each pool runs with the latest. Its rows are Snapshot.Pools.
var Images = &Table[pool]{
	Name: "images",
	Key:  poolKey,

	RowName: Pools.RowName,
	Item: func(p pool) any {
		return imageItem{
			Name: p.Name, Pool: p.Name, Cluster: p.Cluster.Name, Kind: p.Kind, Current: imagesInUse(p), Goal: p.Goal.Image, Latest: latestImage(p),
			Follows: p.Follows, Version: poolVersionOf(p), Count: p.CountTotal(), Outdated: p.OutdatedTotal(), Problem: p.ImageProblem,
		}
	},
	Columns: []Column[pool]{
		poolName, poolCluster, poolKind,
		{Name: "family", Priority: 6, Text: func(p pool) string { return cmp.Or(p.Goal.Image, firstMachine(p).Image).Family().Short() }},
		{Name: "current", Text: currentVersions, Compare: model.CompareVersions, Version: oldestVersion, Tone: poolOutdated.Tone},
		MaybeText(Column[pool]{Name: "latest", Short: shortImage, Compare: compareImages, Version: imageVersion}, latestImage),
		{Name: "policy", Priority: 5, Text: imagePolicy, Usual: []string{"follows", "pinned", strings.ToLower(stateUndeclared), model.OwnerKarpenter}},
		poolVersion, poolOutdated, poolCount,
		{Name: "note", Priority: 8, Text: imageNote, Tone: always[pool](Warning)},
		{Name: "goal", Wide: true, Priority: 10, Text: func(p pool) string { return string(p.Goal.Image) }, Short: shortImage, Compare: compareImages, Version: imageVersion},
	},
}

type imageItem struct {
	Name     string                   `json:"name"`
	Pool     string                   `json:"pool"`
	Cluster  string                   `json:"cluster"`
	Kind     model.PoolKind           `json:"kind"`
	Current  []model.Image            `json:"current"` // oldest first
	Goal     model.Image              `json:"goal"`
	Latest   model.Maybe[model.Image] `json:"latest"`
	Follows  bool                     `json:"follows"`
	Version  string                   `json:"version"`
	Count    model.Total[int]         `json:"count"`
	Outdated model.Total[int]         `json:"outdated"`
	Problem  string                   `json:"problem,omitempty"`
}

func imagesInUse(p pool) []model.Image {
	used := map[model.Image]bool{}
	for i, m := range p.Machines {
		if m.Image != "" && (i == 0 || m.Image != p.Machines[i-1].Image) {
			used[m.Image] = true
		}
	}
	images := slices.AppendSeq([]model.Image{}, maps.Keys(used))
	slices.SortFunc(images, func(a, b model.Image) int { return compareImages(string(a), string(b)) })
	return images
}

func currentVersions(p pool) string {
	versions := model.Map(imagesInUse(p), func(image model.Image) string { return shortImage(string(image)) })
	return model.List(slices.Compact(versions), 2)
}

// oldestVersion is the first of currentVersions.
func oldestVersion(text string) string { return text[:strings.IndexAny(text+" ", ", ")] }

// latestImage is empty and known for a pool whose images are its owner's business.
func latestImage(p pool) model.Maybe[model.Image] {
	return model.KnownIf(p.Latest, p.Latest != "" || !p.Follows && p.ImageProblem == "")
}

func imagePolicy(p pool) string {
	switch {
	case p.Follows:
		return "follows"
	case p.Spec != nil:
		return "pinned"
	case p.Undeclared():
		return strings.ToLower(stateUndeclared)
	case p.Owner == model.OwnerUnknown:
		return ""
	}
	return p.Owner
}

func imageNote(p pool) string {
	switch {
	case p.ImageProblem != "":
		return p.ImageProblem
	case p.Outdated > 0:
		return p.Drift()
	case p.Goal.Image.Before(p.Latest) && !p.Follows:
		return "a newer image exists"
	}
	return p.SizeMismatch()
}
