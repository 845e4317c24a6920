package actions

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/present"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/dialog"
	"github.com/fleettui/fleettui/ui/page"
)

func copyIDs(c Console) tea.Cmd {
	var ids []string
	if c.Panes().Focus != "" {
		return c.Copy(c.Panes().Focus)
	}
	for _, row := range selected(c).Rows {
		ids = append(ids, model.Clean(cmp.Or(string(row.ID), row.Name)))
	}
	if len(ids) == 0 {
		return c.Warn("There is no row to copy.")
	}
	command := c.Copy(strings.Join(ids, "\n"))
	if len(ids) > 1 {
		c.Tell("Copied " + model.Count(len(ids), "ID") + ".")
	}
	return command
}

var portals = map[string]string{"usgovernment": "portal.azure.us", "china": "portal.azure.cn"}

func copyLink(c Console, row page.Subject) tea.Cmd {
	if row.ID.Type() == "" {
		return c.Warn(row.Name + " is no Azure resource, so it has no page in the portal.")
	}
	link := url.URL{Scheme: "https", Host: cmp.Or(portals[strings.ToLower(c.Settings().Cloud)], "portal.azure.com"), Path: "/", Fragment: "resource" + string(row.ID)}
	return c.Copy(link.String())
}

// saveView writes the rows as they are filtered and sorted, or the report of the job whose page or pane is open.
func saveView(c Console, args []string) tea.Cmd {
	var name, what string
	var encode page.Encoder
	job, onJob := jobInFocus(c)
	switch p := page.AsList(c.Page()); {
	case openDocument(c) != nil:
		return saveDocument(c, openDocument(c))
	case onJob && (p == nil || c.Panes().Focus != ""):
		name, what, encode = job.ID, "the report of "+job.ID, reportEncoder(jobReport(job))
	case p != nil:
		name, what, encode = p.View.Name, model.Count(p.Len(), "row"), p.Encoder()
	default:
		return c.Warn("That saves a table, a job's report, or YAML that has been read.")
	}
	as := func(format table.Format) func() tea.Cmd {
		return func() tea.Cmd {
			return writeFile(c, fmt.Sprintf("%s-%s.%s", name, c.World().Now.Format("20060102-150405"), format), what, format, encode)
		}
	}
	if len(args) == 0 {
		return c.Ask(&dialog.Question{Title: "Save " + what, Answers: []dialog.Answer{{Key: "c", Label: "as CSV", Then: as(table.FormatCSV)}, {Key: "j", Label: "as JSON", Then: as(table.FormatJSON)}}})
	}
	if format := table.Format(strings.ToLower(args[0])); format == table.FormatCSV || format == table.FormatJSON {
		return as(format)()
	}
	return c.Warn(fmt.Sprintf("%q is no format; give csv or json.", args[0]))
}

func writeFile(c Console, name, what string, format table.Format, encode page.Encoder) tea.Cmd {
	save := c.Settings().Save
	return c.Go(func(context.Context) func() {
		var data bytes.Buffer
		path, err := "", encode(&data, format)
		if err == nil {
			path, err = save(name, data.Bytes())
		}
		if err != nil {
			return func() { c.Fail(fmt.Errorf("not saved: %w", err)) }
		}
		return func() { c.Announce(themes.Good, fmt.Sprintf("Saved %s to %s", what, path)) }
	})
}

// jobReport is what a job exports: its own report, else its steps.
func jobReport(job ops.Status) *ops.Table {
	if report := present.Report(job); report != nil {
		return report
	}
	report := &ops.Table{Columns: []string{"scope", "parent", "target", "state", "stage", "detail"}}
	for _, step := range job.Progress.Steps {
		report.Rows = append(report.Rows, []string{step.Scope, step.Parent, step.Target, string(step.State), step.Stage, step.Detail})
	}
	return report
}

// reportEncoder writes a job's report, as CSV or as one JSON object for each row.
func reportEncoder(report *ops.Table) page.Encoder {
	return func(w io.Writer, format table.Format) error {
		if format == table.FormatCSV {
			return table.EncodeRecords(w, report.Columns, report.Rows)
		}
		items := make([]map[string]string, len(report.Rows))
		for i, row := range report.Rows {
			items[i] = map[string]string{}
			for c, text := range row[:min(len(row), len(report.Columns))] {
				items[i][strings.ToLower(report.Columns[c])] = text
			}
		}
		return table.EncodeValue(w, format, map[string][]map[string]string{"items": items})
	}
}
