//go:build bench && linux

package bench

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"runtime"
	"runtime/metrics"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/fleettui/fleettui/internal/testing/controlplane"
	"github.com/fleettui/fleettui/kube/apiclient"
	"github.com/fleettui/fleettui/kube/trim"
	"github.com/fleettui/fleettui/kube/watch"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ui"
)

var reflectorNodes = flag.Int("reflector-nodes", 1000, "the cluster size for the reflectors, in nodes of 30 pods each")

// syncVariable has the test's binary run one sync: "RESOURCE REFLECTOR".
const syncVariable = "FLEETTUI_BENCH_SYNC"

// TestTargetReflector syncs Nodes and pods with our Reflector and with client-go's, streaming
// and listing. Each sync has a process of its own, and all trim their objects with the same functions.
func TestTargetReflector(t *testing.T) {
	if resource, reflector, child := strings.Cut(os.Getenv(syncVariable), " "); child {
		measureSync(t, resource, reflector)
		return
	}
	cp := startCluster(t, *reflectorNodes)
	fmt.Println("| Resource | Reflector | Objects | First rows | Synced | CPU | Peak heap |\n|---|---|---|---|---|---|---|")
	for _, run := range []string{"nodes fleettui", "nodes streaming", "nodes listing", "pods fleettui", "pods streaming", "pods listing"} {
		for range *starts {
			command := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestTargetReflector$", fmt.Sprint("-reflector-nodes=", *reflectorNodes))
			command.Env = append(os.Environ(), syncVariable+"="+run, "KUBECONFIG="+cp.Kubeconfig(controlplane.Admin), fmt.Sprint("GOGC=", ui.GCPercent),
				fmt.Sprint("KUBE_FEATURE_WatchListClient=", strings.HasSuffix(run, "streaming")))
			output, err := command.CombinedOutput()
			fmt.Print(strings.TrimSuffix(string(output), "PASS\n"))
			check(t, err)
		}
	}
}

func measureSync(t *testing.T, resource, reflector string) {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	check(t, err)
	runtime.GC()
	peakHeap := sampleHeap(t.Context())
	began, cpuBefore := time.Now(), processTime(t, os.Getpid())
	firstRows := sync.OnceValue(func() time.Duration { return time.Since(began) })
	shown, interner := func() { firstRows() }, trim.NewInterner()
	var objects int
	switch resource + " " + reflector {
	case "nodes fleettui":
		objects = syncOurs(t, config, watch.Collection[corev1.Node]{Path: "/api/v1/nodes", Keep: trim.NodeFields, FirstPage: 100}, interner.Node, shown)
	case "pods fleettui":
		objects = syncOurs(t, config, watch.Collection[corev1.Pod]{Path: "/api/v1/pods", Keep: trim.PodFields}, interner.Pod, shown)
	case "nodes streaming", "nodes listing":
		objects = syncClientGo(t, config, resource, *reflectorNodes, interner.Node, shown)
	case "pods streaming", "pods listing":
		objects = syncClientGo(t, config, resource, *reflectorNodes*podsPerNode, interner.Pod, shown)
	}
	fmt.Printf("| %s | %s | %d | %s | %s | %s | %.0f MB |\n", resource, reflector, objects,
		brief(firstRows()), brief(time.Since(began)), brief(processTime(t, os.Getpid())-cpuBefore), float64(peakHeap.Load())/1e6)
}

func sampleHeap(ctx context.Context) *atomic.Uint64 {
	var peak atomic.Uint64
	go func() {
		sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
		for ctx.Err() == nil {
			metrics.Read(sample)
			peak.Store(max(peak.Load(), sample[0].Value.Uint64()))
			time.Sleep(10 * time.Millisecond)
		}
	}()
	return &peak
}

func syncOurs[W, T any](t *testing.T, config *rest.Config, from watch.Collection[W], convert func(*W) *T, shown func()) int {
	api, err := apiclient.New(config, apiclient.Options{Log: slog.New(slog.DiscardHandler)})
	check(t, err)
	ctx, synced := context.WithCancel(t.Context())
	defer synced()
	reflector := &watch.Reflector[W, T]{From: from, Trim: convert, Flush: func(bool) { shown() }}
	if err := reflector.ListAndWatch(ctx, api, func(model.SourceState) { synced() }); ctx.Err() == nil {
		t.Fatal(err)
	}
	return len(reflector.Values())
}

// trimmed is the least that client-go's stores can find a key in.
type trimmed[T any] struct {
	namespace, name string
	value           *T
}

func (o *trimmed[T]) GetObjectMeta() metav1.Object {
	return &metav1.ObjectMeta{Namespace: o.namespace, Name: o.name}
}

// transformingStore has a Reflector trim each object as it streams in.
type transformingStore struct {
	cache.Store
	transform cache.TransformFunc
}

func (s transformingStore) Transformer() cache.TransformFunc { return s.transform }

// syncClientGo counts the transform's first call as its first rows, and its last as the end. Both
// favour it, since its store gets nothing until the whole list has come.
func syncClientGo[W, T any](t *testing.T, config *rest.Config, resource string, count int, convert func(*W) *T, shown func()) (objects int) {
	ctx, synced := context.WithCancel(t.Context())
	defer synced()
	transform := func(object any) (any, error) {
		shown()
		if objects++; objects == count {
			synced()
		}
		meta := object.(metav1.Object)
		return &trimmed[T]{meta.GetNamespace(), meta.GetName(), convert(object.(*W))}, nil
	}
	config.ContentType = apiruntime.ContentTypeProtobuf
	source := cache.NewListWatchFromClient(kubernetes.NewForConfigOrDie(config).CoreV1().RESTClient(), resource, "", fields.Everything())
	// The API server refuses sendInitialEvents on the test control plane's etcd 3.4.16.
	// A watch from version 0 brings the same events, without the bookmark that ends them.
	open := source.WatchFuncWithContext
	source.WatchFuncWithContext = func(ctx context.Context, _ metav1.ListOptions) (apiwatch.Interface, error) {
		return open(ctx, metav1.ListOptions{ResourceVersion: "0"})
	}
	store := transformingStore{cache.NewStore(cache.MetaNamespaceKeyFunc, cache.WithTransformer(transform)), transform}
	cache.NewReflector(source, new(W), store, 0).RunWithContext(ctx)
	return objects
}
