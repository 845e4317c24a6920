package ui

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/model/usercommand"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/actions"
	"github.com/fleettui/fleettui/ui/draw"
)

// CheckKeys reports every mistake in a user's key bindings, and in the names and keys of their commands.
func CheckKeys(jobs ops.Definitions, bindings map[string][]string, commands ...usercommand.Command) error {
	_, err := new(app).newKeymap(jobs, bindings, commands...)
	return err
}

// newKeymap adds the root's own actions, which move between pages and end the console, to all the others.
func (a *app) newKeymap(jobs ops.Definitions, bindings map[string][]string, commands ...usercommand.Command) (*actions.Keymap, error) {
	return actions.NewKeymap(slices.Concat(actions.UserGroups(commands), actions.Groups(jobs), []actions.Group{
		{Title: "Moving", Actions: a.movingActions()},
		{Title: "The console", Actions: a.consoleActions()},
	}), bindings)
}

func does(do func() tea.Cmd) actions.Handler {
	return func(actions.Console, []string) tea.Cmd { return do() }
}

func (a *app) movingActions() []*actions.Action {
	move := func(name string, m draw.Motion, help string, keys ...string) *actions.Action {
		return &actions.Action{Name: name, Keys: keys, Help: help, Run: does(func() tea.Cmd {
			a.panes.Focus = ""
			a.Page().Move(m)
			return nil
		})}
	}
	return []*actions.Action{
		move("down", draw.LineDown, "Down", "j", "down"),
		move("up", draw.LineUp, "Up", "k", "up"),
		move("left", draw.StepLeft, "Left: a cell, a column or a tab", "h", "left"),
		move("right", draw.StepRight, "Right", "l", "right"),
		move("top", draw.ToTop, "The first row", "g", "home"),
		move("bottom", draw.ToBottom, "The last row", "G", "end"),
		move("page-down", draw.PageDown, "A screen down", "ctrl+f", "pgdown"),
		move("page-up", draw.PageUp, "A screen up", "ctrl+b", "pgup"),
		{Name: "back", Keys: []string{"esc", "q"}, Help: "Clear the filter, the marks, or go back", Run: does(a.back)},
		{Name: "history-back", Keys: []string{"["}, Help: "Back in the history of views", Run: does(func() tea.Cmd { return a.travel(-1) })},
		{Name: "history-forward", Keys: []string{"]"}, Help: "Forward in it", Run: does(func() tea.Cmd { return a.travel(1) })},
		{Name: "last-view", Keys: []string{"-"}, Help: "Swap with the last view", Run: does(a.lastView)},
	}
}

func (a *app) consoleActions() []*actions.Action {
	return []*actions.Action{
		{Name: "command", Keys: []string{":"}, Help: "Type a command; tab completes, up recalls", Run: does(func() tea.Cmd { return a.openPrompt(commandPrompt) })},
		{Name: "help", Keys: []string{"?"}, Help: "The keys, the commands and the legend", Run: does(func() tea.Cmd { return a.Open(actions.HelpPage(actions.Offered(a), 0)) })},
		{Name: "aliases", Aliases: []string{"alias"}, Keys: []string{"ctrl+a"}, Help: "The commands and their aliases",
			Run: does(func() tea.Cmd { return a.Open(actions.HelpPage(actions.Offered(a), 1)) })},
		{Name: "legend", Help: "What each glyph and short word means", Run: does(func() tea.Cmd { return a.Open(actions.HelpPage(actions.Offered(a), 2)) })},
		{Name: "refresh", Keys: []string{"ctrl+r"}, Help: "Read the sources again now", Run: does(a.refreshSources)},
		{Name: "theme", Usage: "NAME", Help: "Change the theme for this session",
			Run:     func(_ actions.Console, args []string) tea.Cmd { return a.setTheme(args) },
			Suggest: func(actions.Console) []string { return themes.Names() }},
		{Name: "quit", Aliases: []string{"q", "q!", "exit"}, Keys: []string{actions.InterruptKey}, Help: "Quit, or pause or detach running jobs", Run: does(a.quit)},
	}
}

func (a *app) setTheme(args []string) tea.Cmd {
	if len(args) == 0 {
		return a.Warn("Name the theme: " + strings.Join(themes.Names(), ", ") + ".")
	}
	theme, err := themes.Builtin(args[0])
	if err != nil {
		return a.Refuse(err)
	}
	a.options.Theme = theme
	a.repaint()
	return nil
}
