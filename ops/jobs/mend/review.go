package mend

import (
	"fmt"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// Review implements ops.Reviewer. It is the spec's action that is carried out, whatever the job's kind says.
func (s *spec) Review(r *ops.Review) {
	r.Does(fmt.Sprintf("%.10s", s.Action), &s.Pools)
	if !s.Action.KeepsLocalData() {
		r.Loses(model.PoolRef{}, ops.Loss{Count: len(s.machines()), Noun: "machine", Effect: "will lose the data on local disks, and in a reimage the OS disk"})
	}
}

// Review implements ops.Reviewer.
func (t *target) Review(r *ops.Review) { r.Hide(&t.BootID, &t.GPUs) }
