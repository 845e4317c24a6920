package actions

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/option"
	"github.com/fleettui/fleettui/ops/present"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/dialog"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/form"
	"github.com/fleettui/fleettui/ui/icon"
	"github.com/fleettui/fleettui/ui/panes"
	"github.com/fleettui/fleettui/ui/views"
)

// jobControls names the actions that suit a job now, those that unblock it first.
func jobControls(c Console, job ops.Status) []string {
	switch {
	case job.State.Final():
		return nil
	case job.State != ops.StateRunning:
		return []string{"resume", "cancel"}
	case job.Undoing:
		return nil
	}
	var names []string
	if slices.ContainsFunc(job.Progress.Holds, func(h ops.Hold) bool { return h.Approval }) {
		names = append(names, "approve")
	}
	for _, verb := range []ops.Verb{ops.VerbSkip, ops.VerbBypass} {
		if len(offered(job, verb)) > 0 {
			names = append(names, string(verb))
		}
	}
	if !slices.Contains(job.Progress.Unavailable, ops.VerbPause) {
		names = append(names, "pause")
	}
	names = append(names, "cancel")
	if len(boundsOf(c, job.Kind)) > 0 && !slices.Contains(job.Progress.Unavailable, ops.VerbSet) {
		names = append(names, "bounds")
	}
	return append(names, "handover")
}

func offered(job ops.Status, verb ops.Verb) []ops.Step {
	var steps []ops.Step
	for _, step := range job.Progress.Steps {
		if step.Offer == verb {
			steps = append(steps, step)
		}
	}
	return steps
}

// boundsOf lists, by their flags, the bounds that can change while a job runs.
func boundsOf(c Console, kind ops.Kind) []string {
	job, _ := c.Settings().Engine.Definitions().Find(kind)
	return job.Settings
}

// jobInFocus is the job of the focused pane, of the row under the cursor, or of the page.
func jobInFocus(c Console) (ops.Status, bool) {
	if c.Panes().Focus != "" {
		return c.World().Jobs.Find(c.Panes().Focus)
	}
	if row, ok := c.Page().Current(); ok && row.Job != nil {
		return c.World().Jobs.Find(row.Job.ID)
	}
	return ops.Status{}, false
}

// controlJob finds the job that a control means: the one named, the one in
// focus, else the only one among the panes that it suits.
func controlJob(name string, run func(Console, ops.Status) tea.Cmd) Handler {
	return func(c Console, args []string) tea.Cmd {
		if len(args) > 0 {
			if job, found := c.World().Jobs.Find(args[0]); found {
				return run(c, job)
			}
			return c.Warn(fmt.Sprintf("There is no job %q. %s lists them.", args[0], c.Key(views.Jobs.Name)))
		}
		if job, found := jobInFocus(c); found {
			return run(c, job)
		}
		if row, ok := c.Page().Current(); ok && row.Job != nil {
			return c.Warn("This cannot be steered from here: " + row.Job.Detail)
		}
		suited := slices.DeleteFunc(slices.Clone(c.Panes().Jobs), func(job ops.Status) bool { return !slices.Contains(jobControls(c, job), name) })
		switch len(suited) {
		case 0:
			return c.Warn(fmt.Sprintf("No job in sight takes %q now. %s lists all jobs.", name, c.Key(views.Jobs.Name)))
		case 1:
			if name != "resume" {
				return run(c, suited[0])
			}
			// It sets writes going, so a stray key in some other view must not be enough.
			return c.Ask(&dialog.Question{Title: draw.Capitalized(name) + " " + suited[0].Title + "?", Text: panes.JobCauses(suited[0], c.World().Now), Answers: []dialog.Answer{
				{Key: "y", Label: name + " job " + suited[0].ID, Then: func() tea.Cmd { return run(c, suited[0]) }},
				{Key: "n", Label: "leave it"},
			}})
		}
		return c.Warn(fmt.Sprintf("Which job? Move to its pane with %s, then press %s.", c.Key("next-pane"), c.Key(name)))
	}
}

func sends(verb ops.Verb) func(Console, ops.Status) tea.Cmd {
	return func(c Console, job ops.Status) tea.Cmd { return send(c, job, ops.Control{Verb: verb}) }
}

func send(c Console, job ops.Status, control ops.Control) tea.Cmd {
	if job.State.Final() {
		return c.Warn(fmt.Sprintf("Job %s has already ended (%s).", job.ID, job.State))
	}
	if job.Foreign && control.Verb.NeedsProcess() {
		return takeOver(c, job, control.Verb)
	}
	engine := c.Settings().Engine
	c.Tell(fmt.Sprintf("Asked %s to %s.", job.ID, present.Control(control)))
	return c.Go(func(ctx context.Context) func() {
		if err := engine.Send(ctx, job.ID, control); err != nil {
			return func() { c.Fail(err) }
		}
		return nil
	})
}

