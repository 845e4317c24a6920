// Package actions has what a key or a prompt command does: it turns the selected rows
// into a job's form, steers jobs, opens views, and sorts, copies and saves rows.
//
// Jobs and views get their actions from ops.Definitions and views.All, so a new one needs no edit here.
package actions

import (
	"context"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/usercommand"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/dialog"
	"github.com/fleettui/fleettui/ui/page"
	"github.com/fleettui/fleettui/ui/panes"
)

// Action is one thing that the user can do. The table of them is the only
// source of key dispatch, prompt commands, the footer, the help and docs/keys.md.
type Action struct {
	Name    string // in the config, and at the prompt
	Aliases []string
	Keys    []string
	Label   string // in the footer; the name if empty
	Usage   string // of its arguments at the prompt
	Help    string
	Changes bool // it is off in read-only mode
	Run     Handler
	// Suggest completes its arguments.
	Suggest func(Console) []string
	// KeyOn, if set, gives it its default key only on such rows. Elsewhere the key is another action's.
	KeyOn func(page.Subject) bool

	user *usercommand.Command // that it runs, if it is from the config
}

// Handler runs on the UI loop, with the words typed after the action's name.
type Handler func(c Console, args []string) tea.Cmd

// Group is a section of the help.
type Group struct {
	Title   string
	Actions []*Action
}

// Console is all that an action may ask of the program around it.
type Console interface {
	page.Host
	Announce(role themes.Role, text string) tea.Cmd
	Fail(error) tea.Cmd
	Copy(text string) tea.Cmd

	Settings() *Settings
	Panes() *panes.Panes
	Page() page.Page
	Open(page.Page) tea.Cmd
	// Ask gives the keyboard to a dialog, and AskFilter to the filter prompt.
	Ask(dialog.Dialog) tea.Cmd
	AskFilter() tea.Cmd
	// Go runs work off the UI loop, and then what it returns, unless nil, on the loop.
	Go(page.Work) tea.Cmd
	// Launch gives the terminal to another program until it ends.
	Launch(Program) tea.Cmd
}

// Engine describes jobs and steers them. Its Send blocks.
type Engine interface {
	Definitions() ops.Definitions
	Send(ctx context.Context, id string, control ops.Control) error
}

// Settings are the console's options that actions use. Actions change only Columns, and what they keep for themselves.
type Settings struct {
	Keymap   *Keymap
	Engine   Engine
	Connect  func(cluster model.ID, admin bool)
	Save     func(name string, data []byte) (path string, err error)
	ReadOnly bool
	Cloud    string
	Columns  []string
	// Kubeconfig is the file, if the user named one.
	Kubeconfig string

	problemKeys problemKeys
}

// Perform runs the action with that name or alias, which must exist.
func Perform(c Console, name string, args ...string) tea.Cmd {
	action := c.Settings().Keymap.byName[name]
	if action.Changes && c.Settings().ReadOnly {
		return c.Warn("Read-only mode: " + action.Name + " is off. Start fleettui without --readonly to make changes.")
	}
	return action.Run(c, args)
}

// does adapts a handler that takes no arguments.
func does(do func(Console) tea.Cmd) Handler {
	return func(c Console, _ []string) tea.Cmd { return do(c) }
}
