package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/aksroll"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

const (
	// doneFact holds when each pool was finished, by its name.
	doneFact ops.Fact[time.Time] = "upgrade/done"
	// openedFact holds the stages whose gate has been passed.
	openedFact ops.Fact[bool] = "upgrade/opened"
)

// The states of a pool in the job's table.
const (
	stateWaiting = "waiting"
	stateRolling = "rolling"
	stateDone    = "done"
	stateFailed  = "failed"
	stateUnknown = "unknown"
)

// fleet takes the parts of a job through their stages.
type fleet struct {
	job  *ops.Job
	spec spec

	mu     sync.Mutex
	states map[string]string
	failed bool
}

func newFleet(job *ops.Job, s spec) *fleet {
	f := &fleet{job: job, spec: s, states: map[string]string{}}
	done := doneFact.All(job)
	for _, p := range s.Parts {
		finished := 0
		if _, over := done[p.Pool.String()]; over {
			f.states[p.Pool.String()], finished = stateDone, len(p.machines())
		}
		f.scope(p).Count(finished, len(p.machines()))
	}
	f.show()
	return f
}

// scope gives each pool facts, steps and freezes of its own, if there are several.
func (f *fleet) scope(p part) *ops.Job {
	return f.job.ScopeAmong(len(f.spec.Parts), p.Pool.String())
}

func run(ctx context.Context, job *ops.Job, s spec) error {
	f := newFleet(job, s)
	for stage := 0; len(f.partsOf(stage)) > 0; stage++ {
		if err := f.gate(ctx, stage); err != nil {
			return err
		}
		if err := f.eachCluster(f.partsOf(stage), f.inPool(ctx, f.roll)); err != nil {
			return err
		}
	}
	return f.checkUnknown()
}

func undo(ctx context.Context, job *ops.Job, s spec) error {
	f := newFleet(job, s)
	return f.eachCluster(s.Parts, f.inPool(ctx, func(ctx context.Context, p part) error {
		if f.state(p) == stateDone {
			return nil
		}
		scope := f.scope(p)
		if p.AKS != nil {
			return aksroll.Undo(ctx, scope, *p.AKS)
		}
		if p.Goal != nil {
			if err := restoreGoal(ctx, scope, p.Pool, p.Goal); err != nil {
				return err
			}
		}
		if p.Rollout == nil {
			return nil
		}
		own := *p.Rollout
		if p.Goal != nil && p.Goal.Ran != nil {
			// What the pool lacks is made as it was: the new goal may be why the job was cancelled.
			order := *own.Order
			order.Template.Image, order.Template.Version = p.Goal.Ran.Image, p.Goal.Ran.Version
			own.Order = &order
		}
		return rollout.Undo(ctx, scope, own)
	}))
}

// inPool lets the work on each pool end by itself if that pool is deleted.
func (f *fleet) inPool(ctx context.Context, work func(context.Context, part) error) func(part) error {
	return func(p part) error {
		err := nodepool.Run(ctx, f.scope(p), p.Pool, func(ctx context.Context) error { return work(ctx, p) })
		if _, gone := errors.AsType[*ops.GoneError](err); gone {
			f.end(ctx, p, err)
		}
		return err
	}
}

func (f *fleet) partsOf(stage int) []part {
	return slices.DeleteFunc(slices.Clone(f.spec.Parts), func(p part) bool { return p.Stage != stage })
}

// eachCluster works on the clusters side by side, and on the pools of each in turn.
func (f *fleet) eachCluster(parts []part, work func(part) error) error {
	byCluster := map[string][]int{}
	for i, p := range parts {
		byCluster[p.Pool.Cluster.Name] = append(byCluster[p.Pool.Cluster.Name], i)
	}
	errs := make([]error, len(parts))
	var clusters sync.WaitGroup
	for _, pools := range byCluster {
		clusters.Go(func() {
			for _, i := range pools {
				errs[i] = ops.Safely(func() error { return work(parts[i]) })()
				if errs[i] != nil && len(f.spec.Parts) > 1 {
					errs[i] = fmt.Errorf("%s: %w", parts[i].Pool, errs[i])
				}
			}
		})
	}
	clusters.Wait()
	return errors.Join(errs...)
}

// roll finishes one pool, unless another has failed. Those under way then run on: stopping them half way would be worse.
func (f *fleet) roll(ctx context.Context, p part) (err error) {
	if !f.begin(p) {
		return nil
	}
	defer func() { f.end(ctx, p, err) }()
	job := f.scope(p)
	if p.Goal != nil {
		if err := setGoal(ctx, job, p); err != nil {
			return err
		}
	}
	switch {
	case p.AKS != nil:
		err = aksroll.Run(ctx, job, *p.AKS)
	case p.Rollout != nil:
		err = rollout.Run(ctx, job, *p.Rollout)
	}
	if err != nil {
		return err
	}
	if len(f.spec.Parts) > 1 {
		job.Gauges()
		job.Unlock(p.Pool)
	}
	return doneFact.Set(f.job, p.Pool.String(), time.Now())
}

func (f *fleet) state(p part) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.states[p.Pool.String()]
}

func (f *fleet) begin(p part) bool {
	defer f.show()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.failed || f.states[p.Pool.String()] == stateDone {
		return false
	}
	f.states[p.Pool.String()] = stateRolling
	return true
}

func (f *fleet) end(ctx context.Context, p part, err error) {
	defer f.show()
	f.mu.Lock()
	defer f.mu.Unlock()
	state := stateDone
	if err != nil {
		state, f.failed = stateFailed, true
	}
	if err != nil && ctx.Err() != nil {
		state = stateWaiting
	}
	f.states[p.Pool.String()] = state
}

func (f *fleet) show() {
	if len(f.spec.Parts) == 1 && len(f.spec.Unknown) == 0 {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	table := ops.Table{Columns: []string{"stage", "pool", "machines", "state"}}
	done := 0
	for _, p := range f.spec.Parts {
		state := cmp.Or(f.states[p.Pool.String()], stateWaiting)
		table.Rows = append(table.Rows, []string{strconv.Itoa(p.Stage + 1), p.Pool.String(), strconv.Itoa(len(p.machines())), state})
		if state == stateDone {
			done++
		}
	}
	summary := fmt.Sprintf("%d of %s done", done, model.Count(len(f.spec.Parts), "pool"))
	for _, u := range f.spec.Unknown {
		table.Rows = append(table.Rows, []string{"-", cmp.Or(u.Pool, u.Cluster), "-", cmp.Or(f.states[u.name()], stateUnknown)})
	}
	f.job.Table(table)
	f.job.Report(table)
	f.job.Summary(summary)
}
