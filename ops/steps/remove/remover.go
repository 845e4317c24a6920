// Package remove takes machines out of a pool: it marks the Node as terminating,
// drains it, deletes the machine through its owner, and makes sure that the Node
// is gone. Each step tolerates "already gone", and none touches a later machine
// that has taken the same name or ID.
package remove

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

// The writes of a removal, as its journal names them.
const (
	actionDeleteMachines ops.Action = "delete-machines"
	actionDeleteClaim    ops.Action = "delete-nodeclaim"
	actionDeleteNode     ops.Action = "delete-node"
)

// removal is what the journal keeps of one machine's removal.
type removal struct {
	// Node and NodeUID are set when the machine's Node is not the one that was frozen.
	Node    string `json:"node,omitempty"`
	NodeUID string `json:"nodeUid,omitempty"`
	// Unconfirmed counts the pods that only the delete stops for certain.
	Unconfirmed int             `json:"unconfirmed,omitempty"`
	Sent        bool            `json:"sent,omitempty"` // the delete may have taken effect
	SentAt      time.Time       `json:"sentAt,omitzero"`
	Operation   model.Operation `json:"operation,omitempty"`
	Gone        bool            `json:"gone,omitempty"` // from Azure
	// NodeTaken says that a later machine has registered under the Node, which therefore stays.
	NodeTaken bool `json:"nodeTaken,omitempty"`
	Removed   bool `json:"removed,omitempty"`
}

const removalFact ops.Fact[removal] = "removal"

// Remover removes machines of one pool for one job. It is safe for concurrent
// use on different machines. Their steps go to the Drainer's Show.
type Remover struct {
	// OnWrite, if set, is called after each delete is sent and when a machine is gone.
	OnWrite func()
	// OnRead, if set, is given each direct read of the pool, so that the job need not repeat it.
	OnRead func(*nodepool.Observation)
	// KeepMinimum makes each removal check first that the pool can still spare the machine.
	KeepMinimum bool
	// AwaitMinimum makes each delete wait until the pool can spare the machine.
	AwaitMinimum bool
	// check, if set, is asked with KeepMinimum whether the plan still holds.
	check  func(*nodepool.Observation) error
	gather time.Duration // if longer than gatherTime

	job     *ops.Job
	cluster ops.Cluster
	pool    model.PoolRef
	drainer *drain.Drainer

	turn    chan struct{} // held by the one Delete that is talking to Azure for all
	sending chan struct{} // held from the record of a delete to its answer
	size    int           // of the pool when it was last listed; guarded by turn, as is listed
	listed  time.Time
	arrived chan struct{}
	mu      sync.Mutex
	pending []*request
}

// New makes a Remover.
func New(job *ops.Job, cluster ops.Cluster, pool model.PoolRef, drainer *drain.Drainer) *Remover {
	return &Remover{
		job: job, cluster: cluster, pool: pool, drainer: drainer,
		turn: make(chan struct{}, 1), sending: make(chan struct{}, 1), arrived: make(chan struct{}, 1),
	}
}

// Committed reports whether the machine's delete may have been sent. From then
// on the only way is forward, through Delete, even if the job is cancelled.
func (r *Remover) Committed(machine model.MachineRef) bool {
	state := r.state(machine)
	return state.Sent || state.Gone
}

// CallOff reports whether the machine can still be kept: no delete was sent, or one that failed or
// whose fate is unknown has left no trace for long enough. That one is then forgotten.
func (r *Remover) CallOff(ctx context.Context, seen *nodepool.Observation, machine model.MachineRef) (bool, error) {
	state, now := r.state(machine), find(seen, machine)
	switch {
	case state.Gone || now == nil || leaving(now):
		return false, nil
	case !state.Sent:
		return true, nil
	case Busy(r.pool, seen) || state.SentAt.IsZero() || seen.Read.Sub(state.SentAt) < untakenAfter:
		return false, nil
	}
	if stands, err := r.stands(ctx, state.Operation); stands || err != nil {
		return false, err
	}
	return true, r.forgetDelete(machine)
}

// stands reports whether Azure is at work on a delete, or has done it. One that failed does not
// stand, nor one that Azure no longer answers for: the pool itself tells what became of that.
func (r *Remover) stands(ctx context.Context, operation model.Operation) (bool, error) {
	if operation == "" {
		return false, nil
	}
	state, err := r.job.Poll(ctx, operation)
	if model.FaultOf(err) != nil {
		return false, nil
	}
	return state.Fault == nil, err
}

func (r *Remover) forgetDelete(machine model.MachineRef) error {
	return r.record(machine, func(state *removal) { state.Sent, state.Operation = false, "" })
}

