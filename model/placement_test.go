package model_test

import (
	"testing"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/modeltest"
)

func TestPlacement(t *testing.T) {
	node := &model.Node{Labels: map[string]string{"gpus": "4"}, Taints: []model.Taint{{Key: "gpu", Effect: model.NoSchedule}}}
	tolerant := []model.Toleration{{Key: "gpu", Exists: true}}
	needs := func(operator string, values ...string) []model.Selector {
		return []model.Selector{{{Key: "gpus", Operator: operator, Values: values}}}
	}
	modeltest.Equal(t, "no toleration", (*model.Placement)(nil).Allows(node), false)
	for operator, allowed := range map[string]bool{"In": false, "NotIn": true, "Exists": true, "DoesNotExist": false, "Gt": true, "Lt": false} {
		modeltest.Equal(t, operator, (&model.Placement{AnyOf: needs(operator, "2"), Tolerations: tolerant}).Allows(node), allowed)
	}
}
