package mirror

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/journal"
)

const (
	maxControls    = 32
	maxControlSize = 2 << 10
	editTries      = 20
)

// Pending lists the controls that wait in a record, oldest first. It leaves out any that is malformed.
func Pending(job *model.SharedJob) (controls []journal.Control) {
	for _, id := range slices.Sorted(maps.Keys(job.Controls)) {
		var c journal.Control
		if raw := job.Controls[id]; len(raw) <= maxControlSize && json.Unmarshal([]byte(raw), &c) == nil && len(controls) < maxControls {
			c.ID, c.Scope, c.Verb = id, "", journal.Verb(model.Clean(string(c.Verb)))
			c.Target, c.Value, c.Operator, c.Identity = model.Clean(c.Target), model.Clean(c.Value), model.Clean(c.Operator), model.Clean(c.Identity)
			controls = append(controls, c)
		}
	}
	return controls
}

// Post leaves a control in a job's record. The runner removes it once it is in the journal.
func Post(ctx context.Context, records Records, id string, control journal.Control) error {
	encoded, err := json.Marshal(control)
	if err != nil || len(encoded) > maxControlSize {
		return errors.New("the control is too long")
	}
	return edit(ctx, records, id, func(job *model.SharedJob) error {
		if len(job.Controls) >= maxControls {
			return errors.New("too many controls wait for the job already; resume it first")
		}
		job.Controls[control.ID] = string(encoded)
		return nil
	})
}

// ErrTaken is Withdraw's answer for a control that the runner has taken.
var ErrTaken = errors.New("the control has been taken")

// Withdraw takes a posted control back.
func Withdraw(ctx context.Context, records Records, id string, control journal.Control) error {
	return edit(ctx, records, id, func(job *model.SharedJob) error {
		if job.Controls[control.ID] == "" {
			return ErrTaken
		}
		delete(job.Controls, control.ID)
		return nil
	})
}

func edit(ctx context.Context, records Records, id string, change func(*model.SharedJob) error) (err error) {
	for range editTries {
		var job *model.SharedJob
		switch job, err = records.ReadJob(ctx, id); {
		case err != nil:
			return err
		case job == nil || job.Unreadable != "":
			return errors.New("the job's record has just been deleted or damaged")
		}
		if err = change(job); err != nil {
			return err
		}
		if _, err = records.SaveJob(ctx, job, false); model.ClassOf(err) != model.FaultConflict {
			break
		}
	}
	return err
}
