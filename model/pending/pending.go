// Package pending groups unscheduled pods by workload and by the scheduler's reason, and says what keeps them waiting.
//
// A cause rests on what the scheduler, the autoscaler and Azure have stated. Text in an unknown shape is shown as it is, with no cause.
package pending

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/model/table"
)

// Group is the pods of one workload that wait for one reason. Its text is clean.
type Group struct {
	Name      string    `json:"name"` // the workload's, or that of a pod with no controller
	Namespace string    `json:"namespace"`
	Cluster   string    `json:"cluster"`
	Kind      string    `json:"kind"`
	Count     int       `json:"count"`
	Pods      []string  `json:"pods"`    // oldest first
	Since     time.Time `json:"since"`   // when the oldest was made
	Reason    string    `json:"reason"`  // the oldest's, without the counts of nodes
	Message   string    `json:"message"` // the scheduler's, in full, of the oldest
	Cause     *Cause    `json:"cause"`   // nil where no source gives one
	Pools     []string  `json:"pools"`   // those that suit the pods; nil if that cannot be told
}

// Cause is why no room is being made, and what to do about it, in sentences.
type Cause struct {
	Name   string           `json:"name"`
	Text   string           `json:"text"`
	Remedy string           `json:"remedy"`
	Fix    *diagnose.Remedy `json:"-"` // nil if fleettui has nothing to offer
}

// Evidence is what is known of one cluster.
type Evidence struct {
	Now     time.Time
	Fleet   *model.Snapshot
	Cluster *model.Cluster
	Pods    []*model.PendingPod
	// Volumes are by claim, as namespace/name. The map is nil if they were not read.
	Volumes map[string]*model.Volume
	Sizes   map[model.Region][]model.Size // of the regions that TightRegions names
}

// Groups lists the groups, the longest waiting first. It sorts the evidence's pods.
func Groups(e Evidence) []*Group {
	slices.SortFunc(e.Pods, func(a, b *model.PendingPod) int {
		return cmp.Or(a.Created.Compare(b.Created), strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	})
	type question struct {
		placement       *model.Placement
		requests        model.Amounts
		reason, volumes string
		daemon          bool
	}
	type groupKey struct{ namespace, kind, name, reason, cause string }
	var groups []*Group
	byKey, reasons, answers, why := map[groupKey]*Group{}, map[[3]string]reason{}, map[question]answer{}, explainer{Evidence: e, rooms: diagnose.Rooms(e.Fleet)}
	for _, pod := range e.Pods {
		said := [3]string{pod.Reason, pod.Message, pod.Scheduler}
		if _, known := reasons[said]; !known {
			reasons[said] = reasonOf(pod)
		}
		r, workload := reasons[said], cmp.Or(pod.Workload, &model.Owner{Kind: "Pod", Name: pod.Name})
		n := e.needOf(pod)
		asked := question{pod.Placement, pod.Requests, r.text, fmt.Sprint(n.volumes, n.volumesUnknown), n.daemon}
		if _, known := answers[asked]; !known {
			answers[asked] = why.explain(n, r)
		}
		found := answers[asked]
		key := groupKey{pod.Namespace, workload.Kind, workload.Name, r.gist, found.cause.text()}
		g := byKey[key]
		if g == nil {
			g = &Group{
				Name: model.Clean(workload.Name), Namespace: model.Clean(pod.Namespace), Cluster: model.Clean(e.Cluster.Name), Kind: model.Clean(workload.Kind),
				Since: pod.Created.UTC(), Reason: model.Clean(r.text), Message: model.Clean(pod.Message), Cause: found.cause, Pools: found.pools,
			}
			byKey[key], groups = g, append(groups, g)
		}
		g.Pods, g.Count = append(g.Pods, model.Clean(pod.Name)), g.Count+1
	}
	return groups
}

func (c *Cause) text() string {
	if c == nil {
		return ""
	}
	return c.Text
}

// Table is the table for Groups.
var Table = &table.Table[*Group]{
	Name: "pending",
	Key: func(g *Group) string {
		return strings.Join([]string{g.Cluster, g.Namespace, g.Kind, g.Name, g.Reason, g.Cause.text()}, "/")
	},
	Item:    func(g *Group) any { return g },
	RowName: func(g *Group) string { return g.Cluster + "/" + g.Namespace + "/" + g.Name },
	Columns: []table.Column[*Group]{
		{Name: "cluster", Priority: 2, Text: func(g *Group) string { return g.Cluster }},
		{Name: "namespace", Priority: 1, Text: func(g *Group) string { return g.Namespace }},
		{Name: "name", Text: func(g *Group) string { return g.Name }},
		{Name: "count", Number: table.Whole(func(g *Group) int { return g.Count })},
		{Name: "age", Priority: 3, Time: func(g *Group) time.Time { return g.Since }},
		{Name: "reason", Text: func(g *Group) string { return g.Reason }},
		{Name: "cause", Priority: 4, Text: func(g *Group) string { return g.Cause.text() }},
		{Name: "kind", Wide: true, Priority: 10, Text: func(g *Group) string { return g.Kind }},
		{
			Name: "pools", Wide: true, Priority: 10, Several: true,
			Text: func(g *Group) string { return strings.Join(g.Pools, ",") }, Unknown: func(g *Group) bool { return g.Pools == nil },
		},
	},
}
