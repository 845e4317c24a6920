package controlplane

import (
	"context"
	"fmt"
	"net/http"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// Undo waits for a control plane that AKS is upgrading, since an abort would take nothing back and
// leave the cluster Canceled. If the pools are in the same operation, it aborts that once they are all that is left.
func Undo(ctx context.Context, job *ops.Job, spec Spec) (err error) {
	r := newRunner(job, spec)
	write, sent := job.Written(actionUpgrade, r.target())
	if !r.state.Pending || !sent || !write.Accepted() && !write.Unclear() {
		return nil
	}
	if !spec.azureOnly() {
		if r.cluster, err = job.Cluster(spec.Cluster); err != nil {
			return err
		}
	}
	r.show(ops.StepActive, "upgrading", r.describe()+"; that cannot be undone, so the cancel waits for it")
	r.spec.Pools = nil // showing them would take their Leases
	abort := spec.WithPools != ""
	end, err := r.awaitEnd(ctx, func() error {
		if !abort || !r.serverUpgraded(ctx) {
			return nil
		}
		abort = false
		_, err := job.DoIdempotent(ctx, ops.Intent{Action: actionAbort, Target: spec.Cluster.Name}, func(ctx context.Context) (model.Receipt, error) {
			return job.Cloud.AbortCluster(ctx, spec.Cluster.ID)
		})
		if fault := model.FaultOf(err); err != nil && (fault == nil || fault.Status != http.StatusConflict) { // a conflict: it is already over
			return fmt.Errorf("aborting the upgrade of %s: %w", spec.subject(), err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if r.state.Pending, r.state.Failed = false, end != ""; r.state.Failed {
		job.Logf("the upgrade of %s ended as %s; AKS may have left nodes cordoned, and any write to the cluster, such as az aks update, resumes it", spec.subject(), end)
	}
	job.DropSteps("")
	return r.save()
}

// serverUpgraded is true where there is no API server to ask.
func (r *runner) serverUpgraded(ctx context.Context) bool {
	if r.cluster == nil {
		return true
	}
	running, err := r.cluster.Version(ctx)
	return err == nil && model.AtLeast(running, r.spec.Goal())
}
