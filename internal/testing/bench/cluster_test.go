//go:build bench && linux

package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/fleettui/fleettui/internal/testing/controlplane"
)

const podsPerNode = 30

func nodeName(index int) string { return fmt.Sprintf("node-%05d", index) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// cluster is a control plane, with the objects that its nodes and pods are copies of.
type cluster struct {
	*controlplane.ControlPlane
	nodes int
	node  *corev1.Node
	pod   *corev1.Pod
}

// startCluster returns a control plane that holds that many nodes, with their pods.
//
// The API server makes one node and one pod, so that they carry its defaults
// and managed fields. Copies then go straight into etcd, which is many times
// quicker than creating each.
func startCluster(t *testing.T, nodes int, edits ...func(index int, pod *corev1.Pod)) *cluster {
	began := time.Now()
	cp := controlplane.ForTest(t, controlplane.Options{NoControllers: true, NoScheduler: true})
	node, pod := makeOriginals(t, cp.Client())
	cp.StopAPIServer()

	store := &etcdWriter{url: cp.EtcdURL()}
	for i := range nodes {
		copied := copyNode(node, i)
		check(t, store.put(t.Context(), "/registry/minions/"+copied.Name, copied))
	}
	for i := range nodes * podsPerNode {
		copied := copyPod(pod, i, nodes)
		for _, edit := range edits {
			edit(i, copied)
		}
		check(t, store.put(t.Context(), "/registry/pods/"+copied.Namespace+"/"+copied.Name, copied))
	}
	check(t, store.flush(t.Context()))
	check(t, cp.StartAPIServer(t.Context()))

	listed, err := cp.Client().CoreV1().Pods("").List(t.Context(), metav1.ListOptions{Limit: 1})
	check(t, err)
	if got := listed.RemainingItemCount; got == nil || int(*got)+1 != nodes*podsPerNode {
		t.Fatalf("the API server does not list %d pods: %v", nodes*podsPerNode, listed.ListMeta)
	}
	t.Logf("loaded %d nodes of %d bytes and %d pods of %d bytes in %s", nodes, node.Size(), nodes*podsPerNode, pod.Size(), time.Since(began).Round(time.Second))
	return &cluster{cp, nodes, node, pod}
}

// keepBusy changes the requests of 100 pods a second until the test ends, and has 20 nodes a second report their status.
func (c *cluster) keepBusy(t *testing.T) {
	ctx, store := t.Context(), &etcdWriter{url: c.EtcdURL()}
	var busy sync.WaitGroup
	t.Cleanup(busy.Wait)
	busy.Go(func() {
		var err error
		for ticks := time.Tick(50 * time.Millisecond); err == nil; <-ticks {
			node := copyNode(c.node, rand.IntN(c.nodes))
			node.Status.Conditions[0].LastHeartbeatTime = metav1.Now()
			err = store.put(ctx, "/registry/minions/"+node.Name, node)
			for i, first := 0, rand.IntN(c.nodes*podsPerNode-5); i < 5; i++ {
				pod := copyPod(c.pod, first+i, c.nodes)
				pod.Spec.Containers[0].Resources.Requests[corev1.ResourceCPU] = *resource.NewMilliQuantity(200+rand.Int64N(100), resource.DecimalSI)
				err = errors.Join(err, store.put(ctx, "/registry/pods/"+pod.Namespace+"/"+pod.Name, pod))
			}
			err = errors.Join(err, store.flush(ctx))
		}
		if ctx.Err() == nil {
			t.Errorf("the cluster has stopped being busy: %v", err)
		}
	})
}

// etcdWriter writes objects as the API server stores them, through etcd's JSON gateway.
type etcdWriter struct {
	url   string
	batch []etcdOperation
}

type etcdOperation struct {
	Put struct {
		Key   []byte `json:"key"`
		Value []byte `json:"value"`
	} `json:"requestPut"`
}

// etcdBatch is the most operations that etcd takes in one transaction.
const etcdBatch = 128

var storageCodec = scheme.Codecs.EncoderForVersion(protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), corev1.SchemeGroupVersion)

func (w *etcdWriter) put(ctx context.Context, key string, obj runtime.Object) error {
	value, err := runtime.Encode(storageCodec, obj)
	if err != nil {
		return err
	}
	var operation etcdOperation
	operation.Put.Key, operation.Put.Value = []byte(key), value
	if w.batch = append(w.batch, operation); len(w.batch) < etcdBatch {
		return nil
	}
	return w.flush(ctx)
}

func (w *etcdWriter) flush(ctx context.Context) error {
	body, err := json.Marshal(map[string][]etcdOperation{"success": w.batch})
	if err != nil {
		return err
	}
	w.batch = w.batch[:0]
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url+"/v3/kv/txn", bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	reply, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("etcd answered %s: %s", response.Status, reply)
	}
	return err
}
