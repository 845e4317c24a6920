package trim

import (
	"maps"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleettui/fleettui/kube/wire"
	"github.com/fleettui/fleettui/model"
)

// PendingPodFields are those that Interner.PendingPod reads: PodFields, the scheduler's name, and the conditions in full.
var PendingPodFields = wire.Fields{1: metadataFields, 2: with(PodFields[2], 19), 3: {1: nil, 2: nil}}

func with(fields wire.Fields, number protowire.Number) wire.Fields {
	fields = maps.Clone(fields)
	fields[number] = nil
	return fields
}

// PendingPod trims a pod that has no node.
func (in *Interner) PendingPod(object *corev1.Pod) *model.PendingPod {
	pod := in.Pod(object)
	pending := &model.PendingPod{
		Namespace: pod.Namespace, Name: pod.Name, Created: pod.Created, Placement: pod.Placement, Requests: pod.Requests, Claims: pod.Claims(),
		Scheduler: in.text(object.Spec.SchedulerName), Terminating: pod.Terminating(),
	}
	if pod.Owner != nil {
		workload := model.Owner{Kind: pod.Owner.Kind, Name: pod.Owner.Name}
		// A Deployment names each ReplicaSet after itself and this label.
		if name, found := strings.CutSuffix(workload.Name, "-"+object.Labels[appsv1.DefaultDeploymentUniqueLabelKey]); found && workload.Kind == "ReplicaSet" {
			workload = model.Owner{Kind: "Deployment", Name: name}
		}
		pending.Workload = in.owner(workload)
	}
	for _, c := range object.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status != corev1.ConditionTrue {
			pending.Reason, pending.Message = in.text(c.Reason), in.text(c.Message)
		}
	}
	return pending
}
