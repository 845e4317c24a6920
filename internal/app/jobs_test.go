package app_test

import (
	"slices"
	"testing"

	"github.com/fleettui/fleettui/internal/app"
	"github.com/fleettui/fleettui/internal/config"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

func TestOnlyJobsThatRecordAGoalNeedConfigMaps(t *testing.T) {
	for _, test := range []struct {
		kind   ops.Kind
		pool   model.PoolRef
		needed bool
	}{
		{"scale", model.PoolRef{Kind: model.KindVMs, Spec: &model.PoolSpec{}}, true},
		{"scale", model.PoolRef{Kind: model.KindAKSScaleSet}, false},
		{"replace", model.PoolRef{Kind: model.KindAKSScaleSet}, true},
		{"upgrade", model.PoolRef{Kind: model.KindKarpenter}, false},
	} {
		job, _ := app.Jobs(config.Default()).Find(test.kind)
		needed := slices.ContainsFunc(job.Access, func(a ops.Access) bool {
			return !a.ByStep && a.Applies([]model.PoolRef{test.pool}) && slices.Contains(a.Permissions, model.Permission{Verb: "update", Resource: "configmaps"})
		})
		if needed != test.needed {
			t.Errorf("%s of a %s pool: needed is %v", test.kind, test.pool.Kind, needed)
		}
	}
}
