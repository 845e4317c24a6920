package aksroll

import (
	"fmt"

	"github.com/fleettui/fleettui/ops"
)

// Review implements ops.Reviewer.
func (s *Spec) Review(r *ops.Review) {
	r.Does("upgrade, by AKS", &s.Machines)
	r.Loses(s.Pool, reimaging(len(s.Machines)))
	r.Takes(s.Pool)
	r.Flag("image", &s.Goal.Image)
	r.Flag("kubernetes-version", &s.Goal.Version)
	r.Flag("resume-failed-upgrade", &s.ResumeFailed)
	r.Hide(&s.Others, &s.Cordoned, &s.Found, &s.Quiet, &s.Surge, &s.Unavailable, &s.Count)
	settings := s.Settings
	if settings == nil {
		return
	}
	// These are what AKS is sent.
	r.Flag("max-surge", &settings.Value.MaxSurge)
	r.Flag("max-unavailable", &settings.Value.MaxUnavailable)
	r.Flag("drain-timeout, in minutes", &settings.Value.DrainTimeoutMinutes)
	r.Hide(&settings.Config)
	if settings.Value != settings.Config {
		r.Note(fmt.Sprintf("Once AKS has finished, the pool's upgrade settings go back to %.200q.", describeSettings(settings.Config)))
		r.Note("A cancel in mid-roll cannot put them back, since any write would resume the upgrade. The pool's next `fleettui upgrade` does.")
	}
}
