package aksroll

import (
	"context"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
)

// PassGate takes the pool's Lease and checks its machines, just before a cluster's PUT has AKS reimage them all.
func PassGate(ctx context.Context, job *ops.Job, spec Spec) (passed bool, err error) {
	if spec.AzureOnly {
		return true, nil
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	cluster, watch, err := attach(ctx, job, spec)
	if err != nil {
		return false, err
	}
	seen, err := watch.Next(ctx)
	if err != nil {
		return false, err
	}
	r := &runner{job: job, spec: spec, cluster: cluster}
	return r.askGate(ctx, seen, slices.DeleteFunc(slices.Clone(seen.Machines), func(m *model.Machine) bool { return !m.InAzure() }))
}

// Show follows each node of a pool that AKS rolls within its cluster's operation, until ctx ends.
func Show(ctx context.Context, job *ops.Job, spec Spec) error {
	defer func() {
		job.DropSteps("")
		job.Gauges()
	}()
	spec.Quiet, spec.uncounted = true, true
	return run(ctx, job, spec, func(r *runner, ctx context.Context, seen *nodepool.Observation) (bool, error) {
		return false, r.bypass(ctx, seen)
	})
}

// SameOwnSettings reports whether two plans found the pool with the same upgrade settings of its own.
func (s *Spec) SameOwnSettings(other Spec) bool {
	return s.Settings == nil || other.Settings == nil || filled(s.Settings.Config) == filled(other.Settings.Config)
}
