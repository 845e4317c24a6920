package resize

import "github.com/fleettui/fleettui/ops"

// Review implements ops.Reviewer.
func (s *spec) Review(r *ops.Review) {
	r.Does("drain and delete", &s.Remove)
	r.Flag("count", &s.Add)
	r.Flag("machines at the start", &s.From)
	r.Flag("declared count", &s.Declared)
	r.Flag("declared count", &s.Floor)
	r.Hide(&s.Choice)
}
