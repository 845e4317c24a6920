package mend

import (
	"fmt"

	"github.com/fleettui/fleettui/ops"
)

// Review implements ops.Reviewer. It is the spec's action that is carried out, whatever the job's kind says.
func (s *spec) Review(r *ops.Review) { r.Does(fmt.Sprintf("%.10s", s.Action), &s.Pools) }

// Review implements ops.Reviewer.
func (t *target) Review(r *ops.Review) { r.Hide(&t.BootID, &t.GPUs) }
