package controlplane

import (
	"context"
	"fmt"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// Observe gives the hop's outcome. The API server says what runs, and AKS whether it has finished.
func Observe(ctx context.Context, job *ops.Job, spec Spec, finished bool) ops.TargetResult {
	target := ops.TargetResult{Name: spec.Name(), ID: string(spec.Cluster.ID), Group: spec.Cluster.Name}
	cluster, err := ops.FinalRead(ctx, job, func(ctx context.Context) (*model.AKSCluster, error) {
		if err := job.NeedAzure(); err != nil {
			return nil, err
		}
		return job.Cloud.ReadCluster(ctx, spec.Cluster.ID)
	})
	if err != nil {
		return job.Unread(target, err)
	}
	if !model.AtLeast(cluster.Version, spec.Goal()) {
		return job.Undone(target, "it is still at "+cluster.Version, job.Touched())
	}
	// A later hop may be what has left the cluster unsettled.
	settled := finished || cluster.State == model.StateSucceeded && !CutShort(job)
	if spec.azureOnly() {
		if !settled {
			return target.As(ops.Held, fmt.Sprintf("AKS has it %s at %s, and nothing says what it runs", cluster.State, cluster.Version))
		}
		return target.As(ops.Done, "Azure has it at "+cluster.Version+"; its API server was not checked")
	}
	server, err := job.Cluster(spec.Cluster)
	if err != nil {
		return job.Unread(target, err)
	}
	switch running, err := ops.FinalRead(ctx, job, server.Version); {
	case err != nil:
		return job.Unread(target, err)
	case !model.AtLeast(running, spec.Goal()):
		return target.As(ops.Held, fmt.Sprintf("AKS has it %s at %s, and its API server still runs %s", cluster.State, cluster.Version, running))
	case !settled && spec.WithPools == "":
		return target.As(ops.Held, fmt.Sprintf("its API server runs %s, but AKS has it %s", running, cluster.State))
	default:
		return target.As(ops.Done, "its API server runs "+running)
	}
}

// CutShort reports whether AKS began the hop, and it failed or was aborted.
func CutShort(job *ops.Job) bool {
	state, _ := stateFact.Get(job, "")
	return state.Failed
}

// CheckHealth says why an upgraded control plane must keep the next stage from starting.
func CheckHealth(ctx context.Context, job *ops.Job, spec Spec) error {
	cluster, err := newRunner(job, spec).read(ctx)
	if err != nil {
		return err
	}
	if cluster.State == model.StateFailed {
		return fmt.Errorf("%s has become Failed since its upgrade; mend it and resume the job", spec.subject())
	}
	if spec.azureOnly() {
		return nil
	}
	server, err := job.Cluster(spec.Cluster)
	if err == nil {
		_, err = ops.Retry(ctx, job, server.Version)
	}
	return err
}
