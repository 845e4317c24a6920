package ui

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ui/actions"
	"github.com/fleettui/fleettui/ui/draw"
)

func planOf(shape func(*ops.Plan)) func(context.Context, *ops.Plan) error {
	return func(_ context.Context, plan *ops.Plan) error {
		shape(plan)
		return nil
	}
}

// tour reaches every view and dialog.
var tour = []struct {
	name    string
	prepare func(*setup)
	keys    []string
}{
	{"overview", nil, nil},
	{"problems", nil, []string{"2"}},
	{"pools", nil, []string{"3"}},
	{"machines", oneCluster, []string{"j", "space", "j"}},
	{"machines-wide", nil, []string{"4", "ctrl+w", "l"}},
	{"machine", oneCluster, []string{"N", "enter"}},
	{"yaml", oneCluster, []string{"N", "y"}},
	{"pods", oneCluster, []string{"N", "n"}},
	{"orphans", nil, []string{"5"}},
	{"orphan", nil, []string{"5", "G", "enter"}},
	{"images", nil, []string{"6"}},
	{"capacity", nil, []string{"7"}},
	{"map", nil, []string{"8", "m", "l"}},
	{"sources", nil, []string{"9"}},
	{"pool", nil, []string{"3", "d"}},
	{"jobs", withJobs, []string{"J"}},
	{"job", withUpgrade, []string{"tab", "enter"}},
	{"panes", withJobs, []string{"4"}},
	{"help", nil, []string{"?"}},
	{"legend", nil, []string{":legend", "enter"}},
	{"why", nil, []string{"W"}},
	{"prompt", nil, []string{":", "ma"}},
	{"form", oneCluster, []string{"U"}},
	{"plan", oneCluster, []string{"r", "enter", "enter"}},
	{"quit", withUpgrade, []string{"ctrl+c"}},
}

// fits checks that the frame fills the terminal and nothing spills out.
func (c *console) fits() {
	c.Helper()
	lines := strings.Split(c.screen(), "\n")
	if len(lines) != c.app.height {
		c.Fatalf("%d lines in a terminal of %d:\n%s", len(lines), c.app.height, c.screen())
	}
	for _, line := range lines {
		if width := draw.Width(line); width > c.app.width || strings.HasPrefix(line, "│") && width != c.app.width {
			c.Fatalf("a line of %d cells in a terminal of %d: %q\n%s", width, c.app.width, line, c.screen())
		}
	}
}

func TestGoldenScreens(t *testing.T) {
	for _, stop := range tour {
		t.Run(stop.name, func(t *testing.T) {
			story(t, stop.prepare, func(c *console) {
				c.press(stop.keys...)
				for _, size := range [][2]int{{80, 24}, {200, 50}} {
					c.resize(size[0], size[1])
					c.fits()
					var screen strings.Builder
					for line := range strings.Lines(c.screen()) {
						screen.WriteString(strings.TrimRight(line, " \n") + "\n")
					}
					matchFile(c.T, fmt.Sprintf("testdata/%s-%dx%d.txt", stop.name, size[0], size[1]), screen.String())
				}
			})
		})
	}
}

func TestTheKeyReferenceMatchesTheActionTable(t *testing.T) {
	matchFile(t, "../docs/keys.md", keyReference(t))
}

func keyReference(t *testing.T) string {
	k, err := new(app).newKeymap(testJobs, nil)
	if err != nil {
		t.Fatal(err)
	}
	var page strings.Builder
	page.WriteString("# Keys\n\n<!-- Generated from ui/actions.go by: go test ./ui -update -->\n\n" +
		"A key acts on the marked rows, else on the row under the cursor or its pool. Each action is also a command at the `:` prompt, " +
		"and its name is what the config's `keys` rebinds; see [console.md](console.md).\n")
	code := func(texts ...string) string {
		return draw.When(len(texts) > 0, "`"+strings.ReplaceAll(strings.Join(texts, "`, `"), "|", `\|`)+"`")
	}
	for _, group := range k.Groups {
		fmt.Fprintf(&page, "\n## %s\n\n| Keys | Action | Does |\n|---|---|---|\n", group.Title)
		for _, action := range group.Actions {
			aliases := draw.When(len(action.Aliases) > 0, " (also "+code(action.Aliases...)+")")
			fmt.Fprintf(&page, "| %s | %s%s | %s |\n", code(action.Keys...), code(strings.TrimSpace(action.Name+" "+action.Usage)), aliases, action.Help)
		}
	}
	page.WriteString("\n## Forms and plans\n\nThese cannot be rebound.\n\n| Keys | Does |\n|---|---|\n")
	for _, entry := range actions.FixedKeys {
		fmt.Fprintf(&page, "| %s | %s |\n", code(strings.Split(entry[0], ", ")...), entry[1])
	}
	return page.String()
}
