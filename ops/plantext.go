package ops

import (
	"fmt"
	"strings"

	"github.com/fleettui/fleettui/model"
)

// Tone is the meaning of a line of a plan, for a display to colour.
type Tone int

// The tones.
const (
	TonePlain Tone = iota
	ToneHeading
	ToneMuted
	ToneWarning
	ToneDanger
)

// Line is one line of a plan as text, already safe for a terminal.
type Line struct {
	Tone   Tone
	Indent int
	Text   string
}

func (l Line) String() string { return strings.Repeat("  ", l.Indent) + l.Text }

type lines []Line

func (l *lines) add(tone Tone, indent int, text string) {
	*l = append(*l, Line{tone, indent, model.Clean(text)})
}

func (l *lines) heading(title string, entries int) {
	if entries > 0 {
		l.add(TonePlain, 0, "")
		l.add(ToneHeading, 0, title)
	}
}

func (l *lines) findings(title string, tone Tone, findings []Finding) {
	l.heading(title, len(findings))
	for _, finding := range findings {
		l.add(tone, 1, Finding{Subject: finding.Subject, Problem: finding.Problem}.String())
		if finding.Remedy != "" {
			l.add(TonePlain, 2, "remedy: "+finding.Remedy)
		}
	}
}

func (l *lines) texts(title string, tone Tone, texts []string) {
	l.heading(title, len(texts))
	for _, text := range texts {
		l.add(tone, 1, text)
	}
}

func (l *lines) targets(title string, targets []Target) {
	l.heading(fmt.Sprintf("%s (%d)", title, len(targets)), len(targets))
	group := ""
	for _, target := range targets {
		if target.Group != group && target.Group != "" {
			l.add(ToneHeading, 1, target.Group)
		}
		group = target.Group
		indent := 1
		if group != "" {
			indent++
		}
		l.add(TonePlain, indent, target.Name+"  "+target.Action)
		for _, detail := range target.Details {
			l.add(ToneMuted, indent+1, detail)
		}
	}
}

// Lines is the plan as text. What decides the matter comes before the long list of targets.
func (p *Plan) Lines() []Line {
	var l lines
	l.add(ToneHeading, 0, "Plan: "+p.Title)
	if p.Summary != "" {
		l.add(TonePlain, 0, p.Summary)
	}
	for _, cluster := range p.Clusters {
		where := "cluster " + cluster.Name
		if cluster.Context != "" {
			where += fmt.Sprintf(" (context %s, %s)", cluster.Context, cluster.Server)
		}
		l.add(ToneMuted, 0, where)
	}
	if len(p.Identities) > 0 {
		l.add(ToneMuted, 0, "as "+strings.Join(p.Identities, "; "))
	}
	l.findings("Refused", ToneDanger, p.Blockers)
	l.findings("Warnings", ToneWarning, p.Warnings)
	l.texts("Cannot be undone", ToneDanger, p.Irreversible)
	l.heading("Bounds", len(p.Bounds))
	for _, bound := range p.Bounds {
		l.add(TonePlain, 1, bound.Name+": "+bound.Value)
	}
	l.heading("Needs", len(p.Needs))
	for _, need := range p.Needs {
		tone := TonePlain
		if need.Need > need.Free {
			tone = ToneDanger
		}
		l.add(tone, 1, fmt.Sprintf("%s: needs %d, %d free", need.What, need.Need, need.Free))
	}
	l.texts("Notes", TonePlain, p.Notes)
	l.targets("Targets", p.Targets)
	l.targets("Left alone", p.Left)
	if p.Empty() && !p.Refused() {
		l.heading("Nothing to do.", 1)
	}
	return l
}
