package resize

import (
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/grow"
)

// CreateRequest adds machines to a pool.
type CreateRequest struct {
	Pool  string `flag:""`
	Count int    `flag:"count"`
	Grow  grow.Options
}

// Kind implements ops.Request.
func (CreateRequest) Kind() ops.Kind { return ops.KindCreate }

// ScaleRequest brings a pool to a count.
type ScaleRequest struct {
	Pool         string `flag:""`
	To           *int   `flag:"to"`
	DeletePolicy string `flag:"delete-policy"`
	Grow         grow.Options
	Drain        drain.Options
}

// Kind implements ops.Request.
func (ScaleRequest) Kind() ops.Kind { return ops.KindScale }
