package chaos

import (
	"github.com/fleettui/fleettui/internal/sim/judge"
	"github.com/fleettui/fleettui/model"
)

func (s *shift) noteLimits() {
	s.limits = map[string]model.AutoscalerLimits{}
	for _, pool := range s.pools {
		if spec := s.rig.World.Pool(pool).Spec; spec.Autoscaled {
			s.limits[pool] = model.AutoscalerLimits{Min: spec.Min, Max: spec.Max}
			s.counts.add("autoscaled pools")
		}
	}
}

// changeLimits sets limits that no surge would, since a job cannot tell its own numbers from the same ones set again.
func (s *shift) changeLimits(pool string) bool {
	limits := model.AutoscalerLimits{Min: 0, Max: 20 + s.below(5)}
	if s.rig.World.SetLimits(pool, limits.Min, limits.Max) != nil {
		return false // AKS refuses while it is busy.
	}
	s.judge.Notef("an outsider sets the limits of %s to %d and %d", pool, limits.Min, limits.Max)
	s.limits[pool] = limits
	return true
}

// checkLimits expects each autoscaler's limits to be as people last set them. A job whose journal is lost cannot be cancelled.
func (s *shift) checkLimits() {
	if len(s.jobsThat((*job).journalLost)) > 0 {
		return
	}
	for name, want := range s.limits {
		if s.gone(name) {
			continue
		}
		if pool := s.rig.World.Pool(name); pool.Spec.Min != want.Min || pool.Spec.Max != want.Max && pool.Count <= want.Max {
			s.judge.Failf(judge.Cleanup, "%s is left with limits of %d and %d, not %d and %d", name, pool.Spec.Min, pool.Spec.Max, want.Min, want.Max)
		}
	}
}
