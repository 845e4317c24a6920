package kube

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"

	"github.com/fleettui/fleettui/model"
)

// The protobuf fields that the trimming below reads, by their numbers in k8s.io/api's generated.proto.
var (
	// name, namespace, uid, resourceVersion, creationTimestamp, deletionTimestamp, labels, annotations, ownerReferences, finalizers
	metadataFields  = fields{1: nil, 3: nil, 5: nil, 6: nil, 8: nil, 9: nil, 11: nil, 12: nil, 13: nil, 14: nil}
	containerFields = fields{8: {2: nil}, 24: nil} // resources.requests, restartPolicy

	nodeFields = fields{
		1: metadataFields,
		2: nil,                                       // spec
		3: {2: nil, 4: nil, 5: nil, 7: nil, 10: nil}, // status: allocatable, conditions, addresses, nodeInfo, volumesAttached
	}
	podFields = fields{
		1: metadataFields,
		2: {
			1:  {1: nil, 2: {2: nil, 10: nil, 29: {}}}, // volumes: name, emptyDir, persistentVolumeClaim, ephemeral
			2:  containerFields,
			4:  nil,      // terminationGracePeriodSeconds
			7:  nil,      // nodeSelector
			10: nil,      // nodeName
			18: {1: nil}, // affinity.nodeAffinity
			20: containerFields,
			22: nil, // tolerations
			25: nil, // priority
			32: nil, // overhead
			40: nil, // resources
		},
		3: {1: nil, 2: {1: nil, 2: nil}}, // status: phase, and each condition's type and status
	}
)

var gpuResources = []corev1.ResourceName{"nvidia.com/gpu", "amd.com/gpu"}

func amounts(resources corev1.ResourceList) model.Amounts {
	total := model.Amounts{MilliCPU: resources.Cpu().MilliValue(), Memory: resources.Memory().Value()}
	for _, name := range gpuResources {
		quantity := resources[name]
		total.GPUs += quantity.Value()
	}
	return total
}

func (s *sharer) node(object *corev1.Node) *model.Node {
	node := &model.Node{
		Name:          object.Name,
		UID:           string(object.UID),
		ProviderID:    object.Spec.ProviderID,
		Created:       object.CreationTimestamp.Time,
		Deleting:      object.DeletionTimestamp != nil,
		Unschedulable: object.Spec.Unschedulable,
		Labels:        s.textMap(object.Labels),
		Annotations:   s.textMap(object.Annotations),
		Taints:        trimTaints(object.Spec.Taints),
		Conditions:    make([]model.Condition, len(object.Status.Conditions)),
		Allocatable:   amounts(object.Status.Allocatable),
		MaxPods:       int(object.Status.Allocatable.Pods().Value()),
		Version:       s.text(strings.TrimPrefix(object.Status.NodeInfo.KubeletVersion, "v")),
		OSImage:       s.text(object.Status.NodeInfo.OSImage),
	}
	for i, c := range object.Status.Conditions {
		node.Conditions[i] = model.Condition{
			Type: s.text(string(c.Type)), Status: s.text(string(c.Status)),
			Reason: s.text(c.Reason), Message: s.text(c.Message), Since: c.LastTransitionTime.Time,
		}
	}
	for _, address := range object.Status.Addresses {
		if address.Type == corev1.NodeInternalIP {
			node.Address = cmp.Or(node.Address, address.Address)
		}
	}
	for _, volume := range object.Status.VolumesAttached {
		node.Attached = append(node.Attached, string(volume.Name))
	}
	return node
}

func trimTaint(taint corev1.Taint) model.Taint {
	return model.Taint{Key: taint.Key, Value: taint.Value, Effect: string(taint.Effect)}
}

func trimTaints(taints []corev1.Taint) []model.Taint {
	var trimmed []model.Taint
	for _, taint := range taints {
		trimmed = append(trimmed, trimTaint(taint))
	}
	return trimmed
}

func (s *sharer) pod(object *corev1.Pod) *model.Pod {
	spec := &object.Spec
	_, mirror := object.Annotations[corev1.MirrorPodAnnotationKey]
	pod := &model.Pod{
		Namespace:    s.text(object.Namespace),
		Name:         object.Name,
		UID:          string(object.UID),
		Node:         s.text(spec.NodeName),
		Phase:        s.text(string(object.Status.Phase)),
		Created:      object.CreationTimestamp.Time,
		Labels:       s.labels(object.Labels),
		Requests:     amounts(resourcehelper.PodRequests(object, resourcehelper.PodResourcesOptions{})),
		Finalizers:   object.Finalizers,
		Priority:     ptr.Deref(spec.Priority, 0),
		GraceSeconds: int32(min(ptr.Deref(spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds), 1<<31-1)),
		Mirror:       mirror,
		DoNotDisrupt: object.Annotations["karpenter.sh/do-not-disrupt"] == "true",
		NotSafe:      object.Annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"] == "false",
		Ready: slices.ContainsFunc(object.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		}),
	}
	if object.DeletionTimestamp != nil {
		pod.Deleted = object.DeletionTimestamp.Time
	}
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil {
		pod.Owner = s.owner(model.Owner{Kind: owner.Kind, Name: owner.Name, UID: string(owner.UID)})
	}
	// A DaemonSet pins each pod to its node by name, which would leave nothing to share.
	pod.Placement = s.place(trimPlacement(spec, !pod.Daemon()))
	for i := range spec.Volumes {
		switch volume := &spec.Volumes[i]; {
		case volume.EmptyDir != nil:
			pod.EmptyDir = true
		case volume.PersistentVolumeClaim != nil:
			pod.Claims = append(pod.Claims, volume.PersistentVolumeClaim.ClaimName)
		case volume.Ephemeral != nil:
			pod.Claims = append(pod.Claims, object.Name+"-"+volume.Name)
		}
	}
	return pod
}

