package cli

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"

	"github.com/fleettui/fleettui/internal/process"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/present"
)

var formats = table.Values(table.Formats...)

// takesEveryFormat is the annotation of a command that also prints -o name and -o markdown.
const takesEveryFormat = "takes-every-format"

// output is the -o flag.
type output struct{ table.Format }

func (o *output) Set(name string) (err error) {
	o.Format, err = table.ParseFormat(name)
	return err
}

func (o *output) String() string { return string(o.Format) }
func (o *output) Type() string   { return "format" }

// check refuses a format that the command would ignore.
func (o *output) check(command *cobra.Command) error {
	if (o.Format == table.FormatName || o.Format == table.FormatMarkdown) && command.Annotations[takesEveryFormat] == "" && command.Name() != "get" {
		return ops.Usagef("`%s` has no -o %s, which is for `fleettui get`; use table, wide, json, yaml or csv", command.CommandPath(), o.Format)
	}
	return nil
}

func (o *output) isObject() bool { return o.Format == table.FormatJSON || o.Format == table.FormatYAML }

// structured reports whether stdout is for a program, and so holds nothing else.
func (o *output) structured() bool { return o.isObject() || o.Format == table.FormatCSV }

// commentary is where plans and progress go.
func (c *cli) commentary() io.Writer {
	if c.flags.output.structured() {
		return c.errOut
	}
	return c.out
}

func (c *cli) printValue(value any) error {
	return table.EncodeValue(c.out, c.flags.output.Format, value)
}

// printItems prints a list in the structured format: items for JSON and YAML, rows for CSV.
func (c *cli) printItems(items any, rows *ops.Table) error {
	if c.flags.output.isObject() {
		return c.printValue(struct {
			Items any `json:"items"`
		}{items})
	}
	return c.printCSV(rows)
}

func (c *cli) printCSV(rows *ops.Table) error {
	return table.EncodeRecords(c.out, rows.Columns, rows.Rows)
}

// printResult ends a change's structured output. job is nil if none was started.
func (c *cli) printResult(plan *ops.Plan, job *ops.Status) error {
	switch {
	case c.flags.output.isObject():
		return c.printValue(struct {
			*ops.Plan
			Job *ops.Status `json:"job,omitempty"`
		}{plan, job})
	case !c.flags.output.structured():
		return nil
	case job != nil && present.Report(*job) != nil:
		return c.printCSV(present.Report(*job))
	}
	rows := &ops.Table{Columns: []string{"name", "id", "group", "action", "details"}}
	for _, target := range slices.Concat(plan.Targets, plan.Left) {
		rows.Rows = append(rows.Rows, []string{target.Name, target.ID, target.Group, target.Action, strings.Join(target.Details, "; ")})
	}
	return c.printCSV(rows)
}

var toneStyles = map[table.Tone]ansi.Style{
	table.Heading: ansi.Style{}.Bold(),
	table.Muted:   ansi.Style{}.Faint(),
	table.Warning: ansi.Style{}.ForegroundColor(ansi.Yellow),
	table.Danger:  ansi.Style{}.ForegroundColor(ansi.Red),
}

func printPlan(out io.Writer, plan *ops.Plan) { printLines(out, present.Plan(plan)) }

func printLines(out io.Writer, lines []present.Line) {
	coloured := process.TakesEscapes(out) && os.Getenv("NO_COLOR") == ""
	for _, line := range lines {
		if style, styled := toneStyles[line.Tone]; styled && coloured {
			line.Text = style.Styled(line.Text)
		}
		fmt.Fprintln(out, line)
	}
}
