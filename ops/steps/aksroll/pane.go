package aksroll

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/gate"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

const labelUpgradeStatus = "kubernetes.azure.com/upgrade-status"

// pane works out from the outside how far AKS has come with each node. A
// reimage keeps a machine's name, so names are what it follows.
type pane struct {
	job     *ops.Job
	cluster ops.Cache
	spec    *Spec

	known     map[string]bool // the machines that are not surge
	surge     []string
	holding   map[string]string // the pods that show under each node
	done      int
	lastBlock string
}

func newPane(job *ops.Job, cluster ops.Cache, spec *Spec) *pane {
	p := &pane{job: job, cluster: cluster, spec: spec, known: map[string]bool{}, holding: map[string]string{}}
	for _, name := range spec.Others {
		p.known[name] = true
	}
	for _, ref := range spec.Machines {
		p.known[ref.Name] = true
	}
	return p
}

func (p *pane) show(seen *nodepool.Observation) {
	agent := seen.State.Agent
	byName, available := map[string]*model.Machine{}, 0
	for _, machine := range seen.Machines {
		if !machine.InAzure() {
			continue
		}
		byName[machine.Name] = machine
		if machine.Node.Ready() && !p.draining(machine) {
			available++
		}
		if !p.known[machine.Name] && !slices.Contains(p.surge, machine.Name) {
			p.surge = append(p.surge, machine.Name)
		}
	}
	p.done = 0
	for _, ref := range p.spec.Machines {
		step, blocks := p.stepOf(ref, byName[ref.Name], agent)
		p.showNode(ref.Name, step, blocks)
		if step.State == ops.StepDone {
			p.done++
		}
	}
	for _, name := range p.surge {
		step, blocks := p.surgeStep(byName[name], agent.Upgrading())
		p.showNode(name, step, blocks)
	}
	if p.spec.uncounted {
		p.job.Count(0, 0)
	} else {
		p.job.Count(p.done, len(p.spec.Machines))
	}
	desired := p.spec.Count
	gauges := []ops.Gauge{{Name: "surge", Value: max(len(byName)-desired, 0), Limit: p.spec.Surge}}
	if !p.spec.AzureOnly { // only Nodes tell what is available
		gauges = append(gauges, ops.Gauge{Name: "unavailable", Value: max(desired-available, 0), Limit: p.spec.Unavailable})
	}
	p.job.Gauges(gauges...)
	if !p.spec.Quiet {
		p.job.Summary(fmt.Sprintf("%s: %d of %s upgraded by AKS", p.spec.Pool, p.done, model.Count(len(p.spec.Machines), "machine")))
	}
}

func (p *pane) draining(machine *model.Machine) bool {
	return machine.Cordoned() && !slices.Contains(p.spec.Cordoned, machine.Name)
}

func (p *pane) stepOf(ref model.MachineRef, machine *model.Machine, agent *model.AgentPool) (ops.Step, []drain.Block) {
	switch {
	case machine == nil:
		return ops.Step{State: ops.StepDone, Stage: "removed", Detail: "a surge node has taken its place"}, nil
	case !p.spec.behind(machine, agent) && (p.spec.AzureOnly || machine.Node.Ready()) && !p.draining(machine):
		return ops.Step{State: ops.StepDone, Stage: "upgraded"}, nil
	case machine.Labels()[labelUpgradeStatus] == "Quarantined":
		return ops.Step{State: ops.StepFailed, Stage: "quarantined", Detail: "AKS could not drain it and has left it cordoned"}, nil
	case !agent.Upgrading():
	case machine.Phase == model.PhaseDeleting:
		return ops.Step{State: ops.StepActive, Stage: "deleting"}, nil
	case !p.spec.behind(machine, agent), machine.VM != nil && machine.VM.State == model.StateUpdating, machine.Node == nil && ref.Node != "":
		return ops.Step{State: ops.StepActive, Stage: "reimaging", Detail: "waits for its Node to come back Ready"}, nil
	case p.draining(machine):
		return p.drainStep(machine.Node)
	}
	return ops.Step{State: ops.StepPending, Stage: "waiting"}, nil
}

func (p *pane) surgeStep(machine *model.Machine, rolling bool) (ops.Step, []drain.Block) {
	switch {
	case machine == nil:
		return ops.Step{State: ops.StepDone, Stage: "removed", Detail: "a surge node"}, nil
	case machine.Phase == model.PhaseDeleting:
		return ops.Step{State: ops.StepActive, Stage: "deleting", Detail: "a surge node"}, nil
	case !rolling:
		return ops.Step{State: ops.StepDone, Stage: "kept", Detail: "a surge node"}, nil
	case p.spec.AzureOnly:
		return ops.Step{State: ops.StepActive, Stage: "surging", Detail: "a surge node"}, nil
	case !machine.Node.Ready():
		return ops.Step{State: ops.StepActive, Stage: "surging", Detail: "a surge node, " + string(machine.Phase)}, nil
	case machine.Cordoned():
		return p.drainStep(machine.Node)
	}
	return ops.Step{State: ops.StepActive, Stage: "surging", Detail: "a surge node, Ready"}, nil
}

func (p *pane) drainStep(node *model.Node) (ops.Step, []drain.Block) {
	step := ops.Step{State: ops.StepActive, Stage: "draining"}
	blocks := drain.Blocks(p.cluster, node.Name)
	pods := slices.DeleteFunc(slices.Clone(p.cluster.CachedPodsOn(node.Name)), func(pod *model.Pod) bool { return !gate.Consent{}.Moves(pod) || pod.Finished() })
	switch {
	case len(blocks) > 0:
		step.Detail, p.lastBlock = blocks[0].Reason, blocks[0].String()
		if blocks[0].Lasting {
			step.State = ops.StepBlocked
		}
	case len(pods) > 0:
		step.Detail = model.Count(len(pods), "pod") + " left"
	default:
		step.Stage = "drained"
	}
	return step, blocks
}

// showNode shows a node's step, and under it the pods that a budget holds, each with the offer to bypass it.
func (p *pane) showNode(name string, step ops.Step, blocks []drain.Block) {
	step.Target = name
	p.job.Step(step)
	var pods []string
	for _, block := range blocks {
		pods = append(pods, block.Pod)
	}
	if list := strings.Join(pods, " "); list != p.holding[name] {
		p.holding[name] = list
		p.job.DropSteps(name)
	}
	for _, block := range blocks {
		step := ops.Step{Parent: name, Target: block.Pod, State: ops.StepActive, Stage: "waiting", Detail: block.Reason, Offer: ops.VerbBypass, Budget: block.Budget}
		if block.Lasting {
			step.State = ops.StepBlocked
		}
		p.job.Step(step)
	}
}
