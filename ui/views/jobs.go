package views

import (
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/present"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/icon"
	"github.com/fleettui/fleettui/ui/page"
)

// Jobs lists this machine's jobs, and other operators' that show in the fleet.
var Jobs = &page.View{
	Name: "jobs", Aliases: []string{"job"}, Key: "J", Help: "Jobs: ours, and other operators'",
	Title: "Jobs", Build: jobRows.Build, Preview: previewJob, PreviewRows: 2, Local: true,
	Hints: []string{"open", "filter", "back", "copy-id", "save", "command"},
	Empty: "No job yet. Each change, such as a drain or an upgrade, runs as one.",
	Details: func(row page.Subject) page.Page {
		if row.Job.Status == nil {
			return nil
		}
		return NewJobPage(row)
	},
}

var jobRows = page.RowSource[*present.JobRow]{
	Table: present.ConsoleJobs,
	List: func(q page.Query) []*present.JobRow {
		return present.AllJobs(q.Fleet.Snapshot.Uncached(), q.Jobs, q.Now)
	},
	Subject: func(j *present.JobRow) page.Subject { return page.Subject{Name: j.ID, Job: j, Value: j} },
	Faulty: func(j *present.JobRow) bool {
		return j.State == present.Unreadable || j.Status != nil && !j.Status.State.Final() && (j.Status.State != ops.StateRunning || j.Status.Progress.Blocked())
	},
	Styled: map[string]func(*present.JobRow, table.Cell) draw.Line{
		"state": func(j *present.JobRow, _ table.Cell) draw.Line {
			if j.Status == nil {
				return icon.JobState(j.State)
			}
			return icon.JobState(present.State(*j.Status))
		},
	},
}

func previewJob(_ page.Console, row page.Subject) []draw.Line {
	return []draw.Line{draw.Text(themes.Muted, draw.When(row.Job.Operator != "", row.Job.Operator+"  ")).Add(themes.Text, draw.Brief(row.Job.Detail))}
}
