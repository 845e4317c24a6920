// Package aksroll upgrades the pools that AKS rolls itself: it preflights, sets
// the surge, starts the upgrade, follows each node, and puts the settings back.
package aksroll

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/drain"
	"github.com/fleettui/fleettui/ops/grow"
	"github.com/fleettui/fleettui/ops/inspect"
	"github.com/fleettui/fleettui/ops/rollout"
)

// The limits that AKS puts on a pool.
const (
	largestPool          = 1000
	shortestDrainMinutes = 5
	longestDrainMinutes  = 24 * 60
	defaultDrainMinutes  = 30
	rollbackAge          = 7 * 24 * time.Hour
)

// Mode is what AKS is asked for.
type Mode string

// The modes.
const (
	ToImage   Mode = "image"
	ToVersion Mode = "version"
	Back      Mode = "rollback"
)

// Spec is what a plan decides. Journals hold it.
type Spec struct {
	Pool     model.PoolRef      `json:"pool"`
	Mode     Mode               `json:"mode"`
	Goal     model.Goal         `json:"goal"`
	Machines []model.MachineRef `json:"machines"`
	Others   []string           `json:"others,omitempty"`   // the names of the machines that are up to date
	Cordoned []string           `json:"cordoned,omitempty"` // before the job, so no sign of a drain

	Count       int `json:"count"`
	Surge       int `json:"surge"`
	Unavailable int `json:"unavailable"`
	// Settings holds those for the upgrade as Value, and the pool's own as Config. A spot pool takes none.
	Settings *model.Override[model.UpgradeSettings] `json:"settings,omitempty"`

	ResumeFailed bool          `json:"resumeFailed,omitempty"`
	Windows      model.Windows `json:"windows,omitempty"`
	// Quiet leaves the job's summary to a caller that upgrades several pools.
	Quiet bool `json:"quiet,omitempty"`
}

// behind reports whether the machine has yet to reach the goal. AKS takes
// whatever image is its latest, so a newer one than planned will do.
func (s *Spec) behind(machine *model.Machine) bool {
	switch {
	case s.Mode != ToImage && machine.Version != "" && !model.VersionMatches(machine.Version, s.Goal.Version):
		return true
	case s.Mode == Back:
		return machine.Image != "" && !machine.Image.Is(s.Goal.Image)
	}
	return machine.Image.Before(s.Goal.Image)
}

// Plan freezes the upgrade of one pool and describes it. A pool that is up to date has no Machines.
func Plan(ctx context.Context, survey *inspect.Survey, plan *ops.Plan, request ops.UpgradeRequest) (Spec, error) {
	p := &planner{Survey: survey, plan: plan, request: request, agent: survey.Agent()}
	p.spec = Spec{Pool: survey.Pool, ResumeFailed: request.Rollout.ResumeFailed}
	switch {
	case request.Image != "":
		return p.spec, ops.Refuse(p.Subject(), "AKS rolls it and always takes its latest node image, so --image cannot be honoured", "leave out --image, or use --rollback")
	case request.Rollout.Recreate:
		return p.spec, ops.Refuse(p.Subject(), "AKS rolls it node by node, so --recreate cannot be honoured", "use --max-surge 0 --max-unavailable 100%")
	case p.agent == nil:
		return p.spec, ops.Refuse(p.Subject(), "AKS does not list it", "")
	}
	if err := survey.CheckIdle(ctx); err != nil {
		return p.spec, err
	}
	if err := p.chooseGoal(ctx); err != nil {
		return p.spec, err
	}
	survey.Against(p.spec.Goal)
	if !slices.ContainsFunc(survey.Seen.Machines, func(m *model.Machine) bool { return m.InAzure() && p.spec.behind(m) }) {
		return p.spec, nil
	}
	plan.Locks = append(plan.Locks, p.spec.Pool)
	if p.agent.BlueGreen {
		return p.spec, ops.Refuse(p.Subject(), "its upgrade strategy is BlueGreen, which doubles the pool and keeps no surge bound",
			"upgrade it with az aks nodepool upgrade, or set its strategy to Rolling")
	}
	plan.BlockOn(survey.CheckResume(p.spec.ResumeFailed))
	for _, step := range []func(context.Context) error{p.chooseSettings, p.checkRoom, p.describe} {
		if err := step(ctx); err != nil {
			return p.spec, err
		}
	}
	var err error
	if request.Rollout.InWindow {
		p.spec.Windows, err = rollout.PlanWindows(ctx, survey, plan, p.spec.Mode == ToVersion)
		plan.Notef("The window gates only the start of an upgrade that AKS rolls.")
	}
	return p.spec, err
}

