package present

import (
	"fmt"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/ops"
)

// Details is the rest of a plan, after its Summary. The long lists come last.
func Details(p *ops.Plan) []Section {
	var itemised []string
	if len(p.IrreversibleTotals) > 0 {
		itemised = p.Irreversible
	}
	return withEntries(
		comparisonSection(p.Comparison),
		textSection(Detail, "Bounds", table.Plain, model.Map(p.Bounds, func(b ops.Bound) string { return b.Name + ": " + b.Value })),
		needSection(p.Needs),
		textSection(Detail, "Notes", table.Plain, p.Notes),
		textSection(Detail, "Clusters", table.Muted, model.Map(p.Clusters, clusterText)),
		textSection(Detail, "Cannot be undone, one by one", table.Danger, itemised),
		targetSection("Targets", p.Targets),
		targetSection("Left alone", p.Left),
	)
}

func clusterText(cluster model.ClusterRef) string {
	switch {
	case cluster.Direct():
		return fmt.Sprintf("cluster %s (through AKS, %s)", cluster.Name, cluster.Server)
	case cluster.Context != "":
		return fmt.Sprintf("cluster %s (context %s, %s)", cluster.Name, cluster.Context, cluster.Server)
	}
	return "cluster " + cluster.Name
}

// comparisonSection mutes the rows whose values are all the same.
func comparisonSection(t *ops.Table) Section {
	s := Section{Topic: Detail}
	if t == nil {
		return s
	}
	rows := append([][]string{t.Columns}, t.Rows...)
	for n, text := range aligned(rows, 3) {
		tone := table.Plain
		if n == 0 {
			tone = table.Heading
		} else if len(rows[n]) > 0 && len(slices.Compact(slices.Clone(rows[n][1:]))) == 1 {
			tone = table.Muted
		}
		s.add(newLine(tone, 1, text))
	}
	return s
}

func needSection(needs []ops.Need) Section {
	s := Section{Topic: Detail, Title: "Needs"}
	for _, need := range needs {
		tone := table.Plain
		if need.Need > need.Free {
			tone = table.Danger
		}
		s.add(newLine(tone, 1, fmt.Sprintf("%s: needs %d, %d free", need.What, need.Need, need.Free)))
	}
	return s
}

func targetSection(title string, targets []ops.Target) Section {
	s := Section{Topic: Detail, Title: fmt.Sprintf("%s (%d)", title, len(targets))}
	group := ""
	for _, target := range targets {
		if target.Group != group && target.Group != "" {
			s.add(newLine(table.Heading, 1, target.Group))
		}
		group = target.Group
		indent := 1
		if group != "" {
			indent++
		}
		lines := []Line{newLine(table.Plain, indent, target.Name+"  "+target.Action)}
		for _, detail := range target.Details {
			lines = append(lines, newLine(table.Muted, indent+1, detail))
		}
		s.add(lines...)
	}
	return s
}
