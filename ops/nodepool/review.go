package nodepool

import "github.com/fleettui/fleettui/ops"

// Review implements ops.Reviewer.
func (b *Baseline) Review(r *ops.Review) {
	r.Hide(&b.Members, &b.Unnamed, &b.Model, &b.Writer, &b.Count, &b.Image, &b.Version)
}
