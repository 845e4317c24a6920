package cli

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/testing/rig"
)

func TestGetFetchesOnlyTheColumnsThatItUses(t *testing.T) {
	rig.Run(t, twoClusters, func(t *testing.T, r *rig.Rig) {
		var readPods atomic.Bool
		r.World.APIServer("prod").SetHook(func(request kubeapi.Request) error {
			readPods.CompareAndSwap(false, request.Resource == "pods")
			return nil
		})
		for _, tc := range []struct {
			args         string
			pods, health bool
		}{
			{"machines -o name", false, false},
			{"pools -o name", false, false},
			{"machines -o name --filter !pods>0", true, false},
			{"machines -o name --sort -cpu --filter health=-", true, true},
			{"machines", true, false},
			{"machines --column health", true, true},
			{"machines -o json", true, true},
		} {
			time.Sleep(time.Minute) // refills the Resource Graph quota
			readPods.Store(false)
			before := len(r.World.Requests())
			fleettui(t, r, strings.Fields("get "+tc.args)...).Exits(0)
			readHealth := slices.ContainsFunc(r.World.Requests()[before:], func(request arm.Request) bool { return strings.HasPrefix(request.Query, "HealthResources") })
			if readPods.Load() != tc.pods || readHealth != tc.health {
				t.Errorf("get %s read pods: %t, and health: %t", tc.args, readPods.Load(), readHealth)
			}
		}
	})
}
