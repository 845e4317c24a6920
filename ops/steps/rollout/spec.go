package rollout

import (
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/maintenance"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/grow"
	"github.com/fleettui/fleettui/ops/steps/rollout/pace"
)

// Spec is what a plan decides about a rollout. Journals hold it.
type Spec struct {
	Pool   model.PoolRef `json:"pool"`
	Goal   model.Goal    `json:"goal"`
	Supply pace.Supply   `json:"supply"`
	Order  *grow.Spec    `json:"order,omitempty"` // nil where the owner makes the machines

	// Autoscaled means that the rollout adds machines to a pool whose count is the autoscaler's.
	Autoscaled bool `json:"autoscaled,omitempty"`

	// Baseline is nil in older journals.
	Baseline *nodepool.Baseline `json:"baseline,omitempty"`

	Desired int                `json:"desired"`
	Min     int                `json:"min,omitempty"`
	Olds    []model.MachineRef `json:"olds"`             // in the order in which they go
	Others  []string           `json:"others,omitempty"` // the names of the machines that stay
	// Adopted is the surge that an unfinished rollout left, and EarlierJobs the jobs whose marks this one takes over.
	Adopted     []model.MachineRef `json:"adopted,omitempty"`
	EarlierJobs []string           `json:"forerunners,omitempty"`
	// OldSurge names the part of that surge which is among the Olds. A cancel takes it back too.
	OldSurge []string `json:"oldSurge,omitempty"`
	// Open names the Olds that took pods at the plan. Older journals lack it.
	Open []string `json:"open,omitempty"`
	// Launching names the Olds that go only if Karpenter reports them as drifted.
	Launching []string `json:"launching,omitempty"`
	// GPUs is how many the old nodes of each size offer, and so what a new one must.
	GPUs map[string]int64 `json:"gpus,omitempty"`
	// UnreadyDaemonSets were Ready nowhere at the plan, so no new node waits for them.
	UnreadyDaemonSets []string `json:"unreadyDaemonSets,omitempty"`

	Bounds  Bounds              `json:"limits"`
	Drain   drain.Options       `json:"drain"`
	Windows maintenance.Windows `json:"windows,omitempty"` // none: always open

	// Quiet leaves the job's summary to a caller that runs several rollouts.
	Quiet bool `json:"quiet,omitempty"`
}

// counts turns the bounds into whole numbers that the pool's owner allows.
func (s *Spec) counts(bounds Bounds) pace.Counts {
	counts := pace.Counts{
		Desired: s.Desired, Surge: RoundUp(bounds.Surge, s.Desired), Unavailable: RoundDown(bounds.Unavailable, s.Desired),
		Canary: bounds.Canary, Recreate: bounds.Recreate,
	}
	switch {
	case s.Autoscaled && counts.Surge > 0: // each delete waits until the pool is above its minimum
	case s.Supply != pace.ByOwner:
		counts.Unavailable = min(counts.Unavailable, max(s.Desired-s.Min, 0))
	default:
		if s.Pool.Kind.Has(model.GrowsOnDemand) && counts.Unavailable == 0 {
			counts.Unavailable = counts.Surge // Karpenter launches capacity beside each drain
		}
		counts.Surge = 0
	}
	if counts.Draining = bounds.Draining; counts.Draining == 0 {
		counts.Draining = max(counts.Surge+counts.Unavailable, 1)
	}
	return counts
}

// CheckBounds refuses sets after which no machine could be replaced.
func (s *Spec) CheckBounds(sets []ops.Control) error {
	bounds := s.Bounds.After(sets)
	if counts := s.counts(bounds); counts.Surge+counts.Unavailable == 0 && s.Desired > 0 {
		return BothZero(s.Pool, bounds, s.Desired)
	}
	return nil
}

// Accept vets a control for a job that runs these rollouts.
func Accept(control ops.Control, specs ...Spec) error {
	if control.Verb == ops.VerbSet && control.Target == "max-surge" && len(specs) == 1 && specs[0].Supply == pace.ByOwner && !specs[0].Pool.Kind.Has(model.GrowsOnDemand) {
		return ops.Refuse("pool "+specs[0].Pool.String(), "this job leaves it to the autoscaler to add machines, so it has no surge", "cancel it, and plan again with --max-surge")
	}
	var machines []model.MachineRef
	for _, spec := range specs {
		machines = append(machines, spec.Olds...)
	}
	return drain.Accept(control, machines)
}
