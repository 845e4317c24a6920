package cli

import (
	"context"
	"errors"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/present"
)

func readJobs(_ context.Context, s *session) (reading[*present.JobRow], error) {
	listing := s.app.Engine.Jobs()
	source := model.Source{Context: "local", Feed: "jobs", State: model.SourceLive, Updated: time.Now()}
	if err := errors.Join(listing.Unreadable...); err != nil {
		source.State, source.Error = model.SourcePartial, err.Error()
	}
	return reading[*present.JobRow]{present.LocalJobs(listing), []model.Source{source}}, nil
}
