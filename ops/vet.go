package ops

import (
	"cmp"
	"slices"
	"strings"
)

// approvalFact is there while an approval would count.
const approvalFact Fact[bool] = "approval/open"

// TakeApprovals says whether the job is at a point where an approval counts. At any other, one is refused.
func (j *Job) TakeApprovals(open bool) error {
	if open {
		return approvalFact.Set(j.run.root, "", true)
	}
	return approvalFact.Clear(j.run.root, "")
}

// vet checks a control against the job's spec, and against how the job stands.
func (d Definition) vet(job Status, control Control) error {
	if control.Verb.NeedsProcess() || control.Verb == VerbHandover {
		return nil
	}
	switch err := d.accept(job.Plan.spec, control); {
	case err != nil:
		return err
	case control.Verb == VerbSet:
		return cmp.Or(d.vetValue(control), d.vetBounds(job, control))
	// An older release shows the hold, and keeps no fact.
	case control.Verb == VerbApprove && !job.atApproval && !slices.ContainsFunc(job.Progress.Holds, func(h Hold) bool { return h.Approval }):
		return Refuse("job "+job.ID, "it is not between two stages, so an approval would not count", "approve it once the stage has ended; `fleettui job show "+job.ID+"` says when it waits")
	}
	return nil
}

func (d Definition) vetValue(control Control) error {
	value := d.Draft(nil).Options.Setting(control.Target)
	switch {
	case len(d.Settings) == 0:
		return Usagef("a %s job has nothing to set", d.Kind)
	case value == nil:
		return Usagef("this job has no bound %q; it has %s", control.Target, strings.Join(d.Settings, ", "))
	}
	if err := value.Replace(control.Value); err != nil {
		return Usagef("%s: %v", control.Target, err)
	}
	if len(value.Texts()) == 0 {
		return Usagef("%s: %q asks for the default; give the value itself", control.Target, control.Value)
	}
	return nil
}

// vetBounds lets any set through to a job whose bounds are at odds already, as an older release allowed.
func (d Definition) vetBounds(job Status, sets ...Control) error {
	sofar := slices.DeleteFunc(slices.Clone(job.Controls), func(c Control) bool { return c.Verb != VerbSet })
	if err := d.bounds(job.Plan.spec, slices.Concat(sofar, sets)); err != nil && d.bounds(job.Plan.spec, sofar) == nil {
		return err
	}
	return nil
}

// OrderSets checks several sets as one. It returns them in an order in which Send takes each, as when one bound has to rise before another falls.
func (e *Engine) OrderSets(job Status, sets []Control) (ordered []Control, err error) {
	d, known := e.definitions.Find(job.Kind)
	if !known || job.State.Final() || job.Home != nil {
		return sets, nil // Send refuses the first
	}
	for i, set := range sets {
		if err := cmp.Or(d.accept(job.Plan.spec, set), d.vetValue(set)); err != nil {
			return nil, err
		}
		if slices.ContainsFunc(sets[:i], func(earlier Control) bool { return earlier.Target == set.Target }) {
			return nil, Usagef("%s is given twice; give it once", set.Target)
		}
	}
	if err := d.vetBounds(job, sets...); err != nil {
		return nil, err
	}
	for rest := slices.Clone(sets); len(rest) > 0; {
		next := max(slices.IndexFunc(rest, func(set Control) bool { return d.vetBounds(job, append(slices.Clip(ordered), set)...) == nil }), 0)
		ordered = append(ordered, rest[next])
		rest = slices.Delete(rest, next, next+1)
	}
	return ordered, nil
}
