package repair

import "github.com/fleettui/fleettui/ops"

// Review implements ops.Reviewer.
func (s *repairSpec) Review(r *ops.Review) {
	if r.Makes(s.Pool); s.Watch {
		r.Takes(s.Pool)
	}
}
