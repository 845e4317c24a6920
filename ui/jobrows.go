package ui

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
)

// jobRow is a job of this state directory, or work that only shows through the fleet.
type jobRow struct {
	ID       string    `json:"id"`
	Title    string    `json:"title"`
	State    string    `json:"state"`
	Operator string    `json:"operator,omitempty"`
	Started  time.Time `json:"started,omitzero"`
	Done     int       `json:"done"`
	Total    int       `json:"total"`
	Detail   string    `json:"detail,omitempty"`

	status *ops.Status // nil unless its journal is here
	state  draw.Line
}

const stateUnreadable = "unreadable"

func listJobs(q query) []*jobRow {
	var open, over []*jobRow
	for _, job := range q.jobs.Jobs {
		row := &jobRow{
			ID: job.ID, Title: job.Title, State: string(job.State), Operator: job.Operator, Started: job.Started,
			Done: job.Progress.Done, Total: job.Progress.Total, Detail: jobDetail(job), status: &job, state: jobState(job),
		}
		if job.State.Final() {
			over = append(over, row)
		} else {
			open = append(open, row)
		}
	}
	open = append(open, othersJobs(q.world)...)
	for i, err := range q.jobs.Unreadable {
		open = append(open, &jobRow{ID: fmt.Sprint("journal-", i+1), Title: "a journal", State: stateUnreadable, Detail: err.Error(), state: lookBroken.with(stateUnreadable)})
	}
	return append(open, over...)
}

func jobDetail(job ops.Status) string {
	detail := job.Error
	for _, hold := range job.Progress.Holds {
		detail = cmp.Or(detail, hold.Reason)
	}
	for _, step := range pickSteps(job.Progress.Steps, ops.StepBlocked) {
		detail = cmp.Or(detail, when(!job.State.Final(), step.Target+": "+step.Detail))
	}
	return cmp.Or(detail, job.Progress.Summary)
}

// othersJobs are those that hold a Lease and have no journal here, and the upgrades that AKS rolls for someone else.
func othersJobs(w world) []*jobRow {
	var rows []*jobRow
	running := lookActive.with(string(ops.StateRunning))
	for _, cluster := range w.fleet.Clusters {
		for _, lease := range cluster.Leases {
			_, ours := w.jobs.Find(lease.Job)
			if !ours && lease.Live(w.now) && !slices.ContainsFunc(rows, func(r *jobRow) bool { return r.ID == lease.Job }) {
				rows = append(rows, &jobRow{ID: lease.Job, Title: lease.Title, State: string(ops.StateRunning), Operator: lease.Operator, Started: lease.Acquired,
					Detail: fmt.Sprintf("%s runs it in %s, from another machine", lease.Operator, cluster.Name), state: running})
			}
		}
		for _, pool := range cluster.Pools {
			upgrade, rolling := pool.OwnerUpgrade()
			if !rolling || pool.Lease != nil || slices.ContainsFunc(w.jobs.Jobs, func(job ops.Status) bool {
				return !job.State.Final() && slices.Contains(job.Pools, pool.String())
			}) {
				continue
			}
			rows = append(rows, &jobRow{ID: "aks:" + pool.String(), Title: "upgrade " + pool.String(), State: string(ops.StateRunning), Operator: "AKS",
				Done: upgrade.Done, Total: upgrade.Total, Detail: "started in AKS, outside fleettui: " + upgrade.State, state: running})
		}
	}
	return rows
}

var jobRows = rowSource[*jobRow]{
	table: &table.Table[*jobRow]{
		Name: "jobs",
		Key:  func(j *jobRow) string { return j.ID },
		Item: func(j *jobRow) any { return j },
		Columns: []table.Column[*jobRow]{
			{Name: "id", Priority: 1, Text: func(j *jobRow) string { return j.ID }},
			{Name: "title", Text: func(j *jobRow) string { return j.Title }},
			{Name: "state", Text: func(j *jobRow) string { return j.State }},
			{Name: "done", Text: func(j *jobRow) string { return when(j.Total > 0, fmt.Sprintf("%d/%d", j.Done, j.Total)) }},
			{Name: "operator", Priority: 3, Text: func(j *jobRow) string { return j.Operator }},
			{Name: "age", Priority: 2, Time: func(j *jobRow) time.Time { return j.Started }},
			{Name: "detail", Priority: 4, Text: func(j *jobRow) string { return j.Detail }},
		},
	},
	list:    listJobs,
	subject: func(j *jobRow) subject { return subject{name: j.ID, job: j, value: j} },
	faulty: func(j *jobRow) bool {
		return j.State == stateUnreadable || j.status != nil && !j.status.State.Final() && (j.status.State != ops.StateRunning || j.status.Progress.Blocked())
	},
	styled: map[string]func(*jobRow, table.Cell) draw.Line{"state": func(j *jobRow, _ table.Cell) draw.Line { return j.state }},
}

func previewJob(_ *app, row subject) []draw.Line {
	return []draw.Line{draw.Text(themes.Muted, when(row.job.Operator != "", row.job.Operator+"  ")).Add(themes.Text, row.job.Detail)}
}
