package ui

import (
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
)

const (
	noticeRows = 3
	noticeTime = 5 * time.Second
	alarmTime  = 12 * time.Second
)

// notice is a passing message above the footer.
type notice struct {
	text  draw.Line
	until time.Time
}

func (n notice) showing(now time.Time) bool { return now.Before(n.until) }

// announce shows a notice. Like its shorthands it returns no command, so that a handler can end with it.
func (a *app) announce(role themes.Role, text string, lasts time.Duration) tea.Cmd {
	a.notice = notice{draw.Text(role, text), a.now.Add(lasts)}
	return nil
}

func (a *app) Tell(text string) tea.Cmd { return a.announce(themes.Busy, text, noticeTime) }

func (a *app) Warn(text string) tea.Cmd { return a.announce(themes.Warning, "! "+text, noticeTime) }

func (a *app) Fail(err error) tea.Cmd {
	return a.announce(themes.Danger, "✗ "+err.Error(), alarmTime)
}

// refuse warns with an error as a sentence.
func (a *app) Refuse(err error) tea.Cmd {
	text := draw.Capitalized(err.Error())
	return a.Warn(text + draw.When(!strings.HasSuffix(text, "?") && !strings.HasSuffix(text, "."), "."))
}
