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
	"github.com/fleettui/fleettui/ops/rollout"
	"github.com/fleettui/fleettui/ops/upgrade/aksroll"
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
		if err := f.eachCluster(f.partsOf(stage), func(p part) error { return f.roll(ctx, p) }); err != nil {
			return err
		}
	}
	return f.checkUnknown()
}

func undo(ctx context.Context, job *ops.Job, s spec) error {
	f := newFleet(job, s)
	return f.eachCluster(s.Parts, func(p part) error {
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
	})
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
		if err := setGoal(ctx, job, p.Pool, p.Goal); err != nil {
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

// gate holds a stage until the one before it has soaked, has been approved, and is still healthy.
func (f *fleet) gate(ctx context.Context, stage int) error {
	key := strconv.Itoa(stage + 1)
	if opened, _ := openedFact.Get(f.job, key); opened || stage == 0 {
		return nil
	}
	before := f.partsOf(stage - 1)
	var ended time.Time
	for _, p := range before {
		if at, _ := doneFact.Get(f.job, p.Pool.String()); at.After(ended) {
			ended = at
		}
	}
	defer f.job.Release("gate")
	if until := ended.Add(f.spec.Soak); time.Now().Before(until) {
		f.job.Hold("gate", ops.Hold{Reason: fmt.Sprintf("stage %d soaks for %s", stage, model.Short(f.spec.Soak)), Until: until})
		if err := ops.Sleep(ctx, time.Until(until)); err != nil {
			return err
		}
	}
	for f.spec.Approve {
		woken := f.job.Woken()
		// An approval that came before the stage had ended was not an approval of its result.
		if slices.ContainsFunc(f.job.Controls(ops.VerbApprove), func(c ops.Control) bool { return !c.Time.Before(ended) }) {
			break
		}
		f.job.Hold("gate", ops.Hold{Approval: true, Reason: fmt.Sprintf("stage %d is done; stage %s waits for: fleettui job approve %s", stage, key, f.job.ID())})
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-woken:
		}
	}
	f.job.Release("gate")
	for _, p := range before {
		if err := f.checkHealth(ctx, p); err != nil {
			return fmt.Errorf("stage %s was not started: %w", key, err)
		}
	}
	return openedFact.Set(f.job, key, true)
}

// checkHealth looks for Nodes that were made for the new goal and have since stopped being Ready.
func (f *fleet) checkHealth(ctx context.Context, p part) error {
	cluster, err := f.job.Cluster(p.Pool.Cluster)
	if err != nil {
		return err
	}
	seen, err := ops.Retry(ctx, f.job, func(ctx context.Context) (*ops.Observation, error) {
		return f.job.Observe(ctx, cluster, p.Pool, model.Goal{})
	})
	if err != nil {
		return err
	}
	var down []string
	for _, machine := range seen.Machines {
		if machine.Phase == model.PhaseNotReady && !slices.Contains(p.untouched(), machine.Name) && !f.job.Asked(ops.VerbSkip, machine.Name) {
			down = append(down, machine.Name)
		}
	}
	if len(down) > 0 {
		return fmt.Errorf("pool %s has upgraded nodes that are NotReady: %s; mend them and resume the job, or roll the pool back", p.Pool, model.List(down, 5))
	}
	return nil
}

// checkUnknown fails the job for what the plan could not read, unless that now shows as up to date.
func (f *fleet) checkUnknown() error {
	defer f.show()
	snapshot := f.job.Fleet.Snapshot()
	var names []string
	for _, u := range f.spec.Unknown {
		cluster := snapshot.Cluster(u.Cluster)
		behind := func(pool *model.Pool) bool {
			return (u.Pool == "" || pool.String() == u.Pool) && (pool.Outdated > 0 || pool.Follows && pool.Latest == "")
		}
		if cluster != nil && cluster.Source(model.FeedNodes).State == model.SourceLive && !slices.ContainsFunc(cluster.Pools, behind) {
			f.states[u.name()] = "up to date"
		} else {
			names = append(names, u.name())
		}
	}
	if len(names) > 0 {
		return fmt.Errorf("not known to be done, because it could not be read for the plan: %s; upgrade it once it answers", model.List(names, 5))
	}
	return nil
}
