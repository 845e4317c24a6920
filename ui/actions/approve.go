package actions

import (
	"context"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/present"
	"github.com/fleettui/fleettui/ui/dialog"
	"github.com/fleettui/fleettui/ui/page"
)

// askApproval shows how the stage that has ended is doing, and then lets the next one start.
func askApproval(c Console, job ops.Status) tea.Cmd {
	if job.State.Final() || len(job.EndedStage()) == 0 {
		return c.Warn("Nothing to approve in " + job.Title + ": " + present.NoStageEnded + ".")
	}
	question := &dialog.Approval{Title: "Approve " + job.Title, Question: present.Approval(job), Approve: func() tea.Cmd {
		// A colleague may have approved meanwhile, and this yes is not for the stage after that.
		if now, found := c.World().Jobs.Find(job.ID); found && now.Progress.StageEnded != job.Progress.StageEnded {
			return c.Warn("Job " + job.ID + " has gone on meanwhile, so nothing was approved.")
		}
		return send(c, job, ops.Control{Verb: ops.VerbApprove})
	}}
	world := c.World()
	return tea.Batch(c.Ask(question), c.Go(func(ctx context.Context) func() {
		report := present.StageHealth(job, world.Workloads.Stage(ctx, world.Fleet.Snapshot.Uncached(), job))
		return func() { question.Report = model.Map(report, page.PlanLine) }
	}))
}