func askCancel(c Console, job ops.Status) tea.Cmd {
	if job.State.Final() || job.Foreign {
		return send(c, job, ops.Control{Verb: ops.VerbCancel})
	}
	return c.Ask(&dialog.Question{
		Title: "Cancel " + job.Title + "?",
		Text:  []draw.Line{draw.Plain("It stops, and takes back what it can, such as its cordons. What it has deleted stays deleted.")},
		Answers: []dialog.Answer{
			{Key: "y", Label: "cancel the job", Then: func() tea.Cmd { return send(c, job, ops.Control{Verb: ops.VerbCancel}) }},
			{Key: "n", Label: "leave it"},
		},
	})
}

// offerLines lists the steps that a control would unblock, under the names that it takes.
func offerLines(steps []ops.Step, name func(ops.Step) string) (targets []string, lines []draw.Line) {
	const listed = 4
	for i, step := range steps {
		targets = append(targets, name(step))
		if i < listed {
			lines = append(lines, icon.Warning.With(name(step)).Add(themes.Muted, "  "+step.Detail))
		}
	}
	if len(steps) > listed {
		lines = append(lines, draw.Text(themes.Muted, fmt.Sprintf("and %d more, on the job's page", len(steps)-listed)))
	}
	return targets, lines
}

func askSkip(c Console, job ops.Status) tea.Cmd {
	targets, text := offerLines(offered(job, ops.VerbSkip), func(step ops.Step) string { return step.Target })
	control := ops.Control{Verb: ops.VerbSkip}
	if len(targets) > 0 {
		control.Target = targets[0]
	}
	return c.Ask(&dialog.Form{Title: "Skip a machine of " + job.Title, Verb: "skip", Text: text,
		Form: form.New(option.Option{
			Label: "Machine", Value: option.Text(&control.Target), Common: true, Required: true, Suggest: targets,
			Hint: "The job leaves this machine as it is, and goes on with the rest.",
		}),
		Done: func() tea.Cmd { return send(c, job, control) },
	})
}

// heldPod is namespace/name, after its cluster's name if the job has several: they often run pods of one name.
func heldPod(job ops.Status, step ops.Step) string {
	for _, cluster := range job.Plan.Clusters {
		if len(job.Plan.Clusters) > 1 && strings.HasPrefix(step.Scope+"/", cluster.Name+"/") {
			return cluster.Name + "/" + step.Target
		}
	}
	return step.Target
}

// askBypass suggests nothing: typing the name is the confirmation.
func askBypass(c Console, job ops.Status) tea.Cmd {
	pods, text := offerLines(offered(job, ops.VerbBypass), func(step ops.Step) string { return heldPod(job, step) })
	if len(pods) == 0 {
		return c.Warn("No pod of " + job.Title + " is held by a PDB.")
	}
	var typed string
	control := ops.Control{Verb: ops.VerbBypass}
	names := func(text string) error {
		matches := slices.DeleteFunc(slices.Clone(pods), func(pod string) bool { return pod != text && !strings.HasSuffix(pod, "/"+text) })
		if len(matches) != 1 {
			return errors.New("type the name of one held pod: " + model.List(pods, 3))
		}
		control.Target = matches[0]
		return nil
	}
	return c.Ask(&dialog.Form{Title: "Bypass one pod's PDB", Verb: "delete the pod",
		Text: append(text, draw.Text(themes.Danger, present.Bypass("that you name"))),
		Form: form.New(option.Option{
			Label: "Pod", Value: option.Checked(&typed, names), Common: true, Required: true,
			Hint: "Type the pod's name to confirm. The journal records the bypass.",
		}),
		Done: func() tea.Cmd { return send(c, job, control) },
	})
}

func askBound(c Console, job ops.Status) tea.Cmd {
	bounds := boundsOf(c, job.Kind)
	if len(bounds) == 0 {
		return c.Warn(fmt.Sprintf("A %s job has no bound to change.", job.Kind))
	}
	if slices.Contains(job.Progress.Unavailable, ops.VerbSet) {
		return c.Warn("AKS does all that is left of " + job.Title + ", and takes no new bounds while it does.")
	}
	control := ops.Control{Verb: ops.VerbSet, Target: bounds[0]}
	return c.Ask(&dialog.Form{Title: "Change a bound of " + job.Title, Verb: "set", Text: []draw.Line{panes.JobGauges(job)},
		Form: form.New(
			option.Option{Label: "Bound", Value: option.Text(&control.Target), Common: true, Suggest: bounds, Closed: true, Hint: "The new bound holds from the job's next step."},
			option.Option{Label: "Value", Value: option.Text(&control.Value), Common: true, Required: true, Hint: "A number, a percentage such as 25%, or for a timeout a time such as 30m."},
		),
		Done: func() tea.Cmd { return send(c, job, control) },
	})
}

func nextPane(c Console) tea.Cmd {
	if len(c.Panes().Jobs) == 0 {
		return c.Tell("No job is running. " + c.Key(views.Jobs.Name) + " lists past ones.")
	}
	c.Panes().Next()
	return nil
}

func dismissPanes(c Console) tea.Cmd {
	c.Panes().Dismiss()
	c.Panes().Choose(c.World().Jobs, c.World().Now)
	return nil
}
