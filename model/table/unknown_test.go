package table_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/modeltest"
	"github.com/fleettui/fleettui/model/table"
)

func TestATotalThatLacksAPartIsALowerBound(t *testing.T) {
	type total = model.Total[int]
	rows := []total{total{}.Add(model.Known(3)), total{}.Add(model.Known(3)).Add(model.Maybe[int]{}), total{}.Add(model.Maybe[int]{})}
	totals := &table.Table[total]{Name: "totals", Columns: []table.Column[total]{table.TotalOf(table.Column[total]{Name: "n"}, func(r total) total { return r })}}
	encoded, _ := json.Marshal(rows)
	modeltest.Equal(t, "JSON", string(encoded), "[3,null,null]")
	var text strings.Builder
	if err := totals.EncodeRows(&text, table.FormatTable, rows, nil, time.Time{}); err != nil {
		t.Fatal(err)
	}
	modeltest.Equal(t, "cells", text.String(), "3\n3+?\n?\n")
	for filter, want := range map[string]string{
		"n>0": "[3 3+?] [{n [?]}]", "n>3": "[] [{n [3+? ?]}]", "n<3": "[] [{n [?]}]", "n<=3": "[3] [{n [3+? ?]}]",
		"!n>0": "[] [{n [?]}]", "n=3": "[3] [{n [3+? ?]}]", "n=?": "[3+? ?] []", "n!=?": "[3] []",
	} {
		compiled, err := totals.Filter(filter)
		if err != nil {
			t.Fatal(err)
		}
		modeltest.Equal(t, filter, fmt.Sprint(compiled.Judge(rows, time.Time{})), want)
	}
}

func TestMarkdownStaysText(t *testing.T) {
	for text, want := range map[string]string{
		"Standard_D4s_v5":           "Standard_D4s_v5",
		`a|b\|c`:                    `a\|b&#92;\|c`,
		"<img src=x> &amp;":         "&lt;img src=x&gt; &amp;amp;",
		"![x](https://example.com)": `!\[x\](https\://example.com)`,
		"_a_ **b** `c` @team":       "\\_a\\_ \\*\\*b\\*\\* \\`c\\` @&#8288;team",
	} {
		modeltest.Equal(t, text, table.MarkdownText(text), want)
	}
	if got := table.MarkdownText("a\n# b\x1b[2J"); strings.ContainsAny(got, "\n\x1b") {
		t.Errorf("controls are left in %q", got)
	}
}
