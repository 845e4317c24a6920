package ui

import (
	"fmt"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
)

const (
	minWidth, minHeight = 80, 24
	// roomy is the width from which there is room to spell things out.
	roomy = 110
	// leastView is the height under which a view is not worth showing beside a dialog.
	leastView = 5
)

// dialog takes the keyboard until it closes itself.
type dialog interface {
	update(*app, tea.Msg) tea.Cmd
	// height is the number of rows that its content would like.
	height(width int) int
	draw(a *app, width, height int) (draw.Box, []draw.Line)
	hints(*app) []draw.Line
}

// regions remembers where the last frame put things, for the mouse.
type regions struct {
	tabs     []region // columns
	tabRow   int
	view     region   // rows
	paneRows []region // rows
	// viewOffset is the number of rows that a banner takes from the view.
	viewOffset int
}

type region struct {
	name     string
	from, to int
}

func (r region) holds(at int) bool { return at >= r.from && at < r.to }

func (a *app) tooSmall() bool { return a.width < minWidth || a.height < minHeight }

func (a *app) innerWidth() int { return max(a.width, minWidth) - draw.BoxMargin }

// compose lays the screen out: header, view, dialog or panes, notice, footer.
func (a *app) compose() []draw.Line {
	if a.tooSmall() {
		return draw.Centered(a.width, a.height,
			draw.Text(themes.Warning, fmt.Sprintf("The terminal is %dx%d.", a.width, a.height)),
			draw.Plain(fmt.Sprintf("fleettui needs %dx%d: enlarge the window, or press ctrl+c to quit.", minWidth, minHeight)))
	}
	a.regions = regions{}
	lines, bottom := a.header(), a.bottom()
	room := a.height - len(lines) - len(bottom)
	var below []draw.Line
	if a.dialog != nil {
		height := a.dialog.height(a.innerWidth()) + 2
		if room-height < leastView {
			height = room
		}
		box, content := a.dialog.draw(a, a.innerWidth(), height-2)
		box.Focused = true
		below = box.Around(content, a.width, height)
	}
	panes := a.drawPanes(min(room*9/20, room-len(below)-2*leastView))
	if height := room - len(below) - len(panes); height > 0 {
		box, content := a.page().draw(a, a.innerWidth(), height-2)
		box.Focused = a.dialog == nil && a.panes.focus == ""
		a.regions.view = region{from: len(lines) + 1, to: len(lines) + height - 1}
		lines = append(lines, box.Around(content, a.width, height)...)
	}
	for i := range a.regions.paneRows {
		a.regions.paneRows[i].from += len(lines)
		a.regions.paneRows[i].to += len(lines)
	}
	return append(append(append(lines, panes...), below...), bottom...)
}

func (a *app) bottom() []draw.Line {
	if a.prompt != nil && a.dialog == nil {
		return a.prompt.lines(a)
	}
	var lines []draw.Line
	if a.notice.showing(a.now) {
		lines = draw.Plain(" ").Join(a.notice.text).Wrap(a.width-1, 2)
		lines = lines[:min(len(lines), noticeRows)]
	}
	return append(lines, draw.Plain(" ").Join(a.footer(a.width-2)))
}

func (a *app) footer(width int) draw.Line {
	if a.dialog != nil {
		return draw.Row(width, 2, a.dialog.hints(a)...)
	}
	names := a.page().hints()
	if job, ok := a.jobInFocus(); ok {
		names = append(jobControls(job), names...)
		if a.panes.focus != "" {
			names = append(jobControls(job), "open", "next-pane", "dismiss", "back")
		}
	}
	help := a.keymap.hint("help")
	return draw.Spread(draw.Row(width-help.Width()-2, 2, a.hintsFor(names...)...), help, width)
}

func (a *app) hintsFor(names ...string) []draw.Line {
	hints := make([]draw.Line, 0, len(names))
	for _, name := range names {
		if !a.options.ReadOnly || !a.keymap.byName[name].changes {
			hints = append(hints, a.keymap.hint(name))
		}
	}
	return hints
}

func (a *app) click(mouse tea.Mouse) tea.Cmd {
	if mouse.Button != tea.MouseLeft {
		return nil
	}
	for _, tab := range a.regions.tabs {
		if mouse.Y == a.regions.tabRow && tab.holds(mouse.X) {
			return a.openView(tab.name, nil)
		}
	}
	for _, pane := range a.regions.paneRows {
		if pane.holds(mouse.Y) {
			a.panes.focus = pane.name
		}
	}
	if list := a.list(); list != nil && a.regions.view.holds(mouse.Y) {
		a.panes.focus = ""
		if list.layout.click(list, mouse.X-draw.BoxMargin/2, mouse.Y-a.regions.view.from-a.regions.viewOffset) {
			return a.reload()
		}
	}
	return nil
}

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

func (a *app) tell(text string) tea.Cmd { return a.announce(themes.Busy, text, noticeTime) }

func (a *app) warn(text string) tea.Cmd { return a.announce(themes.Warning, "! "+text, noticeTime) }

func (a *app) fail(err error) tea.Cmd {
	return a.announce(themes.Danger, "✗ "+err.Error(), alarmTime)
}