type planner struct {
	*inspect.Survey
	plan    *ops.Plan
	request ops.UpgradeRequest
	agent   *model.AgentPool
	spec    Spec
}

func (p *planner) chooseGoal(ctx context.Context) error {
	profile, err := p.ReadProfile(ctx)
	if err != nil {
		return err
	}
	p.spec.Mode, p.spec.Goal = ToImage, model.Goal{Image: profile.LatestImage, Version: p.agent.Version}
	wanted := p.request.Version
	switch {
	case p.request.Rollback:
		return p.chooseRollback(ctx, profile.Recent)
	case profile.LatestImage == "":
		return ops.Refuse(p.Subject(), "AKS names no latest node image for it", "check its OS SKU and Kubernetes version")
	case wanted != "" && !model.VersionMatches(p.agent.Version, wanted):
		p.spec.Mode = ToVersion
		return p.chooseVersion(ctx, wanted, profile.Versions)
	case p.RunsOtherThan(p.agent.Version): // an upgrade to the pool's version was cut short
		p.spec.Mode = ToVersion
	}
	return nil
}

func (p *planner) chooseVersion(ctx context.Context, wanted string, offered []string) error {
	cluster, err := p.ReadAKS(ctx)
	if err != nil {
		return err
	}
	if err := CheckSkew(p.spec.Pool, p.agent.Version, wanted, cluster.Version); err != nil {
		return err
	}
	matching := slices.DeleteFunc(slices.Clone(offered), func(version string) bool {
		return !model.VersionMatches(version, wanted) || model.CompareVersions(version, cluster.Version) > 0
	})
	if len(matching) == 0 {
		return ops.Refuse(p.Subject(), fmt.Sprintf("AKS offers it no upgrade from %s to %s", p.agent.Version, wanted), "it offers: "+cmp.Or(strings.Join(offered, ", "), "none"))
	}
	p.spec.Goal.Version = slices.MaxFunc(matching, model.CompareVersions)
	return nil
}

// CheckSkew refuses a version that the pool's nodes may not run beside the control plane's.
func CheckSkew(pool model.PoolRef, from, to, controlPlane string) error {
	const mostBehind = 3 // minor versions
	minor := func(version string) int {
		_, rest, _ := strings.Cut(version, ".")
		digits, _, _ := strings.Cut(rest, ".")
		n, _ := strconv.Atoi(digits) // a version that is not numbers was refused as a flag
		return n
	}
	subject := "pool " + pool.String()
	switch {
	case model.CompareVersions(to, from) < 0 && !model.VersionMatches(from, to):
		return ops.Refuse(subject, fmt.Sprintf("Kubernetes %s is older than its %s", to, from), "use --rollback to return to the previous version")
	case controlPlane == "":
	case model.CompareVersions(to, controlPlane) > 0:
		return ops.Refuse(subject, fmt.Sprintf("Kubernetes %s is ahead of the control plane's %s", to, controlPlane), "upgrade that first, with az aks upgrade --control-plane-only")
	case minor(controlPlane)-minor(to) > mostBehind:
		return ops.Refuse(subject, fmt.Sprintf("Kubernetes %s is more than %d minor versions behind the control plane's %s", to, mostBehind, controlPlane), "choose a later version")
	}
	return nil
}

