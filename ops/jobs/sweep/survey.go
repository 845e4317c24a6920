package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/orphan"
	"github.com/fleettui/fleettui/ops"
)

// readsAtOnce bounds the clusters, and the reads within each, that a survey has in flight.
const readsAtOnce = 8

// Survey gives a verdict on everything that seems to belong to no machine. It
// changes nothing in Azure or a cluster, and reads only where the live model
// nominates something. A read that fails leaves verdicts unknown, and is no error.
func Survey(ctx context.Context, env *ops.Env, options Options) ([]*model.Orphan, error) {
	s, err := options.resolve(env.Fleet.Snapshot())
	if err != nil || env.Cloud == nil {
		return nil, err
	}
	findings, err := newSurveyor(env, s, glance).survey(ctx)
	orphans := make([]*model.Orphan, len(findings))
	for i, f := range findings {
		orphans[i] = f.Orphan
	}
	return orphans, err
}

// depth is how much of a survey rests on direct reads.
type depth int

const (
	glance depth = iota // takes the Nodes from their watch
	direct              // lists the Nodes
	search              // also lists each site's resource groups, for what the graph leaves out
)

// finding is a verdict, with what the sweep needs to act on it.
type finding struct {
	*model.Orphan
	candidate orphan.Candidate
	going     []model.ID // as in orphan.Case
	dated     string     // how its age is known
}

// surveyor makes one survey, and reads nothing twice.
type surveyor struct {
	scope
	env      *ops.Env
	depth    depth
	snapshot *model.Snapshot
	ages     *ages
	listings sharedBy[listKey, listing]
	locks    sharedBy[model.ID, []model.Lock]
	denied   sync.Map // the error of each group whose VMs cannot be read
	// picked lists the resources of unproven origin whose parts go with them.
	picked []string
}

func newSurveyor(env *ops.Env, s scope, depth depth) *surveyor {
	v := &surveyor{scope: s, env: env, depth: depth, snapshot: env.Fleet.Snapshot(), ages: newAges(env)}
	v.listings.read = func(ctx context.Context, at listKey) (listing, error) {
		return ops.RetryBriefly(ctx, func(ctx context.Context) (listing, error) { return list(ctx, env.Cloud, at) })
	}
	v.locks.read = env.Cloud.Locks
	return v
}

