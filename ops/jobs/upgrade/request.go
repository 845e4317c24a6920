package upgrade

import (
	"time"

	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

// Request rolls pools to a new image, version or template.
type Request struct {
	Pools    []string      `flag:""`
	All      bool          `flag:"all"`
	Image    string        `flag:"image"`
	Version  string        `flag:"kubernetes-version"`
	Rollback bool          `flag:"rollback"`
	Stages   string        `flag:"stages"`
	Soak     time.Duration `flag:"soak"`    // between stages
	Approve  bool          `flag:"approve"` // wait for an approval between stages
	// AllowShrink consents to ending with fewer machines, in a pool that has more than its count.
	AllowShrink bool `flag:"allow-shrink"`
	Rollout     rollout.Options
	Drain       drain.Options
}

// Kind implements ops.Request.
func (Request) Kind() ops.Kind { return ops.KindUpgrade }

// ReplaceRequest swaps machines for new ones.
type ReplaceRequest struct {
	Machines []string `flag:""`
	Rollout  rollout.Options
	Drain    drain.Options
}

// Kind implements ops.Request.
func (ReplaceRequest) Kind() ops.Kind { return ops.KindReplace }
