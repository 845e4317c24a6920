package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/controlplane"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

// poolVersion is a pool on its way through a cluster's plan.
type poolVersion struct {
	pool    *model.Pool
	survey  *nodepool.Survey // nil if it stays
	version string           // its oldest, after the steps so far
	stays   string           // why the job does not roll it
	checked *draft           // its checks and machines, which every roll of it shares
	rolls   []*draft
}

func oldestIn(survey *nodepool.Survey) string {
	return oldestVersion(model.GoalOf(survey.Pool, survey.Seen.State, survey.Record, "").Version, survey.Seen.Machines)
}

// oldestVersion is the oldest Kubernetes version of a pool's machines and of its goal, which new ones get.
func oldestVersion(goal string, machines []*model.Machine) string {
	oldest := goal
	for _, m := range machines {
		if m.Version != "" && (oldest == "" || !model.AtLeast(m.Version, oldest)) && (m.Node == nil || !m.Node.VirtualKubelet() && !m.Node.Hosted()) {
			oldest = m.Version
		}
	}
	return oldest
}

func behind(have, want string) bool { return have != "" && !model.AtLeast(have, want) }

// whyStays says why a cluster's upgrade cannot roll the pool, or "".
func (c *clusterDraft) whyStays(pool *model.Pool) string {
	switch why := WhyLeftOut(&model.Cluster{}, pool); {
	case why != "":
		return why
	case c.request.ControlPlaneOnly:
		return "--control-plane-only leaves it"
	case pool.Kind.Has(model.ScaleSetModel):
		return "its Kubernetes version comes with its image, so upgrade it with --image"
	case c.cluster.Context == "" && !pool.Kind.Has(model.RolledByAKS):
		return "its cluster has no kubeconfig context, so its nodes cannot be drained"
	}
	return ""
}

// readPools reads each pool that the job may roll, System pools first.
func (c *clusterDraft) readPools(ctx context.Context) (pools []*poolVersion, err error) {
	if c.cluster.Context != "" || c.request.All {
		// Only a cluster that the user has named goes without the checks on pods, so that --all --yes never gives them up.
		server, err := c.env.Cluster(c.cluster.ClusterRef)
		if err != nil && c.request.All {
			return nil, fmt.Errorf("%w; or name the cluster, and it is upgraded without the checks on pods", err)
		} else if err != nil {
			return nil, ops.Refusing(err)
		}
		running, err := ops.RetryBriefly(ctx, server.Version)
		if err != nil {
			return nil, fmt.Errorf("reading the version of the API server of %s: %w", c.cluster.Name, err)
		}
		if model.MinorsBetween(running, c.aks.Version) > 0 {
			c.plan.Warn(c.subject(), fmt.Sprintf("AKS has it at %s, and its API server runs %s", c.aks.Version, running), "check that context "+c.cluster.Context+" is this cluster's")
		}
	}
	for _, agent := range c.aks.Pools {
		if agent.RolledByAKS() && !slices.ContainsFunc(c.cluster.Pools, func(pool *model.Pool) bool { return strings.EqualFold(pool.Name, agent.Name) }) {
			return nil, ops.Refuse(c.subject(), "its pool "+agent.Name+" is not in view yet", "try again in a minute")
		}
	}
	for _, pool := range c.cluster.Pools {
		p := &poolVersion{pool: pool, stays: c.whyStays(pool), version: oldestVersion(pool.Goal.Version, pool.Machines)}
		if p.stays == "" {
			if p.survey, err = inspect(ctx, c.env, pool.PoolRef); err != nil {
				return nil, err
			}
			p.version = oldestIn(p.survey)
		}
		pools = append(pools, p)
	}
	slices.SortStableFunc(pools, func(a, b *poolVersion) int { return systemFirst(a.pool) - systemFirst(b.pool) })
	return pools, nil
}

func inspect(ctx context.Context, env *ops.Env, pool model.PoolRef) (*nodepool.Survey, error) {
	if pool.Cluster.Context == "" {
		return nodepool.InspectInAzure(ctx, env, pool, model.Goal{})
	}
	return nodepool.Inspect(ctx, env, pool, model.Goal{})
}

