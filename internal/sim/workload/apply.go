package workload

import (
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes"

	"github.com/fleettui/fleettui/internal/sim/kubelet"
)

const agentPoolLabel = "kubernetes.azure.com/agentpool"

// Apply creates the workloads, and nothing at all if one of them is invalid.
// poolSelector gives the labels of a pool's nodes; nil means AKS's pool label.
func Apply(ctx context.Context, client kubernetes.Interface, specs []Spec, poolSelector func(pool string) map[string]string) error {
	for _, spec := range specs {
		if err := spec.validate(); err != nil {
			return err
		}
	}
	if poolSelector == nil {
		poolSelector = func(pool string) map[string]string { return map[string]string{agentPoolLabel: pool} }
	}
	for _, spec := range specs {
		if spec.Pool != "" {
			spec.NodeSelector = labels.Merge(poolSelector(spec.Pool), spec.NodeSelector)
		}
		if err := spec.create(ctx, client); err != nil {
			return fmt.Errorf("creating workload %s/%s: %w", spec.namespace(), spec.Name, err)
		}
	}
	return nil
}

func (s Spec) create(ctx context.Context, client kubernetes.Interface) error {
	namespace, options := s.namespace(), metav1.CreateOptions{}
	_, err := client.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, options)
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	if err := s.createVolumes(ctx, client); err != nil {
		return err
	}

	name, template, replicas := metav1.ObjectMeta{Name: s.Name}, s.template(), new(int32(s.replicas()))
	selector := &metav1.LabelSelector{MatchLabels: s.ownLabels()}
	switch s.kind() {
	case Deployment:
		_, err = client.AppsV1().Deployments(namespace).Create(ctx, &appsv1.Deployment{
			ObjectMeta: name,
			Spec:       appsv1.DeploymentSpec{Replicas: replicas, Selector: selector, Template: template},
		}, options)
	case StatefulSet:
		_, err = client.AppsV1().StatefulSets(namespace).Create(ctx, &appsv1.StatefulSet{
			ObjectMeta: name,
			Spec: appsv1.StatefulSetSpec{
				Replicas:             replicas,
				Selector:             selector,
				Template:             template,
				ServiceName:          s.Name,
				PodManagementPolicy:  appsv1.ParallelPodManagement,
				VolumeClaimTemplates: s.claimTemplates(),
			},
		}, options)
	case DaemonSet:
		_, err = client.AppsV1().DaemonSets(namespace).Create(ctx, &appsv1.DaemonSet{
			ObjectMeta: name,
			Spec:       appsv1.DaemonSetSpec{Selector: selector, Template: template},
		}, options)
	case Pod:
		template.Name = s.Name
		_, err = client.CoreV1().Pods(namespace).Create(ctx, &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}, options)
	}
	if err != nil || s.Budget == nil {
		return err
	}
	_, err = client.PolicyV1().PodDisruptionBudgets(namespace).Create(ctx, &policyv1.PodDisruptionBudget{
		ObjectMeta: name,
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: selector, MinAvailable: bound(s.Budget.MinAvailable), MaxUnavailable: bound(s.Budget.MaxUnavailable)},
	}, options)
	return err
}

func bound(value string) *intstr.IntOrString {
	if value == "" {
		return nil
	}
	return new(intstr.Parse(value))
}

func (s Spec) ownLabels() labels.Set { return labels.Set{"app": s.Name} }

func (s Spec) template() corev1.PodTemplateSpec {
	annotations := labels.Merge(nil, s.Annotations)
	if s.StartDelay > 0 {
		annotations[kubelet.StartDelayAnnotation] = s.StartDelay.String()
	}
	if s.NeverReady {
		annotations[kubelet.StartDelayAnnotation] = kubelet.Never
	}
	if s.StopDelay > 0 {
		annotations[kubelet.StopDelayAnnotation] = s.StopDelay.String()
	}

	resources := corev1.ResourceRequirements{Requests: corev1.ResourceList{}}
	for name, amount := range map[corev1.ResourceName]string{corev1.ResourceCPU: s.CPU, corev1.ResourceMemory: s.Memory} {
		if amount != "" {
			resources.Requests[name] = resource.MustParse(amount)
		}
	}
	if s.GPUs > 0 {
		gpus := *resource.NewQuantity(int64(s.GPUs), resource.DecimalSI)
		resources.Requests[kubelet.GPUResource] = gpus
		resources.Limits = corev1.ResourceList{kubelet.GPUResource: gpus}
	}

	pod := corev1.PodSpec{
		NodeName:                      s.Node,
		NodeSelector:                  s.NodeSelector,
		Containers:                    []corev1.Container{{Name: s.Name, Image: "registry.example/" + s.Name + ":1", Resources: resources}},
		TerminationGracePeriodSeconds: new(max(corev1.DefaultTerminationGracePeriodSeconds, int64(s.StopDelay/time.Second)+1)),
	}
	for _, key := range s.Tolerate {
		if key == "*" {
			key = ""
		}
		pod.Tolerations = append(pod.Tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists})
	}
	if s.EmptyDir {
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}})
	}
	if s.Volume != nil && !s.diskPerReplica() {
		claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: s.claimNames()[0]}
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: volumeName, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claim}})
	}
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: labels.Merge(s.Labels, s.ownLabels()), Annotations: annotations},
		Spec:       pod,
	}
}
