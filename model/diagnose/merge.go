package diagnose

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/cause"
)

// limitOf names the limit that a cause has run into, as its Room's Key if it has one. It is "" for any other cause.
func limitOf(s *model.Snapshot, pool *model.Pool, c *cause.Cause, m *model.Machine) string {
	switch c.Lacks {
	case model.FaultSubnetFull:
		if room := FullSubnet(subnetRooms(s), s.Cluster(pool.Cluster.Name), pool); room != nil {
			return room.Key
		}
		return "subnets of " + pool.String()
	case model.FaultQuota:
		if name, region := quotaNamedIn(c.Error); name != "" {
			return quotaKey(pool.Group.Subscription(), cmp.Or(region, pool.Location), name)
		}
		return "quota of " + pool.String()
	case model.FaultCapacity:
		if m != nil && m.Size != "" {
			return "stock of " + strings.ToLower(m.Size)
		}
		return "stock of " + pool.String()
	}
	if c.Name == cause.Backoff { // its error is of no known kind, so nothing says that another pool's is the same
		return "back-off of " + pool.String()
	}
	return ""
}

var (
	approvedQuota = regexp.MustCompile(`(?i)exceeding approved (.+?) ?Cores quota`)
	quotaLocation = regexp.MustCompile(`Location: (\w+)`)
)

// quotaNamedIn finds in Compute's refusal the quota's name, as its list of usages spells it, and the region if it gives one.
func quotaNamedIn(refusal string) (name, region string) {
	match := approvedQuota.FindStringSubmatch(refusal)
	if match == nil {
		return "", ""
	}
	if at := quotaLocation.FindStringSubmatch(refusal); at != nil {
		region = at[1]
	}
	return cmp.Or(map[string]string{"total regional": model.QuotaRegional, "lowpriority": model.QuotaSpot}[strings.ToLower(match[1])], match[1]), region
}

// merged makes one row of the problems that have one cause. What a full subnet or a spent quota holds up joins
// that limit's row. The rest join across a cluster's pools, as far as one job can mend them.
func merged(problems []*Problem) (rows []*Problem) {
	limits, effects, alike := map[string]*Problem{}, map[*Problem][]*Problem{}, map[string][]*Problem{}
	for _, p := range problems {
		if p.Cause == "" {
			if rows = append(rows, p); p.limit != "" {
				limits[p.limit] = p
			}
		}
	}
	for _, p := range problems {
		switch row := limits[p.limit]; {
		case p.Cause == "":
		case row != nil:
			effects[row] = append(effects[row], p)
		default:
			key := strings.Join([]string{string(p.Kind), p.Cluster, p.Cause, p.limit, remedyKey(p.Remedy)}, "/")
			alike[key] = append(alike[key], p)
		}
	}
	for row, held := range effects {
		row.absorb(held)
	}
	for key, group := range alike {
		rows = append(rows, joined(key, group))
	}
	return rows
}

// remedyKey is the same for remedies that can be one. A repair takes a single pool, and across pools a replacement stands in.
func remedyKey(r Remedy) string {
	switch r.Action {
	case ActionRepair:
		return string(ActionReplace)
	case ActionInspect:
		return r.Text
	}
	return string(r.Action)
}

// soonestFirst puts first the problem whose harm is nearest, and otherwise gives an order that does not change.
func soonestFirst(group []*Problem) {
	slices.SortFunc(group, func(a, b *Problem) int {
		if a.Due.IsZero() != b.Due.IsZero() {
			return b.Due.Compare(a.Due)
		}
		return cmp.Or(a.Due.Compare(b.Due), strings.Compare(a.Key, b.Key))
	})
}

// joined is one row for problems of several pools. It speaks of the first.
func joined(key string, group []*Problem) *Problem {
	if len(group) == 1 {
		return group[0]
	}
	soonestFirst(group)
	row := *group[0]
	row.Key, row.Pool, row.Pools, row.Machines, row.Remedy.Pool, row.Remedy.Machines = key, "", nil, nil, "", nil
	for _, p := range group {
		row.take(p)
		row.Remedy.Machines = append(row.Remedy.Machines, p.Remedy.Machines...)
		if strings.HasSuffix(p.Remedy.Text, withResume) {
			row.Remedy.Text = strings.TrimSuffix(row.Remedy.Text, withResume) + withResume
		}
	}
	if row.Remedy.Action == ActionRepair {
		row.Remedy.Action, row.Remedy.Text = ActionReplace, strings.Replace(row.Remedy.Text, "repair the pool", "replace", 1)
	}
	if row.Subject = subjectOf(row.Machines); len(row.Machines) == 0 {
		row.Subject, row.What = model.Count(len(row.Pools), "pool"), row.What+"; likewise for "+poolNames(row.Pools[1:])
	}
	return &row
}

