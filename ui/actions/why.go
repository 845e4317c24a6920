package actions

import (
	"fmt"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/dialog"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/views"
)

const (
	mostPicked = 9
	// pickKeys leave out the letters that a hand presses from habit.
	pickKeys = "123456789abcdehimoprstuvwxz"
	// keysKept is how long after the list was last opened someone may still go by what they read in it.
	keysKept = 5 * time.Minute
)

// problemKeys ties each key of the list to one problem. The order of problems changes as sources
// arrive, and a key that followed the order would lead to another machine's remedy.
type problemKeys struct {
	given []string // the Key of a problem, for each of pickKeys so far
	until time.Time
}

func (k *problemKeys) assign(problems []*diagnose.Problem, now time.Time) (keys []string) {
	fresh := slices.DeleteFunc(slices.Clone(problems), func(p *diagnose.Problem) bool { return slices.Contains(k.given, p.Key) })
	if now.After(k.until) || len(k.given)+len(fresh) > len(pickKeys) {
		k.given = nil
	}
	k.until = now.Add(keysKept)
	for _, p := range problems {
		at := slices.Index(k.given, p.Key)
		if at < 0 {
			at, k.given = len(k.given), append(k.given, p.Key)
		}
		keys = append(keys, pickKeys[at:at+1])
	}
	return keys
}

// why opens the cause of the problem under the cursor. With none there, it lists the worst, so that any is two keys away.
func why(c Console) tea.Cmd {
	if row, _ := c.Page().Current(); row.Problem != nil {
		return c.Open(views.ProblemPage(row.Problem))
	}
	problems := c.World().Fleet.Problems
	if len(problems) == 0 {
		return c.Tell("No problem is known.")
	}
	worst := problems[:min(len(problems), mostPicked)]
	picker := &problemPicker{console: c, title: "Why", problems: worst, keys: c.Settings().problemKeys.assign(worst, c.World().Now)}
	if len(problems) > len(worst) {
		picker.title += fmt.Sprintf(": the worst %d of %d problems", len(worst), len(problems))
	}
	return c.Ask(picker)
}

// openProblem shows a problem as it is now, which may be some time after it was listed.
func openProblem(c Console, listed *diagnose.Problem) tea.Cmd {
	for _, p := range c.World().Fleet.Problems {
		if p.Key == listed.Key {
			return c.Open(views.ProblemPage(p))
		}
	}
	return c.Tell(fmt.Sprintf("The problem of %s has ended, or is now part of another. %s lists them again.", listed.Subject, c.Key("why")))
}

// problemPicker is a dialog with a line and a key for each problem. They stay as they are while it is open.
type problemPicker struct {
	console  Console
	title    string
	problems []*diagnose.Problem
	keys     []string
}

func (p *problemPicker) Update(h dialog.Host, msg tea.Msg) tea.Cmd {
	press, _ := msg.(tea.KeyPressMsg)
	if at := slices.Index(p.keys, press.String()); at >= 0 {
		h.Close(p)
		return openProblem(p.console, p.problems[at])
	}
	if press.String() == "esc" {
		h.Close(p)
	}
	return nil
}

func (p *problemPicker) Height(int) int { return len(p.problems) }

func (p *problemPicker) Draw(now time.Time, width, _ int) (draw.Box, []draw.Line) {
	lines := views.ProblemLines(p.problems, width, now)
	for i, key := range p.keys {
		lines[i] = draw.Text(themes.Key, key).Gap(2).Join(lines[i])
	}
	return draw.Box{Title: draw.Text(themes.Accent, p.title)}, lines
}

func (p *problemPicker) Hints() []draw.Line {
	return []draw.Line{draw.Text(themes.Muted, "A problem's key shows its cause."), draw.Hint("esc", "back")}
}
