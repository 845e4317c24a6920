package config

import (
	"reflect"
	"strings"
	"testing"

	"github.com/fleettui/fleettui/internal/testing/docpage"
	"github.com/fleettui/fleettui/ops/jobs/repair"
)

func TestKeysPageIsCurrent(t *testing.T) {
	defaults := Default()
	defaults.Repair = Repair{
		UnhealthyFor: new(repair.DefaultUnhealthyFor), Conditions: repair.DefaultConditions,
		MaxUnhealthy: repair.DefaultMaxUnhealthy, AKSGrace: new(repair.DefaultAKSGrace),
	}
	page := docpage.New(t, "config-keys.md", "Config keys")
	page.Text("[config.md](config.md) says where the file is, and has examples.")
	page.Keys(*defaults, kindsNote)

	page.Text("## Reserved names")
	page.Text("A pool's tags, labels, annotations and taints may not use these.")
	var rows [][]string
	for _, r := range reservedTagPrefixes {
		rows = append(rows, []string{"Tags that start with " + docpage.Code(r.name), r.owner})
	}
	for _, r := range reservedDomains {
		rows = append(rows, []string{"Keys in the domain " + docpage.Code(r.name), r.owner})
	}
	page.Table(append(rows, []string{"The labels " + docpage.Code(aksPoolLabels...), "AKS"}), "Names", "Reserved for")
	page.Check(*update)
}

// kindsNote says which kinds of pool take a key, and which need it.
func kindsNote(field reflect.StructField) string {
	var note string
	kinds, needed := strings.Fields(field.Tag.Get("kinds")), strings.Fields(field.Tag.Get("needed"))
	if len(kinds) > 0 {
		note = "Only for " + docpage.Code(kinds...) + ". "
	}
	switch {
	case len(needed) == 0:
	case len(needed) == len(kinds):
		note += "It is required there."
	default:
		note += "It is required for " + docpage.Code(needed...) + "."
	}
	return note
}
