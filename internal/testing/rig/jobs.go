package rig

import (
	"fmt"
	"strings"

	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/present"
)

// TryPlan reads the fleet and plans a request, as a command does.
func (r *Rig) TryPlan(request ops.Request) (*ops.Plan, error) {
	r.settle()
	return r.App.Plan(r.t.Context(), request)
}

// Plan is TryPlan for a request that makes sense. The plan may still be refused.
func (r *Rig) Plan(request ops.Request) *ops.Plan {
	r.t.Helper()
	plan, err := r.TryPlan(request)
	Must(r.t, err)
	return plan
}

// Refused is Plan for a request that has to be refused, with each phrase and with no write.
func (r *Rig) Refused(request ops.Request, phrases ...string) *ops.Plan {
	r.t.Helper()
	before := len(r.Writes())
	plan := r.Plan(request)
	if writes := r.Writes()[before:]; !plan.Refused() || len(writes) > 0 {
		r.t.Fatalf("want a refusal with no write, got the writes %v and:\n%s", writes, PlanText(plan))
	}
	Says(r.t, plan.Err(), phrases...)
	return plan
}

// Start plans a request and starts its job. A refused or empty plan fails the test.
func (r *Rig) Start(request ops.Request) (id string) {
	r.t.Helper()
	return r.StartPlan(r.Plan(request))
}

// StartPlan starts the job of a plan that was made earlier.
func (r *Rig) StartPlan(plan *ops.Plan) (id string) {
	r.t.Helper()
	id, err := r.App.Start(plan)
	if err != nil {
		r.t.Fatalf("%v\n%s", err, PlanText(plan))
	}
	return id
}

// Do runs a request until its job stops, in whatever state.
func (r *Rig) Do(request ops.Request) ops.Status {
	r.t.Helper()
	return r.Wait(r.Start(request))
}

// Succeed is Do for a job that has to succeed.
func (r *Rig) Succeed(request ops.Request) ops.Status {
	r.t.Helper()
	return r.Expect(r.Do(request), ops.StateSucceeded)
}

// Expect fails the test, showing the job's steps and log, unless the job is in that state.
func (r *Rig) Expect(status ops.Status, want ops.State) ops.Status {
	r.t.Helper()
	if status.State != want {
		r.t.Fatalf("the job is not %s:\n%s", want, JobText(status))
	}
	return status
}

// Status is a job as it stands.
func (r *Rig) Status(id string) ops.Status {
	r.t.Helper()
	status, err := r.App.Engine.Status(id)
	Must(r.t, err)
	return status
}

// Wait returns once no process has the job. After a crash that is the job as the new process finds it.
func (r *Rig) Wait(id string) ops.Status {
	r.t.Helper()
	return r.WaitFor(id, "it stops", func(status ops.Status) bool { return !status.Owned })
}

// WaitFor returns the job's status once it satisfies done. A job that stops first fails the test.
func (r *Rig) WaitFor(id, what string, done func(ops.Status) bool) (status ops.Status) {
	r.t.Helper()
	r.Until(what, func() bool {
		r.t.Helper()
		if status = r.Status(id); r.recoverFromCrash() {
			status = r.Status(id)
		}
		if done(status) {
			return true
		}
		if !status.Owned {
			r.t.Fatalf("the job stopped before %s:\n%s", what, JobText(status))
		}
		return false
	})
	return status
}

// Send gives a job a control, which it has to accept. App.Send returns the refusal instead.
func (r *Rig) Send(id string, control ops.Control) {
	r.t.Helper()
	Must(r.t, r.App.Send(r.t.Context(), id, control))
}

// Resume resumes a job and waits until it stops.
func (r *Rig) Resume(id string) ops.Status {
	r.t.Helper()
	r.Send(id, ops.Control{Verb: ops.VerbResume})
	return r.Wait(id)
}

// Cancel cancels a job and waits until it stops.
func (r *Rig) Cancel(id string) ops.Status {
	r.t.Helper()
	r.Send(id, ops.Control{Verb: ops.VerbCancel})
	return r.Wait(id)
}

// PlanText is the plan as a command prints it.
func PlanText(plan *ops.Plan) string {
	var text strings.Builder
	for _, line := range present.Plan(plan) {
		fmt.Fprintln(&text, line)
	}
	return text.String()
}

// JobText is all that a job shows: its state, error, holds, steps and log.
func JobText(status ops.Status) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s %s %d/%d %s %s\n", status.ID, status.State, status.Progress.Done, status.Progress.Total, status.Progress.Summary, status.Error)
	for _, hold := range status.Progress.Holds {
		fmt.Fprintf(&text, "  hold: %s\n", hold.Reason)
	}
	for _, step := range status.Progress.Steps {
		fmt.Fprintf(&text, "  step: %s %s %s %s\n", step.Target, step.State, step.Stage, step.Detail)
	}
	for _, line := range status.Log {
		fmt.Fprintf(&text, "  %s %s\n", line.Time.Format("15:04:05.000"), line.Text)
	}
	return text.String()
}

func (r *Rig) describeJobs() string {
	text := ""
	for _, job := range r.App.Engine.Jobs().Jobs {
		text += "\n" + JobText(job)
	}
	return text
}
