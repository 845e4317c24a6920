package actions

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/page"
)

// FixedKeys are those of forms, plans and prompts, which cannot be rebound.
var FixedKeys = [][2]string{
	{"enter", "Accept a field; the last one leads to the plan"},
	{"tab, up, down", "Move between fields"},
	{"space, left, right", "Change a choice, or take a suggestion"},
	{"ctrl+o", "Show or hide the rarely used fields"},
	{"ctrl+y", "Copy the command that equals the form or plan"},
	{"tab", "Unfold a plan's summary to the whole plan, and back"},
	{"y", "Start the plan, unless it asks for a number"},
	{"esc", "Go back to the form, or close it"},
}

var filterForms = [][2]string{
	{"web-1", "Text, in any column"},
	{"^apps-.*[02]$", "A regular expression"},
	{"!spot", "Whatever does not match"},
	{"-f apk2", "Fuzzy, by name"},
	{"-l team=data,!gpu", "A label selector"},
	{"phase=NotReady zone=2", "Columns, by name; every term must match"},
}

// HelpPage lists the keys on tab 0, the commands on tab 1, and the glyphs and words on tab 2.
func HelpPage(k *Keymap, tab int) *page.Text {
	return &page.Text{Title: "help", Tab: tab, Tabs: []page.Tab{
		{Name: "keys", Build: func(_ page.World, width int) []draw.Line { return keyHelp(k, width) }},
		{Name: "commands", Build: func(page.World, int) []draw.Line { return commandHelp(k) }},
		{Name: "legend", Build: func(_ page.World, width int) []draw.Line { return legendHelp(width) }},
	}}
}

func keyHelp(k *Keymap, width int) []draw.Line {
	var sections [][]draw.Line
	add := func(title string, rows [][]draw.Line) {
		sections = append(sections, slices.Concat([]draw.Line{draw.Text(themes.Accent, title)}, draw.Columns(rows), []draw.Line{nil}))
	}
	pairs := func(entries [][2]string) (rows [][]draw.Line) {
		for _, entry := range entries {
			rows = append(rows, []draw.Line{draw.Text(themes.Key, "  "+entry[0]), draw.Text(themes.Muted, entry[1])})
		}
		return rows
	}
	for _, group := range k.Groups {
		var rows [][]draw.Line
		for _, action := range group.Actions {
			bound := cmp.Or(strings.Join(action.Keys, " "), k.Key("command"))
			rows = append(rows, []draw.Line{draw.Text(themes.Key, "  "+bound), draw.Plain(action.Name), draw.Text(themes.Muted, action.Help)})
		}
		add(group.Title, rows)
	}
	add("Forms and plans", pairs(FixedKeys))
	add("Filters", pairs(filterForms))
	intro := draw.Text(themes.Muted, "A key acts on the marked rows, else on the row under the cursor or its pool.")
	return append([]draw.Line{intro, nil}, flow(sections, width)...)
}

// flow sets sections in two columns where there is room.
func flow(sections [][]draw.Line, width int) []draw.Line {
	const column = 80
	var all, left []draw.Line
	for _, section := range sections {
		all = append(all, section...)
	}
	if width < 2*column {
		return all
	}
	for _, section := range sections {
		if len(left)+len(section)/2 > len(all)/2 {
			break
		}
		left = append(left, section...)
	}
	return draw.SideBySide(left, all[len(left):], column)
}

func commandHelp(k *Keymap) []draw.Line {
	lines := []draw.Line{
		draw.Text(themes.Muted, "Type these after "+k.Key("command")+". A change takes its command-line flags too, as in :scale apps --to 5."),
	}
	for _, group := range k.Groups {
		var rows [][]draw.Line
		for _, action := range group.Actions {
			row := []draw.Line{draw.Text(themes.Key, "  "+action.Name), draw.Plain(action.Usage)}
			if len(action.Aliases) > 0 {
				row = append(row, draw.Text(themes.Muted, "or "+strings.Join(action.Aliases, ", ")))
			}
			rows = append(rows, row)
		}
		lines = append(append(lines, nil, draw.Text(themes.Accent, group.Title)), draw.Columns(rows)...)
	}
	return lines
}
