package actions

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/ui/page"
	"github.com/fleettui/fleettui/ui/views"
)

func showYAML(c Console, row page.Subject) tea.Cmd {
	if row.Value == nil {
		return c.Warn("This page has no YAML.")
	}
	return c.Open(views.NewDocumentPage(row, c.World().Fleet))
}

// openDocument is the tab of YAML that is in view, or nil.
func openDocument(c Console) *page.Tab {
	if text, ok := c.Page().(*page.Text); ok && c.Panes().Focus == "" && text.Tabs[text.Tab].YAML != "" {
		return &text.Tabs[text.Tab]
	}
	return nil
}

func copyDocument(c Console) tea.Cmd {
	tab := openDocument(c)
	if tab == nil {
		return c.Warn("That copies the YAML that " + c.Key("yaml") + " shows, once it has been read.")
	}
	text := tab.YAML
	return tea.Batch(c.Copy(text), c.Tell("Copied "+model.Count(strings.Count(text, "\n"), "line")+" of redacted YAML."))
}

var notInFileName = regexp.MustCompile(`[^\w.-]+`)

func saveDocument(c Console, tab *page.Tab) tea.Cmd {
	row, _ := c.Page().Current()
	text := tab.YAML
	name := notInFileName.ReplaceAllString(fmt.Sprintf("%s-%.100s-%s.yaml", strings.ToLower(tab.Name), row.Name, c.World().Now.Format("20060102-150405")), "-")
	return writeFile(c, name, "the redacted YAML", table.FormatYAML, func(w io.Writer, _ table.Format) error {
		_, err := io.WriteString(w, text)
		return err
	})
}
