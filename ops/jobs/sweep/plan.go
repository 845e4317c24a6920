package sweep

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/orphan"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/remove"
)

// answersTo reports whether a user's word names the finding.
func (f finding) answersTo(word string) bool {
	return f.ID.Is(model.ID(word)) || strings.EqualFold(f.Name, word)
}

const shortestEvery = time.Second

func validate(request Request) error {
	switch {
	case request.Every != 0 && request.Every < shortestEvery:
		return ops.Usagef("--every must be at least %s; give a duration such as 15m", shortestEvery)
	case request.Every != 0 && len(request.Only)+len(request.Unproven) > 0:
		return ops.Usagef("--every takes no --only or --unproven, since nobody confirms its later passes; sweep those once, by hand")
	}
	return nil
}

func plan(ctx context.Context, env *ops.Env, request Request, p *ops.Plan) (spec, error) {
	if err := validate(request); err != nil {
		return spec{}, err
	}
	options := Options{Kinds: request.Kinds, MinAge: request.MinAge, Clusters: request.Clusters}
	if len(options.Kinds) == 0 {
		options.Kinds = []string{string(model.OrphanNIC)}
	}
	snapshot := env.Fleet.Snapshot()
	s, err := options.resolve(snapshot)
	if err != nil {
		return spec{}, err
	}
	p.Title, p.UsesAzure, p.Standing = "sweep "+model.Count(len(s.Sites), "cluster"), true, request.Every > 0
	if len(s.Sites) == 1 {
		p.Title = "sweep " + s.Sites[0].Cluster.Name
	}
	if err := env.NeedAzure(); err != nil {
		return spec{}, err
	}
	if request.Subnet != "" {
		if s.Subnets, err = s.findSubnets(env, request.Subnet); err != nil {
			return spec{}, err
		}
		p.Bound("subnet", model.List(model.Map(s.Subnets, subnetName), 3))
	}
	surveyor := newSurveyor(env, s, direct)
	surveyor.picked = request.Unproven
	findings, err := surveyor.survey(ctx)
	if err != nil {
		return spec{}, err
	}
	picks, err := checkPicks(findings, request, p)
	if err != nil {
		return spec{}, err
	}
	chosen := choose(findings, func(f finding) bool {
		return picks[f.ID] || f.Verdict == model.VerdictOrphan && len(request.Only) == 0
	})

	frozen := spec{scope: s, MaxDelete: request.MaxDelete, Every: request.Every, Targets: chosen.targets(ctx, env), DeleteLocalData: request.DeleteLocalData}
	for _, f := range chosen.barred {
		frozen.Barred = append(frozen.Barred, result{target: f.target(), Outcome: outcomeBarred, Reason: f.Barred})
	}
	p.Blockers = append(p.Blockers, frozen.excess(frozen.Targets)...)
	describe(p, frozen, chosen)
	pointToHolders(p, snapshot, s)
	describeSubnets(ctx, env, p, chosen.taken)
	p.AddCost(chosen.bill(), nil)
	reportObstacles(p, snapshot, s, chosen)
	if err := requireNodeAccess(ctx, env, frozen, p); err != nil {
		return spec{}, err
	}
	if err := checkLosses(ctx, env, frozen, chosen.taken, p); err != nil {
		return spec{}, err
	}
	frozen.Sites = slices.DeleteFunc(slices.Clone(s.Sites), func(site orphan.Site) bool { return !slices.Contains(p.Clusters, site.Cluster) })
	return frozen, nil
}

// checkPicks finds what --only and --unproven name. A pick waives the proof of origin, and no other check.
func checkPicks(findings []finding, request Request, p *ops.Plan) (map[model.ID]bool, error) {
	picks := map[model.ID]bool{}
	for _, word := range slices.Concat(request.Only, request.Unproven) {
		matches := slices.DeleteFunc(slices.Clone(findings), func(f finding) bool { return !f.answersTo(word) })
		switch {
		case len(matches) == 0:
			return nil, ops.Usagef("%q is not among the candidates of the kinds swept; `fleettui get orphans` lists them, and --kinds widens the sweep", word)
		case len(matches) > 1:
			return nil, ops.Usagef("%q names several candidates; give one of the IDs, such as %s or %s", word, matches[0].ID, matches[1].ID)
		}
		switch f := matches[0]; {
		case f.Verdict == model.VerdictOrphan || f.Unproven && slices.ContainsFunc(request.Unproven, f.answersTo):
			picks[f.ID] = true
		case f.Unproven:
			p.Block(f.Name, f.Reason, "pick it with --unproven, or add an orphan rule to the config")
		default:
			p.Block(f.Name, "it is "+string(f.Verdict)+": "+f.Reason, "leave it out")
		}
	}
	return picks, nil
}

// choice splits findings by what a pass does with them.
type choice struct{ taken, barred, left []finding }

func choose(findings []finding, wanted func(finding) bool) choice {
	takes := func(f finding) bool { return wanted(f) && f.Barred == "" }
	var c choice
	for _, f := range findings {
		held := slices.ContainsFunc(f.going, func(holder model.ID) bool {
			return !slices.ContainsFunc(findings, func(other finding) bool { return other.ID == holder && takes(other) })
		})
		switch {
		case wanted(f) && f.Barred != "":
			c.barred = append(c.barred, f)
		case takes(f) && !held:
			c.taken = append(c.taken, f)
		default:
			c.left = append(c.left, f)
		}
	}
	return c
}

func requireNodeAccess(ctx context.Context, env *ops.Env, s spec, p *ops.Plan) error {
	for _, site := range s.Sites {
		if !slices.ContainsFunc(s.Targets, func(t target) bool { return t.Kind == model.OrphanNode && t.Cluster == site.Cluster.Name }) {
			continue
		}
		cluster, err := env.Cluster(site.Cluster)
		if err != nil {
			return err
		}
		access := remove.NodeAccess
		access.Action = "sweep with node in --kinds in " + site.Cluster.Name
		p.Require(ctx, cluster, access)
	}
	return nil
}
