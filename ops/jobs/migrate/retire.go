package migrate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/rollout/pace"
)

// stage is how far a machine's retirement has come.
type stage string

// A machine is kept until its pods are Ready elsewhere. An uncovered one is deleted first, since its pods may need what it frees.
const (
	stageDraining  stage = "draining"
	stageSettling  stage = "settling"
	stageDeleting  stage = "deleting"
	stageRefilling stage = "refilling"
	stageDone      stage = "done"
	stageLast      stage = "last"      // it is drained, and a System pool's last, which goes with its pool
	stageReturning stage = "returning" // it stays after all
)

// retirement is a machine on its way out of the source.
type retirement struct {
	Machine   model.MachineRef `json:"machine"`
	Stage     stage            `json:"stage"`
	Pods      map[string]int   `json:"pods,omitempty"` // as pace.Old counts them
	Tied      bool             `json:"tied,omitempty"`
	Uncovered bool             `json:"uncovered,omitempty"` // it goes under --max-unavailable
	Lost      bool             `json:"lost,omitempty"`      // it went by itself, or someone else removed it
}

func (r retirement) paced() pace.Old {
	old := pace.Old{Name: r.Machine.Name, Stage: pace.Leaving, Draining: true, Pods: r.Pods}
	if !r.Uncovered {
		old.Cover = "capacity"
	}
	switch r.Stage {
	case stageDone, stageLast:
		old.Stage, old.Draining = pace.Gone, false
	case stageRefilling:
		old.Stage = pace.Gone
	case stageDeleting:
		old.Draining = r.Uncovered
	case stageDraining, stageSettling, stageReturning:
	}
	return old
}

// record journals a retirement's stage. The loop's next pass takes it up.
func (v *mover) record(going retirement) error {
	if going.Stage == stageDone {
		going.Pods = nil
	}
	v.showRetired(going)
	v.retirements[going.Machine.Name], v.progressed = going, time.Now()
	v.job.Wake()
	return v.fact.Set(v.job, going.Machine.Name, going)
}

// driveRetirements keeps a task at work on the stage of each machine that is on its way out.
func (v *mover) driveRetirements(source *nodepool.Observation) error {
	for _, name := range slices.Sorted(maps.Keys(v.retirements)) {
		for going := v.retirements[name]; going.Stage != "" && going.Stage != stageDone && going.Stage != stageLast && v.source.watch != nil; going = v.retirements[name] {
			if going.Stage == stageSettling && v.stays(going.Machine) {
				v.tasks.Stop(name)
			}
			current, limit := going, v.bounds.Deadline
			if !v.proven() {
				limit = min(limit, v.bounds.JoinTimeout)
			}
			done, result := v.tasks.Drive(name, func(ctx context.Context) error { return v.work(ctx, current, limit) })
			if !done {
				break
			}
			if err := v.conclude(going, result, source); err != nil {
				return err
			}
		}
	}
	return nil
}

func (v *mover) work(ctx context.Context, going retirement, limit time.Duration) (err error) {
	switch going.Stage {
	case stageDraining:
		_, err = v.source.remover.Drain(ctx, going.Machine)
	case stageSettling, stageRefilling:
		err = v.drainer.AwaitDisplaced(ctx, going.Machine, limit)
	case stageDeleting:
		err = v.source.remover.Delete(ctx, going.Machine)
	case stageReturning:
		err = v.source.remover.Release(ctx, going.Machine)
	case stageDone, stageLast:
	}
	return err
}

// conclude takes the result of a stage.
func (v *mover) conclude(going retirement, result error, source *nodepool.Observation) error {
	name := going.Machine.Name
	_, timedOut := errors.AsType[*drain.TimeoutError](result)
	switch {
	case result == nil && going.Stage == stageReturning:
		delete(v.retirements, name)
		delete(v.steered, going.Machine.NodeUID)
		v.job.DropSteps(name)
		return v.fact.Clear(v.job, name)
	case result == nil:
		return v.record(v.next(going, source))
	case errors.Is(result, drain.ErrSkipped), errors.Is(result, context.Canceled) && v.stays(going.Machine):
	case timedOut && going.Stage == stageDraining:
		v.left[name] = result.Error()
		v.noteFailure(result.Error(), !v.proven())
	case timedOut && !v.proven():
		return fmt.Errorf("the canary failed: %w", result)
	default:
		return result
	}
	going.Stage = stageReturning
	return v.record(going)
}

func (v *mover) next(going retirement, source *nodepool.Observation) retirement {
	switch {
	case going.Stage == stageDraining && !going.Uncovered:
		going.Stage = stageSettling
	case going.Stage == stageDraining || going.Stage == stageSettling:
		if going.Stage = stageDeleting; v.isLast(going.Machine, source) {
			going.Stage = stageLast
		}
	case going.Stage == stageDeleting:
		if going.Stage, going.Lost = stageDone, !v.source.remover.Deleted(going.Machine); going.Uncovered {
			going.Stage = stageRefilling
		}
	default:
		going.Stage = stageDone
	}
	return going
}

// isLast reports whether deleting the machine would leave a System pool with none, which AKS refuses.
func (v *mover) isLast(ref model.MachineRef, source *nodepool.Observation) bool {
	if source.State.Agent.Mode != model.ModeSystem {
		return false
	}
	last := false
	for _, member := range source.Members() {
		switch stage := v.retirements[member.Name].Stage; {
		case member.Name == ref.Name:
			last = true
		case stage != stageDeleting && stage != stageRefilling && stage != stageDone:
			return false
		}
	}
	return last
}
