package migrate

import (
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/remove"
)

// Review implements ops.Reviewer.
func (s *spec) Review(r *ops.Review) {
	r.Does("drain and delete", &s.Olds)
	r.Loses(remove.Deletion(len(s.Olds)))
	r.Hide(&s.Old, &s.Capacity, &s.OldOrder, &s.UnreadyDaemonSets)
}
