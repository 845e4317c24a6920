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
)

const (
	// doneFact holds when each part was finished, by its name.
	doneFact ops.Fact[time.Time] = "upgrade/done"
	// failedFact holds the parts whose latest try failed.
	failedFact ops.Fact[bool] = "upgrade/failed"
	// openedFact holds the stages that have been allowed to start.
	openedFact ops.Fact[bool] = "upgrade/opened"
)

// The states of a pool in the job's table.
const (
	stateWaiting = "waiting"
	stateRolling = "rolling"
	stateDone    = "done"
	stateFailed  = "failed"
	stateUnknown = "unknown"
	statePartly  = "partly done"
	// stateLeftToAKS is that of a pool which AKS goes on rolling while the job is paused.
	stateLeftToAKS = "AKS rolls on"
)

// runner takes the parts of a job through their stages.
type runner struct {
	job   *ops.Job
	spec  spec
	parts []staged

	mu     sync.Mutex
	states map[string]string
	failed bool
}

type staged struct {
	part
	stage int
}

// size is the part's share of the progress bar. A control plane counts as one.
func (p staged) size() int {
	if p.pool().Name == "" {
		return 1
	}
	return len(p.machines())
}

func newRunner(job *ops.Job, s spec) *runner {
	r := &runner{job: job, spec: s, states: map[string]string{}}
	for _, stored := range s.Parts {
		p := staged{stored.part(), stored.Stage}
		r.parts = append(r.parts, p)
		finished := 0
		if doneFact.Has(job, p.String()) {
			r.states[p.String()], finished = stateDone, p.size()
		}
		r.scope(p).Count(finished, p.size())
	}
	r.show()
	return r
}

// scope gives each part facts, steps and freezes of its own, if there are several.
func (r *runner) scope(p staged) *ops.Job {
	return r.job.ScopeAmong(len(r.spec.Parts), p.String())
}

func run(ctx context.Context, job *ops.Job, s spec) error {
	if err := reopen(job, s); err != nil {
		return err
	}
	// One pool's pace says nothing of the next one's, nor of a soak, an approval or a window.
	if len(s.Parts) > 1 || slices.ContainsFunc(s.Parts, func(p partSpec) bool { return p.Rollout != nil && len(p.Rollout.Windows) > 0 }) {
		job.NoEstimate()
	}
	r := newRunner(job, s)
	for stage := 0; len(r.partsOf(stage)) > 0; stage++ {
		if err := r.awaitStage(ctx, stage); err != nil {
			return err
		}
		if err := r.each(ctx, r.partsOf(stage), r.roll); err != nil {
			return err
		}
	}
	return r.checkUnknown()
}

func undo(ctx context.Context, job *ops.Job, s spec) error {
	r := newRunner(job, s)
	return r.each(ctx, r.parts, func(ctx context.Context, p staged) error {
		if doneFact.Has(job, p.String()) {
			return nil
		}
		return p.undo(ctx, r.scope(p))
	})
}

func (r *runner) partsOf(stage int) []staged {
	return slices.DeleteFunc(slices.Clone(r.parts), func(p staged) bool { return p.stage != stage })
}

// each works on the clusters side by side, and on the parts of each in turn.
func (r *runner) each(ctx context.Context, parts []staged, work func(context.Context, staged) error) error {
	byCluster := map[string][]int{}
	for i, p := range parts {
		cluster := p.pool().Cluster.Name
		byCluster[cluster] = append(byCluster[cluster], i)
	}
	errs := make([]error, len(parts))
	var clusters sync.WaitGroup
	for _, indexes := range byCluster {
		clusters.Go(func() {
			for _, i := range indexes {
				p := parts[i]
				errs[i] = ops.Safely(func() error {
					return nodepool.Run(ctx, r.scope(p), p.pool(), func(ctx context.Context) error { return work(ctx, p) })
				})()
				if _, gone := errors.AsType[*ops.GoneError](errs[i]); gone {
					r.end(ctx, p, errs[i])
				}
				if errs[i] != nil && len(r.parts) > 1 && p.pool().Name != "" {
					errs[i] = fmt.Errorf("%s: %w", p.pool(), errs[i])
				}
			}
		})
	}
	clusters.Wait()
	return errors.Join(errs...)
}

// roll finishes one part, unless another has failed. Those under way then run on: stopping them half way would be worse.
func (r *runner) roll(ctx context.Context, p staged) (err error) {
	if !r.begin(p) {
		return nil
	}
	defer func() { r.end(ctx, p, err) }()
	job := r.scope(p)
	if err := p.run(ctx, job); err != nil {
		return err
	}
	if r.spec.Version != "" { // a pool that has moved with its control plane has counted nothing
		job.Count(p.size(), p.size())
	}
	if len(r.parts) > 1 {
		job.Gauges()
		job.Unlock(p.pool())
	}
	return doneFact.Set(r.job, p.String(), time.Now())
}

func (r *runner) begin(p staged) bool {
	defer r.show()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failed || r.states[p.String()] == stateDone {
		return false
	}
	r.states[p.String()] = stateRolling
	return true
}

func (r *runner) end(ctx context.Context, p staged, err error) {
	defer r.show()
	r.mu.Lock()
	defer r.mu.Unlock()
	state := stateDone
	if err != nil {
		state, r.failed = stateFailed, true
	}
	if err != nil && ctx.Err() != nil {
		if state = stateWaiting; aksroll.Rolling(r.scope(p)) && !r.job.Cancelling() {
			state = stateLeftToAKS
		}
	}
	r.states[p.String()] = state
	if state == stateFailed {
		_ = failedFact.Set(r.job, p.String(), true) // a journal that failed fails the job
	} else {
		_ = failedFact.Clear(r.job, p.String())
	}
}

// unavailable lists the controls that no part which is still to finish would act on. The lock is held.
func (r *runner) unavailable() (verbs []ops.Verb) {
	for _, control := range []ops.Control{{Verb: ops.VerbPause}, {Verb: ops.VerbSet}} {
		if !slices.ContainsFunc(r.parts, func(p staged) bool {
			state := r.states[p.String()]
			// A pause keeps any part from starting, if the job as a whole takes one.
			return state != stateDone && (p.accept(control) == nil || control.Verb == ops.VerbPause && state == "" && len(r.parts) > 1)
		}) {
			verbs = append(verbs, control.Verb)
		}
	}
	return verbs
}

func (r *runner) show() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.job.Unavailable(r.unavailable()...)
	if r.spec.Version != "" {
		r.showClusters()
		return
	}
	if len(r.parts) == 1 && len(r.spec.Unknown) == 0 {
		return
	}
	table := ops.Table{Columns: []string{"stage", "pool", "machines", "state"}}
	done := 0
	for _, p := range r.parts {
		state := cmp.Or(r.states[p.String()], stateWaiting)
		table.Rows = append(table.Rows, []string{strconv.Itoa(p.stage + 1), p.String(), strconv.Itoa(len(p.machines())), state})
		if state == stateDone {
			done++
		}
	}
	summary := fmt.Sprintf("%d of %s done", done, model.Count(len(r.parts), "pool"))
	for _, u := range r.spec.Unknown {
		table.Rows = append(table.Rows, []string{"-", cmp.Or(u.Pool, u.Cluster), "-", cmp.Or(r.states[u.name()], stateUnknown)})
	}
	r.job.Table(table)
	r.job.Report(table)
	r.job.Summary(summary)
}
