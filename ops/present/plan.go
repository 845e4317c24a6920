// Package present has the words for plans, confirmations and the progress of
// jobs. The console and the commands add only layout and colour to them.
package present

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/ops"
)

// Line is one line of a plan as text, already safe for a terminal.
type Line struct {
	Tone   table.Tone
	Indent int
	Text   string
}

func (l Line) String() string { return strings.Repeat("  ", l.Indent) + l.Text }

type lines []Line

func (l *lines) add(tone table.Tone, indent int, text string) {
	*l = append(*l, Line{tone, indent, model.Clean(text)})
}

func (l *lines) heading(title string, entries int) {
	if entries > 0 {
		l.add(table.Plain, 0, "")
		l.add(table.Heading, 0, title)
	}
}

func (l *lines) findings(title string, tone table.Tone, findings []ops.Finding) {
	l.heading(title, len(findings))
	for _, finding := range findings {
		l.add(tone, 1, ops.Finding{Subject: finding.Subject, Problem: finding.Problem}.String())
		if finding.Remedy != "" {
			l.add(table.Plain, 2, "remedy: "+finding.Remedy)
		}
	}
}

func (l *lines) texts(title string, tone table.Tone, texts []string) {
	l.heading(title, len(texts))
	for _, text := range texts {
		l.add(tone, 1, text)
	}
}

func (l *lines) targets(title string, targets []ops.Target) {
	l.heading(fmt.Sprintf("%s (%d)", title, len(targets)), len(targets))
	group := ""
	for _, target := range targets {
		if target.Group != group && target.Group != "" {
			l.add(table.Heading, 1, target.Group)
		}
		group = target.Group
		indent := 1
		if group != "" {
			indent++
		}
		l.add(table.Plain, indent, target.Name+"  "+target.Action)
		for _, detail := range target.Details {
			l.add(table.Muted, indent+1, detail)
		}
	}
}

// comparison aligns a table's columns, and mutes the rows whose values are all the same.
func (l *lines) comparison(t *ops.Table) {
	if t == nil {
		return
	}
	rows, widths := append([][]string{t.Columns}, t.Rows...), make([]int, len(t.Columns))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], len(cell))
		}
	}
	l.add(table.Plain, 0, "")
	for n, row := range rows {
		tone, text := table.Plain, ""
		if n == 0 {
			tone = table.Heading
		} else if len(slices.Compact(slices.Clone(row[1:]))) == 1 {
			tone = table.Muted
		}
		for i, cell := range row {
			text += fmt.Sprintf("%-*s", widths[i]+3, cell)
		}
		l.add(tone, 1, strings.TrimRight(text, " "))
	}
}

// NothingToDo ends a plan that has no target.
const NothingToDo = "Nothing to do."

// Plan is the plan as text. What decides the matter comes before the long list of targets.
func Plan(p *ops.Plan) []Line { return planLines(p, false) }

// PlanFindingsFirst is Plan with the refusals, or else the warnings, above the
// list of clusters, which can fill a small screen.
func PlanFindingsFirst(p *ops.Plan) []Line { return planLines(p, true) }

func planLines(p *ops.Plan, findingsFirst bool) []Line {
	var l lines
	l.add(table.Heading, 0, "Plan: "+p.Title)
	if p.Summary != "" {
		l.add(table.Plain, 0, p.Summary)
	}
	blockers, warnings := p.Blockers, p.Warnings
	if findingsFirst && len(p.Clusters)+len(p.Identities) > 0 && len(blockers)+len(warnings) > 0 {
		if p.Refused() {
			l.findings("Refused", table.Danger, blockers)
			blockers = nil
		} else {
			l.findings("Warnings", table.Warning, warnings)
			warnings = nil
		}
		l.add(table.Plain, 0, "")
	}
	for _, cluster := range p.Clusters {
		where := "cluster " + cluster.Name
		if cluster.Direct() {
			where += fmt.Sprintf(" (through AKS, %s)", cluster.Server)
		} else if cluster.Context != "" {
			where += fmt.Sprintf(" (context %s, %s)", cluster.Context, cluster.Server)
		}
		l.add(table.Muted, 0, where)
	}
	if len(p.Identities) > 0 {
		l.add(table.Muted, 0, "as "+strings.Join(p.Identities, "; "))
	}
	l.findings("Refused", table.Danger, blockers)
	l.findings("Warnings", table.Warning, warnings)
	l.comparison(p.Comparison)
	l.texts("Cannot be undone", table.Danger, p.Irreversible)
	l.heading("Bounds", len(p.Bounds))
	for _, bound := range p.Bounds {
		l.add(table.Plain, 1, bound.Name+": "+bound.Value)
	}
	l.heading("Needs", len(p.Needs))
	for _, need := range p.Needs {
		tone := table.Plain
		if need.Need > need.Free {
			tone = table.Danger
		}
		l.add(tone, 1, fmt.Sprintf("%s: needs %d, %d free", need.What, need.Need, need.Free))
	}
	l.cost(p.Cost)
	l.texts("Notes", table.Plain, p.Notes)
	l.targets("Targets", p.Targets)
	l.targets("Left alone", p.Left)
	if p.Empty() && !p.Refused() {
		l.heading(NothingToDo, 1)
	}
	return l
}
