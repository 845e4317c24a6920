package aksroll

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

func (p *planner) chooseSettings(context.Context) error {
	options, count := p.request.Rollout, p.agent.Count
	if p.agent.Spot {
		if options.MaxSurge != "" || options.MaxUnavailable != "" {
			return ops.Refuse(p.Subject(), "AKS takes no surge settings on a spot pool", "leave out --max-surge and --max-unavailable")
		}
		p.plan.Warn(p.Subject(), "AKS upgrades spot nodes with no surge and no drain: it cordons each and sends an eviction notice", "")
		return nil
	}
	bounds := rollout.NewBounds(options, p.request.Drain)
	// AKS rounds both up, so it is given whole numbers.
	surge, unavailable := min(rollout.RoundUp(bounds.Surge, count), count), min(rollout.RoundDown(bounds.Unavailable, count), count)
	switch {
	case surge+unavailable == 0:
		return rollout.BothZero(p.spec.Pool, bounds, count)
	case unavailable > 0 && p.agent.Mode == model.ModeSystem:
		return ops.Refuse(p.Subject(), "AKS allows no --max-unavailable on a System pool", "use --max-surge")
	case count+surge > largestPool:
		return ops.Refuse(p.Subject(), fmt.Sprintf("%d machines and a surge of %d are more than AKS's %d", count, surge, largestPool),
			fmt.Sprintf("use --max-surge %d", max(largestPool-count, 0)))
	case surge > 0 && unavailable > 0:
		p.plan.Warn(p.Subject(), "AKS does not add the two bounds: it surges, and upgrades in place only if the surge cannot be had", "")
	}
	settings := p.settingsFor(surge, unavailable)
	p.spec.Surge, p.spec.Unavailable, p.spec.Settings = surge, unavailable, settings
	bounds.Describe(p.plan, count, surge, unavailable)
	p.plan.Bound("drain time-out", model.Short(time.Duration(cmp.Or(settings.Value.DrainTimeoutMinutes, defaultDrainMinutes))*time.Minute)+" a node")
	return nil
}

// settingsFor changes no more of the pool's own settings than it takes to have those bounds.
func (p *planner) settingsFor(surge, unavailable int) *model.Override[model.UpgradeSettings] {
	own, count := p.agent.Upgrade, p.agent.Count
	settings := &model.Override[model.UpgradeSettings]{Value: own, Config: own}
	if record := p.Record.Rollout; record != nil && record.Settings != nil && record.Settings.Value == own {
		settings.Config = record.Settings.Config // an earlier upgrade did not get to put them back
	}
	if own.MaxSurge == "" || rollout.RoundUp(own.MaxSurge, count) != surge || rollout.RoundUp(own.MaxUnavailable, count) != unavailable {
		settings.Value.MaxSurge = strconv.Itoa(surge)
		if p.agent.Mode != model.ModeSystem {
			settings.Value.MaxUnavailable = strconv.Itoa(unavailable)
		}
	}
	if timeout := p.request.Drain.Timeout; timeout > 0 {
		minutes := int((timeout + time.Minute - 1) / time.Minute)
		settings.Value.DrainTimeoutMinutes = min(max(minutes, shortestDrainMinutes), longestDrainMinutes)
		if settings.Value.DrainTimeoutMinutes != minutes {
			p.plan.Warn(p.Subject(), fmt.Sprintf("AKS takes a drain time-out from 5m to 24h, so it is %dm", settings.Value.DrainTimeoutMinutes), "")
		}
	}
	return settings
}

// recordSettings keeps the pool's own settings where a later job finds them, should this one not get to put them back.
func (r *runner) recordSettings(ctx context.Context) error {
	settings := r.spec.Settings
	if settings == nil || settings.Value == settings.Config || r.state.Recorded {
		return nil
	}
	if err := r.save(); err != nil { // from here on a cancel has something to undo
		return err
	}
	err := nodepool.EditGoal(ctx, r.job, r.cluster, r.spec.Pool.Name, "(the pool's own upgrade settings)", func(goal *model.GoalRecord) {
		if goal.Rollout == nil {
			goal.Rollout = &model.RolloutRecord{Job: r.job.ID()}
		}
		goal.Rollout.Settings = settings
	})
	r.state.Recorded = err == nil
	return errors.Join(err, r.save())
}

// restore puts the pool's own settings back, unless someone has set others since. The pool must have Succeeded.
func (r *runner) restore(ctx context.Context, agent *model.AgentPool) (done bool, err error) {
	settings := r.spec.Settings
	if settings == nil || settings.Value == settings.Config {
		return true, nil
	}
	// AKS may answer an unset bound with its default, so only what this job's own write left is compared.
	if write, sent := r.job.Written(actionRestore, r.target()); agent.Upgrade == settings.Value && (!sent || !write.Accepted()) {
		return false, r.send(ctx, actionRestore, "", func(ctx context.Context) (model.Receipt, error) {
			return r.job.Cloud.ChangePool(ctx, r.spec.Pool, model.PoolChange{ETag: agent.ETag, Upgrade: &settings.Config})
		})
	}
	return true, nodepool.EditGoal(ctx, r.job, r.cluster, r.spec.Pool.Name, "(the upgrade is over)", func(goal *model.GoalRecord) {
		if goal.Rollout != nil && goal.Rollout.Most > 0 {
			goal.Rollout.Settings = nil
		} else {
			goal.Rollout = nil
		}
	})
}