func keyOf(machine model.MachineRef) string {
	return machine.Name + " " + cmp.Or(machine.UID, machine.NodeUID, string(machine.ID.Key()))
}

func (r *Remover) state(machine model.MachineRef) removal {
	state, _ := removalFact.Get(r.job, keyOf(machine))
	return state
}

func (r *Remover) record(machine model.MachineRef, change func(*removal)) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	state := r.state(machine)
	change(&state)
	return removalFact.Set(r.job, keyOf(machine), state)
}

// withNode is the machine with the Node that it was last found to have.
func (r *Remover) withNode(machine model.MachineRef) model.MachineRef {
	if state := r.state(machine); state.NodeUID != "" {
		machine.Node, machine.NodeUID = state.Node, state.NodeUID
	}
	return machine
}

// Machine drains a machine and deletes it.
func (r *Remover) Machine(ctx context.Context, machine model.MachineRef) error {
	if _, err := r.Drain(ctx, machine); err != nil {
		return err
	}
	return r.Delete(ctx, machine)
}

// Drain marks the machine's Node as terminating and empties it. There is nothing
// to do if it has no Node, or no VM on which a pod could be running.
func (r *Remover) Drain(ctx context.Context, machine model.MachineRef) (drain.Result, error) {
	if r.Committed(machine) {
		return drain.Result{}, nil
	}
	runs, err := r.locate(ctx, machine)
	if err != nil || !runs {
		return drain.Result{}, err
	}
	result, err := r.drainer.Drain(ctx, r.withNode(machine), model.MarkTerminating)
	if err != nil {
		return result, err
	}
	if len(result.Unconfirmed) > 0 {
		r.job.Logf("%s: deleting the VM makes sure that its pods have stopped", machine.Name)
	}
	return result, r.record(machine, func(state *removal) { state.Unconfirmed = len(result.Unconfirmed) })
}

// locate asks Azure only when the frozen Node is not there and Ready: the machine
// may have registered since, or lost its VM.
func (r *Remover) locate(ctx context.Context, machine model.MachineRef) (runs bool, err error) {
	node, err := r.drainer.ReadNode(ctx, r.withNode(machine))
	if err != nil || node.Ready() && !r.KeepMinimum {
		return err == nil, err
	}
	ctx, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	if _, err := r.drainer.Watch(ctx); err != nil {
		return false, err
	}
	seen, err := r.observe(ctx)
	if err != nil {
		return false, err
	}
	now := find(seen, machine)
	if now == nil || !now.InAzure() || now.Phase == model.PhaseNoVM {
		// A Node that still answers has pods to move, unless a later machine has taken it.
		return node.Ready() && !nodeTaken(seen, machine, node.UID), nil
	}
	if err := r.keepMinimum(seen, []*model.Machine{now}); err != nil {
		return false, err
	}
	if !node.Ready() && now.Node != nil && now.Node.UID != r.withNode(machine).NodeUID {
		err = r.record(machine, func(state *removal) { state.Node, state.NodeUID = now.Node.Name, now.Node.UID })
	}
	return true, err
}

// Release undoes this job's marks on the machine's Node, or with none given all of them.
func (r *Remover) Release(ctx context.Context, machine model.MachineRef, marks ...model.Mark) error {
	return r.drainer.Release(ctx, r.withNode(machine), marks...)
}

func (r *Remover) observe(ctx context.Context) (*nodepool.Observation, error) {
	seen, err := nodepool.ObserveWatched(ctx, r.job, r.cluster, r.pool)
	if err == nil && r.OnRead != nil {
		r.OnRead(seen)
	}
	return seen, err
}

// find is what its owner still holds of the frozen machine, or nil.
func find(seen *nodepool.Observation, machine model.MachineRef) *model.Machine {
	// A Node that was frozen with nothing behind it does not stand for a VM that takes its ID later.
	if machine.NodeUID != "" && machine.UID == "" && machine.AKSName == "" && machine.Claim == "" {
		return nil
	}
	for _, m := range seen.Machines {
		byClaim := m.Claim != nil && m.Claim.Name == machine.Claim
		if byClaim || machine.Is(m) && m.InAzure() {
			return m
		}
	}
	return nil
}

// nodeTaken reports whether a machine other than the frozen one stands behind the Node.
func nodeTaken(seen *nodepool.Observation, machine model.MachineRef, nodeUID string) bool {
	own := find(seen, machine)
	for _, m := range seen.Machines {
		if m != own && m.InAzure() && m.Node != nil && m.Node.UID == nodeUID {
			return true
		}
	}
	return false
}

func leaving(m *model.Machine) bool {
	return m.VM != nil && m.VM.State == model.StateDeleting || m.AKS != nil && m.AKS.State == model.StateDeleting || m.Claim != nil && m.Claim.Deleting
}
