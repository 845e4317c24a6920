package migrate

import "github.com/fleettui/fleettui/ops"

// Review implements ops.Reviewer.
func (s *spec) Review(r *ops.Review) {
	r.Does("drain and delete", &s.Olds)
	r.Hide(&s.Old, &s.Capacity, &s.OldOrder, &s.UnreadyDaemonSets)
}
