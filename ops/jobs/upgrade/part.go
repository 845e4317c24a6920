package upgrade

import (
	"context"
	"fmt"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/aksroll"
	"github.com/fleettui/fleettui/ops/steps/controlplane"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

// A part is the work that a job does in one place, such as rolling a pool. The runner
// knows only this interface. A new kind of part also needs a field and a case in partSpec.
type part interface {
	// String names the part in the job's table, scopes and facts, so it is a stored format.
	String() string
	// pool is what the part works on. If it has no Name, that is the cluster itself.
	pool() model.PoolRef
	// machines lists those that the part replaces.
	machines() []model.MachineRef
	// run and undo are as in ops.Recipe, and get the part's own scope.
	run(ctx context.Context, job *ops.Job) error
	undo(ctx context.Context, job *ops.Job) error
	// observe gives the outcome of each of its targets, as in ops.Recipe.
	observe(ctx context.Context, job *ops.Job, expect rollout.Expect) []ops.TargetResult
	// accept vets a pause, a skip or a set.
	accept(control ops.Control) error
	// checkHealth says, once the part is done, why the next stage must not start.
	checkHealth(ctx context.Context, job *ops.Job) error
}

// partSpec is a part as the journal holds it. AKS excludes Goal and Rollout.
type partSpec struct {
	Pool    model.PoolRef `json:"pool"`
	Stage   int           `json:"stage"`
	Goal    *goalChange   `json:"goal,omitempty"`
	Rollout *rollout.Spec `json:"rollout,omitempty"`
	AKS     *aksroll.Spec `json:"aks,omitempty"`

	// A step of a cluster's upgrade has one of these, and none of the above.
	ControlPlane *controlplane.Spec `json:"controlPlane,omitempty"`
	Turn         *turnSpec          `json:"turn,omitempty"`
}

func (s partSpec) part() part {
	switch {
	case s.ControlPlane != nil:
		return hopPart{*s.ControlPlane}
	case s.Turn != nil:
		return turnPart{s.Pool, s.Turn}
	case s.AKS != nil:
		return aksPart{poolPart{s.Pool, s.AKS.Machines, s.AKS.Others, s.AKS.Goal}, *s.AKS}
	case s.Rollout != nil:
		return rolloutPart{poolPart{s.Pool, s.Rollout.Olds, s.Rollout.Others, s.Rollout.Goal}, s.Goal, *s.Rollout}
	}
	return goalPart{poolPart{ref: s.Pool}, s.Goal}
}

// poolPart is what the parts that work on a pool have in common.
type poolPart struct {
	ref      model.PoolRef
	replaced []model.MachineRef
	others   []string // the machines that the pool had at the plan, and that stay as they are
	target   model.Goal
}

func (p poolPart) String() string               { return p.ref.String() }
func (p poolPart) pool() model.PoolRef          { return p.ref }
func (p poolPart) machines() []model.MachineRef { return p.replaced }

// wentBack reports whether a machine that the part brought to its target, or one made since, is behind that.
// AKS upgrades a machine in place. Elsewhere an old one that is still there was held, and never upgraded.
func (p poolPart) wentBack(machine *model.Machine) bool {
	held := !p.ref.Kind.Has(model.RolledByAKS) && slices.ContainsFunc(p.replaced, func(old model.MachineRef) bool { return old.Is(machine) })
	return !held && machine.Phase != model.PhaseDeleting && machine.InAzure() &&
		(machine.Image.Before(p.target.Image) || behind(machine.Version, model.Minor(p.target.Version)))
}

// checkHealth looks for Nodes that were made for the new goal and have since stopped being Ready, or been rolled back.
func (p poolPart) checkHealth(ctx context.Context, job *ops.Job) error {
	cluster, err := job.Cluster(p.ref.Cluster)
	if err != nil {
		return err
	}
	seen, err := ops.Retry(ctx, job, func(ctx context.Context) (*nodepool.Observation, error) {
		return nodepool.Observe(ctx, job.Env, cluster, p.ref, model.Goal{})
	})
	if err != nil {
		return err
	}
	var down, back []string
	for _, machine := range seen.Machines {
		switch {
		case slices.Contains(p.others, machine.Name) || job.Asked(ops.VerbSkip, machine.Name):
		case machine.Phase == model.PhaseNotReady:
			down = append(down, machine.Name)
		case p.wentBack(machine):
			back = append(back, machine.Name)
		}
	}
	if len(back) > 0 {
		return job.PoolChanged(p.ref, "someone else rolled back "+model.List(back, 5))
	}
	if len(down) > 0 {
		return fmt.Errorf("pool %s has upgraded nodes that are NotReady: %s; mend them and resume the job, or roll the pool back", p.ref, model.List(down, 5))
	}
	return nil
}

// aksPart has AKS roll a pool.
type aksPart struct {
	poolPart
	spec aksroll.Spec
}

func (p aksPart) run(ctx context.Context, job *ops.Job) error  { return aksroll.Run(ctx, job, p.spec) }
func (p aksPart) undo(ctx context.Context, job *ops.Job) error { return aksroll.Undo(ctx, job, p.spec) }
func (p aksPart) accept(control ops.Control) error             { return aksroll.Accept(p.spec, control) }

func (p aksPart) checkHealth(ctx context.Context, job *ops.Job) error {
	if p.spec.AzureOnly {
		return nil // its Nodes cannot be read, as the plan said
	}
	return p.poolPart.checkHealth(ctx, job)
}

// rolloutPart replaces a pool's machines itself, after setting the pool's goal if there is a new one.
type rolloutPart struct {
	poolPart
	goal *goalChange
	spec rollout.Spec
}

func (p rolloutPart) accept(control ops.Control) error { return rollout.Accept(control, p.spec) }

func (p rolloutPart) run(ctx context.Context, job *ops.Job) error {
	if err := p.goal.set(ctx, job, p.ref, &p.spec); err != nil {
		return err
	}
	return rollout.Run(ctx, job, p.spec)
}

func (p rolloutPart) undo(ctx context.Context, job *ops.Job) error {
	if err := p.goal.restore(ctx, job, p.ref, &p.spec); err != nil {
		return err
	}
	if p.goal != nil && p.goal.Ran != nil {
		// Missing machines are made to the old goal: the new one may be why the job was cancelled.
		order := *p.spec.Order
		order.Template.Image, order.Template.Version = p.goal.Ran.Image, p.goal.Ran.Version
		p.spec.Order = &order
	}
	return rollout.Undo(ctx, job, p.spec)
}

// goalPart sets the goal of a pool that has no machine to replace.
type goalPart struct {
	poolPart
	goal *goalChange
}

func (p goalPart) run(ctx context.Context, job *ops.Job) error {
	return p.goal.set(ctx, job, p.ref, nil)
}
func (p goalPart) undo(ctx context.Context, job *ops.Job) error {
	return p.goal.restore(ctx, job, p.ref, nil)
}

func (p goalPart) accept(control ops.Control) error {
	if control.Verb == ops.VerbPause {
		return nil
	}
	return ops.Refuse("pool "+p.String(), fmt.Sprintf("the job replaces none of its machines, so there is nothing to %s", control.Verb), "")
}
