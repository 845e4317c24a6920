// Package resize has the create and scale jobs.
package resize

import (
	"context"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/grow"
)

// spec is a create or a scale. It adds machines, removes them, or only records a count.
type spec struct {
	Pool model.PoolRef `json:"pool"`
	From int           `json:"from"` // the pool's size when planned
	// Declared is the count that the config and the goal record gave it then.
	Declared int `json:"declared,omitempty"`
	// Baseline is nil in older journals.
	Baseline *nodepool.Baseline `json:"baseline,omitempty"`
	// exact is set for a scale, which promises a size. A create promises only so many more machines.
	exact bool

	Add int `json:"add,omitempty"`
	// Asked is the number first asked for, if --partial made Add smaller.
	Asked int        `json:"asked,omitempty"`
	Order *grow.Spec `json:"order,omitempty"`
	// Floor is the goal's count before a create, which adding never lowers.
	Floor int `json:"floor,omitempty"`

	Remove []model.MachineRef `json:"remove,omitempty"`
	Choice choice             `json:"choice,omitzero"`
	Drain  drain.Options      `json:"drain,omitzero"`
}

func run(ctx context.Context, job *ops.Job, s spec) error  { return work(ctx, job, s, false) }
func undo(ctx context.Context, job *ops.Job, s spec) error { return work(ctx, job, s, true) }

func runScale(ctx context.Context, job *ops.Job, s spec) error {
	s.exact = true
	return run(ctx, job, s)
}

func work(ctx context.Context, job *ops.Job, s spec, undoing bool) error {
	cluster, err := job.TakePool(ctx, s.Pool)
	if err != nil {
		return err
	}
	switch {
	case s.Add > 0:
		return add(ctx, job, cluster, s, undoing)
	case len(s.Remove) > 0:
		return shrink(ctx, job, cluster, s, undoing)
	case undoing:
		return nil
	}
	return s.confirm(ctx, job, cluster, nil, nil)
}
