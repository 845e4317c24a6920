//go:build bench && linux

package bench

import (
	"context"
	"crypto/sha256"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes"

	"github.com/fleettui/fleettui/internal/sim/kubelet"
)

const (
	nodesPerPool   = 500
	replicasPerApp = 50
	namespaceCount = 20
	imagesPerNode  = 20

	resourceGroup = "mc_bench_bench_eastus2"
)

func namespaceName(app int) string { return fmt.Sprintf("team-%02d", app%namespaceCount) }

// makeOriginals returns a running node and pod like those of an AKS cluster, and leaves neither behind.
func makeOriginals(t *testing.T, client kubernetes.Interface) (*corev1.Node, *corev1.Pod) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	core := client.CoreV1()
	for app := range namespaceCount {
		_, err := core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespaceName(app)}}, metav1.CreateOptions{})
		check(t, err)
	}

	k, err := kubelet.Start(ctx, client, kubelet.Options{})
	check(t, err)
	check(t, k.Boot(ctx, originalNode))
	node, err := core.Nodes().Get(ctx, originalNode.Name, metav1.GetOptions{})
	check(t, err)
	for i := range imagesPerNode {
		repository := fmt.Sprintf("registry.example/platform/component-%d", i)
		names := []string{fmt.Sprintf("%s@sha256:%x", repository, sha256.Sum256([]byte(repository))), repository + ":v1.2.3"}
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{Names: names, SizeBytes: 80 << 20})
	}
	node, err = core.Nodes().UpdateStatus(ctx, node, metav1.UpdateOptions{})
	check(t, err)
	check(t, k.Remove(ctx, node.Name))

	pods := core.Pods(namespaceName(0))
	pod, err := pods.Create(ctx, originalPod(), metav1.CreateOptions{})
	check(t, err)
	kubelet.StartAtOnce(pod)
	pod.Status.HostIP, pod.Status.PodIP = "10.0.0.4", "10.244.0.4"
	pod, err = pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{FieldManager: "kubelet"})
	check(t, err)
	check(t, pods.Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0)))

	node.ResourceVersion, pod.ResourceVersion = "", ""
	// A node that has only just registered would read as joining rather than NotReady.
	node.CreationTimestamp.Time = node.CreationTimestamp.AddDate(0, 0, -41)
	return node, pod
}

var originalNode = kubelet.Node{
	Name:       "original",
	ProviderID: "azure:///original",
	InternalIP: "10.0.0.4",
	Capacity:   corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("16"), corev1.ResourceMemory: resource.MustParse("64Gi")},
	Labels: map[string]string{
		"kubernetes.azure.com/agentpool":          "original",
		"kubernetes.azure.com/cluster":            resourceGroup,
		"kubernetes.azure.com/mode":               "user",
		"kubernetes.azure.com/node-image-version": "AKSUbuntu-2204gen2containerd-202410.27.0",
		"kubernetes.azure.com/os-sku":             "Ubuntu",
		"kubernetes.azure.com/role":               "agent",
		corev1.LabelInstanceTypeStable:            "Standard_D16s_v5",
		corev1.LabelTopologyRegion:                "eastus2",
		corev1.LabelTopologyZone:                  "eastus2-1",
	},
	Annotations: map[string]string{
		"node.alpha.kubernetes.io/ttl":                           "0",
		"volumes.kubernetes.io/controller-managed-attach-detach": "true",
	},
}

func originalPod() *corev1.Pod {
	probe := &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/healthz", Port: intstr.FromString("http")}}}
	container := corev1.Container{
		Name:           "server",
		Image:          "registry.example/apps/server:v1.2.3",
		Ports:          []corev1.ContainerPort{{Name: "http", ContainerPort: 8080}},
		LivenessProbe:  probe,
		ReadinessProbe: probe,
		VolumeMounts:   []corev1.VolumeMount{{Name: "config", MountPath: "/etc/server", ReadOnly: true}},
		Resources: corev1.ResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("250m"), corev1.ResourceMemory: resource.MustParse("512Mi")},
			Limits:   corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("1Gi")},
		},
	}
	for i := range 5 {
		container.Env = append(container.Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", i), Value: "https://service.example/api/v1"})
	}
	config := &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: "server"}}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name:            "original",
			Labels:          map[string]string{"app": "original", "pod-template-hash": "7d9c5b6f48"},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "original", UID: "original", Controller: new(true)}},
		},
		Spec: corev1.PodSpec{
			NodeName:   originalNode.Name,
			Containers: []corev1.Container{container},
			Volumes:    []corev1.Volume{{Name: "config", VolumeSource: corev1.VolumeSource{ConfigMap: config}}},
		},
	}
}

func copyNode(original *corev1.Node, index int) *corev1.Node {
	node, pool := original.DeepCopy(), fmt.Sprint("pool", index/nodesPerPool)
	node.Name, node.UID = nodeName(index), uidOf(1, index)
	node.Labels[corev1.LabelHostname] = node.Name
	node.Labels[corev1.LabelTopologyZone] = fmt.Sprint("eastus2-", index%3+1)
	node.Labels["kubernetes.azure.com/agentpool"] = pool
	node.Spec.ProviderID = fmt.Sprintf("azure:///subscriptions/11111111-2222-3333-4444-555555555555/resourceGroups/%s/providers/Microsoft.Compute/virtualMachineScaleSets/aks-%s-12345678-vmss/virtualMachines/%d", resourceGroup, pool, index%nodesPerPool)
	node.Status.Addresses = []corev1.NodeAddress{
		{Type: corev1.NodeInternalIP, Address: fmt.Sprintf("10.0.%d.%d", index/250, index%250+4)},
		{Type: corev1.NodeHostName, Address: node.Name},
	}
	return node
}

// copyPod deals pods out to the nodes in turn, so that a node's pods are spread through any list.
func copyPod(original *corev1.Pod, index, nodes int) *corev1.Pod {
	pod, app := original.DeepCopy(), index/replicasPerApp
	owner := &pod.OwnerReferences[0]
	pod.Labels["app"] = fmt.Sprint("app-", app)
	owner.Name = pod.Labels["app"] + "-" + pod.Labels["pod-template-hash"]
	owner.UID = uidOf(0, app)
	pod.Namespace, pod.Name, pod.UID = namespaceName(app), fmt.Sprintf("%s-%05d", owner.Name, index%replicasPerApp), uidOf(2, index)
	pod.Spec.NodeName = nodeName(index % nodes)
	return pod
}

// uidOf is the same for each copy of one object, so that writing it again is a change and not a replacement.
func uidOf(kind, index int) types.UID {
	b := sha256.Sum256(fmt.Append(nil, kind, index))
	return types.UID(fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:16]))
}
