package syncjob

import "github.com/fleettui/fleettui/ops"

// Request brings a pool's labels, annotations, taints and tags to its machines.
type Request struct {
	Pool string `flag:""`
}

// Kind implements ops.Request.
func (Request) Kind() ops.Kind { return ops.KindSync }
