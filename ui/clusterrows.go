package ui

import (
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/table"
)

var clusterRows = rowSource[*model.Cluster]{
	table:   table.Clusters,
	list:    func(q query) []*model.Cluster { return slices.Clone(q.fleet.Clusters) },
	subject: func(c *model.Cluster) subject { return subject{name: c.Name, id: c.ID, cluster: c.Name, value: c} },
	faulty: func(c *model.Cluster) bool {
		return slices.ContainsFunc(c.Sources, model.Source.Troubled) || slices.ContainsFunc(c.Pools, poolFaulty)
	},
}
