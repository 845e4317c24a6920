package upgrade

import "github.com/fleettui/fleettui/ops"

// Review implements ops.Reviewer.
func (u *unknown) Review(r *ops.Review) { r.Hide(&u.Cluster, &u.Pool, &u.Reason) }

// Review implements ops.Reviewer. What the first operator accepted is asked again, without its stored words.
func (t *turnSpec) Review(r *ops.Review) {
	r.Hide(&t.Consents)
	for _, consent := range t.Consents {
		r.Consent(ops.Consent{Prompt: "The job's first operator accepted a risk to pool " + t.Planned.Pool.String() + ", which `fleettui job show` describes.", Word: consent.Word})
	}
}
