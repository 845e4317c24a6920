package migrate

import (
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/maintenance"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/grow"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

// spec is what a plan decides about a migration. Journals hold it.
type spec struct {
	From model.PoolRef `json:"from"`
	To   model.PoolRef `json:"to"`
	// Old is the old pool as the plan saw it, and New what the new one is to be in the end.
	Old     model.AgentPool `json:"old"`
	New     model.AgentPool `json:"new"`
	KeepOld bool            `json:"keepOld,omitempty"`

	Baseline *nodepool.Baseline `json:"baseline"`
	Olds     []model.MachineRef `json:"olds"`
	Capacity capacity           `json:"capacity"`

	// Order makes the new pool's machines, and OldOrder those that a cancel gives back to the old one.
	Order             grow.Spec `json:"order"`
	OldOrder          grow.Spec `json:"oldOrder"`
	UnreadyDaemonSets []string  `json:"unreadyDaemonSets,omitempty"`

	Bounds  rollout.Bounds      `json:"bounds"`
	Drain   drain.Options       `json:"drain"`
	Windows maintenance.Windows `json:"windows,omitempty"` // none: always open
}

// shares gives the surge and the unavailable bound as whole numbers of old machines.
func (s *spec) shares(bounds rollout.Bounds) (surge, unavailable int) {
	count := s.Capacity.Olds
	return rollout.RoundUp(bounds.Surge, count), min(rollout.RoundDown(bounds.Unavailable, count), count)
}

// limit is the weight that the two pools may have together under those bounds.
func (s *spec) limit(bounds rollout.Bounds) int { return s.Capacity.limit(s.shares(bounds)) }

// The facts of a migration. A pool's are kept by its name.
const (
	// createdFact is the new pool's image and version, once AKS has made it.
	createdFact ops.Fact[model.Goal] = "migrate/created"
	// pausedFact is a pool's own limits, from before the job turns its autoscaler off.
	pausedFact ops.Fact[model.AutoscalerLimits] = "migrate/paused"
	// provenFact is set once the canaries have run real pods.
	provenFact ops.Fact[bool] = "migrate/proven"
	// movedFact is set once the old pool is empty and the new one complete.
	movedFact ops.Fact[bool] = "migrate/moved"
	// grownFact is what the new pool's autoscaler had added by the time of a cancel, in old machines.
	grownFact ops.Fact[int] = "migrate/grown"
	// lastFact lists the machines that go with a pool's delete.
	lastFact ops.Fact[[]model.MachineRef] = "migrate/last"
	// oldsFact and newsFact hold each pool's machines that have begun to leave, by name. New ones leave in a cancel.
	oldsFact ops.Fact[retirement] = "migrate/old"
	newsFact ops.Fact[retirement] = "migrate/new"
)

// The writes of a migration, as its journal names them.
const (
	actionCreatePool    ops.Action = "create-pool"
	actionDeletePool    ops.Action = "delete-pool"
	actionAutoscalerOff ops.Action = "autoscaler-off"
	actionAutoscalerOn  ops.Action = "autoscaler-on"
	actionDeleteNode    ops.Action = "delete-node"
)
