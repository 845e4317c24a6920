package present

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// The words for a running job that is not simply making progress.
const (
	Frozen  = "frozen"
	Undoing = "undoing"
	Blocked = "blocked"
)

// PartlyDone is the word for a failed job whose result has targets left.
const PartlyDone = "partly done"

// State is the one word for how a job stands: its state, or what holds up a running one.
func State(job ops.Status) string {
	switch {
	case job.PartlyDone():
		return PartlyDone
	case job.State != ops.StateRunning:
	case job.Progress.Frozen() != "":
		return Frozen
	case job.Undoing:
		return Undoing
	case job.Progress.Blocked():
		return Blocked
	}
	return string(job.State)
}

// Took is how long a job ran before it came to its present state.
func Took(job ops.Status) string { return model.Short(job.Changed.Sub(job.Started)) }

// TimeLeft is the estimate for a job, or "" while none can hold.
func TimeLeft(job ops.Status) string {
	if job.State != ops.StateRunning || job.Progress.Left <= 0 || job.Progress.Blocked() {
		return ""
	}
	return "about " + model.Short(job.Progress.Left) + " left"
}

// Fraction is a count against its total or its limit.
func Fraction(part, whole int) string { return fmt.Sprintf("%d/%d", part, whole) }

// Countdown is the time until a step or a hold ends, or "" if that has passed or is unknown.
func Countdown(until, now time.Time) string {
	if !until.After(now) {
		return ""
	}
	return model.Short(until.Sub(now)) + " to go"
}

// Hold is what the job as a whole waits on.
func Hold(hold ops.Hold) string {
	if hold.Frozen {
		return Frozen + ": " + hold.Reason
	}
	return hold.Reason
}

// Control is what a job is told, as it is typed.
func Control(control ops.Control) string {
	return strings.Join(strings.Fields(string(control.Verb)+" "+control.Target+" "+control.Value), " ")
}

// Clock is the time of day of a line of the log.
func Clock(at time.Time) string { return at.Local().Format(time.TimeOnly) }

// Stage is the one word for how a step stands.
func Stage(step ops.Step) string { return cmp.Or(step.Stage, string(step.State)) }

// Step is a step on one line, for a display that has no icon to show its state.
func Step(step ops.Step) string {
	text := step.Target + "  " + Stage(step)
	if step.State != ops.StepActive && step.State != ops.StepDone && Stage(step) != string(step.State) {
		text += " (" + string(step.State) + ")"
	}
	if step.Detail != "" {
		text += ": " + step.Detail
	}
	return text
}

// FewSteps is the most that PickSteps returns.
const FewSteps = 8

// PickSteps takes the first few of StepsIn.
func PickSteps(steps []ops.Step, states ...ops.StepState) []ops.Step {
	picked := StepsIn(steps, states...)
	return picked[:min(len(picked), FewSteps)]
}

// StepsIn lists the steps in those states. A blocked or failed pod stands for its machine, since it says more.
func StepsIn(steps []ops.Step, states ...ops.StepState) []ops.Step {
	var picked []ops.Step
	for _, step := range steps {
		if !slices.Contains(states, step.State) || step.Parent != "" && step.State == ops.StepActive {
			continue
		}
		if last := len(picked) - 1; last >= 0 && picked[last].Target == step.Parent && picked[last].State == step.State {
			picked = picked[:last]
		}
		picked = append(picked, step)
	}
	return picked
}
