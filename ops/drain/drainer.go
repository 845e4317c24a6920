package drain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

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

// ErrSkipped ends the drain of a machine that the user has asked to leave alone.
var ErrSkipped = errors.New("skipped on request")

// TimeoutError is a wait that reached its limit.
type TimeoutError struct {
	Node    string
	Goal    string // what the node did not do
	Limit   time.Duration
	Waiting []string // each thing still waited on, and why
}

func (e *TimeoutError) Error() string {
	const most = 3
	text := fmt.Sprintf("%s did not %s within %s: %s", e.Node, e.Goal, model.Short(e.Limit), strings.Join(e.Waiting[:min(len(e.Waiting), most)], "; "))
	if len(e.Waiting) > most {
		text += fmt.Sprintf("; and %d more", len(e.Waiting)-most)
	}
	return text
}

// Result is how a drain ended.
type Result struct {
	Evicted   int        `json:"evicted,omitempty"` // by this attempt
	Displaced []Workload `json:"-"`
	// Dead says that the drain was cut short because the node's kubelet cannot be
	// counted on. Only deleting the VM makes sure that the Unconfirmed pods have stopped.
	Dead        bool     `json:"dead,omitempty"`
	Unconfirmed []string `json:"unconfirmed,omitempty"`
	Warnings    []string `json:"warnings,omitempty"`
	NodeGone    bool     `json:"nodeGone,omitempty"`
}

func (r Result) String() string {
	parts := []string{model.Count(r.Evicted, "pod") + " evicted"}
	if r.NodeGone {
		parts = append(parts, "the Node is gone")
	}
	if len(r.Unconfirmed) > 0 {
		parts = append(parts, notConfirmed(r.Unconfirmed))
	}
	for _, warning := range r.Warnings {
		parts = append(parts, "warning: "+warning)
	}
	return strings.Join(parts, "; ")
}

func notConfirmed(pods []string) string {
	return fmt.Sprintf("%s not confirmed stopped (%s)", model.Count(len(pods), "pod"), Some(pods))
}

// Drainer drains the nodes of one cluster for one job. It is safe for concurrent use.
type Drainer struct {
	// Show takes the step of each machine. The steps of its pods go straight to the job.
	Show func(ops.Step)
	// Gentle takes a workload that no budget covers a quarter of its replicas at
	// a time, and at least one: the next go once their successors are Ready.
	Gentle bool

	job     *ops.Job
	cluster ops.Cluster
	rules   rules

	mu sync.Mutex
	// asking holds the budgets with an eviction in flight. Two at once would
	// conflict in the API server, which then sleeps half a second.
	asking map[string]bool
}

// New makes a Drainer from options that have passed Validate.
func New(job *ops.Job, cluster ops.Cluster, options ops.DrainOptions) *Drainer {
	return &Drainer{Show: job.Step, job: job, cluster: cluster, rules: newRules(options), asking: map[string]bool{}}
}

// Skipped reports whether the user has asked to leave the machine alone.
func (d *Drainer) Skipped(machine model.MachineRef) bool {
	return d.job.Asked(ops.VerbSkip, machine.Name)
}

// Drain cordons a machine's Node and empties it, and leaves its marks in place
// however it ends. With no Node there is nothing to do. The time limit starts
// afresh with each call, and stands still while the job is frozen.
func (d *Drainer) Drain(ctx context.Context, machine model.MachineRef) (Result, error) {
	return d.DrainMarked(ctx, machine)
}

// DrainMarked is Drain with further marks, which go on in the same write as the cordon.
func (d *Drainer) DrainMarked(ctx context.Context, machine model.MachineRef, marks ...model.Mark) (Result, error) {
	if d.Skipped(machine) {
		return Result{}, ErrSkipped
	}
	if machine.Node == "" {
		return Result{NodeGone: true}, nil
	}
	ctx, stop := context.WithCancel(ctx)
	n := newNodeDrain(d, machine)
	err := n.run(ctx, append(marks, model.MarkCordon, model.MarkDraining))
	stop()
	n.sending.Wait()
	n.result.Displaced, _ = displacedFact.Get(d.job, machine.NodeUID)
	return n.result, err
}