// planSteps orders the hops and the rolls. A pool waits until the skew or the end of the route makes it roll, which is the fewest rolls.
func (c *clusterDraft) planSteps(ctx context.Context, pools []*poolVersion) error {
	template, err := c.checkHops(ctx)
	if err != nil {
		return err
	}
	for i, hop := range c.hops {
		moves := func(p *poolVersion) bool { return hop.WithPools != "" && p.pool.Kind.Has(model.RolledByAKS) }
		for _, p := range pools {
			switch {
			case moves(p) || model.MinorsBetween(p.version, hop.To) <= model.MaxSkew:
			case p.stays == "" && model.MinorsBetween(hop.From, hop.To) <= model.MaxSkew:
				err = errors.Join(err, c.addRoll(ctx, p, model.Minor(hop.From), hop.From, false))
			default:
				return ops.Refuse(p.pool.Subject(), fmt.Sprintf("its Kubernetes %s would be more than %d minor versions behind the control plane's %s, and %s",
					p.version, model.MaxSkew, hop.To, cmp.Or(p.stays, "no version that it can reach first is near enough")), "upgrade or remove the pool first, or choose an earlier version")
			}
		}
		own := template
		own.Hop = hop
		c.addHop(&own, i)
		for _, p := range pools {
			if moves(p) && p.stays == "" {
				err = errors.Join(err, c.addRoll(ctx, p, hop.Goal(), hop.To, true))
				if rolled := p.checked.part.AKS; rolled != nil {
					own.Pools = append(own.Pools, *rolled)
				}
			} else if moves(p) {
				p.version = hop.To
			}
		}
	}
	for _, p := range pools {
		switch {
		case !behind(p.version, c.request.Version):
		case p.stays == "":
			err = errors.Join(err, c.addRoll(ctx, p, c.request.Version, c.finalVersion(), false))
		default:
			why := "it stays at Kubernetes " + p.version + ": " + p.stays
			c.plan.Left = append(c.plan.Left, ops.Target{Name: p.pool.String(), Action: "leave", Details: []string{why}})
			if !c.request.ControlPlaneOnly {
				c.plan.Warn(p.pool.Subject(), why, "")
			}
		}
		p.describe()
	}
	if len(c.steps) > 0 && !c.request.ControlPlaneOnly {
		c.plan.Notef("Each pool is checked again at its turn, and takes the machines and the latest image that it has then.")
	}
	return err
}

// checkHops makes the checks that the hops share, and returns what their specs have in common.
func (c *clusterDraft) checkHops(ctx context.Context) (spec controlplane.Spec, err error) {
	if len(c.hops) == 0 {
		return spec, nil
	}
	plan, request, name := &c.plan, c.request, c.cluster.Name
	spec = controlplane.Spec{Cluster: c.cluster.ClusterRef, PoolsFollow: !request.ControlPlaneOnly, Forced: controlplane.WarnOfForce(plan, c.subject(), c.aks)}
	plan.Lose(fmt.Sprintf("the control plane of %s goes from %s to %s, and can never go back", name, c.aks.Version, c.finalVersion()),
		ops.Loss{Count: 1, Noun: "control plane", Effect: "go to Kubernetes " + c.finalVersion() + ", and can never go back"})
	plan.Notef("Before each hop the job reads AKS's offer again, and asks for its upgrade insights, which a plan cannot since AKS stores them. A blocking insight stops it.")
	plan.Notef("A pause lets AKS finish the step under way, and starts no other. A cancel waits for a control plane that is being upgraded.")
	if server, err := c.env.Cluster(spec.Cluster); err == nil {
		controlplane.WarnOfDeprecatedAPIs(ctx, plan, c.subject(), server, c.hops)
	} else {
		plan.AzureOnly = append(plan.AzureOnly, spec.Cluster)
		plan.Warn(c.subject(), "not checked: deprecated APIs, the versions of its Nodes, and its API server after each hop, since it has no kubeconfig context", "for the checks, add one with az aks get-credentials")
	}
	ownBounds := request.Rollout.MaxSurge != "" || request.Rollout.MaxUnavailable != ""
	if why := c.withPools(); why != "" {
		plan.Warn(c.subject(), "AKS will not move its control plane alone, since "+why+"; one request moves its pools too, within their own upgrade settings", "")
		plan.Consents = append(plan.Consents, ops.Consent{Word: "pools", Prompt: "AKS will roll the pools of cluster " + name + " together with its control plane, with no pause between them."})
		if ownBounds || request.Drain.Timeout > 0 {
			plan.Warn(c.subject(), "--max-surge, --max-unavailable and --drain-timeout do not apply to the pools that move with the control plane", "set them with az aks nodepool update")
		}
	} else if ownBounds { // AKS judges the room by each pool's own surge
		spec.Accepted = append(spec.Accepted, controlplane.IssueQuota, controlplane.IssueSubnet)
	}
	if request.Drain.WaitBlocked || spec.Forced {
		spec.Accepted = append(spec.Accepted, controlplane.IssueBudget)
	}
	if spec.Forced {
		spec.Accepted = append(spec.Accepted, controlplane.IssueRemovedAPI)
	}
	if request.Rollout.InWindow {
		spec.Windows, err = rollout.PlanWindows(ctx, &nodepool.Survey{Env: c.env, Pool: c.ref()}, plan, true)
	}
	return spec, err
}

