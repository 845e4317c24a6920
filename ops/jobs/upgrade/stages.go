package upgrade

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
)

// stages holds how many clusters each stage takes.
type stages []int

const (
	// rest is the size of a last stage that takes all the clusters that are left.
	rest = math.MaxInt

	holdGate = "gate"
)

func parseStages(text string) (stages, error) {
	if text == "" {
		return stages{rest}, nil
	}
	var sizes stages
	words := strings.Split(text, ",")
	for i, word := range words {
		size, err := strconv.Atoi(strings.TrimSpace(word))
		if strings.TrimSpace(word) == "rest" && i == len(words)-1 {
			size, err = rest, nil
		}
		if err != nil || size < 1 {
			return nil, ops.Usagef("--stages %q is not a list of stages; give the number of clusters in each, and rest last, as in 1,3,rest", text)
		}
		sizes = append(sizes, size)
	}
	return sizes, nil
}

// assign gives each pool its stage. Clusters with nothing to do take no place in one.
func (s stages) assign(drafts []*draft) error {
	stageOf := map[string]int{}
	stage, taken := 0, 0
	for _, d := range drafts {
		if d.idle() {
			continue
		}
		cluster := d.pool.Cluster.Name
		if _, placed := stageOf[cluster]; !placed {
			if taken == s[stage] {
				stage, taken = stage+1, 0
			}
			if stage == len(s) {
				return ops.Usagef("--stages has no place for cluster %s; end it with rest", cluster)
			}
			stageOf[cluster] = stage
			taken++
		}
		d.part.Stage = stageOf[cluster]
	}
	return nil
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
	defer f.job.Release(holdGate)
	if until := ended.Add(f.spec.Soak); time.Now().Before(until) {
		f.job.Hold(holdGate, ops.Hold{Reason: fmt.Sprintf("stage %d soaks for %s", stage, model.Short(f.spec.Soak)), Until: until})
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
		f.job.Hold(holdGate, ops.Hold{Approval: true, Reason: fmt.Sprintf("stage %d is done; stage %s waits for: fleettui job approve %s", stage, key, f.job.ID())})
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-woken:
		}
	}
	f.job.Release(holdGate)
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
	seen, err := ops.Retry(ctx, f.job, func(ctx context.Context) (*nodepool.Observation, error) {
		return nodepool.Observe(ctx, f.job.Env, cluster, p.Pool, model.Goal{})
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
