package kubelet

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// GPUResource is the name under which a Node offers its GPUs.
const GPUResource corev1.ResourceName = "nvidia.com/gpu"

// Node describes a machine's kubelet. Only Name is required.
type Node struct {
	Name        string
	ProviderID  string
	Labels      map[string]string
	Annotations map[string]string
	Taints      []corev1.Taint
	// Capacity overrides the default of 4 CPUs, 16 GiB and 110 pods, entry by entry.
	Capacity       corev1.ResourceList
	GPUs           int
	KubeletVersion string
	InternalIP     string
	SystemUUID     string
	BootID         string

	// ReadyDelay is how long the Node stays NotReady after it registers.
	ReadyDelay time.Duration
	// Since backdates the Node's conditions, and its creation where the server allows.
	Since time.Time

	// With NeedsToken, the Node joins only if Token matches a bootstrap token Secret.
	NeedsToken bool
	Token      string
}

func (spec Node) object() *corev1.Node {
	capacity := corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewQuantity(4, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(16<<30, resource.BinarySI),
		corev1.ResourcePods:   *resource.NewQuantity(110, resource.DecimalSI),
	}
	if spec.GPUs > 0 {
		capacity[GPUResource] = *resource.NewQuantity(int64(spec.GPUs), resource.DecimalSI)
	}
	maps.Copy(capacity, spec.Capacity)
	since := metav1.NewTime(spec.Since)
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name:              spec.Name,
			Labels:            labels.Merge(labels.Set{corev1.LabelHostname: spec.Name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64"}, spec.Labels),
			Annotations:       spec.Annotations,
			CreationTimestamp: since,
		},
		Spec: corev1.NodeSpec{ProviderID: spec.ProviderID, Taints: slices.Clone(spec.Taints)},
		Status: corev1.NodeStatus{
			Capacity:    capacity,
			Allocatable: capacity,
			Addresses:   []corev1.NodeAddress{{Type: corev1.NodeHostName, Address: spec.Name}},
			NodeInfo: corev1.NodeSystemInfo{
				KubeletVersion:          cmp.Or(spec.KubeletVersion, "v1.34.3"),
				SystemUUID:              spec.SystemUUID,
				BootID:                  spec.BootID,
				OSImage:                 "Ubuntu 22.04.5 LTS",
				KernelVersion:           "5.15.0-1092-azure",
				ContainerRuntimeVersion: "containerd://1.7.27",
				OperatingSystem:         "linux",
				Architecture:            "amd64",
			},
		},
	}
	if spec.InternalIP != "" {
		node.Status.Addresses = slices.Insert(node.Status.Addresses, 0, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: spec.InternalIP})
	}
	ready := readyCondition
	if spec.ReadyDelay > 0 {
		ready.Status, ready.Reason, ready.Message = corev1.ConditionFalse, "KubeletNotReady", "container runtime network not ready"
		addTaint(node, notReadyTaint)
	}
	for _, condition := range []corev1.NodeCondition{
		{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientMemory"},
		{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasNoDiskPressure"},
		{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientPID"},
		ready,
	} {
		condition.LastTransitionTime = since
		setCondition(&node.Status, condition)
	}
	return node
}