func (c *clusterDraft) addHop(own *controlplane.Spec, index int) {
	d := &draft{pool: &model.Pool{PoolRef: c.ref()}, part: partSpec{Pool: c.ref(), ControlPlane: own}, goal: "Kubernetes " + own.To}
	d.plan.Locks = []model.PoolRef{own.Lock()}
	d.plan.Targets = []ops.Target{{Name: own.Name(), ID: string(c.cluster.ID), Action: "upgrade",
		Details: []string{fmt.Sprintf("hop %d of %d, from %s to %s", index+1, len(c.hops), own.From, own.To)}}}
	c.steps = append(c.steps, d)
}

// addRoll has the pool go to version, which is shown as full. withHop means that the hop before it does the rolling.
func (c *clusterDraft) addRoll(ctx context.Context, p *poolVersion, version, full string, withHop bool) error {
	turn := &turnSpec{Version: version, Rollout: c.request.Rollout, Drain: c.request.Drain, AllowShrink: c.request.AllowShrink, Interim: true}
	if p.checked == nil {
		request := turn.request(c.finalVersion())
		if request.ahead = true; withHop {
			request.Rollout.MaxSurge, request.Rollout.MaxUnavailable, request.Drain.Timeout = "", "", 0
		}
		p.checked = &draft{pool: p.pool, part: partSpec{Pool: p.pool.PoolRef}}
		if err := p.checked.toVersion(ctx, p.survey, request); err != nil && !p.checked.plan.BlockOn(err) {
			return err
		}
	}
	turn.Planned, turn.Consents = p.checked.part, p.checked.plan.Consents
	d := &draft{pool: p.pool, part: partSpec{Pool: p.pool.PoolRef, Turn: turn}, goal: "Kubernetes " + full}
	if withHop {
		d.goal += ", with the control plane"
	}
	p.version, p.rolls, c.steps = full, append(p.rolls, d), append(c.steps, d)
	return nil
}

// describe gives the pool's last roll its machines and findings. Each earlier one is a single target.
func (p *poolVersion) describe() {
	for i, d := range p.rolls {
		turn := d.part.Turn
		if turn.Interim = i < len(p.rolls)-1; !turn.Interim {
			d.plan = p.checked.plan
		}
		if d.idle() {
			d.plan.Locks = []model.PoolRef{p.pool.PoolRef}
			d.plan.Targets = []ops.Target{{Name: turn.name(p.pool.PoolRef), Action: "roll", Details: []string{model.Count(len(turn.Planned.part().machines()), "machine")}}}
		}
	}
	if len(p.rolls) > 1 {
		p.rolls[0].plan.Notef("Pool %s is rolled %d times, the fewest that AKS and the skew of %d minor versions allow.", p.pool, len(p.rolls), model.MaxSkew)
	}
}

// toVersion plans one roll of a pool in a cluster's upgrade.
func (d *draft) toVersion(ctx context.Context, survey *nodepool.Survey, request Request) error {
	if !d.pool.Kind.Has(model.NodePoolRules) {
		return d.upgradeSurveyed(ctx, survey, request, "")
	}
	d.plan.Notef("Karpenter reports the nodes of %s as drifted after each hop, and may replace them itself. The job replaces those that are left.", d.pool)
	return d.roll(ctx, rollout.Request{Survey: survey, NewVersion: true, Rollout: request.Rollout, Drain: request.Drain, Pick: func(m *model.Machine) string {
		if !behind(m.Version, request.Version) || request.atTurn && len(m.Drift) == 0 {
			return ""
		}
		return "Kubernetes " + m.Version + ", not " + request.Version
	}})
}
