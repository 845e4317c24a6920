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
func (m *Provisioner) asked() (count int) {
	for _, slot := range m.slots {
		if slot.Stage.reached(Requested) {
			count++
		}
	}
	return count
}

// noteMinimum records that the minimum is about to go from one number to another, for the slots that have asked.
func (m *Provisioner) noteMinimum(from, to int) error {
	known, raised := minimumFact.Get(m.job, "")
	if !raised || from != known.Raised {
		known.Before = from
	}
	known.Raised, known.Others = to, to-m.asked()
	return minimumFact.Set(m.job, "", known)
}

// rightMinimum is what the minimum should be now, and whether the job has left it higher.
func (m *Provisioner) rightMinimum() (right int, tooHigh bool) {
	known, _ := minimumFact.Get(m.job, "")
	right = known.Before
	if asked := m.asked(); asked > 0 {
		right = max(right, known.Others+asked)
	}
	return right, known.Raised > right
}

func (m *Provisioner) minimumTooHigh() bool {
	_, tooHigh := m.rightMinimum()
	return tooHigh
}

// lowerMinimum takes the next step toward the right minimum.
func (m *Provisioner) lowerMinimum(ctx context.Context, seen *nodepool.Observation) error {
	right, tooHigh := m.rightMinimum()
	agent := seen.State.Agent
	if !tooHigh || m.raising() || agent == nil || !model.Settled(agent.State) || seen.Read.Before(m.busyUntil) {
		return nil
	}
	known, _ := minimumFact.Get(m.job, "")
	switch {
	case agent.Min != known.Raised:
		if agent.Min < known.Raised {
			known.Raised = agent.Min
		} else {
			known.Raised = 0
		}
		if err := m.matchRemade(seen); err != nil {
			return err
		}
		m.job.Wake()
		return minimumFact.Set(m.job, "", known)
	case agent.State == model.StateSucceeded:
		return m.writeMinimum(ctx, agent, right)
	case m.asked() > len(m.inStage(Ready)):
		return nil // the machines that may still join are seen through first
	}
	return fmt.Errorf("the autoscaler's minimum stays at %d, and so do the machines that failed: %s; lower it with az aks nodepool update --update-cluster-autoscaler --min-count %d --max-count %d, then resume or cancel the job",
		agent.Min, nodepool.CutShort(agent.State), right, agent.Max)
}

// matchRemade follows the failed machines that AKS made afresh, as it does at any write to
// their pool. The slot that was to be rid of the first is to be rid of the second.
func (m *Provisioner) matchRemade(seen *nodepool.Observation) error {
	write, sent := m.job.Written(actionLowerMinimum, m.order.Pool.Name)
	if !sent {
		return nil
	}
	remade := slices.DeleteFunc(m.newcomers(seen), func(machine *model.Machine) bool { return machine.Created.Before(write.Time.Truncate(time.Second)) })
	for _, slot := range m.inStage(Cleaning) {
		if len(remade) == 0 || slot.Machine.NodeUID != "" || seen.Find(slot.Machine) != nil || m.tasks.Has(cleanTask(slot)) {
			continue
		}
		slot.Machine, remade = remade[0].Ref(), remade[1:]
		if err := m.save(slot); err != nil {
			return err
		}
	}
	return nil
}

// writeMinimum sends one write. The next read tells whether it was taken.
func (m *Provisioner) writeMinimum(ctx context.Context, agent *model.AgentPool, to int) error {
	intent := ops.Intent{Action: actionLowerMinimum, Target: m.order.Pool.Name, Detail: fmt.Sprintf("(from %d to %d)", agent.Min, to)}
	_, err := m.job.Do(ctx, intent, func(ctx context.Context) (model.Receipt, error) {
		return m.job.Cloud.ChangePool(ctx, m.order.Pool, model.PoolChange{ETag: agent.ETag, Min: &to})
	})
	m.watch.Refresh()
	m.busyUntil = time.Now()
	if err == nil {
		m.failedLowerings = 0
		return nil
	}
	fault := model.FaultOf(err)
	if m.failedLowerings++; fault == nil || refusesAll(fault) || m.failedLowerings >= mostSends {
		return fmt.Errorf("lowering the autoscaler's minimum from %d to %d: %w", agent.Min, to, err)
	}
	m.busyUntil = time.Now().Add(busyWait << m.failedLowerings)
	return nil
}
