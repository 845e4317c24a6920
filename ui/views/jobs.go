package views

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/icon"
	"github.com/fleettui/fleettui/ui/page"
	"github.com/fleettui/fleettui/ui/panes"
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

const stateUnreadable = "unreadable"

func listJobs(q page.Query) []*page.JobRow {
	var open, over []*page.JobRow
	for _, job := range q.Jobs.Jobs {
		row := &page.JobRow{
			ID: job.ID, Title: job.Title, State: string(job.State), Operator: job.Operator, Started: job.Started,
			Done: job.Progress.Done, Total: job.Progress.Total, Detail: jobDetail(job), Status: &job, Badge: panes.JobState(job),
		}
		if job.State.Final() {
			over = append(over, row)
		} else {
			open = append(open, row)
		}
	}
	open = append(open, othersJobs(q.World)...)
	for i, err := range q.Jobs.Unreadable {
		open = append(open, &page.JobRow{ID: fmt.Sprint("journal-", i+1), Title: "a journal", State: stateUnreadable, Detail: err.Error(), Badge: icon.Broken.With(stateUnreadable)})
	}
	return append(open, over...)
}

func jobDetail(job ops.Status) string {
	detail := job.Error
	for _, hold := range job.Progress.Holds {
		detail = cmp.Or(detail, hold.Reason)
	}
	for _, step := range panes.PickSteps(job.Progress.Steps, ops.StepBlocked) {
		detail = cmp.Or(detail, draw.When(!job.State.Final(), step.Target+": "+step.Detail))
	}
	return cmp.Or(detail, job.Progress.Summary)
}

// othersJobs are those that hold a Lease and have no journal here, and the upgrades that AKS rolls for someone else.
func othersJobs(w page.World) []*page.JobRow {
	var rows []*page.JobRow
	running := icon.Active.With(string(ops.StateRunning))
	for _, cluster := range w.Fleet.Clusters {
		for _, lease := range cluster.Leases {
			_, ours := w.Jobs.Find(lease.Job)
			if !ours && lease.Live(w.Now) && !slices.ContainsFunc(rows, func(r *page.JobRow) bool { return r.ID == lease.Job }) {
				rows = append(rows, &page.JobRow{ID: lease.Job, Title: lease.Title, State: string(ops.StateRunning), Operator: lease.Operator, Started: lease.Acquired,
					Detail: fmt.Sprintf("%s runs it in %s, from another machine", lease.Operator, cluster.Name), Badge: running})
			}
		}
		for _, pool := range cluster.Pools {
			upgrade, rolling := pool.OwnerUpgrade()
			if !rolling || pool.Lease != nil || slices.ContainsFunc(w.Jobs.Jobs, func(job ops.Status) bool {
				return !job.State.Final() && slices.Contains(job.Pools, pool.String())
			}) {
				continue
			}
			rows = append(rows, &page.JobRow{ID: "aks:" + pool.String(), Title: "upgrade " + pool.String(), State: string(ops.StateRunning), Operator: "AKS",
				Done: upgrade.Done, Total: upgrade.Total, Detail: "started in AKS, outside fleettui: " + upgrade.State, Badge: running})
		}
	}
	return rows
}

var jobRows = page.RowSource[*page.JobRow]{
	Table: &table.Table[*page.JobRow]{
		Name: "jobs",
		Key:  func(j *page.JobRow) string { return j.ID },
		Item: func(j *page.JobRow) any { return j },
		Columns: []table.Column[*page.JobRow]{
			{Name: "id", Priority: 1, Text: func(j *page.JobRow) string { return j.ID }},
			{Name: "title", Text: func(j *page.JobRow) string { return j.Title }},
			{Name: "state", Text: func(j *page.JobRow) string { return j.State }},
			{Name: "done", Text: func(j *page.JobRow) string { return draw.When(j.Total > 0, fmt.Sprintf("%d/%d", j.Done, j.Total)) }},
			{Name: "operator", Priority: 3, Text: func(j *page.JobRow) string { return j.Operator }},
			{Name: "age", Priority: 2, Time: func(j *page.JobRow) time.Time { return j.Started }},
			{Name: "detail", Priority: 4, Text: func(j *page.JobRow) string { return j.Detail }},
		},
	},
	List:    listJobs,
	Subject: func(j *page.JobRow) page.Subject { return page.Subject{Name: j.ID, Job: j, Value: j} },
	Faulty: func(j *page.JobRow) bool {
		return j.State == stateUnreadable || j.Status != nil && !j.Status.State.Final() && (j.Status.State != ops.StateRunning || j.Status.Progress.Blocked())
	},
	Styled: map[string]func(*page.JobRow, table.Cell) draw.Line{"state": func(j *page.JobRow, _ table.Cell) draw.Line { return j.Badge }},
}

func previewJob(_ page.Console, row page.Subject) []draw.Line {
	return []draw.Line{draw.Text(themes.Muted, draw.When(row.Job.Operator != "", row.Job.Operator+"  ")).Add(themes.Text, row.Job.Detail)}
}
