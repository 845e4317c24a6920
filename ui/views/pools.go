package views

import (
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/ui/page"
)

// Pools lists the pools.
var Pools = &page.View{
	Name: "pools", Aliases: []string{"pool", "np"}, Key: "3", Help: "Pools",
	Title: "Pools", Build: poolRows(table.Pools).Build, Pods: page.PodsSummed, Enter: enterPool, Details: newPoolPage,
	Hints: []string{"open", "create", "scale", "upgrade", "mark", "repair", "filter", "describe", "sync", "sweep", "jobs", "command"},
	Empty: "There is no pool here.",
}

func poolFaulty(p *model.Pool) bool {
	return p.Ready < p.Count && !p.ReadyUnknown || p.ImageProblem != "" || IsBehind(p)
}

func poolSubject(p *model.Pool) page.Subject {
	about := page.Subject{Name: p.String(), ID: p.ScaleSet, Cluster: p.Cluster.Name, Pool: p, Value: p}
	if p.Agent != nil && p.Cluster.ID != "" {
		about.ID = p.Cluster.ID + "/agentPools/" + model.ID(p.Agent.Name)
	}
	return about
}

func poolRows(t *table.Table[*model.Pool]) page.RowSource[*model.Pool] {
	return page.RowSource[*model.Pool]{Table: t, List: poolsInScope, Subject: poolSubject, Faulty: poolFaulty}
}

func enterPool(row page.Subject) page.Page {
	return Machines.Open(page.Scope{Cluster: row.Cluster, Pool: row.Pool.Name})
}

func poolsInScope(q page.Query) []*model.Pool {
	return slices.DeleteFunc(q.Fleet.Pools(), func(p *model.Pool) bool { return !q.Scope.Holds(p.Cluster.Name, p.Name) })
}

// IsBehind reports whether a pool has outdated machines, or tracks the latest image and a newer one exists.
func IsBehind(p *model.Pool) bool {
	return p.Outdated > 0 || p.Follows && p.Goal.Image.Before(p.Latest)
}
