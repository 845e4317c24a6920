package migrate

import (
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/remove"
)

// Review implements ops.Reviewer.
func (s *spec) Review(r *ops.Review) {
	r.Does("drain and delete", &s.Olds)
	r.Loses(s.From, remove.Deletion(len(s.Olds)))
	r.Takes(s.From) // either pool may be deleted with all that it then has
	r.Takes(s.To)
	r.Flag("to", &s.New.Name)
	r.Flag("size", &s.New.Size)
	r.Flag("zone", &s.New.Zones)
	r.Flag("os-sku", &s.New.OSSKU)
	r.Flag("max-pods", &s.New.MaxPods)
	r.Hide(&s.Old, &s.Capacity, &s.OldOrder, &s.UnreadyDaemonSets)
}
