package sweep

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// outcome is what became of a target. The report's result column holds it.
type outcome string

const (
	outcomeDeleted outcome = "deleted"
	outcomeGone    outcome = "gone" // by someone else's doing, or with its VM
	outcomeSkipped outcome = "skipped"
	outcomeBarred  outcome = "barred"
	outcomeFailed  outcome = "failed"
	outcomePending outcome = "pending"
)

// result is a target with its outcome, and the evidence that was last read.
type result struct {
	target
	Outcome outcome   `json:"outcome"`
	Reason  string    `json:"reason,omitempty"`
	Time    time.Time `json:"time,omitzero"`
}

// results holds the outcome of each target of each pass.
const results ops.Fact[result] = "result"

// settled reports whether a resumed job leaves the target as it is.
func (r result) settled() bool { return r.Outcome != outcomeFailed && r.Outcome != outcomeBarred }

func (r result) step() ops.Step {
	step := ops.Step{Target: r.label(), Key: string(r.ID), State: ops.StepDone, Stage: string(r.Outcome), Detail: r.Reason}
	if r.Outcome == outcomeSkipped {
		step.State = ops.StepSkipped
	} else if !r.settled() {
		step.State = ops.StepFailed
	}
	return step
}

// publish shows the job's result so far, and sums it up.
func publish(job *ops.Job, s spec, current pass) (summary string) {
	recorded := results.All(job)
	all := append(slices.Collect(maps.Values(recorded)), s.Barred...)
	for _, t := range current.Targets {
		if _, ended := recorded[current.key(t.ID)]; !ended {
			all = append(all, result{target: t, Outcome: outcomePending})
		}
	}
	slices.SortFunc(all, func(a, b result) int {
		return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.label(), b.label()), a.Time.Compare(b.Time))
	})

	table := ops.Table{Columns: []string{"name", "kind", "cluster", "result", "reason", "addresses", "evidence", "time", "id"}}
	byOutcome := map[outcome][]target{}
	for _, r := range all {
		byOutcome[r.Outcome] = append(byOutcome[r.Outcome], r.target)
		var when string
		if !r.Time.IsZero() {
			when = r.Time.UTC().Format(time.RFC3339)
		}
		table.Rows = append(table.Rows, []string{
			r.Name, string(r.Kind), r.Cluster, string(r.Outcome), r.Reason,
			strings.Join(r.Addresses, " "), strings.Join(r.Evidence, "; "), when, string(r.ID),
		})
	}
	job.Report(table)

	deleted := byOutcome[outcomeDeleted]
	summary = "deleted " + cmp.Or(countKinds(deleted), "nothing") + freeing(deleted, " and freed ") + describeSaving(saving(job))
	for _, other := range []outcome{outcomeGone, outcomeSkipped, outcomeBarred, outcomeFailed, outcomePending} {
		if count := len(byOutcome[other]); count > 0 {
			summary += "; " + model.Count(count, "target") + " " + string(other)
		}
	}
	job.Summary(summary)
	return summary
}
