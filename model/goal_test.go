package model_test

import (
	"strings"
	"testing"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/modeltest"
)

func TestTheGoalImage(t *testing.T) {
	const family = model.Image("AKSUbuntu-2204")
	v := family.At
	pin := func(value, config model.Image) *model.GoalRecord {
		return &model.GoalRecord{Image: &model.Override[model.Image]{Value: value, Config: config}}
	}
	for _, c := range []struct {
		name    string
		config  model.Image
		record  *model.GoalRecord
		inUse   []model.Image
		goal    model.Image
		follows bool
	}{
		{"an empty pool takes the latest", family, nil, nil, v("3.0.0"), true},
		{"a pool in use keeps its newest", family, nil, []model.Image{v("1.10.0"), v("1.9.0")}, v("1.10.0"), true},
		{"a newly chosen image comes at its latest", family, nil, []model.Image{"AKSAzureLinux-V3-9.0.0"}, v("3.0.0"), true},
		{"another family's latest is no use", "AKSAzureLinux-V3", nil, nil, "AKSAzureLinux-V3", true},
		{"with no image in config, what is in use", "", nil, []model.Image{v("1.0.0")}, v("1.0.0"), true},
		{"config pins", v("2.0.0"), nil, []model.Image{v("3.0.0")}, v("2.0.0"), false},
		{"a job overrides config", v("2.0.0"), pin(v("2.5.0"), v("2.0.0")), nil, v("2.5.0"), false},
		{"until config changes", v("2.1.0"), pin(v("2.5.0"), v("2.0.0")), nil, v("2.1.0"), false},
	} {
		pool := model.PoolRef{Kind: model.KindAKSMachines, Spec: &model.PoolSpec{Template: model.Template{Image: c.config}}}
		var state model.PoolState
		for _, image := range c.inUse {
			state.Machines = append(state.Machines, &model.AKSMachine{Image: image})
		}
		modeltest.Equal(t, c.name, model.GoalOf(pool, state, c.record, v("3.0.0")).Image, c.goal)
		modeltest.Equal(t, c.name+": follows", model.Follows(pool, c.record), c.follows)
	}
}

func TestDrift(t *testing.T) {
	type cluster = *modeltest.Cluster
	type parts = *modeltest.Machine
	for _, c := range []struct {
		name   string
		kind   model.PoolKind
		change func(cluster, parts)
		want   string
	}{
		{"up to date", model.KindAKSScaleSet, func(cluster, parts) {}, ""},
		{"AKS has a newer image", model.KindAKSScaleSet, func(c cluster, m parts) {
			c.AKS.Pools[0].Image = modeltest.OldImage
			m.SetImage(modeltest.OldImage)
		}, "image 202612.08.0 is available; it has 202610.06.0"},
		{"a security patch", model.KindAKSVMs, func(_ cluster, m parts) { m.SetImage(modeltest.NewImage + "-2026.12.20") }, ""},
		{"pinned below the latest", model.KindAKSMachines, func(c cluster, m parts) {
			c.Spec.Pools[0].Template.Image = modeltest.OldImage
			m.SetImage(modeltest.OldImage)
		}, ""},
		{"newer than the pin", model.KindAKSMachines, func(c cluster, _ parts) { c.Spec.Pools[0].Template.Image = modeltest.OldImage }, "the image is 202612.08.0, not 202610.06.0"},
		{"another image", model.KindVMs, func(c cluster, _ parts) { c.Spec.Pools[0].Template.Image = "a:b:c" }, "the image is node/1.4.0, not a:b:c"},
		{"an old version", model.KindAKSVMs, func(_ cluster, m parts) { m.Node.Version = "1.32.9" }, "Kubernetes is 1.32.9, not 1.33.5"},
		{"a version with no patch", model.KindVMs, func(c cluster, _ parts) { c.Spec.Pools[0].Template.Version = "1.33" }, ""},
		{"an old template", model.KindVMs, func(_ cluster, m parts) { m.VM.Tags[model.TagTemplate] = "old" }, "the pool's template has changed"},
		{"the present template", model.KindVMs, func(c cluster, m parts) { m.VM.Tags[model.TagTemplate] = c.Spec.Pools[0].Template.Hash() }, ""},
		{"AKS's drift", model.KindAKSMachines, func(_ cluster, m parts) { m.AKS.Drift = "certificates" }, "AKS wants it recreated: certificates"},
		{"Karpenter's drift", model.KindKarpenter, func(_ cluster, m parts) { m.Claim.Drift = "ImageDrift" }, "Karpenter reports ImageDrift"},
		{"a stale model", model.KindScaleSet, func(_ cluster, m parts) { m.VM.StaleModel = true }, "it lacks the scale set's latest model"},
		{"a stale model that is AKS's affair", model.KindAKSScaleSet, func(_ cluster, m parts) { m.VM.StaleModel = true }, ""},
	} {
		fleet, cluster, machines := modeltest.OnePool(c.kind, 1)
		c.change(cluster, machines[0])
		pool := modeltest.Only(t, fleet.Store().Snapshot().Pools())
		modeltest.Equal(t, c.name, strings.Join(pool.Machines[0].Drift, "; "), c.want)
		modeltest.Equal(t, c.name+": outdated", pool.Outdated == 1, c.want != "")
	}
}

func TestDesiredAndMinimum(t *testing.T) {
	fleet, cluster, _ := modeltest.OnePool(model.KindAKSMachines, 3)
	cluster.AddPool("system", model.KindAKSScaleSet, 2)
	cluster.AddPool("auto", model.KindAKSVMs, 2)
	cluster.AddPool("edge", model.KindVMs, 1)
	cluster.AKS.Pools[1].Mode, cluster.AKS.Pools[1].Count = model.ModeSystem, 4
	cluster.AKS.Pools[2].Autoscaled, cluster.AKS.Pools[2].Min = true, 2
	cluster.Spec.Pools[1].Count, cluster.Spec.Pools[1].Min = 5, 3
	store := fleet.Store()
	check := func(name string, desired, least int) {
		t.Helper()
		pool := modeltest.FindPool(t, store.Snapshot(), name)
		modeltest.Equal(t, name, [2]int{pool.Desired, pool.Min}, [2]int{desired, least})
	}
	check("apps", 3, 0)
	check("system", 4, 1)
	check("auto", 2, 2)
	check("edge", 5, 3)
	store.SetRecords("prod", map[string]*model.GoalRecord{
		"apps": {Count: &model.Override[int]{Value: 0, Config: 0}},
		"edge": {Count: &model.Override[int]{Value: 9, Config: 4}},
	})
	check("apps", 0, 0)
	check("edge", 5, 3)
}
