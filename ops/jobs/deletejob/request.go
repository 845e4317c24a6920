package deletejob

import (
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

// Request drains machines and removes them.
type Request struct {
	Machines []string `flag:""`
	Drain    drain.Options
}

// Kind implements ops.Request.
func (Request) Kind() ops.Kind { return ops.KindDelete }
