// Package grow adds machines to a pool, for every job that needs new ones.
//
// A plan decides on a Spec. The job then gives a Provisioner one MachineRequest for
// each machine, and shows it each observation of the pool. The Provisioner keeps a
// Slot for each, follows it to a Ready Node, and cleans up after those that fail.
//
// A supplier asks Azure for the machines: by a higher count (count*.go), in a batch
// of AKS machines (batch.go) or one VM at a time (vm*.go). The last two share named*.go.
package grow

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
)

// DefaultJoinTimeout is how long a machine has to become Ready.
const DefaultJoinTimeout = 20 * time.Minute

// Spec is all that a plan decides about new machines. Journals hold it.
type Spec struct {
	Pool     model.PoolRef  `json:"pool"`
	Template model.Template `json:"template"` // with the goal's image and version
	Choices  []Choice       `json:"choices"`  // in order of preference
	// Devices is what the pool's working nodes offer, by size in lower case. A new node must offer one of its size's.
	Devices map[string][]Devices `json:"devices,omitempty"`

	JoinTimeout  time.Duration `json:"joinTimeout"`
	KeepTrying   time.Duration `json:"keepTrying,omitempty"`
	RaiseMinimum bool          `json:"raiseMinimum,omitempty"`
	ResumeFailed bool          `json:"resumeFailed,omitempty"`
	// Surge, with RaiseMinimum, puts the autoscaler's limits back once the machines are made.
	Surge bool `json:"surge,omitempty"`
	// SlowStart sends one machine first, and more requests as they succeed.
	SlowStart bool `json:"slowStart,omitempty"`
}

// NewSpec checks that the pool can grow as asked, and decides with what.
// Whatever stands in the way goes into the plan, or is returned as a refusal.
func NewSpec(ctx context.Context, survey *nodepool.Survey, plan *ops.Plan, goal model.Goal, options Options) (Spec, error) {
	pool := survey.Pool
	spec := Spec{
		Pool: pool, JoinTimeout: cmp.Or(options.JoinTimeout, DefaultJoinTimeout),
		KeepTrying: options.KeepTrying, ResumeFailed: options.ResumeFailed, Devices: WorkingDevices(survey.Seen.Machines),
	}
	if pool.Spec != nil {
		spec.Template = pool.Spec.Template
	}
	spec.Template.Image, spec.Template.Version = goal.Image, goal.Version
	site, err := readSite(ctx, survey, plan)
	if err != nil {
		return spec, err
	}
	spec.Template = site.withSubnets(spec.Template)
	if err := spec.checkOwner(ctx, site, options); err != nil {
		return spec, err
	}
	if spec.Choices, err = site.choices(ctx, spec.Template, options); err != nil {
		return spec, err
	}
	if pool.Kind.Has(model.GrowsByVM) {
		if err := spec.checkJoin(ctx, survey.Cluster, plan); err != nil {
			return spec, err
		}
	}
	return spec, spec.checkSetAside(survey.Env, plan)
}

// checkOwner applies the rules of the pool's owner.
func (s *Spec) checkOwner(ctx context.Context, site *site, options Options) error {
	plan, subject := site.plan, site.Subject()
	if site.aks != nil && site.aks.Stopped {
		return ops.Refuse("cluster "+s.Pool.Cluster.Name, "it is stopped", "start it with az aks start")
	}
	if flags := choosingFlags(options); s.Pool.Kind.Has(model.GrowsByCount) && len(flags) > 0 {
		return ops.Refuse(subject,
			fmt.Sprintf("a pool of kind %s (owner: %s) grows by a count, which picks no size, zone, region or priority", s.Pool.Kind, s.Pool.Owner),
			fmt.Sprintf("leave out %s, or add a pool that has what you want", strings.Join(flags, " and ")))
	}
	agent := site.Agent()
	if agent == nil || plan.BlockOn(cmp.Or(site.CheckIdle(ctx), site.CheckResume(options.ResumeFailed))) {
		return nil
	}
	switch {
	case agent.Deallocates && slices.ContainsFunc(site.Seen.State.VMs, (*model.VM).Off):
		plan.Block(subject, "its scale-down mode is Deallocate, so a higher count starts its stopped machines and makes no new one",
			"start them with az aks nodepool scale, or remove them with fleettui delete")
	case agent.Autoscaled && options.surge:
		s.RaiseMinimum, s.Surge = true, true
	case agent.Autoscaled && !options.RaiseMinimum:
		plan.Block(subject, fmt.Sprintf("the cluster autoscaler owns its count (minimum %d, maximum %d)", agent.Min, agent.Max),
			"add --raise-min to raise its minimum")
	case agent.Autoscaled:
		s.RaiseMinimum = true
		plan.Notef("The autoscaler's minimum rises from %d to the new count, and stays there. It comes down again for each machine that is not made.", agent.Min)
	}
	return nil
}

func choosingFlags(options Options) []string {
	var flags []string
	for flag, set := range map[string]bool{
		"--size": len(options.Sizes) > 0, "--zone": len(options.Zones) > 0, "--region": len(options.Regions) > 0,
		"--spot": options.Spot, "--on-demand": options.OnDemand, "--keep-trying": options.KeepTrying > 0,
	} {
		if set {
			flags = append(flags, flag)
		}
	}
	slices.Sort(flags)
	return flags
}

func (s *Spec) checkSetAside(env *ops.Env, plan *ops.Plan) error {
	list, err := nodepool.SetAside(env)
	if err != nil {
		return ops.Refusing(err)
	}
	open := 0
	for _, choice := range s.Choices {
		for _, zone := range choice.Zones {
			aside, found := s.asideFor(list, choice, zone)
			if !found {
				open++
				continue
			}
			if aside.Quota {
				zone = ""
			}
			plan.Warn(Describe(choice.in(zone)), fmt.Sprintf("set aside for another %s after %s", model.Short(time.Until(aside.Until)), aside.Code), "")
		}
	}
	if open == 0 && s.KeepTrying == 0 && !s.Pool.Kind.Has(model.GrowsByCount) {
		plan.Block("pool "+s.Pool.String(), "every size and zone has failed lately, and is set aside for now",
			"choose another --size, --zone or --region, or try these again with create --keep-trying")
	}
	return nil
}

// Subscription holds the pool's VMs, and so its quota.
func Subscription(pool model.PoolRef) string {
	return cmp.Or(pool.Group, pool.ScaleSet, pool.Cluster.ID).Subscription()
}

// Describe puts an offering into words.
func Describe(offering model.Offering) string {
	text := offering.Size + " in " + offering.Region
	if offering.Zone != "" {
		text += " zone " + offering.Zone
	}
	if offering.Spot {
		text = "spot " + text
	}
	return text
}
