package chaos

import (
	"context"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops"
)

// tally counts what the runs met, so that a storm that strikes nothing cannot pass.
type tally struct {
	throttles, serverErrors, lostReplies, droppedWatches, evictions, crashes, resumes atomic.Int64
}

// dice is a random source that the world's goroutines share.
type dice struct {
	mu   sync.Mutex
	rand *rand.Rand
}

func (d *dice) below(n int) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.rand.IntN(n)
}

func (d *dice) percent(chance int) bool { return d.below(100) < chance }

func pick[T any](d *dice, from ...T) T { return from[d.below(len(from))] }

// storm spoils requests to Azure and the cluster, and drops watches, until calm is called.
func storm(t *testing.T, r *rig.Rig, d *dice, met *tally) (calm func()) {
	faults := []scenario.Fault{
		{Status: http.StatusTooManyRequests, Code: "Throttled", RetryAfter: time.Duration(1+d.below(5)) * time.Second, Chance: 0.05},
		{Status: pick(d, http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable), Code: "InternalError", Chance: 0.1},
	}
	for _, method := range []string{http.MethodPut, http.MethodPatch, http.MethodPost, http.MethodDelete} {
		faults = append(faults, scenario.Fault{Method: method, Path: "^/subscriptions/", LoseReply: true, Chance: 0.3})
	}
	for _, fault := range faults {
		rig.Must(t, r.World.AddFault(fault))
	}
	server := r.World.APIServer(cluster)
	server.SetHook(func(kubeapi.Request) error {
		switch {
		case d.percent(4):
			met.throttles.Add(1)
			return apierrors.NewTooManyRequests("too many requests", 1)
		case d.percent(6):
			met.serverErrors.Add(1)
			return apierrors.NewServiceUnavailable("etcd is electing a leader")
		}
		return nil
	})
	server.SetAfterHook(func(kubeapi.Request) error {
		if !d.percent(15) {
			return nil
		}
		met.lostReplies.Add(1)
		return http.ErrAbortHandler
	})
	ctx, stop := context.WithCancel(t.Context())
	var dropping sync.WaitGroup
	dropping.Go(func() {
		for ops.Sleep(ctx, time.Duration(2+d.below(20))*time.Second) == nil {
			if d.percent(30) {
				server.Compact()
			}
			server.DropWatches()
			met.droppedWatches.Add(1)
		}
	})
	return func() {
		stop()
		dropping.Wait()
		server.SetHook(nil)
		server.SetAfterHook(nil)
		r.World.ClearFaults()
		for _, request := range r.World.Requests() {
			switch {
			case request.Status == 0:
				met.lostReplies.Add(1)
			case request.Status == http.StatusTooManyRequests:
				met.throttles.Add(1)
			case request.Status >= http.StatusInternalServerError:
				met.serverErrors.Add(1)
			}
		}
	}
}
