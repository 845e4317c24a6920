package ui

import (
	"slices"
	"strings"
	"testing"

	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/ui/page"
	"github.com/fleettui/fleettui/ui/views"
)

var toyView = &page.View{
	Name: "toys", Aliases: []string{"teddies"}, Key: "0", Help: "A toy for each cluster", Title: "Toy box",
	Build: page.RowSource[string]{
		Table: &table.Table[string]{
			Key:     func(name string) string { return name },
			Columns: []table.Column[string]{{Name: "name", Text: func(name string) string { return name + "-bear" }}},
		},
		List:    func(q page.Query) []string { return q.Fleet.ClusterNames() },
		Subject: func(name string) page.Subject { return page.Subject{Name: name} },
	}.Build,
}

func TestOneRowOfTheTableMakesAView(t *testing.T) {
	builtIn := views.All
	t.Cleanup(func() { views.All = builtIn })
	views.All = append(slices.Clone(builtIn), toyView)

	story(t, nil, func(c *console) {
		c.resize(200, 50)
		c.sees("J jobs  0 toys")
		for _, keys := range [][]string{{"0"}, {":toys", "enter"}, {":teddies", "enter"}, {":to", "tab", "enter"}} {
			c.press("1")
			c.misses("Toy box")
			c.press(keys...)
			c.sees("Toy box [2]", "prod-bear", "staging-bear")
		}
		c.press("/", "stag", "enter", "enter")
		c.sees("about staging", "staging-bear")
		c.press("esc", "esc", "ctrl+z")
		c.sees("No row has a fault.")
		c.press("?", "/", "toy", "enter")
		c.sees("A toy for each cluster")
	})
	if row := "| `0` | `toys [CLUSTER[/POOL]] [/FILTER]` (also `teddies`) | A toy for each cluster |"; !strings.Contains(keyReference(t), row) {
		t.Errorf("the key reference lacks %s", row)
	}
	if err := CheckKeys(testJobs, map[string][]string{"toys": {"f2"}}); err != nil {
		t.Errorf("rebinding its key: %v", err)
	}
}

func TestViewsTakeNoOtherActionsNameAndHintAtRealActions(t *testing.T) {
	k, err := new(app).newKeymap(testJobs, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, action := range k.All {
		for _, name := range append([]string{action.Name}, action.Aliases...) {
			if other := k.Named(name); other != action {
				t.Errorf("%q names both %s and %s", name, action.Name, other.Name)
			}
		}
	}
	for _, v := range views.All {
		for _, name := range v.Hints {
			if k.Named(name) == nil {
				t.Errorf("%s hints at %q, which is no action", v.Name, name)
			}
		}
	}
}
