package present

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/ops"
)

// fewNames is how many names a row of the summary lists before it counts them instead.
const fewNames = 3

// Summary is what decides whether to start a plan, in the order of the topics.
func Summary(p *ops.Plan) []Section {
	consents := model.Map(p.Consents, func(c ops.Consent) string { return c.Prompt })
	return withEntries(
		headline(p), stageSection(p), irreversibleSection(p),
		findingSection(Refusals, "Refused", table.Danger, p.Blockers),
		textSection(Consents, "Needs your consent", table.Danger, consents),
		changeSection(p),
		findingSection(Warnings, "Warnings", table.Warning, p.Warnings),
		leftOutSection(p), identitySection(p),
	)
}

func headline(p *ops.Plan) Section {
	s := Section{Topic: Headline}
	s.add(newLine(table.Heading, 0, "Plan: "+p.Title))
	for _, text := range []string{p.Summary, costText(p.Cost)} {
		if text != "" {
			s.add(newLine(table.Plain, 0, text))
		}
	}
	return s
}

func stageSection(p *ops.Plan) Section {
	s := Section{Topic: Stages, Title: strings.TrimSuffix("Stages, "+p.StageOrder, ", ")}
	for i, stage := range p.Stages {
		text := strings.Join(stage.Clusters, ", ")
		if len(stage.Clusters) > fewNames || len(p.Stages) == 1 {
			text = model.Count(len(stage.Clusters), "cluster") + " at once: " + text
		}
		s.add(newLine(table.Plain, 1, fmt.Sprintf("%d  %s", i+1, text)))
	}
	return s
}

func irreversibleSection(p *ops.Plan) Section {
	texts := p.IrreversibleTotals
	if len(texts) == 0 {
		texts = p.Irreversible
	}
	return textSection(Irreversible, "Cannot be undone", table.Danger, texts)
}

func findingSection(topic Topic, title string, tone table.Tone, findings []ops.Finding) Section {
	s := Section{Topic: topic, Title: title}
	for _, finding := range findings {
		entry := Entry{Lines: findingLines(tone, finding)}
		finding.Subject = firstOf(finding.Subject) // a list of subjects would leave no room for the problem
		entry.Short = findingLines(tone, finding)
		s.Entries = append(s.Entries, entry)
	}
	return s
}

func findingLines(tone table.Tone, finding ops.Finding) []Line {
	lines := []Line{newLine(tone, 1, ops.Finding{Subject: finding.Subject, Problem: finding.Problem}.String())}
	if finding.Remedy != "" {
		lines = append(lines, newLine(table.Plain, 2, "remedy: "+finding.Remedy))
	}
	return lines
}

// firstOf shortens what model.List made to its first name, and counts the rest.
func firstOf(list string) string {
	names, tail, _ := strings.Cut(list, " and ")
	first, _, several := strings.Cut(names, ", ")
	more, err := strconv.Atoi(strings.TrimSuffix(cmp.Or(tail, "0"), " more"))
	if !several || err != nil {
		return list
	}
	return fmt.Sprintf("%s and %d more", first, more+strings.Count(names, ", "))
}

// changeSection has a row for each pool, or whatever else the job's targets are grouped by.
func changeSection(p *ops.Plan) Section {
	work := p.Work
	if len(work) == 0 {
		work = workOf(p.Targets)
	}
	rows := make([][]string, len(work))
	for i, w := range work {
		if rows[i] = []string{w.Where, w.What}; w.Stage > 0 {
			rows[i] = slices.Insert(rows[i], 0, strconv.Itoa(w.Stage))
		}
	}
	return textSection(Changes, "Changes", table.Plain, aligned(rows, 2))
}

// workOf sums up the targets that have the same group and action. A few keep a row each.
func workOf(targets []ops.Target) (work []ops.Work) {
	type kind struct{ group, action string }
	var kinds []kind
	alike := map[kind][]ops.Target{}
	for _, target := range targets {
		action, _, _ := strings.Cut(target.Action, " (")
		k := kind{target.Group, action}
		if alike[k] == nil {
			kinds = append(kinds, k)
		}
		alike[k] = append(alike[k], target)
	}
	for _, k := range kinds {
		if len(alike[k]) == 1 || len(targets) <= fewNames {
			for _, target := range alike[k] {
				work = append(work, ops.Work{Where: target.Name, What: target.Action})
			}
			continue
		}
		count, names := model.Count(len(alike[k]), "machine"), model.Map(alike[k], func(t ops.Target) string { return t.Name })
		row := ops.Work{Where: cmp.Or(k.group, count), What: k.action + ": " + model.List(names, fewNames)}
		if k.group != "" {
			row.What = fmt.Sprintf("%d × %s", len(names), row.What)
		}
		work = append(work, row)
	}
	return work
}

// leftOutSection names what the job cannot take, as against what needs nothing.
func leftOutSection(p *ops.Plan) Section {
	var texts []string
	for _, target := range p.Left {
		reason := strings.Join(target.Details, "; ")
		warned := func(w ops.Finding) bool {
			return strings.HasSuffix(w.Subject, target.Name) && strings.HasSuffix(w.Problem, reason)
		}
		if reason != "" && reason != ops.UpToDate && !slices.ContainsFunc(p.Warnings, warned) {
			texts = append(texts, target.Name+": "+reason)
		}
	}
	return textSection(LeftOut, "Left out", table.Plain, texts)
}

func identitySection(p *ops.Plan) Section {
	s := Section{Topic: Identity}
	if text := identityText(p.Identities); text != "" {
		s.add(newLine(table.Muted, 0, text))
	}
	return s
}

// identityText names each user once, with the places where it is the one in use.
func identityText(identities []string) string {
	var users []string
	places := map[string][]string{}
	for _, identity := range identities {
		user, place := identity, ""
		if at := strings.LastIndex(identity, " in "); at >= 0 {
			user, place = identity[:at], identity[at+len(" in "):]
		}
		users, places[user] = model.AppendNew(users, user), append(places[user], place)
	}
	if len(users) == 0 {
		return ""
	}
	return "as " + strings.Join(model.Map(users, func(user string) string { return user + " in " + model.List(places[user], fewNames) }), "; ")
}

// aligned sets the cells in columns, gap spaces apart.
func aligned(rows [][]string, gap int) []string {
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], len(cell))
		}
	}
	return model.Map(rows, func(row []string) string {
		var text strings.Builder
		for i, cell := range row {
			fmt.Fprintf(&text, "%-*s", widths[i]+gap, cell)
		}
		return strings.TrimRight(text.String(), " ")
	})
}
