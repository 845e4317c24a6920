package rollout

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/rollout/pace"
)

// stage is how far a machine's retirement has come.
type stage string

// A machine whose replacement stands ready is kept until its pods are Ready
// elsewhere. One without is deleted first, since its pods may need the new machine.
const (
	stageDraining  stage = "draining"
	stageSettling  stage = "settling"
	stageDeleting  stage = "deleting"
	stageRefilling stage = "refilling"
	stageDone      stage = "done"
	stageReturning stage = "returning" // it stays after all
)

// retirement is a machine on its way out.
type retirement struct {
	Machine model.MachineRef `json:"machine"`
	Stage   stage            `json:"stage"`
	Cover   string           `json:"cover,omitempty"`
	Pods    map[string]int   `json:"pods,omitempty"`
	New     bool             `json:"new,omitempty"`  // a machine of the rollout's own that failed or is not needed
	Down    bool             `json:"down,omitempty"` // it was unavailable before the rollout took it
	Lost    bool             `json:"lost,omitempty"` // it went by itself, or someone else removed it
	// Remade says, of a lost machine, that it had failed, and that AKS made it afresh at the rollout's own write.
	Remade bool `json:"remade,omitempty"`
}

// goneWithoutJob reports whether the machine went, and not by the rollout's doing.
func (g retirement) goneWithoutJob() bool { return g.Lost && !g.Remade }

// retirementFact holds old machines by name, and new ones by key.
const retirementFact ops.Fact[retirement] = "rollout/retirement"

// progress gives the stage as pace sees it, and whether its pods are displaced.
func (g retirement) progress() (pace.Stage, bool) {
	switch g.Stage {
	case stageDone:
		return pace.Gone, false
	case stageRefilling:
		return pace.Gone, true
	case stageDeleting:
		return pace.Leaving, g.Cover == ""
	default:
		return pace.Leaving, true
	}
}

func (g retirement) next() stage {
	switch {
	case g.Stage == stageDraining && g.Cover != "":
		return stageSettling
	case g.Stage == stageDraining, g.Stage == stageSettling:
		return stageDeleting
	case g.Stage == stageDeleting && g.Cover == "" && !g.New:
		return stageRefilling
	}
	return stageDone
}

// record journals a retirement's stage. The loop's next pass takes it up.
func (r *runner) record(key string, going retirement) error {
	if going.Stage == stageDone {
		going.Pods = nil
		r.showRetired(going)
	}
	r.retirements[key], r.progressed = going, time.Now()
	r.job.Wake()
	return retirementFact.Set(r.job, key, going)
}

// driveRetirements keeps a task at work on the stage of each machine that is on its way out.
func (r *runner) driveRetirements() error {
	for _, key := range slices.Sorted(maps.Keys(r.retirements)) {
		if err := r.drive(key); err != nil {
			return err
		}
	}
	return nil
}

func (r *runner) drive(key string) error {
	for {
		going, started := r.retirements[key]
		if !started || going.Stage == stageDone {
			return nil
		}
		var err error
		if unwanted := r.unwanted(going); unwanted && !r.tasks.Has(key) {
			err = r.abandon(key, going)
		} else {
			if unwanted && going.Stage != stageDeleting {
				r.tasks.Stop(key)
			}
			limit := r.bounds.Deadline
			done, result := r.tasks.Drive(key, func(ctx context.Context) error { return r.work(ctx, going, limit) })
			if !done {
				return nil
			}
			err = r.conclude(key, going, result)
		}
		if err != nil {
			return err
		}
	}
}

// forgetUntakenDeletes lets an old machine stay after all if its delete failed or never arrived. Others may have come to count on it.
func (r *runner) forgetUntakenDeletes(ctx context.Context, seen *nodepool.Observation) error {
	for _, going := range r.retirements {
		if going.New || going.Stage != stageDeleting {
			continue
		}
		if _, err := r.remover.CallOff(ctx, seen, going.Machine); err != nil {
			return err
		}
	}
	return nil
}

// unwanted reports whether a skip, a cancel or a protection ends the stage that an old machine is in.
func (r *runner) unwanted(going retirement) bool {
	switch {
	case going.New || going.Stage == stageReturning:
		return false
	case going.Stage == stageDraining && r.yielding[going.Machine.Name]:
		return true
	case r.protectedSince(going):
		return true
	case going.Stage == stageDeleting:
		return r.leaves(going.Machine) && !r.remover.Committed(going.Machine)
	case going.Stage == stageRefilling && r.bounds.Recreate:
		return true
	}
	return r.leaves(going.Machine)
}

func (r *runner) abandon(key string, going retirement) error {
	if going.Stage == stageRefilling {
		going.Stage = stageDone
	} else {
		going.Stage = stageReturning
	}
	return r.record(key, going)
}

func (r *runner) work(ctx context.Context, going retirement, limit time.Duration) (err error) {
	switch going.Stage {
	case stageDraining:
		_, err = r.remover.Drain(ctx, going.Machine)
	case stageSettling, stageRefilling:
		err = r.drainer.AwaitDisplaced(ctx, going.Machine, limit)
	case stageDeleting:
		err = r.remover.Delete(ctx, going.Machine)
	case stageReturning:
		err = r.remover.Release(ctx, going.Machine)
	case stageDone:
	}
	return err
}

// conclude takes the result of a stage.
func (r *runner) conclude(key string, going retirement, result error) error {
	_, timedOut := errors.AsType[*drain.TimeoutError](result)
	switch {
	case result == nil && going.Stage == stageReturning:
		delete(r.retirements, key)
		delete(r.marked, going.Machine.NodeUID)
		r.job.DropSteps(going.Machine.Name)
		return retirementFact.Clear(r.job, key)
	case result == nil:
		if going.Stage == stageDeleting && r.spec.Pool.Kind.Has(model.NodeClaims) {
			r.watch.Refresh() // on other kinds the remover has shared the read that found it gone
		}
		if going.Stage == stageDeleting && r.spec.Supply != pace.ByOwner { // an owner may take a machine that the job has emptied
			going.Lost = !r.remover.Deleted(going.Machine)
		}
		going.Stage = going.next()
		return r.record(key, going)
	case going.New:
		return fmt.Errorf("removing new machine %s: %w", going.Machine.Name, result)
	case errors.Is(result, drain.ErrSkipped):
		r.skipped[key] = true
	case errors.Is(result, context.Canceled) && r.unwanted(going):
	case timedOut && going.Stage == stageDraining:
		r.left[key] = result.Error()
		r.noteFailure(result.Error(), false)
	default:
		return result
	}
	return r.abandon(key, going)
}
