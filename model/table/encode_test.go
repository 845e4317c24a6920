package table_test

import (
	"encoding/csv"
	"encoding/json"
	"strings"
	"testing"
	"time"
	"unicode"

	"sigs.k8s.io/yaml"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/model/modeltest"
	"github.com/fleettui/fleettui/model/store"
	"github.com/fleettui/fleettui/model/table"
)

func encode[R any](t *testing.T, of *table.Table[R], format table.Format, rows []R, sources ...model.Source) string {
	t.Helper()
	var out strings.Builder
	if err := of.Encode(&out, format, rows, sources, now); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

type listing struct{ Items, Sources []map[string]any }

// checkTable runs every column and format of a table over its rows.
func checkTable[R any](t *testing.T, of *table.Table[R], rows []R, fields string) {
	t.Helper()
	keys := map[string]bool{}
	for _, row := range rows {
		keys[of.Key(row)] = true
	}
	if len(rows) == 0 || len(keys) != len(rows) {
		t.Fatalf("%s: %d keys for %d rows", of.Name, len(keys), len(rows))
	}
	for _, field := range of.Fields() {
		if err := of.Sort(rows, table.Order{Column: field}, now); err != nil {
			t.Error(err)
		}
	}
	for _, format := range []table.Format{table.FormatTable, table.FormatWide, table.FormatCSV} {
		if lines := strings.Count(encode(t, of, format, rows), "\n"); lines != 1+len(rows) {
			t.Errorf("%s as %s: %d lines for %d rows", of.Name, format, lines, len(rows))
		}
	}
	for _, format := range []table.Format{table.FormatJSON, table.FormatYAML} {
		var got listing
		if err := yaml.Unmarshal([]byte(encode(t, of, format, rows)), &got); err != nil || len(got.Items) != len(rows) {
			t.Fatalf("%s as %s: %d items, %v", of.Name, format, len(got.Items), err)
		}
		for _, item := range got.Items {
			for field := range strings.FieldsSeq(fields) {
				if _, has := item[field]; !has {
					t.Errorf("%s as %s: %v lacks %s", of.Name, format, item["name"], field)
				}
			}
		}
	}
}

func TestEveryTable(t *testing.T) {
	s := modeltest.Small(time.Now()).Store().Snapshot()
	checkTable(t, table.Machines, s.Machines(), "name cluster pool phase id node size zone image version upToDate cordoned pods")
	checkTable(t, table.Pools, s.Pools(), "name cluster kind count ready outdated")
	checkTable(t, table.Orphans, s.Orphans, "id name kind verdict reason evidence")
	checkTable(t, table.Clusters, s.Clusters, "name state machines seenFrom")
	checkTable(t, table.Images, s.Pools(), "pool current latest")
	checkTable(t, table.Capacity, diagnose.Rooms(s), "name kind region")
	checkTable(t, table.Problems, diagnose.Problems(s), "severity problem remedy")
}

func TestAnEmptyListIsNotNull(t *testing.T) {
	got := strings.Join(strings.Fields(encode(t, table.Pools, table.FormatJSON, nil, model.Source{Feed: model.FeedVMs, State: model.SourceLive})), "")
	if want := `{"items":[],"sources":[{"name":"azure/vms","state":"live","error":""}]}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestPodsAreNullOnlyWhenUnknown(t *testing.T) {
	rows := sample()
	rows[1].LoadKnown = false
	var got listing
	if err := json.Unmarshal([]byte(encode(t, table.Machines, table.FormatJSON, rows)), &got); err != nil {
		t.Fatal(err)
	}
	for i, want := range []any{9.0, nil, 0.0} {
		if pods := got.Items[i]["pods"]; pods != want {
			t.Errorf("%s has %v pods, want %v", rows[i].Name, pods, want)
		}
	}
}

func TestWhatCouldNotBeCountedIsNotShownAsNone(t *testing.T) {
	fleet := &modeltest.Fleet{Now: now}
	fleet.AddCluster("prod").AddPool("edge", model.KindVMs, 3)
	unread := fleet.EmptyStore().Snapshot()
	pools, _ := table.Pools.Filter("count=? ready=? desired=? outdated=?")
	clusters, _ := table.Clusters.Filter("machines=? ready=? outdated=?")
	if len(pools.Apply(unread.Pools(), now)) != 1 || len(clusters.Apply(unread.Clusters, now)) != 1 {
		t.Errorf("want no numbers in:\n%s%s", encode(t, table.Pools, table.FormatTable, unread.Pools()), encode(t, table.Clusters, table.FormatTable, unread.Clusters))
	}
	var got listing
	if err := json.Unmarshal([]byte(encode(t, table.Pools, table.FormatJSON, unread.Pools())), &got); err != nil {
		t.Fatal(err)
	}
	if item := got.Items[0]; item["count"] != nil || item["countKnown"] != false || item["readyKnown"] != false {
		t.Errorf("got %v, want a null count that is marked as not known", item)
	}
}

func TestAClusterIsNotFoundOnlyOnceAzureHasBeenRead(t *testing.T) {
	store := store.New(store.Options{Specs: []model.ClusterSpec{{Name: "lab"}}})
	state, _ := table.Clusters.Column("state")
	for source, want := range map[model.SourceState]string{model.SourceLogin: "unknown", model.SourceLive: "not found"} {
		store.SetSource(model.Source{Feed: model.FeedClusters, State: source})
		if got := state.Cell(store.Snapshot().Clusters[0], now).Text; got != want {
			t.Errorf("while Azure is %q the cluster is %q, want %q", source, got, want)
		}
	}
}

func TestCells(t *testing.T) {
	rows := sample()
	for _, c := range []struct {
		column string
		row    int
		want   table.Cell
	}{
		{"cpu", 0, table.Cell{Text: "95%", Tone: table.Danger, Bar: true, Fraction: 0.95}},
		{"cpu", 2, table.Cell{Text: "-", Tone: table.Muted}},
		{"phase", 0, table.Cell{Text: "Running", Tone: table.Good}},
		{"image", 1, table.Cell{Text: "202601.10.0", Tone: table.Warning}},
		{"size", 0, table.Cell{Text: "D4s_v5"}},
		{"age", 1, table.Cell{Text: "3d"}},
		{"tag:owner", 2, table.Cell{Text: "ML ops"}},
	} {
		column, err := table.Machines.Column(c.column)
		if got := column.Cell(rows[c.row], now); err != nil || got != c.want {
			t.Errorf("%s: got %+v, %v; want %+v", c.column, got, err, c.want)
		}
	}
}

func TestColumnsAlignPastWideCharacters(t *testing.T) {
	pairs := &table.Table[[2]string]{Columns: []table.Column[[2]string]{
		{Name: "a", Text: func(row [2]string) string { return row[0] }},
		{Name: "label:example.com/b", Text: func(row [2]string) string { return row[1] }},
	}}
	if got, want := encode(t, pairs, table.FormatTable, [][2]string{{"本番", "x"}, {"dev", ""}}), "A      B\n本番   x\ndev    -\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOutsideTextStaysText(t *testing.T) {
	const hostile = "\x1b]0;x\x07 =cmd|'a'!A1\u009b2J\u202e\x7f\n"
	rows := []*model.Machine{{Name: hostile, Pool: "@SUM(1)", Size: "+1", Zone: "-2", VM: &model.VM{Resource: model.Resource{Tags: model.Tags{"t": hostile}}}}}
	machines, err := table.Machines.With("tag:t")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"table", "wide", "json", "yaml", "csv"} {
		format, _ := table.ParseFormat(name)
		out := encode(t, machines, format, rows, model.Source{Error: hostile})
		if strings.ContainsFunc(out, func(r rune) bool { return r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) }) {
			t.Errorf("%s lets a control character through: %q", name, out)
		}
	}
	var got listing
	if err := json.Unmarshal([]byte(encode(t, machines, table.FormatJSON, rows)), &got); err != nil || got.Items[0]["name"] != hostile {
		t.Errorf("JSON changed the value: %v, %v", got.Items, err)
	}
	records, err := csv.NewReader(strings.NewReader(encode(t, machines, table.FormatCSV, rows))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, cell := range records[1] {
		if strings.IndexAny(strings.TrimSpace(cell), "=+-@") == 0 {
			t.Errorf("%q would be a formula", cell)
		}
	}
}
