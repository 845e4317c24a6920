package views

import (
	"cmp"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/icon"
	"github.com/fleettui/fleettui/ui/page"
)

// versions lists each cluster's Kubernetes versions against what AKS offers and supports.
var versions = &page.View{
	Name: "versions", Aliases: []string{"version", "ver"}, Key: "V", Help: "Kubernetes versions, upgrades and support",
	Title: "Versions", Build: versionRows.Build, Preview: previewVersions, PreviewRows: 3, NeedsAzure: true,
	Hints: []string{"upgrade", "mark", "open", "faults", "filter", "describe", "command"},
	Empty: "No cluster was found.",
	Enter: func(row page.Subject) page.Page { return Pools.Open(page.Scope{Cluster: row.Cluster}) },
}

var versionRows = page.RowSource[*diagnose.Versions]{
	Table: table.Versions,
	List: func(q page.Query) []*diagnose.Versions {
		return slices.DeleteFunc(diagnose.AllVersions(q.Fleet.Snapshot.Uncached()), func(v *diagnose.Versions) bool {
			return q.Scope.Cluster != "" && v.Cluster.Name != q.Scope.Cluster
		})
	},
	Subject: func(v *diagnose.Versions) page.Subject {
		return page.Subject{Name: v.Cluster.Name, ID: v.Cluster.ID, Cluster: v.Cluster.Name, Value: v}
	},
	Faulty: func(v *diagnose.Versions) bool {
		return v.Support != diagnose.Supported && v.Support != diagnose.SupportUnknown || v.Skew() >= model.MaxSkew
	},
}

var supportIcons = map[diagnose.Support]icon.Icon{
	diagnose.Supported: icon.Good, diagnose.SupportEnding: icon.Warning, diagnose.SupportOverdue: icon.Warning, diagnose.SupportEnded: icon.Broken,
}

func previewVersions(_ page.Console, row page.Subject) []draw.Line {
	v, _ := row.Value.(*diagnose.Versions)
	pools := slices.Clone(v.Pools)
	slices.SortStableFunc(pools, func(a, b diagnose.PoolVersion) int { return model.CompareVersions(a.Version, b.Version) })
	named := model.Map(pools, func(p diagnose.PoolVersion) string { return p.Pool.Name + " " + p.Version })
	return []draw.Line{
		cmp.Or(supportIcons[v.Support], icon.Unknown).With(draw.Capitalized(v.SupportText())),
		draw.Text(themes.Muted, "Pools: "+cmp.Or(model.List(named, 8), "none has a known version")),
	}
}