func (v *surveyor) survey(ctx context.Context) ([]finding, error) {
	resources := v.env.Fleet.Resources()
	nominator := newNominator(v.scope, v.snapshot, resources.Clusters)
	nominees := nominator.sort(v.searchGroups(ctx, orphan.Candidates(resources)))

	bySite := make([][]finding, len(v.Sites))
	var sites errgroup.Group
	sites.SetLimit(readsAtOnce)
	for i, site := range v.Sites {
		candidates := append(nominees[site.Cluster.Name], nominator.nodes(site.Cluster.Name)...)
		sites.Go(ops.Safely(func() (err error) {
			bySite[i], err = v.surveySite(ctx, site, candidates)
			return err
		}))
	}
	if err := cmp.Or(sites.Wait(), context.Cause(ctx)); err != nil {
		return nil, err
	}
	findings := slices.Concat(bySite...)
	if err := v.ages.save(); err != nil {
		for _, f := range findings {
			f.Evidence = append(f.Evidence, "when it was first seen cannot be remembered: "+model.Clean(err.Error()))
		}
	}
	verdicts := []model.Verdict{model.VerdictOrphan, model.VerdictWaiting, model.VerdictUnknown, model.VerdictProtected}
	slices.SortFunc(findings, func(a, b finding) int {
		return cmp.Or(slices.Index(verdicts, a.Verdict)-slices.Index(verdicts, b.Verdict), cmp.Compare(a.Cluster, b.Cluster),
			slices.Index(model.OrphanKinds, a.Kind)-slices.Index(model.OrphanKinds, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})
	return findings, nil
}

// searchGroups adds the parts that ARM lists in the sites' groups, if the survey goes so deep.
func (v *surveyor) searchGroups(ctx context.Context, candidates []orphan.Candidate) []orphan.Candidate {
	if v.depth != search {
		return candidates
	}
	byKey := map[model.ID]orphan.Candidate{}
	for _, candidate := range candidates {
		byKey[candidate.Resource().ID.Key()] = candidate
	}
	for _, site := range v.Sites {
		for _, group := range site.Groups {
			for _, kind := range v.Kinds {
				if isPart(kind) {
					listed, _ := v.listings.of(listKey{group.Key(), resourceTypes[kind]}).once(ctx) // the graph's rows stand in
					maps.Copy(byKey, listed.byKey)
				}
			}
		}
	}
	return slices.Collect(maps.Values(byKey))
}

// surveySite judges a site's candidates, and then the parts that only its orphans hold.
func (v *surveyor) surveySite(ctx context.Context, site orphan.Site, candidates []orphan.Candidate) ([]finding, error) {
	reader := &referenceReader{env: v.env, site: site}
	if v.depth == glance && len(candidates) > 0 {
		reader.nodes = watchedNodes(v.snapshot.Cluster(site.Cluster.Name))
	}
	var cases []orphan.Case
	for _, candidate := range candidates {
		cases = append(cases, orphan.Case{Candidate: candidate, Site: site})
		reader.concern(candidate.Kind(), candidate.Resource().Name)
		if candidate.VM != nil && v.covers(model.OrphanDisk) {
			reader.concern(model.OrphanDisk, "")
		}
	}
	references := newShared(reader.read)

	var findings []finding
	for len(cases) > 0 {
		judged := make([]finding, len(cases))
		var reads errgroup.Group
		reads.SetLimit(readsAtOnce)
		for i, c := range cases {
			reads.Go(ops.Safely(func() error {
				judged[i] = v.examine(ctx, c, references)
				return nil
			}))
		}
		if err := reads.Wait(); err != nil {
			return nil, err
		}
		judged = slices.DeleteFunc(judged, func(f finding) bool { return f.Orphan == nil })
		findings, cases = append(findings, judged...), nil
		for _, f := range judged {
			cases = append(cases, v.partsOf(ctx, site, f, findings)...)
		}
	}
	return findings, nil
}

// partsOf opens a case on each part that an orphan holds, unless it has been judged already.
func (v *surveyor) partsOf(ctx context.Context, site orphan.Site, holder finding, known []finding) []orphan.Case {
	if holder.Verdict != model.VerdictOrphan && (!holder.Unproven || !slices.ContainsFunc(v.picked, holder.answersTo)) {
		return nil
	}
	var cases []orphan.Case
	for _, id := range holder.candidate.Parts() {
		wanted := slices.ContainsFunc(v.Kinds, func(kind model.OrphanKind) bool { return resourceTypes[kind] == id.Type() })
		if !wanted || slices.ContainsFunc(known, func(f finding) bool { return f.ID.Is(id) }) {
			continue
		}
		listed, _ := v.listings.of(listKeyOf(id)).once(ctx) // a later sweep will find it unattached
		if part, found := listed.byKey[id.Key()]; found {
			cases = append(cases, orphan.Case{Candidate: part, Site: site, Going: append([]model.ID{holder.ID}, holder.going...)})
		}
	}
	return cases
}

// errCleared says that a direct read has found the candidate gone, or in plain use.
var errCleared = errors.New("it is no candidate after all")

// examine makes a candidate's case and judges it. The finding is empty if the graph was wrong to nominate it.
func (v *surveyor) examine(ctx context.Context, c orphan.Case, references *shared[*orphan.References]) finding {
	if c.VM != nil && c.Exclusion() != "" && !watched(v.snapshot.Cluster(c.Site.Cluster.Name)) {
		return finding{} // it is not known to lack a Node, and could not be swept if it did
	}
	var err error
	if c.Exclusion() == "" {
		err = v.investigate(ctx, &c, references)
	}
	if errors.Is(err, errCleared) {
		return finding{}
	}
	if err != nil {
		c.References, c.Doubt = nil, model.Clean(err.Error())
	}
	f := finding{Orphan: c.Judge(v.MinAge, time.Now()), candidate: c.Candidate, going: c.Going, dated: c.Dated}
	if f.Verdict == model.VerdictUnknown && !errors.Is(err, errNoContext) {
		f.Failure = c.Doubt
	}
	if f.Verdict == model.VerdictOrphan || f.Unproven {
		v.findBar(ctx, c.Site, f.Orphan)
	}
	return f
}

// investigate fills in the case from direct reads.
func (v *surveyor) investigate(ctx context.Context, c *orphan.Case, references *shared[*orphan.References]) (err error) {
	id := c.Resource().ID
	if c.Node != nil {
		switch _, err := v.readVM(ctx, id); {
		case err == nil:
			return errCleared
		case !gone(err):
			return err
		}
	}
	if c.References, err = references.once(ctx); err != nil {
		return err
	}
	switch {
	case c.VM != nil && c.References.HasNode(c.VM):
		return errCleared
	case c.VM != nil:
		vm, err := v.readVM(ctx, id)
		if gone(err) {
			return errCleared
		} else if err != nil {
			return err
		}
		c.VM = vm
	case c.Node == nil:
		if err := v.readPart(ctx, c); err != nil {
			return err
		}
	}
	c.Since, c.Dated = v.ages.of(ctx, c.Candidate)
	return nil
}

func (v *surveyor) readPart(ctx context.Context, c *orphan.Case) error {
	id := c.Resource().ID
	listed, err := v.listings.of(listKeyOf(id)).once(ctx)
	if err != nil {
		return err
	}
	part, found := listed.byKey[id.Key()]
	if !found {
		return errCleared
	}
	beside, err := v.listings.of(vmsBeside(id)).once(ctx)
	c.Candidate, c.VMs = part, beside.vms
	return err
}

// readVM stops asking about a group that the login cannot read, where the graph shows no VM for any Node.
func (v *surveyor) readVM(ctx context.Context, id model.ID) (*model.VM, error) {
	group := groupOf(id).Key()
	if err, denied := v.denied.Load(group); denied {
		return nil, err.(error)
	}
	vm, err := ops.RetryBriefly(ctx, func(ctx context.Context) (*model.VM, error) { return v.env.Cloud.ReadVM(ctx, id) })
	if err != nil && !gone(err) {
		err = fmt.Errorf("cannot read the VMs of resource group %s: %w", id.Group(), err)
		v.denied.Store(group, err)
	}
	return vm, err
}

func (v *surveyor) findBar(ctx context.Context, site orphan.Site, orphan *model.Orphan) {
	if orphan.Barred = site.Bar(orphan.Kind, orphan.ID, nil); orphan.Barred == "" && orphan.Kind != model.OrphanNode {
		// Many roles cannot read locks. If there is one, the delete will say so.
		locks, _ := v.locks.of(groupOf(orphan.ID).Key()).once(ctx)
		orphan.Barred = site.Bar(orphan.Kind, orphan.ID, locks)
	}
	if orphan.Barred != "" {
		orphan.Evidence = append(orphan.Evidence, "it cannot be deleted while "+orphan.Barred)
	}
}
