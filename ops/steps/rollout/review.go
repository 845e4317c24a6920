package rollout

import (
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/remove"
)

// Review implements ops.Reviewer.
func (s *Spec) Review(r *ops.Review) {
	r.Does("replace", &s.Olds)
	r.Loses(s.Pool, remove.Deletion(len(s.Olds)))
	r.Does("keep as a replacement, or delete if it is not needed", &s.Adopted)
	r.Flag("machines at the end", &s.Desired)
	r.Flag("image", &s.Goal.Image)
	r.Flag("kubernetes-version", &s.Goal.Version)
	r.Hide(&s.Others, &s.Open, &s.Launching, &s.GPUs, &s.UnreadyDaemonSets, &s.Quiet, &s.Supply, &s.Goal.Template)
}

// Review implements ops.Reviewer.
func (l *Bounds) Review(r *ops.Review) {
	r.Flag("max-surge", &l.Surge)
	r.Flag("max-unavailable", &l.Unavailable)
	r.Flag("max-draining", &l.Draining)
	r.Flag("progress-deadline", &l.Deadline)
}

// Review implements ops.Reviewer.
func (o *Options) Review(r *ops.Review) { r.Flag("resume-failed-upgrade", &o.ResumeFailed) }
