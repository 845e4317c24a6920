package page

import (
	"cmp"

	"github.com/fleettui/fleettui/ui/draw"
)

// columnWords are the console's words for the columns whose names do not say enough:
// a heading, and a label for a page. Filters, `get` and saved files keep the names.
var columnWords = map[string]struct{ heading, label string }{
	"cpu":    {"CPU REQ", "CPU requests"},
	"memory": {"MEM REQ", "Memory requests"},
	"gpu":    {"GPU REQ", "GPU requests"},
	"goal":   {"TARGET IMAGE", "Target image"},
	"fits":   {"NODES FIT", "Nodes that fit"},
}

// valueWords are its words for the values of a column, likewise.
var valueWords = map[[2]string]string{
	{"policy", "follows"}: "follows latest",
	{"kind", "set-aside"}: "out of stock",
	{"kind", "budget"}:    "PDB",
	{"kind", "marks"}:     "left by a job",
}

func valueInWords(column, text string) string {
	return cmp.Or(valueWords[[2]string{column, text}], text)
}

// Fact is a column's name and a cell's text as a page words them.
func Fact(column, text string) (label, value string) {
	return cmp.Or(columnWords[column].label, draw.Capitalized(column)), valueInWords(column, text)
}
