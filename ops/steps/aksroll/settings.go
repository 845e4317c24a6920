package aksroll

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

// aksDefaultSurge is what AKS takes for a maxSurge that is unset.
const aksDefaultSurge = "10%"

func (p *planner) chooseSettings(context.Context) error {
	options, count := p.request.Rollout, p.agent.Count
	if count == 0 {
		return nil
	}
	if p.agent.Spot {
		if !p.request.InCluster && (options.MaxSurge != "" || options.MaxUnavailable != "") {
			return ops.Refuse(p.Subject(), "AKS takes no surge settings on a spot pool", "leave out --max-surge and --max-unavailable")
		}
		p.plan.Warn(p.Subject(), "AKS upgrades spot nodes with no surge and no drain: it cordons each and sends an eviction notice", "")
		return nil
	}
	now := p.agent.Upgrade
	settings := &model.Override[model.UpgradeSettings]{Value: now, Config: now}
	if own, left := p.Record.OwnSettings(p.agent); left {
		settings.Config = own
	}
	own := filled(settings.Config)
	bounds := rollout.Bounds{Surge: cmp.Or(options.MaxSurge, own.MaxSurge), Unavailable: cmp.Or(options.MaxUnavailable, own.MaxUnavailable)}
	if options.MaxSurge == "" && rollout.RoundUp(options.MaxUnavailable, 100) > 0 {
		bounds.Surge = "0" // AKS would surge, and so never use the bound that was asked for
	}
	// AKS rounds both up, and --max-unavailable rounds down, so a changed bound goes as a whole number.
	nodes := func(share string) int { return min(rollout.RoundUp(share, count), count) }
	surge, unavailable := nodes(bounds.Surge), nodes(bounds.Unavailable)
	if options.MaxUnavailable != "" {
		unavailable = min(rollout.RoundDown(options.MaxUnavailable, count), count)
	}
	if nodes(filled(now).MaxSurge) != surge || now.MaxSurge == "" && options.MaxSurge != "" {
		settings.Value.MaxSurge = strconv.Itoa(surge)
	}
	if nodes(now.MaxUnavailable) != unavailable {
		settings.Value.MaxUnavailable = strconv.Itoa(unavailable)
	}
	p.chooseDrainTimeout(&settings.Value)
	if settings.Value != now && now.MaxSurge == "" { // AKS may answer a PUT with its default for what is unset
		settings.Value.MaxSurge = strconv.Itoa(surge)
	}
	if settings.Value != now && now.MaxUnavailable == "" && p.agent.Mode != model.ModeSystem {
		settings.Value.MaxUnavailable = strconv.Itoa(unavailable)
	}
	p.spec.Surge, p.spec.Unavailable, p.spec.Settings = surge, unavailable, settings
	if err := p.checkSettings(bounds); err != nil {
		return err
	}
	bounds.Describe(p.plan, count, surge, unavailable)
	p.describeChange(settings)
	return nil
}

// planRestore is all that is left to do for a pool that is up to date, if someone else has finished an upgrade that was cancelled.
func (p *planner) planRestore() {
	own, left := p.Record.OwnSettings(p.agent)
	if !left || p.request.InCluster {
		return
	}
	p.spec.Count, p.spec.Settings = p.agent.Count, &model.Override[model.UpgradeSettings]{Value: p.agent.Upgrade, Config: own}
	p.plan.Locks = append(p.plan.Locks, p.spec.Pool)
	p.plan.BlockOn(p.CheckResume(p.spec.ResumeFailed))
	p.plan.Targets = append(p.plan.Targets, ops.Target{Name: p.Pool.String(), Action: "restore its upgrade settings",
		Details: []string{"an earlier upgrade left " + describeSettings(p.agent.Upgrade), "its own are " + describeSettings(own)}})
}

func (p *planner) chooseDrainTimeout(settings *model.UpgradeSettings) {
	timeout := p.request.Drain.Timeout
	if timeout <= 0 {
		return
	}
	asked := int((timeout + time.Minute - 1) / time.Minute)
	minutes := min(max(asked, shortestDrainMinutes), longestDrainMinutes)
	if minutes != asked {
		p.plan.Warn(p.Subject(), fmt.Sprintf("AKS takes a drain time-out from 5m to 24h, so it is %dm", minutes), "")
	}
	if minutes != filled(*settings).DrainTimeoutMinutes {
		settings.DrainTimeoutMinutes = minutes
	}
}

