package present

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/ops"
)

// JobRow is a row of the jobs table: a job whose journal has been read, or work that shows only in the fleet.
type JobRow struct {
	ID       string    `json:"id"`
	Title    string    `json:"title"`
	State    string    `json:"state"`
	Operator string    `json:"operator,omitempty"`
	Started  time.Time `json:"started,omitzero"`
	Done     int       `json:"done"`
	Total    int       `json:"total"`
	Detail   string    `json:"detail,omitempty"`

	Status *ops.Status `json:"-"` // nil unless its journal has been read
}

// Unreadable is the state of a row that stands for a journal that cannot be loaded.
const Unreadable = "unreadable"

// LocalJobs has a row for each job of the listing, in its order.
func LocalJobs(listing ops.Listing) []*JobRow {
	rows := make([]*JobRow, len(listing.Jobs))
	for i, job := range listing.Jobs {
		rows[i] = &JobRow{
			ID: job.ID, Title: job.Title, State: string(job.State), Operator: job.Operator, Started: job.Started,
			Done: job.Progress.Done, Total: job.Progress.Total, Detail: detail(job), Status: &job,
		}
	}
	return rows
}

// AllJobs adds other operators' jobs and unreadable journals to LocalJobs, and puts the finished jobs last.
func AllJobs(fleet *model.Snapshot, listing ops.Listing, now time.Time) []*JobRow {
	var open, over []*JobRow
	for _, row := range LocalJobs(listing) {
		if row.Status.PartlyDone() {
			row.State = PartlyDone
		}
		if row.Status.State.Final() {
			over = append(over, row)
		} else {
			open = append(open, row)
		}
	}
	open = append(open, othersJobs(fleet, listing, now)...)
	for i, err := range listing.Unreadable {
		open = append(open, &JobRow{ID: fmt.Sprint("journal-", i+1), Title: "a journal", State: Unreadable, Detail: err.Error()})
	}
	return append(open, over...)
}

// detail is why a job has stopped or waits, else its summary.
func detail(job ops.Status) string {
	text := cmp.Or(job.Error, job.Progress.Frozen())
	if job.PartlyDone() && !strings.HasPrefix(text, PartlyDone) {
		text = Tally(job) + "; " + text
	}
	for _, hold := range job.Progress.Holds {
		text = cmp.Or(text, hold.Reason)
	}
	if blocked := PickSteps(job.Progress.Steps, ops.StepBlocked); len(blocked) > 0 && !job.State.Final() {
		text = cmp.Or(text, blocked[0].Target+": "+blocked[0].Detail)
	}
	return cmp.Or(text, job.Progress.Summary)
}

// othersJobs are those that hold a Lease and have no journal here, and the upgrades that AKS rolls for someone else.
func othersJobs(fleet *model.Snapshot, listing ops.Listing, now time.Time) []*JobRow {
	var rows []*JobRow
	for _, cluster := range fleet.Clusters {
		for _, lease := range cluster.Leases {
			_, ours := listing.Find(lease.Job)
			if !ours && lease.Live(now) && !slices.ContainsFunc(rows, func(r *JobRow) bool { return r.ID == lease.Job }) {
				rows = append(rows, &JobRow{ID: lease.Job, Title: lease.Title, State: string(ops.StateRunning), Operator: lease.Operator, Started: lease.Acquired,
					Detail: fmt.Sprintf("%s runs it in %s, from another machine", lease.Operator, cluster.Name)})
			}
		}
		for _, pool := range cluster.Pools {
			upgrade, rolling := pool.OwnerUpgrade()
			if !rolling || pool.Lease != nil || slices.ContainsFunc(listing.Jobs, func(job ops.Status) bool {
				return !job.State.Final() && slices.Contains(job.Pools, pool.String())
			}) {
				continue
			}
			rows = append(rows, &JobRow{ID: "aks:" + pool.String(), Title: "upgrade " + pool.String(), State: string(ops.StateRunning), Operator: "AKS",
				Done: upgrade.Done, Total: upgrade.Total, Detail: "started in AKS, outside fleettui: " + upgrade.State})
		}
	}
	return rows
}

var (
	idColumn    = table.Column[*JobRow]{Name: "id", Priority: 1, Text: func(j *JobRow) string { return j.ID }}
	titleColumn = table.Column[*JobRow]{Name: "title", Text: func(j *JobRow) string { return j.Title }}
	stateColumn = table.Column[*JobRow]{
		Name: "state", Text: func(j *JobRow) string { return j.State },
		Values: table.Values(ops.StateRunning, ops.StatePaused, ops.StateInterrupted, ops.StateSucceeded, ops.StateFailed, ops.StateCancelled, PartlyDone, Unreadable),
		Alias: func(j *JobRow) string {
			if j.State == PartlyDone {
				return string(ops.StateFailed)
			}
			return j.State
		},
	}
	ageColumn = table.Column[*JobRow]{Name: "age", Priority: 2, Time: func(j *JobRow) time.Time { return j.Started }}
)

// jobKinds is an open set, since a journal may be another release's.
var jobKinds = strings.Fields("cordon uncordon drain create scale delete replace upgrade migrate sweep repair sync restart reimage redeploy")

// CommandJobs is the table of `get jobs`, for the rows of LocalJobs. Scripts depend on its columns.
var CommandJobs = &table.Table[*JobRow]{
	Name: "jobs",
	Key:  idColumn.Text,
	Item: func(j *JobRow) any {
		job := *j.Status
		job.Progress.Steps, job.Progress.Report = nil, nil // `job show` has them
		return job
	},
	Columns: []table.Column[*JobRow]{
		idColumn,
		{Name: "kind", Text: func(j *JobRow) string { return string(j.Status.Kind) }, Usual: jobKinds},
		stateColumn,
		{Name: "done", Number: table.Whole(func(j *JobRow) int { return j.Done })},
		{Name: "total", Number: table.Whole(func(j *JobRow) int { return j.Total })},
		ageColumn, titleColumn,
		{Name: "operator", Wide: true, Text: func(j *JobRow) string { return j.Operator }},
		{Name: "note", Wide: true, Text: func(j *JobRow) string { return j.Detail }},
	},
}

// TeamJobs is the table of `get jobs --all`, where who runs a job and what holds it up are the point.
var TeamJobs = &table.Table[*JobRow]{
	Name: CommandJobs.Name,
	Key:  CommandJobs.Key,
	Item: func(j *JobRow) any {
		job, _ := CommandJobs.Item(j).(ops.Status)
		return struct {
			ops.Status
			Note string `json:"note,omitempty"`
		}{job, j.Detail}
	},
	Columns: model.Map(CommandJobs.Columns, func(c table.Column[*JobRow]) table.Column[*JobRow] {
		c.Wide = false
		return c
	}),
}

// ConsoleJobs shows the same values in fewer columns, for the rows of AllJobs.
var ConsoleJobs = &table.Table[*JobRow]{
	Name: "jobs",
	Key:  idColumn.Text,
	Item: func(j *JobRow) any { return j },
	Columns: []table.Column[*JobRow]{
		idColumn, titleColumn, stateColumn,
		{Name: "done", Text: func(j *JobRow) string {
			if j.Total == 0 {
				return ""
			}
			return Fraction(j.Done, j.Total)
		}},
		{Name: "operator", Priority: 3, Text: func(j *JobRow) string { return j.Operator }},
		ageColumn,
		{Name: "detail", Priority: 4, Text: func(j *JobRow) string { return j.Detail }},
	},
}