// Mark sets marks of this job on a machine's Node, if it has one.
func (d *Drainer) Mark(ctx context.Context, machine model.MachineRef, marks ...model.Mark) error {
	action := ActionMark
	if slices.Contains(marks, model.MarkCordon) {
		action = d.cordonAction(machine)
	}
	return d.edit(ctx, action, machine, func(edit *model.NodeEdit) { edit.Mark(d.job.ID(), marks...) })
}

// Release undoes those of the marks that this job set, or with none given all that it set.
func (d *Drainer) Release(ctx context.Context, machine model.MachineRef, marks ...model.Mark) error {
	if len(marks) == 0 {
		marks = model.AllMarks
	}
	return d.edit(ctx, ActionUnmark, machine, func(edit *model.NodeEdit) { edit.Unmark(d.job.ID(), marks...) })
}

// Keep leaves the Node cordoned beyond the job's end, with no other mark of the
// job. It takes over the cordon of an unfinished job, whose cancel would
// otherwise lift it. A person's cordon stays theirs.
func (d *Drainer) Keep(ctx context.Context, machine model.MachineRef) error {
	return d.edit(ctx, d.cordonAction(machine), machine, func(edit *model.NodeEdit) {
		edit.Unmark(d.job.ID(), model.MarkDraining)
		edit.Mark(d.job.ID(), model.MarkCordon)
		if edit.Annotations[string(model.MarkCordon)] != "" && edit.Annotations[model.AnnotationKept] == "" {
			edit.Annotations[string(model.MarkCordon)], edit.Annotations[model.AnnotationKept] = d.job.ID(), "true"
		}
	})
}

// cordonAction keeps the log from telling of one cordon twice.
func (d *Drainer) cordonAction(machine model.MachineRef) ops.Action {
	if earlier, _ := d.job.Written(ActionCordon, machine.Node); earlier.Accepted() {
		return ActionMark
	}
	return ActionCordon
}

func (d *Drainer) edit(ctx context.Context, action ops.Action, machine model.MachineRef, edit func(*model.NodeEdit)) error {
	if machine.Node == "" {
		return nil
	}
	if err := d.job.EditNode(ctx, d.cluster, action, machine.Node, machine.NodeUID, edit); err != nil {
		return fmt.Errorf("could not %s Node %s: %w", action, machine.Node, err)
	}
	return nil
}

// ReadNode reads a machine's Node directly. It is nil if that is gone, or if another has its name.
func (d *Drainer) ReadNode(ctx context.Context, machine model.MachineRef) (*model.Node, error) {
	if machine.Node == "" {
		return nil, nil
	}
	node, err := ops.Retry(ctx, d.job, func(ctx context.Context) (*model.Node, error) { return d.cluster.ReadNode(ctx, machine.Node) })
	switch {
	case model.ClassOf(err) == model.FaultNotFound || err == nil && node.UID != machine.NodeUID:
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("reading Node %s: %w", machine.Node, err)
	}
	return node, nil
}

// Watch keeps the cluster watched until ctx ends.
func (d *Drainer) Watch(ctx context.Context) (<-chan struct{}, error) {
	changes, err := ops.Retry(ctx, d.job, d.cluster.Watch)
	if err != nil {
		return nil, fmt.Errorf("watching the cluster: %w", err)
	}
	return changes, nil
}

// stopwatch measures how long a job has been free to act.
type stopwatch struct {
	last    time.Time
	frozen  bool
	elapsed time.Duration
}

// stall is a gap between laps that only an outage or a suspended process explains.
const stall = 15 * time.Second

// lap returns the time since the last lap that does not count.
func (s *stopwatch) lap(job *ops.Job, now time.Time) (lost time.Duration) {
	if !s.last.IsZero() {
		if gap := now.Sub(s.last); s.frozen || gap > stall {
			lost = gap
		} else {
			s.elapsed += gap
		}
	}
	s.last, s.frozen = now, job.Frozen()
	return lost
}
