package aksroll

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

// bypass deletes the pods that the user has named, once AKS is draining their
// node. A pod that has since taken such a name is not the one that was meant.
func (r *runner) bypass(ctx context.Context, seen *nodepool.Observation) error {
	if r.spec.AzureOnly {
		return nil
	}
	for _, control := range r.job.Controls(ops.VerbBypass) {
		namespace, name, _ := strings.Cut(control.Target, "/")
		for _, pod := range r.cluster.CachedPodsIn(namespace) {
			draining := func(m *model.Machine) bool { return m.Cordoned() && m.Node.Name == pod.Node }
			if pod.Name != name || pod.Terminating() || pod.Created.After(control.Time) || !slices.ContainsFunc(seen.Machines, draining) {
				continue
			}
			intent := ops.Intent{Action: drain.ActionDeletePod, Target: pod.Ref(), Detail: "despite its PDB"}
			if write, sent := r.job.Written(intent.Action, intent.Target); sent && write.Accepted() && !write.Time.Before(control.Time) {
				continue
			}
			_, err := r.job.DoIdempotent(ctx, intent, ops.Plain(func(ctx context.Context) error { return r.cluster.DeletePod(ctx, pod, -1) }))
			if err != nil && model.ClassOf(err) != model.FaultNotFound {
				return fmt.Errorf("deleting pod %s: %w", pod.Ref(), err)
			}
		}
	}
	return nil
}
