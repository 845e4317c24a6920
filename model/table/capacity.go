package table

import (
	"fmt"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
)

type room = *diagnose.Room

// Capacity is the table for diagnose.Rooms.
var Capacity = &Table[room]{
	Name:    "capacity rows",
	Key:     func(r room) string { return r.Key },
	RowName: func(r room) string { return r.Name },
	Item:    func(r room) any { return roomItemOf(r) },

	NeedsAzure: true,
	Columns: []Column[room]{
		{Name: "name", Text: func(r room) string { return r.Name }},
		{Name: "kind", Priority: 3, Text: func(r room) string { return string(r.Kind) }, Compare: Ranked(diagnose.RoomSubnet, diagnose.RoomSetAside),
			Values: Values(diagnose.RoomSubnet, diagnose.RoomQuota, diagnose.RoomSetAside)},
		{Name: "region", Priority: 2, Text: func(r room) string { return r.Region }},
		{Name: "usage", Priority: 1, Percent: true, Number: func(r room) (float64, bool) { return fraction(r.Used, r.Limit) }},
		{Name: "used", Priority: 1, Number: ofLimits(func(r room) int { return r.Used })},
		{Name: "limit", Priority: 5, Number: ofLimits(func(r room) int { return r.Limit })},
		{Name: "free", Number: ofLimits(room.Free)},
		{
			Name: "leaked", Tone: func(r room) Tone { return toneIf(r.Leaked > 0, Warning) }, Unknown: func(r room) bool { return r.Unjudged > 0 },
			Number: func(r room) (float64, bool) {
				return float64(r.Leaked), r.Kind == diagnose.RoomSubnet && (r.Leaked > 0 || r.Unjudged == 0)
			},
		},
		{Name: "fits", Number: ofSubnets(room.Fits), Tone: func(r room) Tone { return toneIf(r.Fits() == 0, Danger) }},
		{Name: "retry", Priority: 4, Time: func(r room) time.Time { return r.Until }},
		{Name: "note", Priority: 4, Text: roomNote, Tone: func(r room) Tone { return toneIf(r.Kind == diagnose.RoomSetAside, Warning) }},
		{Name: "cluster", Wide: true, Priority: 10, Text: func(r room) string { return strings.Join(r.Clusters, ", ") }},
		{Name: "subscription", Wide: true, Priority: 11, Text: func(r room) string { return r.Subscription }},
		{Name: "id", Hidden: true, Text: func(r room) string { return string(r.Subnet) }},
	},
}

func ofLimits(count func(room) int) func(room) (float64, bool) {
	return func(r room) (float64, bool) { return float64(count(r)), r.Kind != diagnose.RoomSetAside }
}

func ofSubnets(count func(room) int) func(room) (float64, bool) {
	return func(r room) (float64, bool) { return float64(count(r)), r.Kind == diagnose.RoomSubnet }
}

func roomNote(r room) string {
	switch {
	case r.Kind == diagnose.RoomSetAside:
		return r.Code
	case r.Kind == diagnose.RoomQuota:
		return "vCPUs"
	case r.Unjudged > 0:
		return fmt.Sprintf("%d held by NICs that could not be judged", r.Unjudged)
	case r.Unproven > 0:
		return fmt.Sprintf("%d held by NICs of unproven origin", r.Unproven)
	case r.PerNode > 1:
		return fmt.Sprintf("%d addresses a node", r.PerNode)
	}
	return model.List(r.Pools, 2)
}

// roomItem has only the fields of its kind.
type roomItem struct {
	Name         string            `json:"name"`
	Kind         diagnose.RoomKind `json:"kind"`
	Subscription string            `json:"subscription"`
	Region       string            `json:"region"`
	*limitItem
	*subnetItem
	Code  string    `json:"code,omitempty"`
	Until time.Time `json:"until,omitzero"`
}

type limitItem struct {
	Used  int `json:"used"`
	Limit int `json:"limit"`
	Free  int `json:"free"`
}

type subnetItem struct {
	ID       model.ID         `json:"id"`
	Leaked   model.Total[int] `json:"leaked"`
	Unproven int              `json:"unproven"`
	PerNode  int              `json:"perNode"`
	Fits     int              `json:"fits"`
	Pools    []string         `json:"pools"`
}

func roomItemOf(r room) roomItem {
	item := roomItem{Name: r.Name, Kind: r.Kind, Subscription: r.Subscription, Region: r.Region, Code: r.Code, Until: r.Until.UTC()}
	if r.Kind != diagnose.RoomSetAside {
		item.limitItem = &limitItem{r.Used, r.Limit, r.Free()}
	}
	if r.Kind == diagnose.RoomSubnet {
		item.subnetItem = &subnetItem{r.Subnet, model.Total[int]{Sum: r.Leaked, Lacks: r.Unjudged}, r.Unproven, r.PerNode, r.Fits(), append([]string{}, r.Pools...)}
	}
	return item
}
