package repair

import (
	"time"

	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

// Request replaces a pool's unhealthy machines.
type Request struct {
	Pool         string         `flag:""`
	UnhealthyFor *time.Duration `flag:"unhealthy-for"`
	Conditions   []string       `flag:"condition"`
	MaxUnhealthy string         `flag:"max-unhealthy"` // a number or a percentage
	AKSGrace     *time.Duration `flag:"aks-grace"`     // the time left to AKS's own auto-repair
	Watch        bool           `flag:"watch"`
	Rollout      rollout.Options
	Drain        drain.Options
}

// Kind implements ops.Request.
func (Request) Kind() ops.Kind { return ops.KindRepair }
