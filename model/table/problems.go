package table

import (
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
)

type problem = *diagnose.Problem

var severityTones = map[diagnose.Severity]Tone{diagnose.Critical: Danger, diagnose.Warning: Warning, diagnose.Notice: Muted}

// Problems is the table for diagnose.Problems.
var Problems = &Table[problem]{
	Name: "problems",
	Key:  func(p problem) string { return p.Key },
	Item: func(p problem) any {
		var due *time.Time
		if !p.Due.IsZero() {
			due = new(p.Due.UTC())
		}
		pools, machines := model.Map(p.Pools, model.PoolRef.String), model.Map(p.Machines, func(m *model.Machine) string { return m.Name })
		return problemItem{p.Subject, p.Severity.String(), p.Kind, p.Cluster, p.Pool, p.What, p.Since.UTC(), due, p.Remedy, pools, machines}
	},
	Columns: []Column[problem]{
		{
			Name: "severity", Priority: 3, Text: func(p problem) string { return p.Severity.String() },
			Number: Whole(func(p problem) int { return int(p.Severity) }), Tone: func(p problem) Tone { return severityTones[p.Severity] },
			Values: []string{diagnose.Notice.String(), diagnose.Warning.String(), diagnose.Critical.String()}, Ordered: true,
		},
		{Name: "cluster", Priority: 1, Several: true, Text: func(p problem) string { return strings.Join(p.Clusters(), ",") }},
		{Name: "name", Text: func(p problem) string { return p.Subject }},
		{Name: "problem", Text: func(p problem) string { return p.What }},
		{Name: "age", Priority: 4, Time: func(p problem) time.Time { return p.Since }},
		{Name: "remedy", Priority: 2, Text: func(p problem) string { return p.Remedy.Text }},
		{
			Name: "kind", Wide: true, Priority: 10, Text: func(p problem) string { return string(p.Kind) }, Values: Values(diagnose.ProblemKinds()...),
			Several: true, Alias: func(p problem) string { return strings.Join(append(Values(p.Covers...), string(p.Kind)), ",") },
		},
		{Name: "pool", Wide: true, Priority: 10, Several: true, Text: func(p problem) string { return strings.Join(p.PoolNames(), ",") }},
		{Name: "due", Priority: 1, Time: func(p problem) time.Time { return p.Due }, Tone: always[problem](Warning)},
	},
}

type problemItem struct {
	Name     string               `json:"name"`
	Severity string               `json:"severity"`
	Kind     diagnose.ProblemKind `json:"kind"`
	Cluster  string               `json:"cluster"`
	Pool     string               `json:"pool"`
	Problem  string               `json:"problem"`
	Since    time.Time            `json:"since,omitzero"`
	Due      *time.Time           `json:"due"` // null unless harm is coming at a known time
	Remedy   diagnose.Remedy      `json:"remedy"`
	Pools    []string             `json:"pools,omitempty"` // that have its cause, as cluster/pool
	Machines []string             `json:"machines,omitempty"`
}
