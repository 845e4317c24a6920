package views

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/journal"
	"github.com/fleettui/fleettui/ops/present"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/page"
	"github.com/fleettui/fleettui/ui/panes"
)

// pageLog is how much of a log the job's page holds. The journal has it all.
const pageLog = 2000

// NewJobPage shows a job's steps, log and plan.
func NewJobPage(about page.Subject) page.Page {
	id := about.Job.ID
	tab := func(name string, build func(ops.Status, int, time.Time) []draw.Line) page.Tab {
		return page.Tab{Name: name, Build: func(w page.World, width int) []draw.Line {
			job, found := w.Jobs.Find(id)
			if !found {
				return []draw.Line{draw.Text(themes.Muted, "The job's journal is gone.")}
			}
			return build(job, width, w.Now)
		}}
	}
	log := tab("log", jobLog)
	log.Follow, log.AtEnd = true, true
	plan := tab("plan", func(job ops.Status, _ int, _ time.Time) []draw.Line { return page.PlanLines(job.Plan) })
	steps := page.Tab{Name: "steps", Build: func(w page.World, width int) []draw.Line {
		return append(blockerLines(w, id), tab("", jobSteps).Build(w, width)...)
	}}
	return &page.Text{
		Title: "job " + id, About: &about, Tabs: []page.Tab{steps, log, plan}, Actions: []string{"save", "copy-id"},
		Enter: func(w page.World) page.Page { return blockerPage(w, id) },
	}
}

func jobSteps(job ops.Status, width int, now time.Time) []draw.Line {
	lines := []draw.Line{
		draw.Spread(panes.JobTitle(job), panes.JobGauges(job), width),
		draw.Text(themes.Muted, fmt.Sprintf("started %s ago by %s", model.Short(now.Sub(job.Started)), cmp.Or(job.StartedBy, job.Operator))+
			draw.When(job.StartedBy != "" && job.StartedBy != job.Operator, ", taken over by "+job.Operator)),
		panes.ProgressLine(job, width),
	}
	if job.Progress.Summary != "" && job.Progress.Total > 0 {
		lines = append(lines, draw.Plain(job.Progress.Summary))
	}
	lines = append(lines, panes.JobCauses(job, now)...)
	if rest := present.NotDone(job); len(rest) > 0 {
		lines = append(lines, draw.Section("Result: "+present.Tally(job), panes.ResultLines(rest))...)
	}
	// Among many steps, those that matter now would be hard to find.
	if len(job.Progress.Steps) > present.FewSteps {
		current := append(present.PickSteps(job.Progress.Steps, ops.StepBlocked, ops.StepFailed), present.PickSteps(job.Progress.Steps, ops.StepActive)...)
		lines = append(lines, draw.Section("Now", panes.StepLines(current, job, width, now))...)
	}
	if table := panes.TableLines(job.Progress.Table, width); table != nil {
		lines = append(append(lines, nil), table...)
	}
	steps := slices.Clone(job.Progress.Steps)
	for i, step := range steps {
		if step.Parent != "" {
			steps[i].Target = "  " + step.Target
		}
	}
	for i, line := range panes.StepLines(steps, job, width, now) {
		if i == 0 || steps[i].Scope != steps[i-1].Scope {
			lines = append(lines, nil)
			if steps[i].Scope != "" {
				lines = append(lines, draw.Text(themes.Heading, journal.ScopeLabel(steps[i].Scope)))
			}
		}
		lines = append(lines, line)
	}
	return lines
}

func jobLog(job ops.Status, _ int, _ time.Time) []draw.Line {
	lines := []draw.Line{draw.Text(themes.Muted, "The journal is "+job.Journal)}
	if earlier := len(job.Log) - pageLog; earlier > 0 {
		lines = append(lines, draw.Text(themes.Muted, "It alone has the "+model.Count(earlier, "line")+" before these."))
	}
	for _, entry := range slices.Concat(job.Log[max(len(job.Log)-pageLog, 0):], job.Unanswered) {
		lines = append(lines, draw.Text(themes.Muted, present.Clock(entry.Time)+" ").Add(themes.Text, entry.Text))
	}
	return lines
}
