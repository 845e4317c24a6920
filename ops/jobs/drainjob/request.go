package drainjob

import (
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

// Request empties machines and leaves them cordoned.
type Request struct {
	Machines []string `flag:""`
	Drain    drain.Options
}

// Kind implements ops.Request.
func (Request) Kind() ops.Kind { return ops.KindDrain }
