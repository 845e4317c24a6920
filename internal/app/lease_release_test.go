package app_test

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
)

func TestAnExitFreesALeaseWhoseTakingWasNotAnswered(t *testing.T) {
	rig.Run(t, poolOfKind("aks-machines"), func(t *testing.T, r *rig.Rig) {
		held := func() bool {
			leases, err := r.World.Client("prod").CoordinationV1().Leases("kube-system").List(t.Context(), metav1.ListOptions{})
			rig.Must(t, err)
			for _, lease := range leases.Items {
				if holder := lease.Spec.HolderIdentity; strings.HasSuffix(lease.Name, model.PoolLease("apps")) && holder != nil && *holder != "" {
					return true
				}
			}
			return false
		}
		var stalled atomic.Bool
		r.World.APIServer("prod").SetAfterHook(func(q kubeapi.Request) error {
			if q.Resource == "leases" && q.Verb == "create" && q.Namespace == "kube-system" && held() && stalled.CompareAndSwap(false, true) {
				time.Sleep(time.Second)
			}
			return nil
		})
		r.Start(upgradeApps())
		r.Until("the server has the Lease", stalled.Load)
		if r.Restart(); held() {
			t.Error("the pool's Lease is left to lapse")
		}
		time.Sleep(time.Second) // for the hook
	})
}
