package upgrade

import (
	"cmp"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// Review implements ops.Reviewer.
func (s *spec) Review(r *ops.Review) {
	r.Flag("kubernetes-version", &s.Version)
	staged := slices.ContainsFunc(s.Parts, func(p partSpec) bool { return p.Stage > 0 })
	hopping := map[string]bool{}
	for _, p := range slices.SortedStableFunc(slices.Values(s.Parts), func(a, b partSpec) int { return cmp.Compare(a.Stage, b.Stage) }) {
		if staged {
			r.Stage(p.Stage, p.Pool.Cluster)
		}
		if p.ControlPlane != nil {
			hopping[p.ControlPlane.Cluster.Name] = true
		}
	}
	r.Loses(model.PoolRef{}, ops.Loss{Count: len(hopping), Noun: "control plane", Effect: "will be upgraded for good"})
}

// Review implements ops.Reviewer.
func (u *unknown) Review(r *ops.Review) { r.Hide(&u.Cluster, &u.Pool, &u.Reason) }

// Review implements ops.Reviewer. What the first operator accepted is asked again, without its stored words.
func (t *turnSpec) Review(r *ops.Review) {
	r.Hide(&t.Consents)
	for _, consent := range t.Consents {
		r.Consent(ops.Consent{Prompt: "The job's first operator accepted a risk to pool " + t.Planned.Pool.String() + ", which `fleettui job show` describes.", Word: consent.Word})
	}
}

// Review implements ops.Reviewer. A pool is planned again at its turn.
func (s *partSpec) Review(r *ops.Review) {
	if s.Turn != nil {
		r.Takes(s.Pool)
	}
}

// Review implements ops.Reviewer.
func (g *goalChange) Review(r *ops.Review) {
	r.Flag("the pool's new target", &g.To)
	r.Flag("its target after a rollback", &g.To.Previous)
	r.Flag("its target after a cancel", &g.From)
	r.Flag("its target after a cancel", &g.Ran)
	r.Hide(&g.From.Upgrade, &g.To.Upgrade)
}
