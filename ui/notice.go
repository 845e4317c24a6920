package ui

import (
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
)

const (
	noticeRows = 5
	noticeTime = 5 * time.Second
	alarmTime  = 12 * time.Second
)

// notice is a passing message above the footer.
type notice struct {
	text  draw.Line
	until time.Time
	// isError says that it is about an action that failed or was refused.
	isError bool
}

func (n *notice) showing(now time.Time) bool { return now.Before(n.until) }

// show and its shorthands return no command, so that a handler can end with it.
func (n *notice) show(role themes.Role, text string, lasts time.Duration) tea.Cmd {
	*n = notice{text: draw.Text(role, draw.Brief(text)), until: time.Now().Add(lasts)}
	return nil
}

// Announce shows a notice that stays longer than Tell's.
func (n *notice) Announce(role themes.Role, text string) tea.Cmd {
	return n.show(role, text, alarmTime)
}

func (n *notice) Tell(text string) tea.Cmd { return n.show(themes.Busy, text, noticeTime) }

func (n *notice) Warn(text string) tea.Cmd { return n.showError(themes.Warning, "! "+text, noticeTime) }

func (n *notice) Fail(err error) tea.Cmd {
	return n.showError(themes.Danger, "✗ "+err.Error(), alarmTime)
}

func (n *notice) showError(role themes.Role, text string, lasts time.Duration) tea.Cmd {
	n.show(role, text, lasts)
	n.isError = true
	return nil
}

// forgetError is called before an action, which shows an error of its own if it fails too.
func (n *notice) forgetError() {
	if n.isError {
		*n = notice{}
	}
}

// Refuse warns with an error as a sentence.
func (n *notice) Refuse(err error) tea.Cmd {
	text := draw.Capitalized(err.Error())
	return n.Warn(text + draw.When(!strings.HasSuffix(text, "?") && !strings.HasSuffix(text, "."), "."))
}

// Copy uses OSC 52, which reaches the user's own clipboard even over SSH. The
// notice repeats the text, for the terminals that ignore it.
func (n *notice) Copy(text string) tea.Cmd {
	n.Announce(themes.Busy, "Copied "+text)
	return tea.SetClipboard(text)
}
