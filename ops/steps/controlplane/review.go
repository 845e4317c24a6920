package controlplane

import "github.com/fleettui/fleettui/ops"

// Review implements ops.Reviewer. It is the request that has AKS roll the pools, whichever of them Pools lists.
func (s *Spec) Review(r *ops.Review) {
	if s.WithPools != "" {
		r.Takes(s.Lock())
	}
}
