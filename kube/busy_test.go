package kube_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/sim/workload"
	"github.com/fleettui/fleettui/kube"
	"github.com/fleettui/fleettui/model"
)

// delay holds every request but the health checks, as the server's queues and webhooks do.
func (l *lab) delay(by time.Duration) {
	l.server.SetHook(func(request kubeapi.Request) error {
		if request.Path != "/livez" {
			select {
			case <-time.After(by):
			case <-l.ctx.Done():
			}
		}
		return nil
	})
}

func TestEveryReadAndPageWaitsOutARetryAfter(t *testing.T) {
	embedded(t, kube.Options{}, func(l *lab) {
		for i := range 150 { // two pages
			must(l.client.CoreV1().Nodes().Create(l.ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("n", i)}}, metav1.CreateOptions{}))
		}
		var mu sync.Mutex
		refused := map[string]bool{}
		l.server.SetHook(func(request kubeapi.Request) error {
			mu.Lock()
			defer mu.Unlock()
			if refused[request.Path] = !refused[request.Path]; refused[request.Path] {
				return apierrors.NewTooManyRequests("later", 3)
			}
			return nil
		})
		began := time.Now()
		must(l.cluster.ReadNode(l.ctx, "n1"))
		equal(l, "wait", time.Since(began), 3*time.Second)
		must(l.cluster.Lacks(l.ctx, model.Permission{Verb: "list", Resource: "pods"}))
		must(l.cluster.Watch(l.ctx))
		equal(l, "nodes", len(l.cluster.CachedNodes()), 150)
	})
}

func TestAServerThatQueuesIsSlowAndNotDown(t *testing.T) {
	embedded(t, kube.Options{}, func(l *lab) {
		const queued = 12 * time.Second
		l.delay(queued)
		must(l.cluster.Watch(l.ctx))
		l.ok(l.cluster.Ping(l.ctx))
		l.awaitState(0, model.SourceLive, model.FeedNodes, model.FeedPods)

		lease := model.Lease{Name: "pool-a", Job: "job", Duration: time.Minute}
		must(l.cluster.HoldLease(l.ctx, lease))
		began := time.Now()
		must(l.cluster.HoldLease(l.ctx, lease))
		equal(l, "time to renew a Lease", time.Since(began), queued)
	})
}

func TestAnEvictionOutwaitsWebhooksThatHang(t *testing.T) {
	embedded(t, kube.Options{}, func(l *lab) {
		node := l.boot("a")
		l.run(workload.Spec{Name: "web", Kind: workload.Pod})
		pod := must(l.cluster.ListPodsOn(l.ctx, node))[0]
		l.delay(30 * time.Second)
		l.ok(l.cluster.Evict(l.ctx, pod, -1))
		equal(l, "evictions", len(l.server.Writes()), 1)

		l.delay(time.Hour)
		began := time.Now()
		l.fault(model.FaultUnreachable, l.cluster.Evict(l.ctx, pod, -1))
		equal(l, "time limit", time.Since(began), 65*time.Second)
	})
}

func TestAMissingNameNeverAddressesTheCollection(t *testing.T) {
	embedded(t, kube.Options{}, func(l *lab) {
		for _, name := range []string{"", ".", ".."} {
			l.fault(model.FaultInvalid, l.cluster.DeleteNode(l.ctx, name, ""))
		}
		equal(l, "writes", len(l.server.Writes()), 0)
	})
}
