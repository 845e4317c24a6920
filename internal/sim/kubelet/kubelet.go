// Package kubelet stands in for the kubelets of a whole cluster, and for the
// controllers that need real machines: it registers Nodes, starts and stops
// their pods, and attaches their volumes. It works through the Kubernetes API
// alone, so it pairs with the embedded back end and with a real control plane.
//
// It never reasserts a status: its heartbeats are Leases. A Node that someone else
// sets NotReady has a dead kubelet until it is set Ready again, and one that
// someone deletes stays deleted.
package kubelet

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

// Annotations that slow the kubelet down. Each holds a duration such as "5s", or Never.
const (
	// StartDelayAnnotation keeps a pod Running but not Ready.
	StartDelayAnnotation = "sim.fleettui.dev/start-delay"
	// StopDelayAnnotation keeps a deleted pod terminating, whatever its grace period.
	StopDelayAnnotation = "sim.fleettui.dev/stop-delay"
	// DetachDelayAnnotation keeps a PersistentVolume attached after its last pod has gone.
	DetachDelayAnnotation = "sim.fleettui.dev/detach-delay"

	// Never is the delay that does not end.
	Never = "never"
)

const (
	workers    = 16
	retryDelay = 500 * time.Millisecond
	forever    = 100 * 365 * 24 * time.Hour

	byNode   = "node"
	byVolume = "volume"
)

// Options set how long volume operations take, and whether anything listens for heartbeats.
type Options struct {
	AttachDelay time.Duration
	DetachDelay time.Duration
	// Heartbeats renews each running Node's Lease, for a control plane that has a node lifecycle controller.
	Heartbeats bool
}

// Kubelet runs the Nodes that were booted through it, and no others.
type Kubelet struct {
	client  kubernetes.Interface
	options Options
	queue   *workqueue.Typed[task]
	running sync.WaitGroup

	nodeCache, podCache, volumeCache, attachmentCache cache.Indexer

	mu       sync.Mutex
	machines map[string]*machine
	pods     map[string]*podState
	mounts   map[string]map[string]*mount // by volume, then node
}

// task names an object to reconcile. The queue runs one task per object at a time.
type task struct {
	kind taskKind
	key  string
}

type taskKind int

const (
	nodeTask taskKind = iota
	podTask
	volumeTask
	leaseTask
)

// Start returns a Kubelet that has no Nodes yet. It runs until ctx ends. Give
// it a client with no rate limit.
func Start(ctx context.Context, client kubernetes.Interface, options Options) (*Kubelet, error) {
	if _, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{Limit: 1}); err != nil {
		return nil, fmt.Errorf("starting the simulated kubelet: %w", err)
	}
	k := &Kubelet{
		client:   client,
		options:  options,
		queue:    workqueue.NewTyped[task](),
		machines: map[string]*machine{},
		pods:     map[string]*podState{},
		mounts:   map[string]map[string]*mount{},
	}

	core := client.CoreV1().RESTClient()
	nodes := inform(core, "nodes", fields.Everything(), nil, func(node *corev1.Node) { k.queue.Add(task{nodeTask, node.Name}) })
	pods := inform(core, "pods", fields.OneTermNotEqualSelector("spec.nodeName", ""),
		cache.Indexers{byNode: func(obj any) ([]string, error) { return []string{obj.(*corev1.Pod).Spec.NodeName}, nil }},
		func(pod *corev1.Pod) { k.queue.Add(task{podTask, cache.MetaObjectToName(pod).String()}) })
	volumes := inform(core, "persistentvolumes", fields.Everything(), nil,
		func(volume *corev1.PersistentVolume) { k.queue.Add(task{volumeTask, volume.Name}) })
	attachments := inform(client.StorageV1().RESTClient(), "volumeattachments", fields.Everything(),
		cache.Indexers{byVolume: func(obj any) ([]string, error) { return []string{volumeOf(obj.(*storagev1.VolumeAttachment))}, nil }},
		func(attachment *storagev1.VolumeAttachment) { k.queue.Add(task{volumeTask, volumeOf(attachment)}) })
	k.nodeCache, k.podCache, k.volumeCache, k.attachmentCache = nodes.GetIndexer(), pods.GetIndexer(), volumes.GetIndexer(), attachments.GetIndexer()

	// A watch that breaks is retried; its log lines would only land on the console.
	quiet := logr.NewContext(ctx, logr.Discard())
	var synced []cache.DoneChecker
	for _, informer := range []cache.SharedIndexInformer{nodes, pods, volumes, attachments} {
		k.running.Go(func() { informer.RunWithContext(quiet) })
		synced = append(synced, informer.HasSyncedChecker())
	}
	context.AfterFunc(ctx, k.queue.ShutDown)
	if !cache.WaitFor(quiet, "", synced...) {
		return nil, errors.Join(errors.New("starting the simulated kubelet"), ctx.Err())
	}
	for range workers {
		k.running.Go(func() { k.work(ctx) })
	}
	return k, nil
}

// Wait returns once the Kubelet's context has ended and its goroutines have stopped.
func (k *Kubelet) Wait() { k.running.Wait() }

// inform makes an informer that calls changed for every event.
func inform[T any, P interface {
	*T
	runtime.Object
}](client cache.Getter, resource string, selector fields.Selector, indexers cache.Indexers, changed func(P)) cache.SharedIndexInformer {
	informer := cache.NewSharedIndexInformer(cache.NewListWatchFromClient(client, resource, metav1.NamespaceAll, selector), P(new(T)), 0, indexers)
	notify := func(obj any) {
		if tombstone, ok := obj.(cache.DeletedFinalStateUnknown); ok {
			obj = tombstone.Obj
		}
		if typed, ok := obj.(P); ok {
			changed(typed)
		}
	}
	// Only an informer that has stopped refuses a handler.
	_, _ = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: notify, UpdateFunc: func(_, obj any) { notify(obj) }, DeleteFunc: notify})
	return informer
}

// cached returns the object under key, or nil.
func cached[T any](store cache.Store, key string) *T {
	obj, _, _ := store.GetByKey(key)
	typed, _ := obj.(*T)
	return typed
}

func (k *Kubelet) work(ctx context.Context) {
	for {
		t, shutDown := k.queue.Get()
		if shutDown || ctx.Err() != nil {
			return
		}
		var err error
		switch t.kind {
		case nodeTask:
			err = k.syncNode(ctx, t.key)
		case podTask:
			err = k.syncPod(ctx, t.key)
		case volumeTask:
			err = k.syncVolume(ctx, t.key)
		case leaseTask:
			err = k.syncLease(ctx, t.key)
		}
		if ignoreNotFound(err) != nil {
			k.due(t, time.Now().Add(retryDelay))
		}
		k.queue.Done(t)
	}
}

// due reports whether a time has come. If not, the task runs again when it does.
func (k *Kubelet) due(t task, at time.Time) bool {
	wait := time.Until(at)
	if wait > 0 && wait < forever/2 {
		time.AfterFunc(wait, func() { k.queue.Add(t) })
	}
	return wait <= 0
}

// annotatedDelay reads a delay annotation, which gives way to fallback if it is absent or malformed.
func annotatedDelay(obj metav1.Object, annotation string, fallback time.Duration) time.Duration {
	value := obj.GetAnnotations()[annotation]
	if value == Never {
		return forever
	}
	if delay, err := time.ParseDuration(value); err == nil {
		return delay
	}
	return fallback
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
