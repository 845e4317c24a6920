package table

import (
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
)

type orphan = *model.Orphan

var verdicts = []model.Verdict{model.VerdictOrphan, model.VerdictWaiting, model.VerdictUnknown, model.VerdictProtected}

var verdictTones = map[model.Verdict]Tone{
	model.VerdictOrphan: Warning, model.VerdictWaiting: Busy, model.VerdictProtected: Good, model.VerdictUnknown: Muted,
}

// Orphans is the table for Snapshot.Orphans.
var Orphans = &Table[orphan]{
	Name:    "orphans",
	Key:     func(o orphan) string { return string(o.ID.Key()) },
	RowName: func(o orphan) string { return string(o.ID) },
	Item: func(o orphan) any {
		return orphanItem{
			ID: o.ID, Name: o.Name, Kind: o.Kind, Cluster: o.Cluster, Verdict: o.Verdict, Reason: o.Reason, Evidence: append([]string{}, o.Evidence...),
			Unproven: o.Unproven, Maker: o.Maker, Since: o.Since.UTC(), Subnet: o.Subnet, Addresses: o.Addresses, Cost: o.Cost,
		}
	},
	NeedsAzure: true,
	Columns: []Column[orphan]{
		{Name: "name", Text: func(o orphan) string { return o.Name }},
		{Name: "kind", Priority: 1, Text: func(o orphan) string { return string(o.Kind) }, Values: Values(model.OrphanKinds...)},
		{Name: "cluster", Priority: 3, Text: func(o orphan) string { return o.Cluster }},
		{
			Name: "verdict", Text: func(o orphan) string { return string(o.Verdict) }, Tone: func(o orphan) Tone { return verdictTones[o.Verdict] },
			Compare: Ranked(verdicts...), Values: Values(verdicts...), Undecided: func(o orphan) bool { return o.Unjudged },
		},
		{Name: "age", Priority: 2, Time: func(o orphan) time.Time { return o.Since }},
		{Name: "address", Priority: 4, Text: func(o orphan) string { return model.List(o.Addresses, 1) }},
		{Name: "reason", Text: func(o orphan) string { return o.Reason }},
		{Name: "maker", Wide: true, Priority: 10, Text: func(o orphan) string { return o.Maker }},
		{Name: "subnet", Wide: true, Priority: 10, Text: func(o orphan) string { return o.Subnet.Name() }},
		{Name: "group", Wide: true, Priority: 10, Text: func(o orphan) string { return o.ID.Group() }},
		{Name: "unproven", Hidden: true, Text: func(o orphan) string { return yesNo(o.Unproven) }, Values: yesOrNo},
		{Name: "evidence", Hidden: true, Text: func(o orphan) string { return strings.Join(o.Evidence, "; ") }},
		{Name: "id", Hidden: true, Text: func(o orphan) string { return string(o.ID) }},
		costColumn("month", Column[orphan]{Priority: 4, Before: "reason"}, func(o orphan) model.Total[model.Money] { return alone(o.Cost) }),
	},
}

type orphanItem struct {
	ID        model.ID         `json:"id"`
	Name      string           `json:"name"`
	Kind      model.OrphanKind `json:"kind"`
	Cluster   string           `json:"cluster"`
	Verdict   model.Verdict    `json:"verdict"`
	Reason    string           `json:"reason"`
	Evidence  []string         `json:"evidence"`
	Unproven  bool             `json:"unproven"`
	Maker     string           `json:"maker,omitempty"`
	Since     time.Time        `json:"since,omitzero"`
	Subnet    model.ID         `json:"subnet,omitempty"`
	Addresses []string         `json:"addresses,omitempty"`

	Cost model.Maybe[model.Money] `json:"costPerMonth"`
}
