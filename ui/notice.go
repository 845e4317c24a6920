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

func (n *notice) showing(now time.Time) bool { return now.Before(n.until) }

// show and its shorthands return no command, so that a handler can end with it.
func (n *notice) show(role themes.Role, text string, lasts time.Duration) tea.Cmd {
	*n = notice{draw.Text(role, text), time.Now().Add(lasts)}
	return nil
}

// Announce shows a notice that stays longer than Tell's.
func (n *notice) Announce(role themes.Role, text string) tea.Cmd {
	return n.show(role, text, alarmTime)
}

func (n *notice) Tell(text string) tea.Cmd { return n.show(themes.Busy, text, noticeTime) }

func (n *notice) Warn(text string) tea.Cmd { return n.show(themes.Warning, "! "+text, noticeTime) }

func (n *notice) Fail(err error) tea.Cmd { return n.Announce(themes.Danger, "✗ "+err.Error()) }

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
