package rollout

import (
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/remove"
)

// Review implements ops.Reviewer.
func (s *Spec) Review(r *ops.Review) {
	r.Does("replace", &s.Olds)
	r.Loses(remove.Deletion(len(s.Olds)))
	r.Does("keep as a replacement", &s.Adopted)
	r.Hide(&s.Others, &s.GPUs, &s.UnreadyDaemonSets, &s.Quiet, &s.Supply, &s.Goal.Template)
}
