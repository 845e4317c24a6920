package migrate

import (
	"context"
	"fmt"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
)

// overtaken says how others have come to rely on the new pool, so that a cancel must not delete it, or "".
// A cancel gives the old pool back only what the job took, and the pods might then have too few machines.
// What the new pool's autoscaler added is no such reason: it is journaled, and the old pool gets that too.
func (m *migration) overtaken(ctx context.Context) (string, error) {
	old, err := nodepool.ObserveWatched(ctx, m.job, m.cluster, m.From)
	if err != nil {
		return "", err
	}
	fresh, err := nodepool.ObserveWatched(ctx, m.job, m.cluster, m.To)
	if err != nil {
		return "", err
	}
	var gone []model.MachineRef
	for _, going := range oldsFact.All(m.job) {
		gone = append(gone, going.Machine)
	}
	c, news := m.Capacity, len(fresh.Members())
	shrunk := len(m.Baseline.Compare(old, gone).Removed) > 0 && !m.Old.Spot // Azure takes spot machines back, which asks for no smaller pool
	switch {
	case shrunk && len(old.Members()) == 0 && news > 0:
		return "someone else has emptied pool " + m.From.Name, nil
	case (c.Olds-len(gone))*c.OldWeight+news*c.NewWeight <= m.highestLimit():
		return "", nil
	case shrunk || !m.New.Autoscaled || m.owed() == 0:
		return fmt.Sprintf("someone else has grown pool %s to %s", m.To.Name, model.Count(news, "machine")), nil
	}
	added := min(ceilDiv(news*c.NewWeight, c.OldWeight)-m.owed(), m.Old.Limits().Max-c.Olds)
	return "", grownFact.Set(m.job, "", max(added, m.grown()))
}

// grown is how many machines beyond the plan's a cancel gives the old pool.
func (m *migration) grown() int {
	count, _ := grownFact.Get(m.job, "")
	return count
}

// highestLimit is the most weight that the job's bounds have allowed at any time.
func (m *migration) highestLimit() (limit int) {
	sets := m.job.Controls(ops.VerbSet)
	for i := range len(sets) + 1 {
		limit = max(limit, m.limit(m.Bounds.After(sets[:i])))
	}
	return limit
}

// keepBoth ends the cancel of an overtaken job. Each pool that has machines autoscales again, from the size that it has.
func (m *migration) keepBoth(ctx context.Context, why string) error {
	if err := m.putBack(ctx, m.To, newsFact); err != nil {
		return err
	}
	if limits, paused := pausedFact.Get(m.job, m.From.Name); paused {
		if err := m.autoscaleFromCount(ctx, m.From, limits); err != nil {
			return err
		}
	}
	if m.New.Autoscaled {
		if err := m.autoscaleFromCount(ctx, m.To, m.New.Limits()); err != nil {
			return err
		}
	}
	m.job.Summary(why + ", so both pools stay; drain the one that you do not want, then delete it with az aks nodepool delete")
	return m.unmark(ctx)
}

func (m *migration) autoscaleFromCount(ctx context.Context, pool model.PoolRef, limits model.AutoscalerLimits) error {
	agent, err := m.readAgent(ctx, pool)
	if err != nil || agent == nil || agent.Count == 0 {
		return err
	}
	limits.Min = min(limits.Min, agent.Count)
	return m.startAutoscaler(ctx, pool, limits)
}
