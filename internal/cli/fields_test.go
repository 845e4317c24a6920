package cli

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/fleettui/fleettui/internal/testing/docpage"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/model/pending"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/ops/describe"
	"github.com/fleettui/fleettui/ops/present"
	"github.com/fleettui/fleettui/ops/workload"
)

func TestFieldsPageIsCurrent(t *testing.T) {
	lists := map[string][][]string{
		"clusters": fieldRows(table.Clusters), "pools": fieldRows(table.Pools), "machines": fieldRows(table.Machines),
		"orphans": fieldRows(table.Orphans), "images": fieldRows(table.Images), "versions": fieldRows(table.Versions),
		"capacity": fieldRows(table.Capacity), "problems": fieldRows(table.Problems), "pending": fieldRows(pending.Table),
		"budgets": fieldRows(workload.BudgetTable), "changes": fieldRows(describe.ChangeTable), "jobs": fieldRows(present.TeamJobs),
	}
	page := docpage.New(t, "fields.md", "Fields")
	page.Text("These are the fields of each list, for [filters](filters.md), sorting and CSV.")
	for _, command := range (&cli{}).getCommand().Commands() {
		rows, known := lists[command.Name()]
		if !known {
			t.Errorf("add the table of `get %s` to this test", command.Name())
		}
		page.Text("## %s", command.Name())
		if command.Flags().Lookup("all") != nil {
			page.Text("These are the fields with `--all`. Without it, they are %s.", docpage.Code(present.CommandJobs.Fields()...))
		}
		page.Table(rows, "Field", "Shown", "Holds")
	}
	page.Text("## Phases")
	page.Constants(reflect.TypeFor[model.Phase](), "Phase of a machine")
	page.Text("## Verdicts")
	page.Constants(reflect.TypeFor[model.Verdict](), "Verdict on an orphan")
	page.Text("## Kinds of problem")
	page.Constants(reflect.TypeFor[diagnose.ProblemKind](), "Kind")
	page.Check(*update)
}

func fieldRows[R any](of *table.Table[R]) (rows [][]string) {
	for _, column := range of.Columns {
		shown := "yes"
		if column.Hidden {
			shown = "no"
		} else if column.Wide {
			shown = "wide"
		}
		rows = append(rows, []string{docpage.Code(column.Name), shown, holds(column)})
	}
	if of.Labels != nil {
		rows = append(rows, []string{"`label:KEY`", "no", "Text"})
	}
	if of.Tags != nil {
		rows = append(rows, []string{"`tag:NAME`", "no", "Text"})
	}
	return rows
}

func holds[R any](column table.Column[R]) string {
	switch {
	case column.Ordered:
		return "`" + strings.Join(column.Values, "` < `") + "`"
	case len(column.Values) > 0:
		return docpage.Code(slices.DeleteFunc(slices.Clone(column.Values), func(value string) bool { return value == "" })...)
	case len(column.Usual) > 0:
		return "Text, such as " + docpage.Code(column.Usual...)
	case column.Version != nil, column.Name == "version":
		return "A version"
	case column.Time != nil:
		return "A duration"
	case column.Percent:
		return "A percentage"
	case column.Number != nil:
		return "A number"
	case column.Several:
		return "A list"
	}
	return "Text"
}