func (p *planner) chooseRollback(ctx context.Context, recent []model.UsedVersion) error {
	at := slices.IndexFunc(recent, func(used model.UsedVersion) bool {
		return used.Version != p.agent.Version || !used.Image.Is(p.agent.Image)
	})
	if at < 0 {
		return ops.Refuse(p.Subject(), "AKS lists no recently used version to return to", "it keeps the previous one for 7 days after an upgrade")
	}
	if age := time.Since(recent[at].Used); !recent[at].Used.IsZero() && age > rollbackAge {
		return ops.Refuse(p.Subject(), fmt.Sprintf("its previous version was last used %s ago, and AKS rolls back only within 7 days", model.Short(age)), "")
	}
	cluster, err := p.ReadAKS(ctx)
	if err != nil {
		return err
	}
	for _, channel := range []string{cluster.UpgradeChannel, cluster.NodeOSChannel} {
		if !slices.Contains([]string{"", "none", "unmanaged"}, strings.ToLower(channel)) {
			return ops.Refuse(p.Subject(), fmt.Sprintf("the cluster's auto-upgrade channel %s is on, and AKS rolls back only with none", channel),
				"turn it off with az aks update --auto-upgrade-channel none --node-os-upgrade-channel None")
		}
	}
	p.spec.Mode, p.spec.Goal = Back, model.Goal{Image: recent[at].Image, Version: recent[at].Version}
	return nil
}

func (p *planner) chooseSettings(context.Context) error {
	options, count := p.request.Rollout, p.agent.Count
	if p.agent.Spot {
		if options.MaxSurge != "" || options.MaxUnavailable != "" {
			return ops.Refuse(p.Subject(), "AKS takes no surge settings on a spot pool", "leave out --max-surge and --max-unavailable")
		}
		p.plan.Warn(p.Subject(), "AKS upgrades spot nodes with no surge and no drain: it cordons each and sends an eviction notice", "")
		return nil
	}
	limits, err := rollout.NewLimits(options, p.request.Drain)
	if err != nil {
		return err
	}
	// AKS rounds both up, so it is given whole numbers.
	surge, unavailable := min(limits.Surge.Up(count), count), min(limits.Unavailable.Down(count), count)
	switch {
	case surge+unavailable == 0:
		return rollout.BothZero(p.spec.Pool, limits, count)
	case unavailable > 0 && p.agent.Mode == model.ModeSystem:
		return ops.Refuse(p.Subject(), "AKS allows no --max-unavailable on a System pool", "use --max-surge")
	case count+surge > largestPool:
		return ops.Refuse(p.Subject(), fmt.Sprintf("%d machines and a surge of %d are more than AKS's %d", count, surge, largestPool),
			fmt.Sprintf("use --max-surge %d", max(largestPool-count, 0)))
	case surge > 0 && unavailable > 0:
		p.plan.Warn(p.Subject(), "AKS does not add the two bounds: it surges, and upgrades in place only if the surge cannot be had", "")
	}
	settings := &model.Override[model.UpgradeSettings]{Value: p.agent.Upgrade, Config: p.agent.Upgrade}
	if record := p.Record.Rollout; record != nil && record.Settings != nil && record.Settings.Value == p.agent.Upgrade {
		settings.Config = record.Settings.Config // an earlier upgrade did not get to put them back
	}
	if own := settings.Value; own.MaxSurge == "" || rollout.Share(own.MaxSurge).Up(count) != surge || rollout.Share(own.MaxUnavailable).Up(count) != unavailable {
		settings.Value.MaxSurge, settings.Value.MaxUnavailable = strconv.Itoa(surge), strconv.Itoa(unavailable)
		if p.agent.Mode == model.ModeSystem {
			settings.Value.MaxUnavailable = own.MaxUnavailable
		}
	}
	if timeout := p.request.Drain.Timeout; timeout > 0 {
		minutes := int((timeout + time.Minute - 1) / time.Minute)
		settings.Value.DrainTimeoutMinutes = min(max(minutes, shortestDrainMinutes), longestDrainMinutes)
		if settings.Value.DrainTimeoutMinutes != minutes {
			p.plan.Warn(p.Subject(), fmt.Sprintf("AKS takes a drain time-out from 5m to 24h, so it is %dm", settings.Value.DrainTimeoutMinutes), "")
		}
	}
	p.spec.Surge, p.spec.Unavailable, p.spec.Settings = surge, unavailable, settings
	p.plan.Bound("max surge", fmt.Sprintf("%s: at most %s in Azure", limits.Surge.Describe(surge), model.Count(count+surge, "machine")))
	p.plan.Bound("max unavailable", fmt.Sprintf("%s: at least %d available", limits.Unavailable.Describe(unavailable), count-unavailable))
	p.plan.Bound("drain time-out", model.Short(time.Duration(cmp.Or(settings.Value.DrainTimeoutMinutes, defaultDrainMinutes))*time.Minute)+" a node")
	return nil
}