// absorb adds to a subnet's or a quota's row what it holds up.
func (p *Problem) absorb(effects []*Problem) {
	soonestFirst(effects)
	var backedOff []model.PoolRef
	for _, effect := range effects {
		p.cover(effect.Kind)
		if p.take(effect); len(effect.Machines) == 0 {
			backedOff = append(backedOff, effect.Pools...)
		}
	}
	var held []string
	if len(backedOff) > 0 {
		held = append(held, "the autoscaler is in back-off for "+poolNames(backedOff))
	}
	if len(p.Machines) > 0 {
		held = append(held, model.Count(len(p.Machines), "machine")+" failed")
	}
	p.What = strings.Join(held, ", and ") + ": " + p.What
	if clusters := p.Clusters(); len(clusters) == 1 {
		p.Cluster = clusters[0]
	}
	if p.Remedy.Action == ActionCapacity {
		p.Remedy.Text = capacityAdvice[p.Kind]
	}
}

func (p *Problem) cover(kind ProblemKind) {
	if !slices.Contains(p.Covers, kind) {
		p.Covers = append(p.Covers, kind)
	}
}

// withoutEchoes drops a row of orphans if other rows already tell of each one: a NIC
// in the row of the subnet that it fills, and a VM or a Node in its machine's.
func withoutEchoes(rows []*Problem) []*Problem {
	toldBy := map[model.ID]*Problem{}
	for _, p := range rows {
		if p.Kind == ProblemSubnet && p.Remedy.Action == ActionSweep {
			toldBy[p.Subnet.Key()] = p
		}
		if p.Kind != ProblemMachine {
			continue
		}
		for _, m := range p.Machines {
			if m.VM != nil && m.Node == nil {
				toldBy[m.VM.ID.Key()] = p
			} else if m.VM == nil && m.Node != nil {
				toldBy[model.ID(p.Cluster+"/"+m.Node.Name).Key()] = p
			}
		}
	}
	teller := func(o *model.Orphan) *Problem { return toldBy[cmp.Or(o.Subnet, o.ID).Key()] }
	return slices.DeleteFunc(rows, func(p *Problem) bool {
		if p.Kind != ProblemOrphans || slices.ContainsFunc(p.orphans, func(o *model.Orphan) bool { return teller(o) == nil }) {
			return false
		}
		for _, orphan := range p.orphans {
			teller(orphan).cover(ProblemOrphans)
		}
		return true
	})
}

var capacityAdvice = map[ProblemKind]string{ProblemQuota: "see capacity, and raise the quota", ProblemSubnet: "see capacity, and free addresses"}

func (p *Problem) take(other *Problem) {
	p.Severity, p.Since, p.Machines = min(p.Severity, other.Severity), model.Sooner(p.Since, other.Since), append(p.Machines, other.Machines...)
	for _, pool := range other.Pools {
		if !slices.ContainsFunc(p.Pools, func(has model.PoolRef) bool { return has.String() == pool.String() }) {
			p.Pools = append(p.Pools, pool)
		}
	}
}

func poolNames(pools []model.PoolRef) string {
	names := model.List(model.Map(pools, func(pool model.PoolRef) string { return pool.Name }), 3)
	if len(pools) == 1 {
		return "pool " + names
	}
	return "pools " + names
}

// Clusters names the problem's cluster, and those of its pools.
func (p *Problem) Clusters() []string {
	names := model.AppendNew(nil, p.Cluster)
	for _, pool := range p.Pools {
		names = model.AppendNew(names, pool.Cluster.Name)
	}
	return names
}

// PoolNames names the problem's pools, each within its cluster.
func (p *Problem) PoolNames() []string {
	names := model.AppendNew(nil, p.Pool)
	for _, pool := range p.Pools {
		names = model.AppendNew(names, pool.Name)
	}
	return names
}
