package resize

import "github.com/fleettui/fleettui/ops"

// Review implements ops.Reviewer.
func (s *spec) Review(r *ops.Review) {
	r.Does("drain and delete", &s.Remove)
	r.Hide(&s.Choice)
}