func trimPlacement(spec *corev1.PodSpec, withNames bool) *model.Placement {
	placement := &model.Placement{}
	if spec.Affinity != nil && spec.Affinity.NodeAffinity != nil {
		placement.AnyOf = trimTerms(spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution, withNames)
	}
	if selector := equalities(spec.NodeSelector); len(selector) > 0 {
		if len(placement.AnyOf) == 0 {
			placement.AnyOf = make([]model.Selector, 1)
		}
		for i, term := range placement.AnyOf {
			placement.AnyOf[i] = slices.Concat(selector, term)
		}
	}
	for _, t := range spec.Tolerations {
		placement.Tolerations = append(placement.Tolerations, model.Toleration{
			Key: t.Key, Exists: t.Operator == corev1.TolerationOpExists, Value: t.Value, Effect: string(t.Effect),
		})
	}
	return placement
}

// noNode is what an empty term selects, where an empty model.Selector would select all.
var noNode = model.Selector{{Key: corev1.LabelHostname, Operator: "In"}}

// trimTerms reads a term on the node's name as one on its hostname label, which the kubelet sets to the same.
func trimTerms(selector *corev1.NodeSelector, withNames bool) []model.Selector {
	if selector == nil {
		return nil
	}
	terms := make([]model.Selector, len(selector.NodeSelectorTerms))
	for i, term := range selector.NodeSelectorTerms {
		if len(term.MatchExpressions)+len(term.MatchFields) == 0 {
			terms[i] = noNode
		}
		for _, r := range term.MatchExpressions {
			terms[i] = append(terms[i], model.Requirement{Key: r.Key, Operator: string(r.Operator), Values: r.Values})
		}
		for _, r := range term.MatchFields {
			if withNames {
				terms[i] = append(terms[i], model.Requirement{Key: corev1.LabelHostname, Operator: string(r.Operator), Values: r.Values})
			}
		}
	}
	return terms
}

func equalities(labels map[string]string) model.Selector {
	if len(labels) == 0 {
		return nil
	}
	var selector model.Selector
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		selector = append(selector, model.Requirement{Key: key, Operator: "In", Values: []string{labels[key]}})
	}
	return selector
}

func trimBudget(object *policyv1.PodDisruptionBudget) *model.Budget {
	spec, status := object.Spec, object.Status
	budget := &model.Budget{
		Namespace:   object.Namespace,
		Name:        object.Name,
		AlwaysAllow: ptr.Deref(spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow,
		Allowed:     int(status.DisruptionsAllowed),
		Healthy:     int(status.CurrentHealthy),
		Desired:     int(status.DesiredHealthy),
		Expected:    int(status.ExpectedPods),
		Stale:       status.ObservedGeneration < object.Generation,
	}
	if spec.Selector != nil {
		selector := equalities(spec.Selector.MatchLabels)
		for _, r := range spec.Selector.MatchExpressions {
			selector = append(selector, model.Requirement{Key: r.Key, Operator: string(r.Operator), Values: r.Values})
		}
		budget.Selector = &selector
	}
	if spec.MinAvailable != nil {
		budget.MinAvailable = spec.MinAvailable.String()
	}
	if spec.MaxUnavailable != nil {
		budget.MaxUnavailable = spec.MaxUnavailable.String()
	}
	if c := meta.FindStatusCondition(status.Conditions, policyv1.DisruptionAllowedCondition); c != nil && c.Reason == policyv1.SyncFailedReason {
		budget.Failure = cmp.Or(c.Message, c.Reason)
	}
	return budget
}

func trimAttachment(object *storagev1.VolumeAttachment) *model.Attachment {
	attachment := &model.Attachment{
		Volume:   ptr.Deref(object.Spec.Source.PersistentVolumeName, ""),
		Node:     object.Spec.NodeName,
		Attached: object.Status.Attached,
	}
	if failure := cmp.Or(object.Status.DetachError, object.Status.AttachError); failure != nil {
		attachment.Error = failure.Message
	}
	return attachment
}

func trimVolume(object *corev1.PersistentVolume) *model.Volume {
	spec := &object.Spec
	volume := &model.Volume{
		Name:         object.Name,
		SingleAttach: !slices.Contains(spec.AccessModes, corev1.ReadWriteMany) && !slices.Contains(spec.AccessModes, corev1.ReadOnlyMany),
	}
	if spec.ClaimRef != nil {
		volume.Claim = spec.ClaimRef.Namespace + "/" + spec.ClaimRef.Name
	}
	switch {
	case spec.CSI != nil:
		volume.Driver, volume.Handle = spec.CSI.Driver, spec.CSI.VolumeHandle
	case spec.AzureDisk != nil: // migrated to the CSI driver
		volume.Driver, volume.Handle = "disk.csi.azure.com", spec.AzureDisk.DataDiskURI
	}
	if spec.NodeAffinity != nil {
		volume.AnyOf = trimTerms(spec.NodeAffinity.Required, true)
	}
	return volume
}
