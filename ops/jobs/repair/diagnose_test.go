package repair

import (
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/model"
)

func TestDiagnosis(t *testing.T) {
	now := time.Now()
	node := func(ready string, age time.Duration, others ...string) *model.Node {
		n := &model.Node{Conditions: []model.Condition{{Type: "Ready", Status: ready, Since: now.Add(-age)}}}
		for _, name := range others {
			n.Conditions = append(n.Conditions, model.Condition{Type: name, Status: "True", Since: now.Add(-age)})
		}
		return n
	}
	const aks, vms = model.KindAKSScaleSet, model.KindVMs
	for _, tc := range []struct {
		name    string
		machine model.Machine
		request Request
		what    string
		due     bool
	}{
		{name: "healthy", machine: model.Machine{Kind: vms, Node: node("True", time.Hour, "MemoryPressure")}},
		{name: "briefly down", machine: model.Machine{Kind: vms, Node: node("Unknown", 9*time.Minute)}, what: "NotReady for 9m"},
		{name: "down", machine: model.Machine{Kind: vms, Node: node("False", 10*time.Minute)}, what: "NotReady for 10m", due: true},
		{name: "AKS is at it", machine: model.Machine{Kind: aks, Node: node("False", time.Hour)}, what: "NotReady"},
		{name: "AKS has had its time", machine: model.Machine{Kind: aks, Node: node("False", 70*time.Minute)}, what: "NotReady", due: true},
		{name: "no grace", machine: model.Machine{Kind: aks, Node: node("False", 11*time.Minute)}, request: Request{AKSGrace: new(time.Duration)}, what: "NotReady", due: true},
		{name: "what AKS does not repair", machine: model.Machine{Kind: aks, Node: node("True", 11*time.Minute, "KernelDeadlock")}, what: "KernelDeadlock", due: true},
		{name: "own condition", machine: model.Machine{Kind: vms, Node: node("True", time.Hour, "GPUFault")}, request: Request{Conditions: []string{"GPUFault"}}, what: "GPUFault", due: true},
		{name: "conditions replace the defaults", machine: model.Machine{Kind: vms, Node: node("False", time.Hour)}, request: Request{Conditions: []string{"GPUFault"}}},
		{name: "joining", machine: model.Machine{Kind: vms, Phase: model.PhaseJoining, Node: node("False", 15*time.Minute)}},
		{name: "never joined", machine: model.Machine{Kind: aks, Phase: model.PhaseNoNode}, what: "never joined", due: true},
		{name: "just failed", machine: model.Machine{Kind: vms, Phase: model.PhaseFailed, Created: now.Add(-time.Minute)}, what: "failed"},
		{name: "lost its VM", machine: model.Machine{Kind: vms, Phase: model.PhaseNoVM, Node: node("True", 0)}, what: "lost its VM", due: true},
		{name: "scaled in by AKS", machine: model.Machine{Kind: aks, Phase: model.PhaseNoVM, Node: node("True", time.Hour)}, what: "lost its VM"},
		{name: "stopped", machine: model.Machine{Kind: vms, Phase: model.PhaseStopped, Node: node("Unknown", 9*time.Hour)}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			p, err := newPolicy(tc.request)
			if err != nil {
				t.Fatal(err)
			}
			ailing := p.examine([]*model.Machine{&tc.machine}, now).ailing
			if (len(ailing) > 0) != (tc.what != "") || len(ailing) > 0 && (!strings.Contains(ailing[0].what, tc.what) || ailing[0].due.After(now) == tc.due) {
				t.Errorf("got %+v, want %q, due %t", ailing, tc.what, tc.due)
			}
		})
	}
}
