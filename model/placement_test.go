package model_test

import (
	"testing"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/modeltest"
)

func TestPlacement(t *testing.T) {
	node := &model.Node{Labels: map[string]string{"gpus": "4"}, Taints: []model.Taint{{Key: "gpu", Effect: model.NoSchedule}}}
	tolerant := []model.Toleration{{Key: "gpu", Exists: true}}
	modeltest.Equal(t, "no toleration", (*model.Placement)(nil).Allows(node), false)
	for term, allowed := range map[string]bool{"gpus in (2)": false, "gpus notin (2)": true, "gpus": true, "!gpus": false, "gpus>2": true, "gpus<2": false} {
		modeltest.Equal(t, term, (&model.Placement{AnyOf: modeltest.AnyOf(term), Tolerations: tolerant}).Allows(node), allowed)
	}
}
