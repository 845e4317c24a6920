package trim

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/fleettui/fleettui/kube/wire"
	"github.com/fleettui/fleettui/model"
)

// richPod sets every field that is kept, and some that are not.
const richPod = `
metadata:
  name: db-0
  namespace: data
  uid: u1
  creationTimestamp: "2026-01-01T00:00:00Z"
  deletionTimestamp: "2026-01-02T00:00:00Z"
  labels: {app: db}
  annotations: {karpenter.sh/do-not-disrupt: 4h, cluster-autoscaler.kubernetes.io/safe-to-evict: "false", kubernetes.io/config.mirror: x}
  ownerReferences: [{kind: StatefulSet, name: db, uid: u2, controller: true}]
  finalizers: [example.com/hold]
  managedFields: [{manager: kubelet, fieldsV1: {"f:status": {"f:phase": {}}}}]
spec:
  nodeName: n1
  priority: 7
  terminationGracePeriodSeconds: 90
  overhead: {cpu: 10m}
  resources: {requests: {memory: 4Gi}}
  nodeSelector: {pool: data}
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
        - matchExpressions: [{key: zone, operator: In, values: ["1"]}]
        - matchFields: [{key: metadata.name, operator: In, values: [n1]}]
  tolerations: [{key: gpu, operator: Exists, effect: NoSchedule}]
  initContainers:
  - {name: sidecar, restartPolicy: Always, resources: {requests: {cpu: 100m}}}
  - {name: setup, resources: {requests: {cpu: 200m}}}
  containers:
  - {name: main, image: db, env: [{name: MODE, value: primary}], resources: {requests: {cpu: "1", memory: 1Gi, nvidia.com/gpu: "2"}, limits: {cpu: "2"}}}
  volumes:
  - {name: data, persistentVolumeClaim: {claimName: data-db-0}}
  - {name: scratch, emptyDir: {}}
  - {name: cache, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce]}}}}
  - {name: settings, configMap: {name: db}}
status:
  phase: Running
  startTime: "2026-01-01T00:00:05Z"
  conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}]
  containerStatuses: [{name: main, image: db, ready: true}]
`

const richNode = `
metadata: {name: n1, uid: u1, creationTimestamp: "2026-01-01T00:00:00Z", deletionTimestamp: "2026-01-02T00:00:00Z", labels: {a: b}, annotations: {c: d}}
spec: {providerID: "azure:///vm", unschedulable: true, taints: [{key: gpu, effect: NoSchedule}]}
status:
  allocatable: {cpu: "4", pods: "30", nvidia.com/gpu: "1"}
  conditions: [{type: Ready, status: "True"}]
  addresses: [{type: Hostname, address: host1}, {type: InternalIP, address: 10.0.0.4}, {type: InternalIP, address: "fd00::4"}]
  nodeInfo: {kubeletVersion: v1.34.3, osImage: Ubuntu, bootID: 7c9e6679-7425-40de-944b-e07fc1f90ae7, systemUUID: 0a1b2c3d-4e5f-4071-a293-a4b5c6d7e8f0}
  volumesAttached: [{name: disk}]
  images: [{names: [db]}]
`

func fromYAML[T any](t testing.TB, text string) *T {
	t.Helper()
	object := new(T)
	if err := yaml.UnmarshalStrict([]byte(text), object); err != nil {
		t.Fatal(err)
	}
	return object
}

func onWire(t testing.TB, object interface{ Marshal() ([]byte, error) }) []byte {
	t.Helper()
	raw, err := object.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	envelope, err := (&runtime.Unknown{Raw: raw}).Marshal()
	if err != nil {
		t.Fatal(err)
	}
	return append([]byte("k8s\x00"), envelope...)
}

func checkPruning[W, T any](t *testing.T, data []byte, keep wire.Fields, trim func(*Interner, *W) *T) (*W, *T) {
	t.Helper()
	var whole, pruned W
	if err := wire.Decode(data, &whole, nil); err != nil {
		t.Fatal(err)
	}
	if err := wire.Decode(data, &pruned, keep); err != nil {
		t.Fatal(err)
	}
	got, want := trim(NewInterner(), &pruned), trim(NewInterner(), &whole)
	if !reflect.DeepEqual(got, want) {
		t.Errorf("pruned: %+v\nwhole:  %+v", got, want)
	}
	for field, value := range reflect.ValueOf(*got).Fields() {
		if value.IsZero() {
			t.Errorf("the sample leaves %s empty, so it is not checked", field.Name)
		}
	}
	return &pruned, got
}

func TestPruningLosesNothingThatIsKept(t *testing.T) {
	node, _ := checkPruning(t, onWire(t, fromYAML[corev1.Node](t, richNode)), NodeFields, (*Interner).Node)
	pruned, pod := checkPruning(t, onWire(t, fromYAML[corev1.Pod](t, richPod)), PodFields, (*Interner).Pod)
	if node.Status.Images != nil || pruned.ManagedFields != nil || pruned.Spec.Containers[0].Env != nil || pruned.Status.ContainerStatuses[0].Image != "" {
		t.Error("fields that are not kept were decoded")
	}
	if want := (model.Amounts{MilliCPU: 1110, Memory: 4 << 30, GPUs: 2}); pod.Requests != want {
		t.Errorf("requests = %+v, want %+v", pod.Requests, want)
	}
	if got := fmt.Sprint(pod.Claims(), pod.Placement.AnyOf); got != "[data-db-0 db-0-cache] [pool=data,zone in (1) kubernetes.io/hostname in (n1),pool=data]" {
		t.Errorf("claims and placement = %s", got)
	}
}

func podList(t testing.TB, count int) *corev1.PodList {
	list := &corev1.PodList{}
	list.Continue = "next"
	pod := fromYAML[corev1.Pod](t, richPod)
	for range count {
		list.Items = append(list.Items, *pod)
	}
	return list
}

func TestATornListIsNeverTakenForAWholeOne(t *testing.T) {
	list := podList(t, 2)
	asJSON, _ := json.Marshal(list)
	for _, data := range [][]byte{onWire(t, list), asJSON} {
		for cut := range len(data) + 1 {
			count := 0
			meta, err := wire.DecodeList(bytes.NewReader(data[:cut]), PodFields, func(*corev1.Pod) { count++ })
			if whole := count == 2 && meta.Continue == "next"; err == nil && !whole || err != nil && cut == len(data) {
				t.Fatalf("%d of %d bytes gave %d pods and %v", cut, len(data), count, err)
			}
		}
	}
	for _, notList := range []string{"{}", "null", "<html>"} {
		if _, err := wire.DecodeList(strings.NewReader(notList), nil, func(*corev1.Pod) {}); err == nil {
			t.Errorf("%s was read as an empty list", notList)
		}
	}
}

func FuzzDecodeList(f *testing.F) {
	f.Add(onWire(f, podList(f, 1)))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = wire.DecodeList(bytes.NewReader(data), PodFields, func(object *corev1.Pod) {
			if pod := NewInterner().Pod(object); pod.Name != object.Name {
				t.Errorf("name = %q, want %q", pod.Name, object.Name)
			}
		})
	})
}

func BenchmarkDecodeAndTrimPods(b *testing.B) {
	data := onWire(b, podList(b, 1000))
	shared := NewInterner()
	b.ReportAllocs()
	for b.Loop() {
		if _, err := wire.DecodeList(bytes.NewReader(data), PodFields, func(pod *corev1.Pod) { shared.Pod(pod) }); err != nil {
			b.Fatal(err)
		}
	}
}
