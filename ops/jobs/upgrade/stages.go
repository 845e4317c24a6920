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
)

// stages holds how many clusters each stage takes.
type stages []int

const (
	// rest is the size of a last stage that takes all the clusters that are left.
	rest = math.MaxInt

	holdStage = "stage"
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

// awaitStage holds a stage until the one before it has soaked, has been approved, and is still healthy.
func (r *runner) awaitStage(ctx context.Context, stage int) error {
	key := strconv.Itoa(stage + 1)
	if stage == 0 || openedFact.Has(r.job, key) {
		return nil
	}
	before := r.partsOf(stage - 1)
	var ended time.Time
	for _, p := range before {
		if at, _ := doneFact.Get(r.job, p.String()); at.After(ended) {
			ended = at
		}
	}
	defer r.job.Release(holdStage)
	if until := ended.Add(r.spec.Soak); time.Now().Before(until) {
		r.job.Hold(holdStage, ops.Hold{Reason: fmt.Sprintf("stage %d soaks for %s", stage, model.Short(r.spec.Soak)), Until: until})
		if err := ops.Sleep(ctx, time.Until(until)); err != nil {
			return err
		}
	}
	for r.spec.Approve {
		woken := r.job.Woken()
		// An approval that came before the stage had ended was not an approval of its result.
		if slices.ContainsFunc(r.job.Controls(ops.VerbApprove), func(c ops.Control) bool { return !c.Time.Before(ended) }) {
			break
		}
		r.job.Hold(holdStage, ops.Hold{Approval: true, Reason: fmt.Sprintf("stage %d is done; stage %s waits for: fleettui job approve %s", stage, key, r.job.ID())})
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-woken:
		}
	}
	r.job.Release(holdStage)
	for _, p := range before {
		if err := p.checkHealth(ctx, r.job); err != nil {
			return fmt.Errorf("stage %s was not started: %w", key, err)
		}
	}
	return openedFact.Set(r.job, key, true)
}