func (p *planner) checkRoom(ctx context.Context) error {
	extra := p.agent.Count + p.spec.Surge - max(p.Seen.InAzure(), p.agent.Count)
	if extra <= 0 {
		return nil
	}
	// The order serves only to size the surge. AKS makes that itself, on autoscaled pools too.
	order, err := grow.NewOrder(ctx, p.Survey, &ops.Plan{}, p.spec.Goal, ops.GrowOptions{})
	if err != nil {
		return err
	}
	return rollout.CheckRoom(ctx, p.Env, p.plan, &order, extra, 0)
}

func (p *planner) describe(ctx context.Context) error {
	p.spec.Count = p.agent.Count
	var machines []*model.Machine
	var nodes []*model.Node
	for _, machine := range p.Seen.Machines {
		if machine.Cordoned() && p.agent.State == model.StateSucceeded {
			p.spec.Cordoned = append(p.spec.Cordoned, machine.Name)
		}
		if !machine.InAzure() || !p.spec.behind(machine) {
			p.spec.Others = append(p.spec.Others, machine.Name)
			continue
		}
		machines = append(machines, machine)
		if machine.Node != nil {
			nodes = append(nodes, machine.Node)
		}
	}
	ctx, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	if _, err := p.Cluster.Watch(ctx); err != nil {
		return fmt.Errorf("watching the pods and budgets of %s: %w", p.spec.Pool.Cluster.Name, err)
	}
	report, err := drain.Preflight(ctx, p.Cluster, p.plan, nodes, drain.Check{Advisory: true})
	if err != nil {
		return err
	}
	for _, machine := range machines {
		target := ops.Target{Name: machine.Name, ID: string(machine.ID), Action: "reimage", Details: slices.Clone(machine.Drift)}
		if machine.Node != nil {
			target.Details = append(target.Details, report.Details(machine.Node.Name)...)
			for _, block := range lastingBlocks(p.Cluster, machine.Node.Name) {
				if !p.request.Drain.WaitBlocked && !p.agent.Spot {
					p.plan.Block("budget "+block.Budget, "it would hold AKS's drain until the upgrade fails", block.Remedy+"; --wait-blocked starts anyway")
				}
			}
		}
		p.plan.Targets, p.spec.Machines = append(p.plan.Targets, target), append(p.spec.Machines, machine.Ref())
	}
	p.plan.Notef("AKS rolls %s. fleettui enforces this plan's checks and sets the bounds, which AKS then keeps.", p.spec.Pool)
	p.plan.Notef("Where AKS rolls, fleettui only watches drains and budgets. There is no canary, --min-ready, wait for displaced pods, pause or skip; cancel aborts.")
	if settings := p.spec.Settings; settings != nil && settings.Value != settings.Config {
		p.plan.Notef("A pool's own upgrade settings go back only after success, since a write to a failed pool would restart its upgrade.")
	}
	p.plan.Irreversible = append(p.plan.Irreversible, fmt.Sprintf("%s of %s will be reimaged, which wipes their OS disks; an abort undoes nothing", model.Count(len(machines), "machine"), p.spec.Pool))
	return nil
}

func lastingBlocks(cache ops.Cache, node string) []drain.Block {
	return slices.DeleteFunc(drain.Blocks(cache, node), func(block drain.Block) bool { return !block.Lasting })
}
