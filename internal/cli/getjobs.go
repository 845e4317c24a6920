package cli

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/ops"
)

func readJobs(_ context.Context, s *session) (reading[ops.Status], error) {
	listing := s.app.Engine.Jobs()
	source := model.Source{Context: "local", Feed: "jobs", State: model.SourceLive, Updated: time.Now()}
	if err := errors.Join(listing.Unreadable...); err != nil {
		source.State, source.Error = model.SourcePartial, err.Error()
	}
	return reading[ops.Status]{listing.Jobs, []model.Source{source}}, nil
}

var jobsTable = &table.Table[ops.Status]{
	Name: "jobs",
	Key:  func(job ops.Status) string { return job.ID },
	Item: func(job ops.Status) any {
		job.Progress.Steps, job.Progress.Report = nil, nil // `job show` has them
		return job
	},
	Columns: []table.Column[ops.Status]{
		{Name: "id", Text: func(job ops.Status) string { return job.ID }},
		{Name: "kind", Text: func(job ops.Status) string { return string(job.Kind) }},
		{Name: "state", Text: func(job ops.Status) string { return string(job.State) }},
		{Name: "done", Number: table.Whole(func(job ops.Status) int { return job.Progress.Done })},
		{Name: "total", Number: table.Whole(func(job ops.Status) int { return job.Progress.Total })},
		{Name: "age", Time: func(job ops.Status) time.Time { return job.Started }},
		{Name: "title", Text: func(job ops.Status) string { return job.Title }},
		{Name: "operator", Wide: true, Text: func(job ops.Status) string { return job.Operator }},
		{Name: "note", Wide: true, Text: func(job ops.Status) string { return cmp.Or(job.Error, job.Progress.Frozen(), job.Progress.Summary) }},
	},
}
