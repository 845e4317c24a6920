package grow

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
)

// minimum is what the job has done to an autoscaler's minimum, by which an autoscaled pool grows.
// The minimum comes down again for each machine that fails or is given up, before that is deleted.
type minimum struct {
	Before int `json:"before"` // as the job found it
	Raised int `json:"raised"` // as the job has left it; 0 once someone else has set it higher
	Others int `json:"others"` // the machines that it covers beside the job's own
}

const (
	minimumFact ops.Fact[minimum] = "grow/minimum"

	actionLowerMinimum ops.Action = "lower-minimum"
)

// asked counts the slots that have a machine which is to stay, or that may yet get one.
func (c *countSupplier) asked() (count int) {
	for _, slot := range c.slots {
		if slot.Stage.reached(Requested) {
			count++
		}
	}
	return count
}

// noteMinimum records that the minimum is about to go from one number to another, for the slots that have asked.
func (c *countSupplier) noteMinimum(from, to int) error {
	known, raised := minimumFact.Get(c.job, "")
	if !raised || from != known.Raised {
		known.Before = from
	}
	known.Raised, known.Others = to, to-c.asked()
	return minimumFact.Set(c.job, "", known)
}

// rightMinimum is what the minimum should be now, and whether the job has left it higher.
func (c *countSupplier) rightMinimum() (right int, tooHigh bool) {
	known, _ := minimumFact.Get(c.job, "")
	right = known.Before
	if asked := c.asked(); asked > 0 {
		right = max(right, known.Others+asked)
	}
	return right, known.Raised > right
}

func (c *countSupplier) minimumTooHigh() bool {
	_, tooHigh := c.rightMinimum()
	return tooHigh || c.minimumRaised()
}

// lowerMinimum takes the next step toward the right minimum.
func (c *countSupplier) lowerMinimum(ctx context.Context, seen *nodepool.Observation) error {
	right, tooHigh := c.rightMinimum()
	agent := seen.State.Agent
	if !tooHigh || c.raising() || agent == nil || !model.Settled(agent.State) || seen.Read.Before(c.busyUntil) {
		return nil
	}
	known, _ := minimumFact.Get(c.job, "")
	switch {
	case agent.Min != known.Raised:
		if agent.Min < known.Raised {
			known.Raised = agent.Min
		} else {
			known.Raised = 0
		}
		if err := c.matchRemade(seen); err != nil {
			return err
		}
		c.job.Wake()
		return minimumFact.Set(c.job, "", known)
	case agent.State == model.StateSucceeded:
		return c.writeLimits(ctx, agent, model.AutoscalerLimits{Min: right, Max: agent.Max})
	case c.asked() > len(c.inStage(Ready)):
		return nil // the machines that may still join are seen through first
	}
	return fmt.Errorf("the autoscaler's minimum stays at %d, and so do the machines that failed: %s; lower it with az aks nodepool update --update-cluster-autoscaler --min-count %d --max-count %d, then resume or cancel the job",
		agent.Min, nodepool.CutShort(agent.State), right, agent.Max)
}

// matchRemade follows the failed machines that AKS made afresh, as it does at any write to
// their pool. The slot that was to be rid of the first is to be rid of the second.
func (c *countSupplier) matchRemade(seen *nodepool.Observation) error {
	write, sent := c.job.Written(actionLowerMinimum, c.spec.Pool.Name)
	if !sent {
		return nil
	}
	remade := slices.DeleteFunc(c.newcomers(seen), func(machine *model.Machine) bool { return machine.Created.Before(write.Time.Truncate(time.Second)) })
	for _, slot := range c.inStage(Cleaning) {
		if len(remade) == 0 || slot.Machine.NodeUID != "" || seen.Find(slot.Machine) != nil || c.tasks.Has(cleanTask(slot)) {
			continue
		}
		slot.Machine, remade = remade[0].Ref(), remade[1:]
		if err := c.save(slot); err != nil {
			return err
		}
	}
	return nil
}

// writeLimits sends one write. The next read tells whether it was taken.
func (c *countSupplier) writeLimits(ctx context.Context, agent *model.AgentPool, to model.AutoscalerLimits) error {
	what := fmt.Sprintf("from %d to %d", agent.Min, to.Min)
	if to.Max != agent.Max {
		what += fmt.Sprintf(", and the maximum from %d to %d", agent.Max, to.Max)
	}
	intent := ops.Intent{Action: actionLowerMinimum, Target: c.spec.Pool.Name, Detail: "(" + what + ")"}
	_, err := c.job.Do(ctx, intent, func(ctx context.Context) (model.Receipt, error) {
		return c.job.Cloud.ChangePool(ctx, c.spec.Pool, model.PoolChange{ETag: agent.ETag, Min: &to.Min, Max: &to.Max})
	})
	c.watch.Refresh()
	c.busyUntil = time.Now()
	if err == nil {
		c.failedLowerings = 0
		return nil
	}
	fault := model.FaultOf(err)
	if c.failedLowerings++; fault == nil || refusesAll(fault) || c.failedLowerings >= mostSends {
		return fmt.Errorf("lowering the autoscaler's minimum %s: %w", what, err)
	}
	c.busyUntil = time.Now().Add(busyWait << c.failedLowerings)
	return nil
}
