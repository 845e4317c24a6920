package model_test

import (
	"testing"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/modeltest"
)

func TestProtections(t *testing.T) {
	const safeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	now := time.Now()
	for _, tc := range []struct {
		key, value    string
		onPod, onNode bool
	}{
		{model.AnnotationDoNotDisrupt, "true", true, true},
		{model.AnnotationDoNotDisrupt, "false", false, false},
		{model.AnnotationDoNotDisrupt, "4h", true, true},
		{model.AnnotationDoNotDisrupt, "1h", false, true},
		{model.AnnotationDoNotDisrupt, "1d", true, true},
		{model.AnnotationDoNotDisrupt, "-5m", true, true},
		{model.AnnotationDoNotDisrupt, "", true, true},
		{"karpenter.sh/do-not-evict", "True", true, false},
		{"karpenter.sh/do-not-consolidate", "true", false, true},
		{safeToEvict, "false", true, false},
		{safeToEvict, "on-completion", true, false},
		{safeToEvict, "true", false, false},
		{model.AnnotationScaleDownDisabled, "yes", false, true},
		{model.AnnotationScaleDownDisabled, "false", false, false},
	} {
		annotations := map[string]string{tc.key: tc.value}
		pod := model.Pod{Rare: &model.RarePodFields{Protections: model.PodProtections(annotations, now.Add(-time.Hour))}}
		node := model.Node{Annotations: annotations}
		modeltest.Equal(t, tc.key+"="+tc.value+" on a pod an hour old", len(pod.ProtectedBy(now)) > 0, tc.onPod)
		modeltest.Equal(t, tc.key+"="+tc.value+" on a Node", len(node.ProtectedBy()) > 0, tc.onNode)
	}
	unstarted := model.Pod{Rare: &model.RarePodFields{Protections: model.PodProtections(map[string]string{model.AnnotationDoNotDisrupt: "1s"}, time.Time{})}}
	modeltest.Equal(t, "protections of a pod that has not started", len(unstarted.ProtectedBy(now)), 1)
	shielded := model.Node{Annotations: map[string]string{model.AnnotationScaleDownDisabled: "true", string(model.MarkShield): "job"}}
	modeltest.Equal(t, "protections of a Node that a job shields", len(shielded.ProtectedBy()), 0)
}
