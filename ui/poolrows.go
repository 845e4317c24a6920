package ui

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
)

func poolFaulty(p *model.Pool) bool {
	return p.Ready < p.Count && !p.ReadyUnknown || p.ImageProblem != "" || isBehind(p)
}

func poolSubject(p *model.Pool) subject {
	about := subject{name: p.String(), id: p.ScaleSet, cluster: p.Cluster.Name, pool: p, value: p}
	if p.Agent != nil && p.Cluster.ID != "" {
		about.id = p.Cluster.ID + "/agentPools/" + model.ID(p.Agent.Name)
	}
	return about
}

func poolRows(t *table.Table[*model.Pool]) rowSource[*model.Pool] {
	return rowSource[*model.Pool]{table: t, list: query.pools, subject: poolSubject, faulty: poolFaulty}
}

func previewImage(_ *app, row subject) []draw.Line {
	p := row.pool
	state := lookGood.with("up to date")
	switch {
	case p.Outdated > 0:
		state = lookOutdated.with(fmt.Sprintf("%d of %d out of date: %s", p.Outdated, p.Count, p.Drift()))
	case p.ImageProblem != "":
		state = lookWarning.with(p.ImageProblem)
	case p.Goal.Image.Before(p.Latest):
		state = lookOutdated.with("a newer image exists")
	case p.Latest == "":
		state = lookUnknown.with("its latest image is not known")
	}
	return []draw.Line{state, draw.Text(themes.Muted, string(cmp.Or(p.Latest, p.Goal.Image)))}
}

// pools are those within the scope.
func (q query) pools() []*model.Pool {
	return slices.DeleteFunc(q.fleet.Pools(), func(p *model.Pool) bool { return !q.scope.holds(p.Cluster.Name, p.Name) })
}

func isBehind(p *model.Pool) bool {
	return p.Outdated > 0 || p.Follows && p.Goal.Image.Before(p.Latest)
}
