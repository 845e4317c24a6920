package rollout

import (
	"context"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/grow"
)

// Readiness is what a rollout asks of a new Node, for a job that brings a machine back in place. Journals hold it.
type Readiness struct {
	Devices           map[string][]grow.Devices `json:"devices,omitempty"`
	StartupTaints     []model.Taint             `json:"startupTaints,omitempty"`
	UnreadyDaemonSets []string                  `json:"unreadyDaemonSets,omitempty"`
}

// PlanReadiness takes the measure from the pool's working nodes.
func PlanReadiness(ctx context.Context, survey *nodepool.Survey, plan *ops.Plan) (readiness Readiness, err error) {
	readiness.Devices = grow.WorkingDevices(survey.Seen.Machines)
	if declared := survey.Pool.Spec; declared != nil {
		readiness.StartupTaints = declared.Template.StartupTaints
	}
	readiness.UnreadyDaemonSets, err = UnreadyDaemonSets(ctx, survey, plan)
	return readiness, err
}

// Lacks says what a machine's Node still waits for, as "for ...", or "". It is judged as it would be without its cordon.
func (r Readiness) Lacks(machine *model.Machine, gpus int64, sets []*model.DaemonSet, pods []*model.Pod) string {
	node := *machine.Node
	node.Unschedulable = false
	node.Taints = slices.DeleteFunc(slices.Clone(node.Taints), func(t model.Taint) bool { return t.Key == "node.kubernetes.io/unschedulable" })
	growth := grow.Spec{Devices: r.Devices, Template: model.Template{StartupTaints: r.StartupTaints}}
	if lacks := growth.Lacks(&node, machine.Size, gpus); lacks != "" {
		return lacks
	}
	return lacksDaemons(&node, sets, pods, r.UnreadyDaemonSets)
}
