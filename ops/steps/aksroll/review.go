package aksroll

import "github.com/fleettui/fleettui/ops"

// Review implements ops.Reviewer.
func (s *Spec) Review(r *ops.Review) {
	r.Does("upgrade, by AKS", &s.Machines)
	r.Loses(reimaging(len(s.Machines)))
	r.Hide(&s.Others, &s.Cordoned, &s.Found, &s.Quiet)
}
