package repair

import "github.com/fleettui/fleettui/ops"

// Review implements ops.Reviewer.
func (s *repairSpec) Review(r *ops.Review) {
	r.Does("keep as a replacement, or delete if it is not needed", &s.Surge)
	if r.Makes(s.Pool); s.Watch {
		r.Takes(s.Pool)
	}
}
