package mend

import (
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/journal"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

type spec struct {
	Action  model.VMAction `json:"action"`
	Pools   []part         `json:"pools"`
	Options Options        `json:"options"`
	Drain   drain.Options  `json:"drain"`
}

// part is the machines of one pool, those that were down at the plan first.
type part struct {
	Pool      model.PoolRef      `json:"pool"`
	Targets   []target           `json:"targets"`
	Baseline  *nodepool.Baseline `json:"baseline"`
	Readiness rollout.Readiness  `json:"readiness"`
}

// target is a machine as the plan saw it.
type target struct {
	model.MachineRef
	BootID string `json:"bootId,omitempty"`
	GPUs   int64  `json:"gpus,omitempty"`
}

func (s spec) machines() (machines []model.MachineRef) {
	for _, p := range s.Pools {
		for _, t := range p.Targets {
			machines = append(machines, t.MachineRef)
		}
	}
	return machines
}

func (s spec) scope(job *ops.Job, p part) *ops.Job {
	return job.ScopeAmong(len(s.Pools), p.Pool.String())
}

// find is the target as its pool has it now, or nil if its VM is gone.
func (t target) find(seen *nodepool.Observation) *model.Machine {
	for _, m := range seen.Machines {
		if t.Is(m) && m.InAzure() && m.Phase != model.PhaseNoVM {
			return m
		}
	}
	return nil
}

// progress is what the journal keeps of a machine whose turn has come.
type progress struct {
	// Node and NodeUID name the Node that the job last drained, which need not be the plan's.
	Node    string `json:"node,omitempty"`
	NodeUID string `json:"nodeUid,omitempty"`

	// These three are from just before the action was sent.
	BootID      string    `json:"bootId,omitempty"`
	Provisioned time.Time `json:"provisioned,omitzero"`
	Sent        time.Time `json:"sent,omitzero"`
	// Void is the Seq of the last action that failed, or that Azure never took. Only a later one counts.
	Void int `json:"void,omitempty"`

	Over     bool `json:"over,omitempty"`     // Azure has nothing more to do
	Passed   bool `json:"passed,omitempty"`   // its Node came back and passed its checks
	Released bool `json:"released,omitempty"` // and has lost the job's marks
}

// progressFact is keyed by the machine's name.
const progressFact ops.Fact[progress] = "mend"

// sent returns the write of the machine's action, if that may have taken effect.
func sent(job *ops.Job, action model.VMAction, t target) (journal.Write, bool) {
	state, _ := progressFact.Get(job, t.Name)
	write, found := job.Written(ops.Action(action), t.Name)
	return write, found && write.Seq > state.Void && (write.Accepted() || write.Unclear())
}

// rebooted reports whether the Node, which may be nil, has reported from a later boot than the one that was to end.
func (p progress) rebooted(node *model.Node) bool {
	if node == nil {
		return false
	}
	if p.BootID == "" && node.BootID == "" { // a kubelet that gives no boot ID
		return node.Ready() && !node.Condition("Ready").Since.Before(p.Sent.Truncate(time.Second))
	}
	return node.BootID != "" && node.BootID != p.BootID
}
