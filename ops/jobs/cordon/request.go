package cordon

import "github.com/fleettui/fleettui/ops"

// Request stops new pods landing on machines.
type Request struct {
	Machines []string `flag:""`
}

// Kind implements ops.Request.
func (Request) Kind() ops.Kind { return ops.KindCordon }

// UncordonRequest lets pods onto machines again, or clears the marks of jobs that are gone.
type UncordonRequest struct {
	Machines  []string `flag:""`
	Abandoned bool     `flag:"abandoned"`
}

// Kind implements ops.Request.
func (UncordonRequest) Kind() ops.Kind { return ops.KindUncordon }
