package ui

import (
	"fmt"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
)

// pageLog is how much of a log the job's page holds. The journal has it all.
const pageLog = 2000

func newJobPage(about subject) *textPage {
	id := about.job.ID
	tab := func(name string, build func(ops.Status, int, time.Time) []draw.Line) textTab {
		return textTab{name: name, build: func(w world, width int) []draw.Line {
			job, found := w.jobs.Find(id)
			if !found {
				return []draw.Line{draw.Text(themes.Muted, "The job's journal is gone.")}
			}
			return build(job, width, w.now)
		}}
	}
	log := tab("log", jobLog)
	log.follow, log.atEnd = true, true
	plan := tab("plan", func(job ops.Status, _ int, _ time.Time) []draw.Line { return planLines(job.Plan) })
	return &textPage{title: "job " + id, about: &about, tabs: []textTab{tab("steps", jobSteps), log, plan}, actions: []string{"save", "copy-id"}}
}

func jobSteps(job ops.Status, width int, now time.Time) []draw.Line {
	lines := []draw.Line{
		draw.Spread(jobTitle(job), jobGauges(job), width),
		draw.Text(themes.Muted, fmt.Sprintf("started %s ago by %s", model.Short(now.Sub(job.Started)), job.Operator)),
		progressLine(job, width),
	}
	if job.Progress.Summary != "" && job.Progress.Total > 0 {
		lines = append(lines, draw.Plain(job.Progress.Summary))
	}
	lines = append(lines, jobCauses(job, now)...)
	// Among many steps, those that matter now would be hard to find.
	if len(job.Progress.Steps) > paneSteps {
		current := append(pickSteps(job.Progress.Steps, ops.StepBlocked, ops.StepFailed), pickSteps(job.Progress.Steps, ops.StepActive)...)
		lines = append(lines, section("Now", stepLines(current, job, width, now))...)
	}
	if table := tableLines(job.Progress.Table, width); table != nil {
		lines = append(append(lines, nil), table...)
	}
	steps := slices.Clone(job.Progress.Steps)
	for i, step := range steps {
		if step.Parent != "" {
			steps[i].Target = "  " + step.Target
		}
	}
	for i, line := range stepLines(steps, job, width, now) {
		if i == 0 || steps[i].Scope != steps[i-1].Scope {
			lines = append(lines, nil)
			if steps[i].Scope != "" {
				lines = append(lines, draw.Text(themes.Heading, steps[i].Scope))
			}
		}
		lines = append(lines, line)
	}
	return lines
}

func jobLog(job ops.Status, _ int, _ time.Time) []draw.Line {
	lines := []draw.Line{draw.Text(themes.Muted, "The journal is "+job.Journal)}
	for _, entry := range job.Log[max(len(job.Log)-pageLog, 0):] {
		lines = append(lines, draw.Text(themes.Muted, entry.Time.Local().Format(time.TimeOnly)+" ").Add(themes.Text, entry.Text))
	}
	return lines
}
