package page

import (
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/ops/present"
)

// Subject is what a row or a page is about, and so what a key acts on.
type Subject struct {
	Name    string
	ID      model.ID
	Cluster string
	Pool    *model.Pool
	Machine *model.Machine
	Orphan  *model.Orphan
	Problem *diagnose.Problem
	Job     *present.JobRow
	// Remedy is what the fix action starts on a page that gives a cause.
	Remedy *diagnose.Remedy
	// Value is what its YAML shows.
	Value any
}

// Scope narrows a view to a cluster, or to one of its pools.
type Scope struct{ Cluster, Pool string }

func (s Scope) String() string {
	if s.Pool == "" {
		return s.Cluster
	}
	return s.Cluster + "/" + s.Pool
}

// Holds reports whether a pool is within the scope.
func (s Scope) Holds(cluster, pool string) bool {
	return (s.Cluster == "" || s.Cluster == cluster) && (s.Pool == "" || s.Pool == pool)
}
