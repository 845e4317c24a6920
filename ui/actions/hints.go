package actions

import (
	"slices"

	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ui/draw"
)

// PageHints are the keys for the footer: those of the job in focus, then those of the page.
func PageHints(c Console) []draw.Line {
	names := slices.Concat(c.Page().Hints(), userHints(c))
	if job, ok := jobInFocus(c); ok {
		if c.Panes().Focus != "" {
			names = []string{"open", "next-pane", "dismiss", "back"}
		}
		names = append(jobControls(c, job), names...)
	}
	return hints(c, names)
}

// JobHints are the keys that suit a job now.
func JobHints(c Console, job ops.Status) []draw.Line {
	names := jobControls(c, job)
	if job.State != ops.StateRunning {
		names = append(names, "dismiss")
	}
	return hints(c, names)
}

func hints(c Console, names []string) (lines []draw.Line) {
	for _, name := range names {
		if settings := c.Settings(); !settings.ReadOnly || !settings.Keymap.byName[name].Changes {
			lines = append(lines, c.Hint(name))
		}
	}
	return lines
}
