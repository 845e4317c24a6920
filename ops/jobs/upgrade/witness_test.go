package upgrade_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

// extremes are the worst that Azure and the API server showed at any instant.
type extremes struct {
	inAzure, cordoned, available int
	proven                       int            // nodes that had been there for --min-ready and were schedulable, at any cordon
	ready                        map[string]int // pods, by app
	steered                      bool
}

type witness struct {
	mu sync.Mutex
	extremes
	nodes map[string]*corev1.Node
	pods  map[string]*corev1.Pod
	added map[string]time.Time // the nodes that came after the start
}

// watch follows the pool apps from outside, change by change, until the test ends.
func watch(t testing.TB, r *rig.Rig) *witness {
	t.Helper()
	w := &witness{nodes: map[string]*corev1.Node{}, pods: map[string]*corev1.Pod{}}
	r.World.Observe(func(truth arm.Truth) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.inAzure = max(w.inAzure, truth.Pool("apps").InAzure)
	})
	ctx, stop := context.WithCancel(t.Context())
	factory := informers.NewSharedInformerFactory(r.World.Client("prod"), 0)
	t.Cleanup(func() { stop(); factory.Shutdown() })
	handler := cache.ResourceEventHandlerFuncs{
		AddFunc: func(object any) { w.note(object, true) }, UpdateFunc: func(_, object any) { w.note(object, true) },
		DeleteFunc: func(object any) { w.note(object, false) },
	}
	var synced []cache.InformerSynced
	for _, informer := range []cache.SharedIndexInformer{factory.Core().V1().Nodes().Informer(), factory.Core().V1().Pods().Informer()} {
		registration, err := informer.AddEventHandler(handler)
		if err != nil {
			t.Fatal(err)
		}
		synced = append(synced, registration.HasSynced)
	}
	factory.Start(ctx.Done())
	cache.WaitForCacheSync(ctx.Done(), synced...)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.available, _, w.ready = w.count()
	w.proven, w.added = len(w.nodes), map[string]time.Time{}
	return w
}

func (w *witness) note(object any, present bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch o := object.(type) {
	case *corev1.Node:
		before := w.nodes[o.Name]
		if w.nodes[o.Name] = o; !present {
			delete(w.nodes, o.Name)
		}
		if before == nil && w.added != nil {
			w.added[o.Name] = time.Now()
		}
		if before != nil && !before.Spec.Unschedulable && o.Spec.Unschedulable {
			w.proven = min(w.proven, w.countProven())
		}
		w.steered = w.steered || slices.ContainsFunc(o.Spec.Taints, func(taint corev1.Taint) bool { return taint.Effect == corev1.TaintEffectPreferNoSchedule })
	case *corev1.Pod:
		if w.pods[o.Name] = o; !present {
			delete(w.pods, o.Name)
		}
	}
	available, cordoned, ready := w.count()
	w.available, w.cordoned = min(w.available, available), max(w.cordoned, cordoned)
	for app := range w.ready {
		w.ready[app] = min(w.ready[app], ready[app])
	}
}

func (w *witness) count() (available, cordoned int, ready map[string]int) {
	for _, node := range w.nodes {
		if node.Spec.Unschedulable {
			cordoned++
		} else if slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		}) {
			available++
		}
	}
	ready = map[string]int{}
	for _, pod := range w.pods {
		if pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue }) {
			ready[pod.Labels["app"]]++
		}
	}
	return available, cordoned, ready
}

func (w *witness) countProven() (proven int) {
	for name, node := range w.nodes {
		if !node.Spec.Unschedulable && time.Since(w.added[name]) >= rollout.DefaultMinReady {
			proven++
		}
	}
	return proven
}

func (w *witness) worst() extremes {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.extremes
}

func (w *witness) fewestReady(app string) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.ready[app]
}

func (w *witness) expectBounds(t testing.TB, most, fewest int) {
	t.Helper()
	if worst := w.worst(); worst.inAzure > most || worst.available < fewest {
		t.Errorf("Azure held up to %d machines and as few as %d were available; the bounds are %d and %d", worst.inAzure, worst.available, most, fewest)
	}
}