// checkSettings applies AKS's rules for upgradeSettings, so that no write fails on one.
func (p *planner) checkSettings(bounds rollout.Bounds) error {
	count, surge, unavailable, settings := p.agent.Count, p.spec.Surge, p.spec.Unavailable, p.spec.Settings
	puts := settings.Value != p.agent.Upgrade || p.spec.Mode != ToImage || p.agent.State != model.StateSucceeded
	blocked := rollout.RoundUp(p.agent.MaxBlockedNodes, count)
	switch {
	case surge+unavailable == 0:
		return rollout.BothZero(p.spec.Pool, bounds, count)
	case unavailable > 0 && p.agent.Mode == model.ModeSystem:
		return ops.Refuse(p.Subject(), "AKS allows no --max-unavailable on a System pool", "use --max-surge")
	case count+surge > largestPool:
		return ops.Refuse(p.Subject(), fmt.Sprintf("%d machines and a surge of %d are more than AKS's %d", count, surge, largestPool),
			fmt.Sprintf("use --max-surge %d", max(largestPool-count, 0)))
	case puts && p.agent.MaxBlockedNodes != "" && blocked < surge:
		return ops.Refuse(p.Subject(), fmt.Sprintf("its maxBlockedNodes is %s, and AKS allows no maxSurge above that, such as %d", p.agent.MaxBlockedNodes, surge),
			fmt.Sprintf("use --max-surge %d, or raise it with az aks nodepool update --max-blocked-nodes %d", blocked, surge))
	case surge > 0 && unavailable > 0:
		p.plan.Warn(p.Subject(), "AKS does not add the two bounds: it surges, and upgrades in place only if the surge cannot be had", "")
	}
	return nil
}

// describeChange shows the pool's own settings, and what the job changes of them.
func (p *planner) describeChange(settings *model.Override[model.UpgradeSettings]) {
	own, used := filled(settings.Config), filled(settings.Value)
	p.plan.Bound("drain time-out", model.Short(time.Duration(used.DrainTimeoutMinutes)*time.Minute)+" a node")
	text := describeSettings(own)
	if p.agent.MaxBlockedNodes != "" {
		text += ", maxBlockedNodes " + p.agent.MaxBlockedNodes
	}
	var changes []string
	for _, setting := range [][3]string{
		{"maxSurge", own.MaxSurge, used.MaxSurge},
		{"maxUnavailable", own.MaxUnavailable, used.MaxUnavailable},
		{"drainTimeoutInMinutes", strconv.Itoa(own.DrainTimeoutMinutes), strconv.Itoa(used.DrainTimeoutMinutes)},
	} {
		if setting[1] != setting[2] {
			changes = append(changes, fmt.Sprintf("%s from %s to %s", setting[0], setting[1], setting[2]))
		}
	}
	change := "changes none of them"
	if len(changes) > 0 {
		change = "changes " + strings.Join(changes, " and ")
	}
	p.plan.Notef("Pool %s has its own upgrade settings: %s. This job %s.", p.spec.Pool, text, change)
}

// filled gives the bounds that are unset AKS's defaults.
func filled(settings model.UpgradeSettings) model.UpgradeSettings {
	settings.MaxSurge, settings.MaxUnavailable = cmp.Or(settings.MaxSurge, aksDefaultSurge), cmp.Or(settings.MaxUnavailable, "0")
	settings.DrainTimeoutMinutes = cmp.Or(settings.DrainTimeoutMinutes, defaultDrainMinutes)
	return settings
}

// describeSettings uses AKS's names, which are what az aks nodepool show prints.
func describeSettings(settings model.UpgradeSettings) string {
	s := filled(settings)
	text := fmt.Sprintf("maxSurge %s, maxUnavailable %s, drainTimeoutInMinutes %d", s.MaxSurge, s.MaxUnavailable, s.DrainTimeoutMinutes)
	if s.SoakMinutes > 0 {
		text += fmt.Sprintf(", nodeSoakDurationInMinutes %d", s.SoakMinutes)
	}
	if s.Undrainable != "" {
		text += ", undrainableNodeBehavior " + s.Undrainable
	}
	return text
}

// recordSettings keeps the pool's own settings where a later job finds them, should this one not get to put them back.
func (r *runner) recordSettings(ctx context.Context) error {
	settings := r.spec.Settings
	if settings == nil || settings.Value == settings.Config || r.state.Recorded || r.spec.AzureOnly {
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
	// An earlier job's record is cleared too, if starting this one has already put the settings back.
	if settings == nil || settings.Value == settings.Config && (r.spec.From == "" || r.spec.Found == settings.Config) {
		return true, nil
	}
	// AKS may answer an unset bound with its default, so only what this job's own write left is compared.
	if write, sent := r.job.Written(actionRestore, r.target()); agent.Upgrade == settings.Value && settings.Value != settings.Config && (!sent || !write.Accepted()) {
		return false, r.send(ctx, actionRestore, "", func(ctx context.Context) (model.Receipt, error) {
			return r.job.Cloud.ChangePool(ctx, r.spec.Pool, model.PoolChange{ETag: agent.ETag, Upgrade: &settings.Config})
		})
	}
	if r.spec.AzureOnly {
		return true, nil
	}
	return true, nodepool.EditGoal(ctx, r.job, r.cluster, r.spec.Pool.Name, "(the upgrade is over)", func(goal *model.GoalRecord) {
		if goal.Rollout != nil && goal.Rollout.Most > 0 {
			goal.Rollout.Settings = nil
		} else {
			goal.Rollout = nil
		}
	})
}
