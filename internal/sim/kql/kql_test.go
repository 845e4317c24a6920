package kql_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/fleettui/fleettui/internal/sim/kql"
)

var columns = []kql.Column{{Name: "id"}, {Name: "type"}, {Name: "tags", Dynamic: true}, {Name: "properties", Dynamic: true}}

const table = `[
	{"id": "b", "type": "nic", "tags": {"Owner": "it's", "a.b": "x"}, "properties": {"ips": [{"n": 1}, {"n": 2}], "note": "left-over_nic"}},
	{"id": "a", "type": "VM", "tags": null, "properties": {"cores": "8", "spot": true, "vm": {"id": "z"}}},
	{"id": "c", "type": "vm", "tags": {}, "properties": {"cores": 4, "note": "leftover"}}
]`

func rows(t testing.TB) []kql.Row {
	var rows []kql.Row
	if err := json.Unmarshal([]byte(table), &rows); err != nil {
		t.Fatal(err)
	}
	return rows
}

var conditions = map[string]string{
	`type == 'vm'`:                                  "c",
	`type != 'vm'`:                                  "ba",
	`type =~ "VM"`:                                  "ac",
	`type !~ 'VM'`:                                  "b",
	`type in ('VM', 'nic')`:                         "ba",
	`type in~ ('vM')`:                               "ac",
	`type !in ('vm')`:                               "ba",
	`type !in~ ('vm')`:                              "b",
	`properties.note contains 'OVER'`:               "bc",
	`properties.note has 'over'`:                    "b",
	`properties.note !has 'over'`:                   "ac",
	`type startswith 'N' or id endswith 'C'`:        "bc",
	`id == 'a' or id == 'b' and type == 'vm'`:       "a",
	`(id == 'a' or id == 'b') and not(type =~'vm')`: "b",
	`isnull(properties.vm)`:                         "bc",
	`isnotnull(properties.vm.id)`:                   "a",
	`isnull(tostring(properties.vm))`:               "",
	`isempty(tostring(properties.vm))`:              "bc",
	`isnotempty(tags['a.b'])`:                       "b",
	`tags.Owner == 'it\'s'`:                         "b",
	`tags.owner == 'it\'s'`:                         "",
	`toint(properties.cores) > 4`:                   "a",
	`toint(properties.cores) <= 4`:                  "c",
	`tobool(properties.spot)`:                       "a",
	`array_length(properties.ips) == 2`:             "b",
	`properties.ips[0].n == 1`:                      "b",
	`properties.ips[-1].n == 2`:                     "b",
	`isnotnull(properties.ips[2])`:                  "",
	`tolower(type) == 'vm' // a comment`:            "ac",
	`id == 'a | limit 0'`:                           "",
}

func TestWhere(t *testing.T) {
	for condition, want := range conditions {
		query, err := kql.Parse("Resources | where "+condition, columns)
		if err != nil {
			t.Errorf("%s: %v", condition, err)
			continue
		}
		got := ""
		for _, row := range query.Run(rows(t)) {
			got += row["id"].(string)
		}
		if got != want {
			t.Errorf("%s selects %q, want %q", condition, got, want)
		}
	}
}

func TestPipelines(t *testing.T) {
	for text, want := range map[string]string{
		`project id | order by id asc`:                                                                   `[{"id":"a"},{"id":"b"},{"id":"c"}]`,
		`T | order by id | limit 1 | project id`:                                                         `[{"id":"c"}]`,
		`T | order by tolower(type) desc, id asc | take 2 | project id`:                                  `[{"id":"a"},{"id":"c"}]`,
		`T | take 1 | project tostring(tags.Owner), ['x y'] = tostring(properties.ips[0])`:               `[{"tags_Owner":"it's","x y":"{\"n\":1}"}]`,
		`T | extend n = toint(properties.cores), big = iff(n > 4, 'y', 'n') | where n > 0 | project big`: `[{"big":"y"},{"big":"n"}]`,
		`T | project v = coalesce(tostring(properties.note), strcat(toupper(id), '!'))`:                  `[{"v":"left-over_nic"},{"v":"A!"},{"v":"leftover"}]`,
	} {
		query, err := kql.Parse(text, columns)
		if err != nil {
			t.Errorf("%s: %v", text, err)
			continue
		}
		input := rows(t)
		if got, _ := json.Marshal(query.Run(input)); string(got) != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
		if len(input[0]) != len(columns) || input[0]["id"] != "b" {
			t.Errorf("%s changed its input: %v", text, input)
		}
	}
}

func TestWhatIsNotKnownIsRefused(t *testing.T) {
	for text, reason := range map[string]string{
		``:                                     "expected a table name",
		`where where`:                          "unknown column",
		`T | project latest = id`:              "reserved word",
		`T | summarize count()`:                "unknown tabular operator",
		`T | where id matches regex 'a'`:       "expected | or the end",
		`T | where parse_json(id)`:             "unknown function",
		`T | where isnull(id, id)`:             "wrong number of arguments",
		`T | where id in ()`:                   "at least one value",
		`T | where id == 'open`:                "unterminated string",
		`T | where id == 'a\q'`:                "unknown escape",
		`T | where id.name == 'a'`:             "only a dynamic value",
		`T | project id | where type == 'a'`:   "unknown column",
		`T | project id, id`:                   "duplicate column",
		`T | project tolower(id)`:              "needs a name",
		`T | order by properties.cores`:        "cannot sort by a dynamic value",
		`T | limit 1.5`:                        "whole number",
		`T | where id == 'a'; T`:               "unexpected character",
		`T | where ` + strings.Repeat("(", 99): "nested too deeply",
	} {
		_, err := kql.Parse(text, columns)
		if refusal, ok := errors.AsType[*kql.Error](err); !ok || !strings.Contains(refusal.Reason, reason) {
			t.Errorf("%q: got %v, want %q", text, err, reason)
		}
	}
}

func FuzzParse(f *testing.F) {
	for condition := range conditions {
		f.Add("T | where " + condition + " | project id, tags | order by id asc")
	}
	f.Fuzz(func(t *testing.T, text string) {
		query, err := kql.Parse(text, columns)
		if err != nil {
			return
		}
		for _, row := range query.Run(rows(t)) {
			if len(row) != len(query.Columns) {
				t.Errorf("row %v does not have the columns %v", row, query.Columns)
			}
		}
	})
}
