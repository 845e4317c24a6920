package trim

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/fleettui/fleettui/model"
)

func TestPlacementAgreesWithTheScheduler(t *testing.T) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n1", Labels: map[string]string{corev1.LabelHostname: "n1", "pool": "apps", "cores": "8"}}}
	for _, terms := range []string{
		"[{}]",
		"[{}, {matchExpressions: [{key: pool, operator: In, values: [gpu]}]}]",
		"[{}, {matchExpressions: [{key: pool, operator: In, values: [apps]}]}]",
		"[{matchExpressions: [{key: zone, operator: NotIn, values: [a]}, {key: cores, operator: Gt, values: ['4']}]}]",
		"[{matchExpressions: [{key: pool, operator: DoesNotExist}]}]",
		"[{matchFields: [{key: metadata.name, operator: NotIn, values: [n1]}]}]",
	} {
		pod := fromYAML[corev1.Pod](t, "spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: "+terms+"}}}}")
		want, err := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node)
		if got := model.MatchesAny(NewInterner().Pod(pod).Placement.AnyOf, node.Labels); got != want || err != nil {
			t.Errorf("%s: got %v, want %v, %v", terms, got, want, err)
		}
	}
}

func TestAVolumeIsPinnedByANameTooLongForALabel(t *testing.T) {
	node := &model.Node{Name: strings.Repeat("n", 70)}
	affinity := fromYAML[corev1.NodeSelector](t, "nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: ["+node.Name+"]}]}]")
	if volume := (&model.Volume{AnyOf: Terms(affinity, true)}); !volume.PinnedTo(node, nil) {
		t.Errorf("%v does not pin it", volume.AnyOf)
	}
}
