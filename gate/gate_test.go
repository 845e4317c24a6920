package gate_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/fleettui/fleettui/gate"
	"github.com/fleettui/fleettui/internal/testing/gatetest"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/modeltest"
)

const vmID = model.ID("/subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachines/a")

func node(ready string, since time.Duration) *model.Node {
	return &model.Node{
		Name: "a", UID: "1", ProviderID: "azure://" + string(vmID), Unschedulable: true,
		Labels:     map[string]string{"kubernetes.io/hostname": "a", "topology.kubernetes.io/zone": "z1", "openebs.io/nodeid": "f00", "rack": "r1"},
		Conditions: []model.Condition{{Type: "Ready", Status: ready, Since: time.Now().Add(-since)}},
	}
}

func pinned(key, value string) *model.Volume {
	return &model.Volume{Name: "pv", Claim: "default/data", AnyOf: modeltest.AnyOf(key + " in (" + value + ")")}
}

func deletedAt(at time.Time) *model.RarePodFields { return &model.RarePodFields{Deleted: at} }

func TestTheGate(t *testing.T) {
	type world struct {
		gatetest.Cluster
		gate.Request
		node *model.Node
		pod  *model.Pod
	}
	runs := func(w *world) { w.Pods = []*model.Pod{w.pod} }
	stores := func(w *world, volume *model.Volume) { w.Volumes = []*model.Volume{volume} }
	for name, c := range map[string]struct {
		arrange func(*world)
		hold    string
	}{
		"cordoned and empty":     {func(*world) {}, ""},
		"uncordoned":             {func(w *world) { w.node.Unschedulable = false }, "not cordoned"},
		"a pod":                  {runs, "still runs default/web"},
		"a pod that is stopping": {func(w *world) { runs(w); w.pod.Rare = deletedAt(time.Now()) }, "still runs"},
		"a finished pod":         {func(w *world) { runs(w); w.pod.Phase = "Succeeded" }, ""},
		"a DaemonSet's pod":      {func(w *world) { runs(w); w.pod.Owner.Kind, w.pod.EmptyDir = "DaemonSet", true }, ""},
		"outside the selector":   {func(w *world) { runs(w); w.Consent.Selector = labels.Nothing() }, ""},
		"its emptyDir":           {func(w *world) { runs(w); w.Consent.Selector, w.pod.EmptyDir = labels.Nothing(), true }, "emptyDir"},
		"AKS drains":             {func(w *world) { runs(w); w.OwnerDrains, w.node.Unschedulable = true, false }, ""},
		"a Node made again":      {func(w *world) { runs(w); w.node.UID = "2" }, "still runs"},
		"a Node not yet cached":  {func(w *world) { runs(w); w.Machines[0].Node = nil }, "still runs"},
		"a Node under another name, beside a dead one": {func(w *world) {
			runs(w)
			w.node.Name, w.node.UID, w.node.Created = "b", "2", time.Now()
			w.Nodes = append(w.Nodes, node("Unknown", time.Hour))
		}, "still runs"},
		"a Node that might be its own": {func(w *world) {
			w.Machines[0].Node, w.Nodes[0] = nil, &model.Node{Name: "b", Conditions: w.node.Conditions}
		}, "might be b"},

		"NotReady for a moment": {func(w *world) { runs(w); *w.node = *node("Unknown", time.Minute) }, "still runs"},
		"dead":                  {func(w *world) { runs(w); *w.node = *node("Unknown", time.Hour) }, ""},
		"dead, with a bare pod": {func(w *world) { runs(w); *w.node, w.pod.Owner = *node("Unknown", time.Hour), nil }, "still runs"},
		"dead, in a grace period": {func(w *world) {
			runs(w)
			*w.node, w.pod.Rare = *node("Unknown", time.Hour), deletedAt(time.Now().Add(time.Hour))
		}, ""},
		"sick, in a grace period": {func(w *world) {
			runs(w)
			*w.node, w.pod.Rare = *node("False", time.Hour), deletedAt(time.Now().Add(time.Hour))
		}, "still runs"},
		"sick, past a grace period": {func(w *world) { runs(w); *w.node, w.pod.Rare = *node("False", time.Hour), deletedAt(time.Now()) }, ""},
		"dead, with a pinned volume": {func(w *world) {
			*w.node = *node("Unknown", time.Hour)
			stores(w, pinned("kubernetes.io/hostname", "a"))
		}, "pv (claim default/data)"},

		"pinned by host name": {func(w *world) { stores(w, pinned("kubernetes.io/hostname", "a")) }, "--delete-local-data"},
		"pinned, with consent": {func(w *world) {
			stores(w, pinned("kubernetes.io/hostname", "a"))
			w.Consent.LocalVolumes = []string{"pv"}
		}, ""},
		"pinned since the plan": {func(w *world) {
			stores(w, pinned("kubernetes.io/hostname", "a"))
			w.Consent.LocalVolumes = []string{"first"}
		}, "pv (claim"},
		"a pod of a deleted Node":  {func(w *world) { runs(w); w.Nodes = nil }, "may still run default/web"},
		"pinned by a driver's ID":  {func(w *world) { stores(w, pinned("openebs.io/nodeid", "f00")) }, "pv (claim"},
		"pinned to a deleted Node": {func(w *world) { stores(w, pinned("topolvm.io/node", "A")); w.Nodes = nil }, "pv (claim"},
		"pinned to another node":   {func(w *world) { stores(w, pinned("kubernetes.io/hostname", "b")) }, ""},
		"the only node of a zone":  {func(w *world) { stores(w, pinned("topology.kubernetes.io/zone", "z1")) }, ""},
		"a rack with another node": {func(w *world) {
			stores(w, pinned("rack", "r1"))
			w.Nodes = append(w.Nodes, &model.Node{Name: "b", Labels: map[string]string{"rack": "r1"}})
		}, ""},
		"a hostPath volume in use": {func(w *world) {
			runs(w)
			w.pod.Owner.Kind, w.pod.Rare = "DaemonSet", &model.RarePodFields{Claims: []string{"data"}}
			stores(w, &model.Volume{Name: "pv", Claim: "default/data", Local: true})
		}, "pv (claim"},
		"unclaimed": {func(w *world) { stores(w, pinned("kubernetes.io/hostname", "a")); w.Volumes[0].Claim = "" }, "pv (unclaimed)"},
		"unclaimed, on a machine just made": {func(w *world) {
			stores(w, pinned("kubernetes.io/hostname", "a"))
			w.Volumes[0].Claim, w.Consent.NewMachine, w.node.Conditions = "", true, nil
		}, ""},
		"unclaimed, on a new machine that is Ready": {func(w *world) {
			stores(w, pinned("kubernetes.io/hostname", "a"))
			w.Volumes[0].Claim, w.Consent.NewMachine = "", true
		}, "pv (unclaimed)"},
		"claimed, on a machine just made": {func(w *world) { stores(w, pinned("kubernetes.io/hostname", "a")); w.Consent.NewMachine = true }, "pv (claim"},
		"pinned to a VM that is gone": {func(w *world) {
			*w.node, w.Machines[0].Phase = *node("Unknown", time.Minute), model.PhaseNoVM
			stores(w, pinned("kubernetes.io/hostname", "a"))
		}, ""},
		"volumes forbidden": {func(w *world) { w.VolumesErr = &model.Fault{Class: model.FaultForbidden} }, "list persistentvolumes"},
	} {
		t.Run(name, func(t *testing.T) {
			machine := &model.Machine{Name: "a", ID: vmID, VM: &model.VM{Resource: model.Resource{ID: vmID}}, Node: node("True", time.Hour)}
			w := &world{node: node("True", time.Hour), pod: &model.Pod{Namespace: "default", Name: "web", Owner: &model.Owner{Kind: "ReplicaSet"}}}
			w.Nodes, w.Machines = []*model.Node{w.node}, []*model.Machine{machine}
			c.arrange(w)
			pass, holds, err := gate.Check(t.Context(), &w.Cluster, w.Request)
			hold := holds[machine]
			if passed := len(pass.Machines()) == 1; err != nil || passed != (c.hold == "") || !passed && !strings.Contains(hold.Error(), c.hold) {
				t.Errorf("passed: %t, held: %v, error: %v; want the hold %q", passed, hold, err, c.hold)
			}
		})
	}
}

func TestAPassThatHasWaitedIsCheckedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cluster gatetest.Cluster
		pass := cluster.Pass(t, model.PoolRef{}, &model.Machine{Name: "a"})
		time.Sleep(time.Minute)
		if err := pass.Confirm(t.Context()); err != nil {
			t.Fatal(err)
		}
		cluster.Pods = []*model.Pod{{Namespace: "default", Name: "late"}}
		if err := pass.Confirm(t.Context()); model.ClassOf(err) != model.FaultConflict || !strings.Contains(err.Error(), "default/late") {
			t.Errorf("got %v", err)
		}
	})
}
