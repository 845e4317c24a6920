package upgrade_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/deletejob"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

func deletesAMachine(write string) bool {
	return strings.HasSuffix(write, "/deleteMachines") ||
		strings.HasPrefix(write, "DELETE") && (strings.Contains(write, "/virtualMachines/") || strings.Contains(write, "/nodeclaims/"))
}

func TestALateCancelSendsNoDeleteThatNeverArrived(t *testing.T) {
	for _, kind := range []model.PoolKind{model.KindVMs, model.KindAKSScaleSet, model.KindKarpenter} {
		write := 0
		eachOutdated(t, []model.PoolKind{kind}, 2, func(t *testing.T, r *rig.Rig) {
			r.Succeed(replaceFirst(r, rollout.Options{}))
			write = slices.IndexFunc(r.Writes(), deletesAMachine) + 1
		})
		eachOutdated(t, []model.PoolKind{kind}, 2, func(t *testing.T, r *rig.Rig) {
			olds := r.Machines("apps")
			r.CrashAt(write, rig.Before)
			id := r.Expect(r.Do(replaceFirst(r, rollout.Options{})), ops.StateInterrupted).ID
			time.Sleep(time.Minute)
			// A colleague puts the pool back as it was.
			rig.Must(t, r.World.Kubelet("prod").Cordon(t.Context(), olds[0], false))
			for _, surge := range r.World.VMs("apps")[2:] {
				r.Operator("bob").Succeed(deletejob.Request{Machines: []string{surge.Node}})
			}
			r.Expect(r.Cancel(id), ops.StateCancelled)
			if expectNoMarks(t, r); !slices.Equal(r.Machines("apps"), olds) {
				t.Errorf("the pool had %v, and has %v", olds, r.Machines("apps"))
			}
		})
	}
}
