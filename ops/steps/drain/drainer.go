package drain

import (
	"context"
	"fmt"
	"sync"

	"github.com/fleettui/fleettui/gate"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// The writes of a drain, as its journal names them.
const (
	ActionCordon    ops.Action = "cordon"
	ActionMark      ops.Action = "mark"
	ActionUnmark    ops.Action = "unmark"
	ActionEvict     ops.Action = "evict"
	ActionDeletePod ops.Action = "delete-pod"
)

// Drainer drains the nodes of one cluster for one job. It is safe for concurrent use.
type Drainer struct {
	// Show takes the step of each machine. The steps of its pods go straight to the job.
	Show func(ops.Step)
	// Gentle takes a workload that no budget covers a quarter of its replicas at
	// a time, and at least one: the next go once their successors are Ready.
	Gentle bool
	// Consent is what may be lost with a machine that is drained to be deleted.
	Consent gate.Consent

	job     *ops.Job
	cluster ops.Cluster
	rules   rules

	// asking holds the budgets with an eviction in flight. Two at once would
	// conflict in the API server, which then sleeps half a second.
	asking sync.Map
}

// New makes a Drainer.
func New(job *ops.Job, cluster ops.Cluster, options Options) *Drainer {
	return &Drainer{Show: job.Step, Consent: job.Consent(options.Consent(), options.DeleteLocalData), job: job, cluster: cluster, rules: newRules(options)}
}

// Job is the job, or the scope of it, that the Drainer works for.
func (d *Drainer) Job() *ops.Job { return d.job }

// Skipped reports whether the user has asked to leave the machine alone.
func (d *Drainer) Skipped(machine model.MachineRef) bool {
	return d.job.Asked(ops.VerbSkip, machine.Name)
}

// Drain cordons a machine's Node, with any further marks in the same write, and empties it.
// It leaves its marks in place however it ends. With no Node there is nothing to do. The
// time limit starts afresh with each call, and stands still while the job is frozen.
func (d *Drainer) Drain(ctx context.Context, machine model.MachineRef, marks ...model.Mark) (Result, error) {
	if d.Skipped(machine) {
		return Result{}, ErrSkipped
	}
	if machine.Node == "" {
		return Result{NodeGone: true}, nil
	}
	if err := d.job.CheckConfirmed(ctx, d.cluster, machine); err != nil {
		return Result{}, err
	}
	ctx, stop := context.WithCancel(ctx)
	n := newNodeDrain(d, machine)
	err := n.run(ctx, append(marks, model.MarkCordon, model.MarkDraining))
	stop()
	n.sending.Wait()
	n.result.Displaced, _ = displacedFact.Get(d.job, machine.NodeUID)
	return n.result, err
}

// ReadNode reads a machine's Node directly. It is nil if that is gone, or if another has its name.
func (d *Drainer) ReadNode(ctx context.Context, machine model.MachineRef) (*model.Node, error) {
	if machine.Node == "" {
		return nil, nil
	}
	node, err := d.NodeNamed(ctx, machine.Node)
	if node == nil || node.UID != machine.NodeUID {
		return nil, err
	}
	return node, nil
}

// NodeNamed reads whichever Node has the name now, directly. It is nil if none has.
func (d *Drainer) NodeNamed(ctx context.Context, name string) (*model.Node, error) {
	node, err := ops.Retry(ctx, d.job, func(ctx context.Context) (*model.Node, error) { return d.cluster.ReadNode(ctx, name) })
	switch {
	case model.ClassOf(err) == model.FaultNotFound:
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("reading Node %s: %w", name, err)
	}
	return node, nil
}

// CheckSameNode fails if another Node has taken the name of the machine's, as after a reimage.
// The job leaves that one alone, and so cannot say that a node of this name takes no pods.
func (d *Drainer) CheckSameNode(ctx context.Context, machine model.MachineRef) error {
	node, err := d.NodeNamed(ctx, machine.Node)
	if node != nil && node.UID != machine.NodeUID {
		return fmt.Errorf("%s has registered anew since the plan, and the new Node was left alone; run the command again", machine.Node)
	}
	return err
}

// Watch keeps the cluster watched until ctx ends.
func (d *Drainer) Watch(ctx context.Context) (<-chan struct{}, error) {
	// A watch that has gone down in mid-job freezes the job, and must not fail it.
	for d.cluster.WatchFault() != nil {
		if err := ops.Sleep(ctx, tick); err != nil {
			return nil, err
		}
	}
	changes, err := ops.Retry(ctx, d.job, d.cluster.Watch)
	if err != nil {
		return nil, fmt.Errorf("watching the cluster: %w", err)
	}
	return changes, nil
}

// Join binds a job that locks no pool to a cluster, and shows other operators that it is at work.
func Join(ctx context.Context, job *ops.Job, ref model.ClusterRef, options Options) (*Drainer, error) {
	cluster, err := job.Bind(ctx, ref)
	if err != nil {
		return nil, err
	}
	if err := job.Announce(ctx, cluster, ref); err != nil {
		return nil, err
	}
	return New(job, cluster, options), nil
}
