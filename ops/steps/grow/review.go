package grow

import "github.com/fleettui/fleettui/ops"

// Review implements ops.Reviewer.
func (s *Spec) Review(r *ops.Review) {
	r.Makes(s.Pool)
	r.Flag("raise-min", &s.RaiseMinimum)
	r.Flag("resume-failed-upgrade", &s.ResumeFailed)
	r.Hide(&s.Devices, &s.Surge, &s.SlowStart)
}

// Review implements ops.Reviewer.
func (c *Choice) Review(r *ops.Review) {
	r.Flag("zone", &c.Zones)
	r.Hide(&c.Family, &c.VCPUs, &c.GPUs, &c.Addresses, &c.Allowances)
}
